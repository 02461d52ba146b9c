"""Naming a methodology: one of Earmark's own, or one that a user derives from them in YAML."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from pydantic import Field, StrictBool

from earmark.errors import BadInput, unknown
from earmark.methodologies.text import tokens
from earmark.settings import Settings
from earmark.tables import read_yaml

DEFAULT = "v3.1"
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


class _Derived(Settings):
    base: str = "v3"  # not the default methodology, or a file with no `base` would change with it
    rules: dict[str, StrictBool] = Field(default_factory=dict)
    aliases: list[list[str]] = Field(default_factory=list)


def resolve(methodology: str | Path | Definition, folder: Path | None = None) -> Definition:
    """Return the definition of a built-in name, of the name of a YAML file in `folder`, or of the path of one."""
    if isinstance(methodology, Definition):
        return methodology
    name = str(methodology)
    if name in RULES:
        return Definition(name, name, frozenset(RULES[name]))
    files = {file.stem: file for file in folder.glob("*.y*ml")} if folder else {}
    if folder and name.endswith((".yaml", ".yml")):
        if Path(name).resolve().parent != folder.resolve():
            raise BadInput(f"A workspace versions its methodologies. Put {name} into conf/methodology/.")
        name = Path(name).stem
    if name in files or (name.endswith((".yaml", ".yml")) and not folder):
        return _derive(files.get(name, Path(name)))
    raise BadInput(unknown("methodology", name, [*RULES, *files]))


def _derive(path: Path) -> Definition:
    if path.stem in RULES or not path.stem.replace("-", "_").isidentifier():
        raise BadInput(
            f"{path}: the file's name is the methodology's. Choose a new one of letters, digits, '-' and '_'."
        )
    derived = _Derived.parse(read_yaml(path) or {}, str(path))
    if not RULES.get(derived.base):
        raise BadInput(f"{path}: {unknown('base', derived.base, [name for name in RULES if RULES[name]])}")
    for rule in derived.rules.keys() - RULES[derived.base]:
        raise BadInput(f"{path}: {unknown('rule', rule, RULES[derived.base])}")
    for group in derived.aliases:
        lengths = [len(tokens(spelling)) for spelling in group]
        if len(group) < 2 or not all(lengths):
            raise BadInput(f"{path}: the aliases {group} need two or more spellings, each with a word in it.")
        if derived.base == "v2" and max(lengths) > 1:
            raise BadInput(f"{path}: v2 has aliases for single words only, not {group}. Use base: {DEFAULT}.")
    rules = frozenset(rule for rule in RULES[derived.base] if derived.rules.get(rule, True))
    return Definition(path.stem, derived.base, rules, tuple(sorted(tuple(sorted(group)) for group in derived.aliases)))
