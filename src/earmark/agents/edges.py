"""The sounds in one channel of a call, with the earliest and latest possible time of each start and end."""

import math
from collections.abc import Iterable
from typing import NamedTuple, Self, TypeVar

Span = tuple[float, float]
T = TypeVar("T", int, float)

# Every time has at least this uncertainty. It spans two edges, and each is accurate to about half of this.
RESOLUTION_MS = 15
# A time with a larger uncertainty than this is not reported.
UNCERTAIN_MS = 350


def joined(spans: list[tuple[T, T]], pause: T) -> list[tuple[T, T]]:
    """Join the spans that are less than `pause` apart."""
    found: list[tuple[T, T]] = []
    for start, end in spans:
        if found and start - found[-1][1] < pause:
            start = found.pop()[0]
        found.append((start, end))
    return found


class Edge(NamedTuple):
    at_s: float
    earliest_s: float
    latest_s: float


class Sound(NamedTuple):
    start: Edge
    end: Edge
    sure: bool = True  # False if all of it may be noise


class Time(NamedTuple):
    """The time from one edge to another. A bound is infinite if the recording does not give it."""

    ms: float
    low_ms: float
    high_ms: float

    @classmethod
    def between(cls, first: Edge, second: Edge) -> Self:
        return cls(
            round(1000 * (second.at_s - first.at_s), 1),
            round(1000 * (second.earliest_s - first.latest_s) - RESOLUTION_MS, 1),
            round(1000 * (second.latest_s - first.earliest_s) + RESOLUTION_MS, 1),
        )

    @property
    def uncertainty_ms(self) -> float:
        return round(max(self.ms - self.low_ms, self.high_ms - self.ms), 1)

    @property
    def known_ms(self) -> float | None:
        return self.ms if self.uncertainty_ms <= UNCERTAIN_MS else None


class Channel(NamedTuple):
    sounds: list[Sound]
    snr_db: float | None = None  # None without noise or without sound
    echo_ms: float | None = None  # the delay of the other side's voice in it
    masked: bool = False  # the noise could cover a whole turn

    @classmethod
    def exact(cls, spans: Iterable[Span]) -> Self:
        return cls([Sound(Edge(start, start, start), Edge(end, end, end)) for start, end in spans])

    @property
    def spans(self) -> list[Span]:
        """Return the spans of the sounds that are surely not noise."""
        return [(sound.start.at_s, sound.end.at_s) for sound in self.sounds if sound.sure]

    def doubtful(self, start_s: float, end_s: float) -> list[Sound]:
        """Return the sounds between two times that may be either speech or noise."""
        return [each for each in self.sounds if not each.sure and start_s < each.end.at_s and each.start.at_s < end_s]

    def start(self, span: Span, since_s: float = math.inf) -> Edge:
        """Return the start of the speech in a span. A doubtful sound after `since_s` may be its real start."""
        own = self._within(span)
        earliest_s = min(sound.start.earliest_s for sound in own + self.doubtful(since_s, span[0]))
        return Edge(span[0], earliest_s, min((sound.start.latest_s for sound in own if sound.sure), default=math.inf))

    def end(self, span: Span, until_s: float = -math.inf) -> Edge:
        """Return the end of the speech in a span. A doubtful sound before `until_s` may be its real end."""
        own = self._within(span)
        latest_s = max(sound.end.latest_s for sound in own + self.doubtful(span[1], until_s))
        return Edge(span[1], max((sound.end.earliest_s for sound in own if sound.sure), default=-math.inf), latest_s)

    def _within(self, span: Span) -> list[Sound]:
        return [sound for sound in self.sounds if sound.start.at_s <= span[1] and span[0] <= sound.end.at_s]
