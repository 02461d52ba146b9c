"""The overrides that choose a study's engines, conditions or corpora, and those that sweep a setting."""

import re

from earmark.schemas import GROUPS

# `{sweep: [a, b]}` sweeps any setting, even one that is a list by nature. A comma in an override gives this.
SWEEP = "sweep"
# Matches a quoted text, a bracket or a comma. An apostrophe within a word opens no quotation.
TOKEN = re.compile(r"""(?<!\w)(?:'[^']*'|"(?:[^"\\]|\\.)*")|[][{}(),]""")


def group_of(override: str) -> str | None:
    """Return the group that an override like `engines=a,b`, `+engines=a`, `~engines=a` or `~engines.a` selects in."""
    key, equals, _ = override.partition("=")
    group, dot, entry = key.lstrip("+~").partition(".")
    removes_entry = key.startswith("~") and dot and "." not in entry and not equals
    return group if group in GROUPS and (removes_entry or (equals and not dot)) else None


def names_in(override: str) -> list[str]:
    """Return the names of the members that an override of a group lists."""
    key, equals, names = override.partition("=")
    return [name.strip(" '\"") for name in names.strip("[]").split(",")] if equals else [key.partition(".")[2]]


def is_marked(value: object) -> bool:
    return isinstance(value, dict) and list(value) == [SWEEP] and isinstance(value[SWEEP], list) and bool(value[SWEEP])


def alternatives(value: str) -> list[str]:
    """Split a value at its commas, as Hydra does. Those in quotes or brackets are text, as in `Hello, world`."""
    parts, start, depth = [], 0, 0
    for token in TOKEN.finditer(value):
        depth += (token[0] in "[{(") - (token[0] in "]})")
        if token[0] == "," and depth == 0:
            parts.append(value[start : token.start()])
            start = token.end()
    parts.append(value[start:])
    is_prose = any(part[:1].isspace() for part in parts[1:]) and not re.fullmatch(r"[-\d.,\s]+", value)
    return [value] if is_prose or not all(part.strip() for part in parts) else parts
