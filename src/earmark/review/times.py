"""When a place in a draft is spoken: by an engine's own times where it gave any, and otherwise by an estimate."""

from collections.abc import Sequence

import numpy as np

from earmark.audio import Pcm, frame_powers
from earmark.exchange.segments import Segment
from earmark.review import words
from earmark.review.places import Aligned, Span

FRAME_S, PAUSE_S = 0.02, 0.3
# A frame is sound if it has this many times the power of the quiet frames, and this share of that of the loud ones.
ABOVE_QUIET, OF_LOUD = 3, 10**-3.5
# Between two known times, an estimate's error grows as a random walk's does, by this factor.
DRIFT = 0.8
LETTERS_PER_DIGIT = 5
# The audio gets a margin on each side. Before the first word and after the last, it gets up to LONGEST_EDGE_S.
MARGIN_S, LONGEST_EDGE_S, SHORTEST_S = 0.3, 10, 1


class Timeline:
    def __init__(
        self, draft: Sequence[str], timed: Sequence[Sequence[Segment]], pcm: Pcm, rate_hz: int, lang: str
    ) -> None:
        """Time the draft by the engine with the finest times. `timed` holds each engine's words or phrases."""
        self.duration_s, self._length = len(pcm) / rate_hz, len(draft)
        whole = Segment(words.joined(draft), start_s=0, end_s=self.duration_s)
        # An engine that left out over half of the words cannot place the rest.
        needed = words.count(whole.text) / 2
        usable = [each for each in timed if each and sum(words.count(part.text) for part in each) >= needed]
        clock = _Clock(pcm, rate_hz)
        heard: list[str] = []
        self._earliest: list[float] = []  # the earliest start of each heard word
        self._latest: list[float] = []  # and its latest end
        for segment in max(usable, key=len, default=[whole]):
            own = words.read(segment.text, lang).words
            earliest, latest = _word_edges(own, segment, clock)
            heard += own
            self._earliest += earliest[:-1]
            self._latest += latest[1:]
        self._aligned = Aligned(draft, heard)

    def around(self, span: Span) -> tuple[float, float]:
        """Return the times between which these words, and two more on each side, are spoken."""
        if not self._earliest or span == (0, self._length):
            return 0, self.duration_s
        # The timed engine may lack the words beside the place, so go one word out in the draft and one in its text.
        first = self._aligned.before[max(span[0] - 1, 0)] - 1
        last = self._aligned.after[min(span[1] + 1, self._length)]
        start_s = self._earliest[first] - MARGIN_S if first >= 0 else self._earliest[0] - LONGEST_EDGE_S
        end_s = self._latest[last] + MARGIN_S if last < len(self._latest) else self._latest[-1] + LONGEST_EDGE_S
        start_s = max(min(start_s, end_s - SHORTEST_S, self.duration_s - SHORTEST_S), 0.0)
        return start_s, min(max(end_s, start_s), self.duration_s)


class _Clock:
    """Converts between a time in the recording and the seconds of speech up to it, which leave out the pauses."""

    def __init__(self, pcm: Pcm, rate_hz: int) -> None:
        from scipy.ndimage import maximum_filter1d

        powers = np.append(frame_powers(pcm, round(FRAME_S * rate_hz)), 0)  # type: ignore[arg-type]
        quiet, loud = np.percentile(powers, [10, 99])
        sounding = maximum_filter1d(powers > max(ABOVE_QUIET * quiet, OF_LOUD * loud), round(PAUSE_S / FRAME_S))
        self._times = np.arange(len(powers) + 1) * FRAME_S
        # A pause counts a little, so that the conversion can be reversed.
        self._speech = np.append(0, np.cumsum(np.where(sounding, FRAME_S, FRAME_S / 50)))

    def speech_s(self, time_s: float) -> float:
        return float(np.interp(time_s, self._times, self._speech))

    def times_s(self, speech_s: np.ndarray) -> list[float]:
        return list(map(float, np.interp(speech_s, self._speech, self._times)))


def _word_edges(said: Sequence[str], segment: Segment, clock: _Clock) -> tuple[list[float], list[float]]:
    """Return the earliest and the latest time of each word's start, and of the last word's end.

    The words share the segment's speech by their lengths. That estimate is least certain in the segment's middle.
    """
    letters = np.cumsum([0, *(1 + len(word) + LETTERS_PER_DIGIT * sum(map(str.isdigit, word)) for word in said)])
    share = letters / max(letters[-1], 1)
    first, last = clock.speech_s(segment.start_s or 0), clock.speech_s(segment.end_s or 0)
    estimate = first + share * (last - first)
    drift = DRIFT * np.sqrt(share * (1 - share) * max(last - first, 0))
    return clock.times_s(np.maximum(estimate - drift, first)), clock.times_s(np.minimum(estimate + drift, last))
