"""The reference of one meeting, with the settings by which it is scored. It is stored with each hypothesis."""

from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate, pairwise
from typing import Any, Literal

from pydantic import Field, SerializerFunctionWrapHandler, model_serializer

from earmark.corpora.base import Values
from earmark.settings import Settings
from earmark.turns import Turn, in_order

Span = tuple[float, float]
# Times may pass the end by this much, from rounding. A later one is in another unit or from another recording.
SPARE_S = 1.0


class Rules(Settings):
    collar_s: float = Field(default=0, ge=0, le=5)  # on each side of a reference turn's start and end
    skip_overlap: bool = False
    enrolled: Values = Field(default=[])  # the speakers whom an engine is expected to call by name


class Truth(Rules):
    origin: Literal["annotated", "mixed", "detected"]
    duration_s: float
    speech: list[Turn]  # who spoke when
    words: list[Turn] | None  # who said what; None where nobody wrote it down
    uem: list[Span] | None = None  # None where all of the recording counts
    noises: list[Span] = Field(default=[])  # laughs, coughs and the like, which DER leaves out

    @model_serializer(mode="wrap")
    def _omit_empty_noises(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """Leave out an empty list, so that the same reference is stored as the same text in every result."""
        return {name: value for name, value in dump(self).items() if value or name != "noises"}

    def ends_before(self, turn: Turn) -> bool:
        return turn.start_s > self.duration_s + SPARE_S


def merged(spans: Iterable[Span]) -> list[Span]:
    whole: list[Span] = []
    for start_s, end_s in sorted(spans):
        if whole and start_s <= whole[-1][1]:
            whole[-1] = whole[-1][0], max(end_s, whole[-1][1])
        elif start_s < end_s:
            whole.append((start_s, end_s))
    return whole


def gaps(spans: Iterable[Span], end_s: float) -> list[Span]:
    """Return the parts of a recording that the spans do not cover."""
    edges = [0, *(min(edge, end_s) for span in merged(spans) for edge in span), end_s]
    return merged(zip(edges[::2], edges[1::2], strict=True))


def spans_by_speaker(turns: Iterable[Turn], label: Callable[[str], str] = str) -> dict[str, list[Span]]:
    """Return the merged spans in which each person speaks. Speakers with the same `label` are one person."""
    spans: dict[str, list[Span]] = {}
    for turn in turns:
        spans.setdefault(label(turn.speaker), []).append((turn.start_s, turn.end_s))
    return {speaker: merged(own) for speaker, own in spans.items()}


def overlaps(turns: Iterable[Turn]) -> list[Span]:
    """Return the spans in which two or more different people speak."""
    spans = spans_by_speaker(turns).values()
    steps = sorted(step for own in spans for start, end in own for step in ((start, 1), (end, -1)))
    voices = accumulate(change for _, change in steps)
    return merged((a[0], b[0]) for (a, b), count in zip(pairwise(steps), voices, strict=False) if count > 1)


def length_s(spans: Iterable[Span]) -> float:
    return sum(end_s - start_s for start_s, end_s in merged(spans))


def timed_words(turn: Turn) -> Iterator[tuple[str, float]]:
    """Yield each word with the time of its middle. The turn's duration is divided by the words' lengths."""
    words = (turn.text or "").split()
    letters = sum(map(len, words))
    for word, reached in zip(words, accumulate(map(len, words)), strict=True):
        yield word, turn.start_s + (turn.end_s - turn.start_s) * (reached - len(word) / 2) / letters


def said_within(turns: Iterable[Turn], uem: list[Span]) -> list[Turn]:
    """Drop the words whose middles lie outside the UEM, and shorten each turn to the spans that hold its words."""
    kept = []
    for turn in turns:
        words = list(timed_words(turn))
        for start_s, end_s in uem:
            if own := [word for word, middle_s in words if start_s <= middle_s < end_s]:
                kept.append(Turn(turn.speaker, max(start_s, turn.start_s), min(end_s, turn.end_s), " ".join(own)))
    return in_order(kept)
