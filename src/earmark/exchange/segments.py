"""What a file that is one recording's transcript consists of."""

import math
import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import regex

from earmark.errors import BadInput
from earmark.turns import PAUSE_S

CLOCK = r"(?:\d{1,3}:)?\d{1,4}:\d{1,2}(?:[.,:]\d{1,9})?"
UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}ー，。、！？]{2}")
# What reading parsed JSON raises when a part is missing or has another type.
MALFORMED = (LookupError, TypeError, ValueError, AttributeError, OverflowError)

# A file's filled lines, each with its number.
Numbered = list[tuple[int, str]]


class Segment(NamedTuple):
    """A stretch of a recording's text. The other fields are None where the file does not state them."""

    text: str
    speaker: str | None = None
    channel: int | None = None  # from 1
    start_s: float | None = None
    end_s: float | None = None


class Document(NamedTuple):
    """The transcript of one recording."""

    where: str
    segments: list[Segment] | None  # None if nobody has transcribed it, or if its job failed
    name: str | None = None  # None if only the file's name says which recording it is
    other_names: tuple[str, ...] = ()
    failure: str | None = None
    omits_silent_channels: bool = False  # otherwise a channel that it lacks was not transcribed


class Unrecognized(BadInput):
    """A file is in no format that is read. In a folder, it may be something other than a transcript."""


class Failed(BadInput):
    """A provider's reply says that the job failed."""


def text_of(segments: Iterable[Segment]) -> str:
    return " ".join(segment.text for segment in segments if segment.text)


def segment(
    text: str, start: Any = None, end: Any = None, *, per_s: float = 1, speaker: Any = None, channel: int | None = None
) -> Segment:
    """Build a segment from values as a file writes them. `per_s` is the number of its time units in a second."""
    start_s, end_s = (None if time in {None, ""} else float(time) / per_s for time in (start, end))
    if not all(math.isfinite(time or 0) for time in (start_s, end_s)):
        raise ValueError(f"{start} to {end} is no time")
    name = "" if speaker is None else str(speaker).strip()
    (text + name).encode()  # fails on half of a Unicode character, which JSON can escape and no table can store
    return Segment(" ".join(text.split()), name or None, channel, start_s, end_s)


def clock_seconds(written: str) -> float:
    """Return the seconds in `1:02:03,5`, `2:03.5` or `3.5`. A fourth field after a colon counts as the fraction."""
    fields = written.replace(",", ".").split(":")
    if len(fields) == 4:
        fields[2:] = [".".join(fields[2:])]
    return round(sum(float(field) * 60**place for place, field in enumerate(reversed(fields))), 6)


def in_order(segments: Iterable[Segment]) -> list[Segment]:
    """Sort segments by their starts, unless one has none."""
    listed = list(segments)
    if any(each.start_s is None and each.text for each in listed):
        return listed
    return sorted(listed, key=lambda each: each.start_s or 0)


def phrases(words: Iterable[Segment]) -> list[Segment]:
    """Join the words of each channel, up to a pause or a change of speaker."""
    runs: list[list[Segment]] = []
    latest: dict[int | None, list[Segment]] = {}
    for word in (word for word in words if word.text):
        run = latest.get(word.channel)
        if not run or run[-1].speaker != word.speaker or _pause_s(run[-1], word) > PAUSE_S:
            run = latest[word.channel] = []
            runs.append(run)
        run.append(word)
    return [run[0]._replace(text=_joined(run), end_s=run[-1].end_s) for run in runs]


def or_whole(parts: Sequence[Segment], whole: str, channel: int | None = None) -> list[Segment]:
    """Return the parts of a text, or the text as one segment if they do not spell it, as after an edit."""
    if parts and re.sub(r"\s", "", text_of(parts)) == re.sub(r"\s", "", whole):
        return list(parts)
    return [segment(whole, parts[0].start_s if parts else None, parts[-1].end_s if parts else None, channel=channel)]


def _pause_s(before: Segment, after: Segment) -> float:
    return 0 if before.end_s is None or after.start_s is None else round(after.start_s - before.end_s, 6)


def _joined(words: list[Segment]) -> str:
    pieces = [words[0].text]
    for word in words[1:]:
        pieces.append(word.text if UNSPACED.match(pieces[-1][-1] + word.text[0]) else f" {word.text}")
    return "".join(pieces)
