"""Simulates the caller's playback buffer. Positions are samples on the call's clock."""

from dataclasses import dataclass

import numpy as np

from earmark.agents.recording import Event
from earmark.audio import FULL_SCALE, Pcm


@dataclass
class _Stretch:
    reply: str
    start: int
    end: int


class Playback:
    """Audio plays as soon as it has arrived and earlier audio has played. There is no jitter buffer."""

    def __init__(self, rate_hz: int, length: int, silence_dbfs: float) -> None:
        self._rate_hz, self._silence = rate_hz, FULL_SCALE * 10 ** (silence_dbfs / 20)
        self.samples: Pcm = np.zeros(length, np.int16)
        self._stretches: list[_Stretch] = []
        self._end = 0

    def add(self, now: int, pcm: Pcm, reply: str) -> None:
        start = max(now, self._end)
        self._end = start + len(pcm)
        # Audio that would play after the longest possible call is not stored.
        room = self.samples[start : self._end]
        room[:] = pcm[: len(room)]
        last = self._stretches[-1] if self._stretches else None
        if last and (last.reply, last.end) == (reply, start):
            last.end = self._end
        else:
            self._stretches.append(_Stretch(reply, start, self._end))

    def clear(self, now: int) -> dict[str, int]:
        """Drop the audio that has not played yet. Return how many samples each reply lost."""
        lost: dict[str, int] = {}
        for stretch in self._stretches:
            if stretch.end > now:
                kept = max(stretch.start, now)
                lost[stretch.reply], stretch.end = lost.get(stretch.reply, 0) + stretch.end - kept, kept
        self._stretches = [stretch for stretch in self._stretches if stretch.end > stretch.start]
        self.samples[now : self._end] = 0
        self._end = min(self._end, now)
        return lost

    def length(self, reply: str) -> int:
        """Return how many samples of a reply have played or are still queued."""
        return sum(stretch.end - stretch.start for stretch in self._stretches if stretch.reply == reply)

    def is_sound(self, pcm: Pcm) -> bool:
        """Return whether the audio is above the silence level. Many agents send their silence as audio too."""
        return bool(len(pcm) and pcm.std() > self._silence)

    def holds_sound(self, start: int, frame: int) -> bool:
        part = self.samples[max(0, start) : self._end]
        frames = part[: len(part) // frame * frame].reshape(-1, frame)
        return bool(len(frames) and (frames.std(axis=1) > self._silence).any())

    def played(self, until: int) -> list[Event]:
        return [
            Event(each.start / self._rate_hz, "played", each.reply, (min(each.end, until) - each.start) / self._rate_hz)
            for each in self._stretches
            if each.start < until
        ]
