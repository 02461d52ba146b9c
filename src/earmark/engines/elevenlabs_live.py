"""ElevenLabs' Scribe, live.

The protocol has no last message, and a transcript does not say which commit it answers. So Earmark makes every commit
itself, and the stream ends when each has been answered.
"""

import asyncio
import base64
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np
from pydantic import Field

from earmark.audio import Pcm
from earmark.engines.elevenlabs import PATH, Scribe
from earmark.engines.faults import Fatal, Fault, Rejected, Throttled, Transient
from earmark.engines.live import messages_of
from earmark.engines.service import Call
from earmark.engines.sockets import Frame, Socket, SocketStream, with_query
from earmark.engines.streaming import Draft
from earmark.exchange.providers import elevenlabs as replies
from earmark.exchange.segments import Segment

RATES_HZ = (8_000, 16_000, 22_050, 24_000, 44_100, 48_000)
SHORTEST_S = 0.3  # the server refuses a commit of less audio
# ElevenLabs advises a commit in a pause every 20 to 30 s. After about 36 s the server would commit by itself.
EARLIEST_S, LATEST_S, PAUSE_S = 20, 30, 0.3
WORD_TIMES_WAIT_S = 5
PARTIAL, COMMITTED, TIMED = "partial_transcript", "committed_transcript", "committed_transcript_with_timestamps"
NO_SPEECH = "insufficient_audio_activity"
FAULTS: dict[str, type[Fault]] = {
    **dict.fromkeys(["auth_error", "quota_exceeded", "unaccepted_terms", "invalid_request"], Fatal),
    **dict.fromkeys(["rate_limited", "resource_exhausted"], Throttled),
    **dict.fromkeys(
        ["input_error", "chunk_size_exceeded", "commit_throttled", "session_time_limit_exceeded"], Rejected
    ),
}


def pauses(pcm: Pcm, rate_hz: int) -> Iterator[int]:
    """Yield the samples at which to commit before the end: the quietest place 20 to 29 s after the last commit."""
    at, width = 0, round(PAUSE_S * rate_hz)
    while len(pcm) - at > LATEST_S * rate_hz:
        start = at + EARLIEST_S * rate_hz
        energy = np.cumsum(pcm[start : at + (LATEST_S - 1) * rate_hz].astype(np.int64) ** 2)
        at = start + int(np.argmin(energy[width:] - energy[:-width])) + width // 2
        yield at


def _awaits_word_times(messages: list[dict[str, Any]]) -> bool:
    """Each segment with text is sent again with word times, which may come after later segments."""
    kinds = [message.get("message_type") for message in messages if message.get("text", "").strip()]
    return kinds.count(TIMED) < kinds.count(COMMITTED)


