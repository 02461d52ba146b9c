"""The entity type that the grammars return."""

from typing import NamedTuple


class Entity(NamedTuple):
    kind: str
    start: int
    end: int
    values: tuple[str, ...]  # all that it can mean, the likeliest first: "time 7:30", "number 730"
    # A weak entity is usually not a number, like the "one" of "no one". It can match a number, but is not counted.
    weak: bool = False
