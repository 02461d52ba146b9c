"""The overrides that choose a study's engines, conditions or corpora."""

from earmark.schemas import GROUPS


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
