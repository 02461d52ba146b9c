"""The overrides that choose a study's engines, conditions or corpora."""

from earmark.schemas import GROUPS


def group_of(override: str) -> str | None:
    """The group whose members an override chooses, as `engines=a,b`, `+engines=a`, `~engines=a` and `~engines.a` do."""
    key, equals, _ = override.partition("=")
    group, dot, entry = key.lstrip("+~").partition(".")
    removes_entry = key.startswith("~") and dot and "." not in entry and not equals
    return group if group in GROUPS and (removes_entry or (equals and not dot)) else None


def names_in(override: str) -> list[str]:
    """The members that such an override names."""
    key, equals, names = override.partition("=")
    return [name.strip(" '\"") for name in names.strip("[]").split(",")] if equals else [key.partition(".")[2]]
