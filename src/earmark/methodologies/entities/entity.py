"""What the grammars find."""

from typing import NamedTuple


class Entity(NamedTuple):
    kind: str
    start: int
    end: int
    values: tuple[str, ...]  # all that it can mean, the likeliest first: "time 7:30", "number 730"
    # Mostly not a number, like the "one" of "no one". It can answer for a number, and is never counted itself.
    weak: bool = False