class ElevenLabsLive(Scribe, SocketStream):
    model: str = "scribe_v3_live"
    keyterms: list[str] = Field(default=[], max_length=50)
    chunk_ms: int = Field(default=100, ge=20, le=100)  # the shortest that ElevenLabs advises

    def _term_limit(self, term: str) -> str | None:
        return "at most 20 characters" if len(term) > 20 else None

    @classmethod
    def drafts(cls, messages: Iterable[Any]) -> Iterator[Draft]:
        final = partial = ""
        stale: set[str] = set()
        for message in messages:
            if message.get("message_type") == COMMITTED:
                # After a commit, the server may send the segment's text again as a partial.
                stale = {partial, text := message["text"].strip()}
                final, partial = f"{final} {text}".strip(), ""
            elif message.get("message_type") == PARTIAL and (text := message["text"].strip()) not in stale:
                partial, stale = text, set() if text else stale
            yield Draft(final, partial)

    @classmethod
    def check_ended(cls, response: Any) -> None:
        """Accept a last partial. It follows the answer to the last commit, so it can only repeat earlier words."""

    @classmethod
    def timed(cls, response: Any) -> list[Segment]:
        timed = (each for each in messages_of(response) if each.get("message_type") == TIMED)
        return [word for each in timed for word in replies.timed_words(each)]

    def taken_rate_hz(self, rate_hz: int) -> int:
        return next((each for each in RATES_HZ if each >= rate_hz), RATES_HZ[-1])

    def limit(self, duration_s: float, rate_hz: int) -> str | None:
        return f"at least {SHORTEST_S} s" if duration_s < SHORTEST_S else None

    def path(self, call: Call) -> str:
        live = {"audio_format": f"pcm_{call.rate_hz}", "commit_strategy": "manual", "include_timestamps": True}
        return with_query(f"{PATH}/realtime", self._recognition(call) | self._retention() | live)

    async def begin(self, socket: Socket, call: Call) -> None:
        while (message := await socket.receive()).get("message_type") != "session_started":
            pass
        # The SDK's types have the first name of each pair, and captured sessions have the second.
        expected: dict[str, Any] = {"commit_strategy": "manual", "vad_commit_strategy": False}
        if self.zero_retention:
            expected |= {"enable_logging": False, "disable_logging": True}
        for name, asked in ({"model_id": self.model} | expected).items():
            if (given := message.get("config", {}).get(name)) not in (None, asked):
                raise Fatal(f"ElevenLabs started the session with {name}={given}, and not {asked}.")

    def frame(self, chunk: bytes, call: Call) -> Frame:
        """Return the message for a chunk. An empty chunk is a commit."""
        audio = {"audio_base_64": base64.b64encode(chunk).decode(), "sample_rate": call.rate_hz}
        return {"message_type": "input_audio_chunk", "commit": not chunk} | audio

    async def end(self, socket: Socket, call: Call, chunks: int) -> None:
        await socket.send(self.frame(b"", call))

    def is_last(self, message: dict[str, Any]) -> bool:
        """Return whether a message answers a commit. The stream ends with the answer to the last one."""
        return message.get("message_type") == COMMITTED

    def error_in(self, message: dict[str, Any]) -> Fault | None:
        # An account without zero retention gets only a warning, and the session goes on.
        if self.zero_retention and "retention" in (warning := str(message.get("warning"))).lower():
            return Fatal(f"ElevenLabs did not grant zero_retention: {warning}")
        if "error" not in message or (kind := str(message.get("message_type"))) == NO_SPEECH:
            return None
        return FAULTS.get(kind, Transient)(f"The stream carried an error: {message}")

    def closed_with(self, code: int, reason: str) -> type[Fault] | None:
        return FAULTS.get(reason.partition(":")[0])

    async def _exchange(self, socket: Socket, call: Call) -> None:
        unanswered = 0

        async def send() -> None:
            nonlocal unanswered
            sent, ahead = 0, pauses(call.pcm, call.rate_hz)
            pause = next(ahead, None)
            async for chunk in call.live.chunks(self.chunk_ms):
                await socket.send(self.frame(chunk, call))
                sent += len(chunk) // 2
                if pause and sent >= pause:
                    unanswered, pause = unanswered + 1, next(ahead, None)
                    await socket.send(self.frame(b"", call))
            unanswered += 1
            await self.end(socket, call, 0)

        async def receive() -> None:
            nonlocal unanswered
            while unanswered or not call.live.sent_all:
                message = await socket.receive()
                if self.is_last(message):
                    unanswered = max(0, unanswered - 1)
                elif message.get("message_type") == NO_SPEECH:
                    draft = self.last_draft(messages_of(call.live.response()))
                    if draft.partial or unanswered > 1 or not call.live.sent_all:
                        raise Rejected(f"The server gave up before it had transcribed all the audio: {message}")
                    break
            # The text is complete and paid for, so it is kept even if the stream fails before its word times come.
            with suppress(TimeoutError, Fault):
                async with asyncio.timeout(WORD_TIMES_WAIT_S):
                    while _awaits_word_times(messages_of(call.live.response())):
                        await socket.receive()

        await call.live.duplex(send(), receive())
