"""Decides what the caller says, chunk by chunk, from the agent's audio so far. It counts samples, not real time."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass

import numpy as np

from earmark.agents.playback import Playback
from earmark.agents.recording import Ending, Turn
from earmark.agents.script import OPENING_S, TAIL_S, Line, Script
from earmark.audio import Pcm

CHUNK_S = 0.02
# Sound after this much silence starts a new reply, and does not continue the previous one.
BREAK_S = 0.3


@dataclass
class _Reply:
    """The agent's sound since the caller fell silent."""

    first_s: float | None = None
    fresh_s: float | None = None  # the first sound that does not continue an earlier reply
    fresh_sound_s: float = 0


class Caller:
    def __init__(self, script: Script, pcm: Pcm, rate_hz: int, playback: Playback) -> None:
        self._script, self._pcm, self._rate_hz, self._playback = script, pcm, rate_hz, playback
        self.chunk = round(CHUNK_S * rate_hz)
        self._tone, self._ahead = self._cut(*script.room_tone), pcm[:0]
        self._at = 0
        self._last_sound_s = self._before_s = -BREAK_S * 2
        self.turns: list[Turn] = []
        self.ending: Ending = "done"
        self.expecting = False  # the agent has said that more of its reply is to come

    def chunks(self) -> Iterator[Pcm]:
        """Yield the caller's audio until it hangs up. Request each chunk only after its time has passed."""
        last: Line | None = None
        while not self._script.greeting and self._now_s < OPENING_S:
            yield self._next()
        for step, line in enumerate(self._script.lines):
            if (last or self._script.greeting) and not (yield from self._wait(last, line.after_s)):
                return
            yield from self._say(line, step)
            last = line
        yield from self._wait(last, None)

    def _say(self, line: Line, step: int) -> Iterator[Pcm]:
        shift_s = self._now_s - line.start_s
        sounds = [(round(start_s + shift_s, 4), round(end_s + shift_s, 4)) for start_s, end_s in line.sounds]
        self.turns.append(Turn(line.purpose, sounds, line.text, line.speaker, step))
        self._ahead = self._cut(line.start_s, line.end_s + TAIL_S)
        while self._now_s < sounds[-1][1]:
            yield self._next()

    def _wait(self, last: Line | None, after_s: float | None) -> Generator[Pcm, None, bool]:
        """Yield room tone until it is time to speak. Return whether the call goes on."""
        patience, since_s, reply = self._script.patience, self._now_s, _Reply()
        owed = not last or last.purpose != "backchannel"
        while True:
            yield self._next()
            if self._last_sound_s == self._now_s:
                began_s = self._note(reply)
                if self._now_s - (reply.first_s or 0) > patience.reply_s:
                    self.ending = "never-stopped"
                    return False
                if after_s is not None and self._now_s - began_s >= after_s:
                    return True
            elif reply.first_s is None:
                if self._now_s - since_s >= (patience.answer_s if owed else patience.after_filler_s):
                    self.ending = "never-answered" if owed else "done"
                    return not owed
            elif self._is_over(reply, since_s if owed else None):
                return True

    def _note(self, reply: _Reply) -> float:
        """Record that the agent made a sound in the last chunk. Return when its reply began."""
        start_s = self._now_s - CHUNK_S
        if reply.first_s is None:
            reply.first_s = start_s
        if reply.fresh_s is None and start_s - self._before_s >= BREAK_S:
            reply.fresh_s = start_s
        if reply.fresh_s is None:
            return reply.first_s
        reply.fresh_sound_s += CHUNK_S
        return reply.fresh_s

    def _is_over(self, reply: _Reply, owed_since_s: float | None) -> bool:
        patience, quiet_s = self._script.patience, self._now_s - self._last_sound_s
        maybe_filler = owed_since_s is not None and reply.fresh_sound_s <= patience.filler_s
        if quiet_s < max(patience.quiet_s, patience.after_filler_s if maybe_filler else 0):
            return False
        if owed_since_s is not None and reply.fresh_s is None and self._now_s - owed_since_s < patience.answer_s:
            return False
        overdue = self._now_s - (reply.first_s or 0) > patience.reply_s
        return overdue or not (self.expecting or self._playback.holds_sound(self._at, self.chunk))

    def _next(self) -> Pcm:
        said, self._ahead = self._ahead[: self.chunk], self._ahead[self.chunk :]
        start, self._at = self._at, self._at + self.chunk
        if self._playback.is_sound(self._playback.samples[start : self._at]):
            self._before_s, self._last_sound_s = self._last_sound_s, self._now_s
        return np.concatenate([said, self._tone.take(np.arange(start + len(said), self._at), mode="wrap")])

    def _cut(self, start_s: float, end_s: float) -> Pcm:
        return self._pcm[round(start_s * self._rate_hz) : round(end_s * self._rate_hz)]

    @property
    def _now_s(self) -> float:
        return self._at / self._rate_hz
