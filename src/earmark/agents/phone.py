"""One call in real time, as a transport sees it. Both sides and every event are on one monotonic clock."""

import asyncio
import json
import math
import time
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any

import numpy as np

from earmark.agents.caller import BREAK_S, Caller
from earmark.agents.playback import Playback
from earmark.agents.recording import Event, EventType, Recording
from earmark.agents.script import Script
from earmark.audio import Pcm
from earmark.engines.faults import Transient
from earmark.engines.live import REASON_S


class Phone:
    """Audio is mono, 16-bit and little-endian at `rate_hz`, both ways."""

    def __init__(self, script: Script, pcm: Pcm, rate_hz: int, language: str, silence_dbfs: float) -> None:
        self.rate_hz, self.language, self.greeting = rate_hz, language, script.greeting
        self._longest_s = script.longest_s
        self._playback = Playback(rate_hz, math.ceil(script.longest_s * rate_hz), silence_dbfs)
        self._caller = Caller(script, pcm, rate_hz, self._playback)
        self._sent: list[Pcm] = []
        self._events: list[Event] = []
        self._zero: float | None = None
        self._odd_byte = b""
        # These number the replies of an agent that gives them no ids.
        self._replies, self._turns, self._sounded, self._new_reply_due = 1, 0, False, False
        self.finished = False
        self.lag_s = 0.0  # the longest delay in sending a chunk

    async def converse(self, send: Callable[[bytes], Awaitable[object]], listen: Coroutine[Any, Any, None]) -> None:
        """Start the clock, and return when the caller hangs up. If `listen` returns, the agent has hung up."""
        self._zero = time.monotonic()
        listener = asyncio.create_task(listen)
        speaker = asyncio.create_task(self._speak(send, listener))
        try:
            # The call was priced at this length, so not even a stalled connection may last longer.
            async with asyncio.timeout(self._longest_s):
                await asyncio.wait([speaker, listener], return_when=asyncio.FIRST_COMPLETED)
                if listener.done() and not self.finished:
                    listener.result()
                    self.note({"type": "hang-up"})
                await speaker
        except TimeoutError:
            raise Transient(f"The connection stalled, and the call passed its {self._longest_s:.0f} s.") from None
        finally:
            speaker.cancel()
            listener.cancel()
            await asyncio.gather(speaker, listener, return_exceptions=True)

    def play(self, audio: bytes, reply: str | None = None) -> None:
        audio, now = self._odd_byte + audio, self._now()
        pcm, self._odd_byte = np.frombuffer(audio, "<i2", len(audio) // 2), audio[len(audio) // 2 * 2 :]
        if len(pcm):
            reply = reply or self._current_reply()
            self._playback.add(now, pcm, reply)
            self._event(now, "audio", reply, len(pcm))
            self._sounded = self._sounded or self._playback.is_sound(pcm)

    def drop(self, audio: bytes, reply: str) -> None:
        """Record audio that arrived after its reply was cleared, without playing it."""
        self._event(self._now(), "audio", reply, len(audio) // 2)
        self._event(self._now(), "cleared", reply, len(audio) // 2)

    def clear(self) -> dict[str, float]:
        """Empty the playback buffer. Returns the seconds that were played of each reply that it cut short."""
        lost = self._playback.clear(now := self._now())
        for reply, length in lost.items():
            self._event(now, "cleared", reply, length)
        if not lost:
            self._event(now, "cleared", length=0)
        self._odd_byte = b""
        self._begin_reply()
        return {reply: self._playback.length(reply) / self.rate_hz for reply in lost}

    def said(self, text: str, reply: str | None = None) -> None:
        """Record the whole transcript of a reply so far."""
        self._event(self._now(), "said", reply or self._current_reply(), text=text.encode(errors="replace").decode())

    def end_of_turn(self) -> None:
        self._event(self._now(), "end-of-turn")
        self._new_reply_due = True

    def expect(self, more: bool) -> None:
        """Set whether more of a reply is coming. While it is, the caller does not take a silence for the end."""
        self._caller.expecting = more

    def note(self, message: object) -> None:
        self._event(self._now(), "message", text=json.dumps(message, default=repr))

    def recording(self) -> Recording:
        caller = np.concatenate(self._sent)
        events = sorted([*self._events, *self._playback.played(len(caller))], key=lambda event: event.at_s)
        agent = self._playback.samples[: len(caller)]
        return Recording(self.rate_hz, caller, agent, self._caller.turns, events, self._caller.ending)

    async def _speak(self, send: Callable[[bytes], Awaitable[object]], listener: asyncio.Task[None]) -> None:
        assert self._zero is not None
        chunks = self._caller.chunks()
        while True:
            # A chunk is sent when its last sample is due. Deadlines count from zero, so delays do not accumulate.
            due = self._zero + (len(self._sent) + 1) * self._caller.chunk / self.rate_hz
            await asyncio.sleep(due - time.monotonic())
            self.lag_s = max(self.lag_s, time.monotonic() - due)
            if (chunk := next(chunks, None)) is None:
                self.finished = True
                return
            self._sent.append(chunk)
            try:
                if not listener.done():
                    await send(chunk.astype("<i2").tobytes())
            except Exception:  # the listener knows whether the agent hung up or the connection broke
                if not (await asyncio.wait([listener], timeout=REASON_S))[0]:
                    raise

    def _current_reply(self) -> str:
        turns = sum(turn.purpose != "backchannel" for turn in self._caller.turns)
        self._new_reply_due, self._turns = self._new_reply_due or turns > self._turns, turns
        recently = self._now() - round(BREAK_S * self.rate_hz)
        if self._new_reply_due and not (self._sounded and self._playback.holds_sound(recently, self._caller.chunk)):
            self._begin_reply()
        return f"reply-{self._replies}"

    def _begin_reply(self) -> None:
        self._replies += self._sounded
        self._sounded = self._new_reply_due = False

    def _event(
        self, at: int, kind: EventType, reply: str | None = None, length: int | None = None, text: str | None = None
    ) -> None:
        duration_s = None if length is None else round(length / self.rate_hz, 6)
        self._events.append(Event(round(at / self.rate_hz, 6), kind, reply, duration_s, text))

    def _now(self) -> int:
        return 0 if self._zero is None else round((time.monotonic() - self._zero) * self.rate_hz)
