"""Naming a methodology: one of Earmark's own, or one that a user derives from them in YAML."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from earmark.errors import BadInput, unknown
from earmark.workspace import Workspace

DEFAULT = "v3.1"
YAML = (".yaml", ".yml")
RAW = "v1"  # the methodology of the raw WER
OF_V3 = (
    *("tags", "alternatives", "characters", "numbers", "abbreviations"),
    *("spelling", "compounds", "aliases", "hesitations"),
)
# Each methodology, with the rules that a derived one may switch off.
RULES = {
    "exact": (),
    "v1": (),
    "v2": ("tags", "characters", "numbers", "aliases"),
    "v3": OF_V3,
    "v3.1": (*OF_V3, "markup", "redactions", "spaces", "letters", "readings", "languages"),
    "whisper-basic": (),
    "whisper-english": (),
}


@dataclass(frozen=True)
class Definition:
    """A methodology before a language is chosen."""

    name: str
    base: str
    rules: frozenset[str]
    aliases: tuple[tuple[str, ...], ...] = ()  # the user's aliases, in addition to those of the base

    def without(self, rule: str) -> Self:
        return replace(self, rules=self.rules - {rule})

    def stored(self) -> dict[str, Any]:
        return {"name": self.name, "base": self.base, "rules": sorted(self.rules), "aliases": self.aliases}

    @classmethod
    def restored(cls, stored: dict[str, Any]) -> Self:
        return cls(stored["name"], stored["base"], frozenset(stored["rules"]), tuple(map(tuple, stored["aliases"])))


def resolve(methodology: str | Path | Definition, folder: Path | None = None) -> Definition:
    """Return the definition of a built-in name, of the name of a YAML file in `folder`, or of the path of one."""
    if isinstance(methodology, Definition):
        return methodology
    name = str(methodology)
    if name in RULES:
        return Definition(name, name, frozenset(RULES[name]))
    files = {file.stem: file for file in folder.glob("*.y*ml")} if folder else {}
    if folder and name.endswith(YAML):
        if Path(name).resolve().parent != folder.resolve():
            raise BadInput(f"A workspace versions its methodologies. Put {name} into conf/methodology/.")
        name = Path(name).stem
    if name in files or (name.endswith(YAML) and not folder):
        from earmark.methodologies.derived import derive  # it needs pydantic, which is slow to import

        return derive(files.get(name, Path(name)))
    raise BadInput(unknown("methodology", name, [*RULES, *files]))


def definition_of(methodology: str | Path, workspace: Workspace | None) -> Definition:
    """Resolve a name, which can be that of a file in the workspace's conf/methodology, or a path anywhere."""
    is_path = str(methodology).endswith(YAML)
    return resolve(methodology, workspace.methodologies if workspace and not is_path else None)
