"""AssemblyAI's streaming API, version 3. It bills the time for which a session is open, and not its audio."""

import asyncio
import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from pydantic import Field

from earmark.audio import RATE_HZ
from earmark.engines.assemblyai import Provider
from earmark.engines.diarizing import turns_of
from earmark.engines.faults import Fatal, Fault, Rejected, Throttled, Transient
from earmark.engines.live import messages_of
from earmark.engines.placeholders import filled_terms
from earmark.engines.service import Call, Timeout, Url
from earmark.engines.sockets import Frame, Socket, SocketStream, with_query
from earmark.engines.streaming import Draft
from earmark.exchange.providers import assemblyai as replies
from earmark.exchange.segments import Segment
from earmark.money import Usage, reported
from earmark.turns import Turn

SHORTEST_CHUNK_MS = 50
LONGEST_SESSION_S = 3 * 3600
OVERHEAD_S = 1  # what the estimate allows for opening a session and for its last turn
IDLE_S = 15  # the server ends a silent connection after this; otherwise it could bill the longest session
THROTTLED_S = 2  # the limit is on new sessions in a minute, and a refusal names no wait
FAULTS: dict[Any, type[Fault]] = {
    **dict.fromkeys([1008, 4001, 4002, 4003], Fatal),
    **dict.fromkeys([3006, 3007, 3008], Rejected),
    **dict.fromkeys([3009, 4102], Throttled),
}


class AssemblyAiLive(Provider, SocketStream):
    url: Url = "https://streaming.assemblyai.com"
    model: str = "assemblyai-stt-3-7-realtime-agent"
    chunk_ms: int = Field(default=SHORTEST_CHUNK_MS, ge=SHORTEST_CHUNK_MS, le=100)
    timeout_s: Timeout = 15

    BILLS_SESSION = True

    def limit(self, duration_s: float, rate_hz: int) -> str | None:
        return "under 3 hours" if duration_s + OVERHEAD_S > LONGEST_SESSION_S else None

    def longest_call_s(self, duration_s: float, script: str | None) -> float:
        return duration_s + OVERHEAD_S

    def deadline_s(self, duration_s: float) -> float:
        """Wait only `timeout_s` beyond the session's expected length, since the wait is billed."""
        return duration_s + self.timeout_s

    def usage(self, response: Any) -> Usage:
        return Usage(max((reported(each, "session_duration_seconds") for each in messages_of(response)), default=0))

    def taken_rate_hz(self, rate_hz: int) -> int:
        """Resample where a chunk would fall a sample short, since `frame` would then pad every one."""
        return RATE_HZ if rate_hz * self.chunk_ms % 1000 else rate_hz

    @classmethod
    def drafts(cls, messages: Iterable[Any]) -> Iterator[Draft]:
        ended: dict[int, str] = {}
        going: dict[int, str] = {}
        final = ""
        for message in messages:
            if message.get("type") == "Turn":
                order = message["turn_order"]
                # Each message holds its whole turn. A turn can end twice, the second time formatted.
                if message["end_of_turn"]:
                    ended[order] = message["transcript"]
                    going.pop(order, None)
                    final = _joined(ended)
                elif order not in ended:
                    # Some models leave a word out of `transcript` until it is settled.
                    words = " ".join(word["text"] for word in message["words"])
                    going[order] = max(message["transcript"], words, key=lambda text: sum(map(str.isalnum, text)))
            yield Draft(final, _joined(going))

    @classmethod
    def timed(cls, response: Any) -> list[Segment]:
        return replies.streamed_words(messages_of(response))

    @classmethod
    def turns(cls, response: Any) -> list[Turn]:
        if not (words := cls.timed(response)) and cls.text(response):
            raise ValueError("The transcript comes without its words.")
        return turns_of(words)

    def path(self, call: Call) -> str:
        query = {"speech_model": self.model, "encoding": "pcm_s16le", "sample_rate": call.rate_hz}
        if not self.model.startswith("universal-streaming-"):  # these cannot be told the language
            query["language_codes"] = json.dumps([call.language])
        if terms := filled_terms(self.keyterms, call.columns):
            query["keyterms_prompt"] = json.dumps(terms)
        if self.diarize:
            query["speaker_labels"] = True
        return with_query("/v3/ws", query | {"inactivity_timeout": IDLE_S})

    async def begin(self, socket: Socket, call: Call) -> None:
        while (message := await socket.receive()).get("type") != "Begin":
            pass
        if (used := (message.get("configuration") or {}).get("model")) and used != self.model:
            raise Fatal(f"AssemblyAI began the session with {used}, and not {self.model}.")

    def frame(self, chunk: bytes, call: Call) -> Frame:
        """Pad the last chunk with silence, since a short one ends the session with an error."""
        return chunk.ljust(2 * (call.rate_hz * SHORTEST_CHUNK_MS // 1000), b"\0")

    async def end(self, socket: Socket, call: Call, chunks: int) -> None:
        # The server sends its remaining turns before it answers with Termination.
        await socket.send({"type": "Terminate"})

    async def _stream(self, socket: Socket, call: Call) -> None:
        try:
            await super()._stream(socket, call)
        finally:
            # A session that is abandoned without Terminate may go on being billed.
            if not call.live.sent_all:
                with suppress(TimeoutError):
                    await asyncio.wait_for(self.end(socket, call, 0), 1)

    def is_last(self, message: dict[str, Any]) -> bool:
        return message.get("type") == "Termination"

    def error_in(self, message: dict[str, Any]) -> Fault | None:
        if message.get("type", "Error") != "Error":
            return None
        kind = self.closed_with(message.get("error_code", 0), str(message.get("error"))) or Transient
        return kind(f"The stream carried an error: {message}", retry_after_s=THROTTLED_S if kind is Throttled else None)

    def closed_with(self, code: int, reason: str) -> type[Fault] | None:
        # The rate limit can come with the code of a bad key, and a stalled network with that of bad input.
        if "too many concurrent" in reason.lower():
            return Throttled
        return None if any(sign in reason.lower() for sign in ("inactivity", "rate exceeded")) else FAULTS.get(code)


def _joined(turns: dict[int, str]) -> str:
    return " ".join(text for order in sorted(turns) if (text := turns[order].strip()))
