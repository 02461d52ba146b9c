"""The sides of a two-channel call: the words that name one, and the channel that it is on."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from earmark.exchange.sides import CHANNEL, LETTERS, PLACES, ROLES
from earmark.tables import plain

COLUMN = "side"
NUMBERED = re.compile(rf"({CHANNEL})?_?([012])")
# Labels that tell the voices of one file apart, and name nobody.
ANONYMOUS = re.compile(r"((speaker|spk|spkr|s|voice|спикер|sprecher|spreker|channel|ch)_?)?(\d{1,2}|[a-z])|unknown")


class Side(NamedTuple):
    name: str
    channel: int
    assumed: bool  # neither its name nor the study says which channel it is on


class Sides:
    def __init__(self, given: Sequence[str], words: Iterable[str] = ()) -> None:
        """`given` names the side on each channel. `words` are those in use, which show if channels count from 0."""
        self.given = [plain(name) for name in given]
        self._numbers = {int(match[2]) for word in words if (match := NUMBERED.fullmatch(plain(word)))}

    def named(self, written: str) -> Side | None:
        word, given = plain(written), self.given
        for channel, name in enumerate(given, start=1):
            if word == name or (word in ROLES and ROLES[word] == ROLES.get(name)):
                return Side(name, channel, assumed=False)
        if word in PLACES:
            channel, assumed = PLACES[word], False
        elif number := NUMBERED.fullmatch(word):
            channel = int(number[2]) + (0 in self._numbers or number[2] == "0")
            assumed = not number[1] or self._numbers.isdisjoint({0, 2})
        elif not given and (found := ROLES.get(word) or LETTERS.get(word)):
            channel, assumed = found, True
        else:
            return None
        return Side(given[channel - 1], channel, False) if channel <= len(given) else Side(word, channel, assumed)

    def on(self, channel: int) -> Side:
        return Side(self.given[channel - 1] if channel <= len(self.given) else f"channel {channel}", channel, False)

    def person(self, label: str | None) -> str | None:
        """Return a transcript's label for a voice if it names a person, unlike `Agent` or `Speaker 1`."""
        word = plain(label or "")
        return None if not word or word in ROLES or self.named(word) or ANONYMOUS.fullmatch(word) else label


def convention(sides: Iterable[Side]) -> str:
    """Say which channels were assumed."""
    assumed = sorted({(side.channel, side.name) for side in sides if side.assumed})
    placed = " and ".join(f"{name} on channel {channel}" for channel, name in assumed)
    return f"nothing says which side is on which channel, so Earmark takes {placed}"
