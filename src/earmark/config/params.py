"""params.yaml: which study runs, with which overrides, and how it is scored."""

from collections.abc import Sequence
from difflib import get_close_matches
from itertools import takewhile
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedSeq

from earmark.analysis.comparison import Statistics
from earmark.config.overrides import group_of, names_in
from earmark.errors import BadInput, unknown
from earmark.io.files import replacing
from earmark.settings import Settings
from earmark.tables import read_lines, read_yaml


class Params(Settings):
    study: str
    overrides: list[str]
    methodology: str
    statistics: Statistics


def load(path: Path) -> Params:
    return Params.parse(_document(path), path.name)


def read_terms(path: Path) -> list[str]:
    lines = (line.strip() for line in read_lines(path))
    return list(dict.fromkeys(line for line in lines if line and not line.startswith("#")))


def changed(path: Path, choices: Sequence[str]) -> Params:
    """Return the params with `KEY=VALUE` choices applied. Naming a study drops the earlier overrides."""
    values = _document(path)
    if any(choice.startswith("study=") for choice in choices):
        values["overrides"] = []
    overrides = values.get("overrides") or []
    if not (isinstance(overrides, list) and all(isinstance(old, str) for old in overrides)):
        raise BadInput(f"{path.name}: overrides must be a list of KEY=VALUE texts. Write [] for none.")
    if not isinstance(values.get("statistics", {}), dict):
        raise BadInput(f"{path.name}: statistics must hold keys, such as interval. Restore it from git.")
    for choice in choices:
        key, equals, value = choice.partition("=")
        if not equals and not key.startswith("~"):
            raise BadInput(f"'{choice}' is no KEY=VALUE. To choose a study, write study={choice}.")
        if key in {"study", "methodology"}:
            values[key] = value
        elif key.startswith("statistics."):
            values.setdefault("statistics", {})[key.partition(".")[2]] = value
        elif nearest := get_close_matches(key, ["study", "methodology"], cutoff=0.8):
            raise BadInput(unknown("key", key, nearest))
        else:
            values["overrides"] = _with(list(values.get("overrides") or []), choice)
    return Params.parse(values, path.name)


def _with(overrides: list[str], choice: str) -> list[str]:
    """Add a choice to the overrides, replacing any with the same key. A group's `+` and `~` choices accumulate."""
    group = group_of(choice)
    if not group:
        return [*(old for old in overrides if group_of(old) or _key(old) != _key(choice)), choice]
    if not choice.startswith(("+", "~")):
        # Keep a removal if it cancels an earlier override of the removed entry's settings.
        kept = [old for old in overrides if group_of(old) != group or _hides_a_setting(old, overrides)]
        return [*kept, choice]
    same_way = takewhile(lambda old: old[0] == choice[0], (old for old in overrides[::-1] if group_of(old) == group))
    return overrides if choice in same_way else [*overrides, choice]


def _hides_a_setting(override: str, overrides: list[str]) -> bool:
    entries = tuple(f"{group_of(override)}.{name}." for name in names_in(override))
    return override.startswith("~") and any(_key(old).startswith(entries) for old in overrides)


def save(params: Params, path: Path) -> None:
    """Write the values that differ, and keep the file's comments."""
    document: Any = _document(path)
    if isinstance(listed := document.get("overrides"), CommentedSeq) and listed and not listed.fa.flow_style():
        document.ca.items.pop("overrides", None)
    for key, value in params.model_dump().items():
        if isinstance(document.get(key), dict):
            document[key].update(value)
        elif document.get(key) != value:
            document[key] = _on_one_line(value) if isinstance(value, list) else value
    yaml = YAML()
    yaml.width = 1 << 20
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8") as file:
        yaml.dump(document, file)


def _on_one_line(values: list[str]) -> CommentedSeq:
    """Return the list in flow style. ruamel writes invalid YAML when a block list with comments becomes empty."""
    sequence = CommentedSeq(values)
    sequence.fa.set_flow_style()
    return sequence


def _key(override: str) -> str:
    return override.partition("=")[0].lstrip("+~")


def _document(path: Path) -> dict[str, Any]:
    document = read_yaml(path, "rt")
    if not isinstance(document, dict):
        raise BadInput(f"{path.name} must hold the keys {', '.join(Params.model_fields)}. Restore it from git.")
    return document
