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
# Between two known times, a word may be this many seconds from its estimate for each root second of speech.
DRIFT = 0.8
LETTERS_PER_DIGIT = 5
MARGIN_S, LONGEST_EDGE_S = 0.3, 10


class Timeline:
    def __init__(
        self, draft: Sequence[str], timed: Sequence[Sequence[Segment]], pcm: Pcm, rate_hz: int, lang: str
    ) -> None:
        """`timed` holds each engine's words or phrases with their times."""
        self.duration_s, self._length = len(pcm) / rate_hz, len(draft)
        # An engine that left out much of the clip cannot place the rest.
        usable = [
            each
            for each in timed
            if each and 2 * sum(words.count(part.text) for part in each) >= words.count(words.joined(draft))
        ]
        segments = max(usable, key=len, default=[Segment(words.joined(draft), start_s=0, end_s=self.duration_s)])
        times, spoken = _spoken_seconds(pcm, rate_hz)
        heard: list[str] = []
        self._earliest: list[float] = []
        self._latest: list[float] = []
        for segment in segments:
            own = words.read(segment.text, lang).words
            lengths = np.cumsum([0, *(1 + len(word) + LETTERS_PER_DIGIT * sum(map(str.isdigit, word)) for word in own)])
            first, last = np.interp([segment.start_s or 0, segment.end_s or 0], times, spoken)
            share = lengths / max(lengths[-1], 1)
            edges, drift = first + share * (last - first), DRIFT * np.sqrt(share * (1 - share) * max(last - first, 0))
            heard += own
            self._earliest += np.interp(np.maximum(edges - drift, first), spoken, times)[:-1].tolist()
            self._latest += np.interp(np.minimum(edges + drift, last), spoken, times)[1:].tolist()
        self._aligned = Aligned(draft, heard)

    def around(self, span: Span) -> tuple[float, float]:
        """Return the times between which these words, and two more on each side, are spoken."""
        if not self._earliest or span == (0, self._length):
            return 0, self.duration_s
        # The timed engine may lack the words beside the place, so one of the two is counted in its own text.
        first = self._aligned.before[max(span[0] - 1, 0)] - 1
        last = self._aligned.after[min(span[1] + 1, self._length)]
        start_s = self._earliest[first] - MARGIN_S if first >= 0 else self._earliest[0] - LONGEST_EDGE_S
        end_s = self._latest[last] + MARGIN_S if last < len(self._latest) else self._latest[-1] + LONGEST_EDGE_S
        start_s = float(np.clip(min(start_s, end_s - 1), 0, max(self.duration_s - 1, 0)))
        return start_s, float(np.clip(end_s, start_s, self.duration_s))


def _spoken_seconds(pcm: Pcm, rate_hz: int) -> tuple[np.ndarray, np.ndarray]:
    """Return times, and the seconds of sound up to each. Words are spread over the sound, and not over the pauses."""
    from scipy.ndimage import maximum_filter1d

    powers = np.append(frame_powers(pcm, round(FRAME_S * rate_hz)), 0)  # type: ignore[arg-type]
    quiet, loud = np.percentile(powers, [10, 99])
    sounding = maximum_filter1d(powers > max(ABOVE_QUIET * quiet, OF_LOUD * loud), round(PAUSE_S / FRAME_S))
    # A pause counts a little, so that each amount of sound belongs to one time.
    spoken = np.cumsum(np.where(sounding, FRAME_S, FRAME_S / 50))
    return np.arange(len(powers) + 1) * FRAME_S, np.append(0, spoken)
