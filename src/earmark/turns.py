"""Speaker turns, in the one form that engines, imports and references share."""

import json
import math
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

# A longer pause between two words of one speaker ends the turn.
PAUSE_S = 0.3


class Turn(NamedTuple):
    speaker: str
    start_s: float
    end_s: float
    text: str | None = None  # None if the source has no words


def in_order(turns: Iterable[Turn]) -> list[Turn]:
    """Sort turns by their start. Turns that start together keep their order."""
    return sorted(turns, key=lambda turn: turn.start_s)


def text_of(turns: Iterable[Turn]) -> str:
    return " ".join(word for turn in in_order(turns) for word in (turn.text or "").split())


def stored(turns: Iterable[Turn]) -> str:
    return json.dumps([turn._asdict() for turn in in_order(turns)], ensure_ascii=False)


def restored(column: str) -> list[Turn]:
    return [Turn(**turn) for turn in json.loads(column)]


def of_segments(segments: Iterable[Mapping[str, Any]]) -> list[Turn]:
    """Build turns from objects with `speaker`, `start` and `end`. Raise if one of these is missing."""
    turns = []
    for segment in segments:
        speaker, start_s, end_s = segment["speaker"], float(segment["start"]), float(segment["end"])
        if speaker is None or not 0 <= start_s <= end_s < math.inf:
            raise ValueError(f"A segment needs a speaker, and a start and an end in seconds: {segment}")
        words = segment.get("text")
        turns.append(Turn(str(speaker), start_s, end_s, None if words is None else " ".join(words.split())))
    return turns


def of_words(words: Iterable[Turn]) -> list[Turn]:
    turns: list[Turn] = []
    for word in in_order(words):
        if turns and turns[-1].speaker == word.speaker and round(word.start_s - turns[-1].end_s, 6) <= PAUSE_S:
            last = turns.pop()
            word = Turn(word.speaker, last.start_s, max(last.end_s, word.end_s), f"{last.text} {word.text}")
        turns.append(word)
    return turns
