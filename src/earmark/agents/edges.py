"""Where one side of a call sounds, and between which times each start and end can really lie."""

import math
from collections.abc import Iterable
from typing import NamedTuple, Self

Span = tuple[float, float]

# An edge with no noise near it is found to about half of this, and a time lies between two edges.
RESOLUTION_MS = 15
# A time that may be further off than this is not stated.
UNCERTAIN_MS = 350


class Edge(NamedTuple):
    at_s: float
    earliest_s: float
    latest_s: float


class Sound(NamedTuple):
    start: Edge
    end: Edge
    sure: bool = True  # False if all of it may be noise


class Time(NamedTuple):
    """From one edge to another. An end is infinite where the recording does not bound it."""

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
        """Of the sounds that are surely not noise."""
        return [(sound.start.at_s, sound.end.at_s) for sound in self.sounds if sound.sure]

    def doubtful(self, start_s: float, end_s: float) -> list[Sound]:
        """The sounds between two times that may be speech or noise."""
        return [each for each in self.sounds if not each.sure and start_s < each.end.at_s and each.start.at_s < end_s]

    def start(self, span: Span, since_s: float = math.inf) -> Edge:
        """The start of the speech in a span. A doubtful sound after `since_s` may be its real start."""
        own = self._within(span)
        earliest_s = min(sound.start.earliest_s for sound in own + self.doubtful(since_s, span[0]))
        return Edge(span[0], earliest_s, min((sound.start.latest_s for sound in own if sound.sure), default=math.inf))

    def end(self, span: Span, until_s: float = -math.inf) -> Edge:
        """The end of the speech in a span. A doubtful sound before `until_s` may be its real end."""
        own = self._within(span)
        latest_s = max(sound.end.latest_s for sound in own + self.doubtful(span[1], until_s))
        return Edge(span[1], max((sound.end.earliest_s for sound in own if sound.sure), default=-math.inf), latest_s)

    def _within(self, span: Span) -> list[Sound]:
        return [sound for sound in self.sounds if sound.start.at_s <= span[1] and span[0] <= sound.end.at_s]
