"""Sends audio in real time, and timestamps every message that comes back on the same monotonic clock."""

import asyncio
import time
from collections.abc import AsyncIterator, Coroutine, Iterator
from typing import Any

from earmark.audio import Pcm
from earmark.engines.faults import Transient

# If the sender finds the connection closed, it waits this long for the receiver to report the reason.
REASON_S = 1.0


def messages_of(response: Any) -> list[dict[str, Any]]:
    """Return the messages of a stream's response that are JSON objects."""
    return [event["message"] for event in response["events"] if isinstance(event["message"], dict)]


class Live:
    """One stream. Time zero is its first sample, and each chunk is sent when its last sample is due."""

    def __init__(self, pcm: Pcm, rate_hz: int) -> None:
        self._pcm, self._rate_hz = pcm, rate_hz
        self._zero: float | None = None
        self._events: list[tuple[float, Any]] = []
        self._lag_s = 0.0
        self.sent_all = False

    def record(self, message: Any) -> None:
        """Keep a JSON value that has just arrived."""
        self._events.append((time.monotonic(), message))

    async def chunks(self, chunk_ms: int) -> AsyncIterator[bytes]:
        """Yield 16-bit little-endian chunks in real time. This starts the clock, so wait until the session is ready."""
        for due, chunk in self._schedule(chunk_ms):
            await asyncio.sleep(due - time.monotonic())
            yield chunk
        self.sent_all = True

    def blocking_chunks(self, chunk_ms: int) -> Iterator[bytes]:
        """Yield chunks to an engine in this process. Its CPU time is latency; time without a core is client lag."""
        for due, chunk in self._schedule(chunk_ms):
            ready, worked = max(due, time.monotonic()), time.process_time()
            time.sleep(max(0.0, due - time.monotonic()))
            yield chunk
            self._lag_s = max(self._lag_s, time.monotonic() - ready - (time.process_time() - worked))
        self.sent_all = True

    async def duplex(self, send: Coroutine[Any, Any, None], receive: Coroutine[Any, Any, None]) -> None:
        """Run the sender and the receiver. `receive` must return at the protocol's normal end, or raise a Fault."""
        sender, receiver = asyncio.create_task(send), asyncio.create_task(receive)
        try:
            await asyncio.wait([sender, receiver], return_when=asyncio.FIRST_COMPLETED)
            if sender.done() and sender.exception() and not (await asyncio.wait([receiver], timeout=REASON_S))[0]:
                sender.result()
            await receiver
        finally:
            for task in (sender, receiver):
                task.cancel()
            await asyncio.gather(sender, receiver, return_exceptions=True)
        if not self.sent_all:
            raise Transient("The server ended the stream before the audio did.")

    def response(self) -> dict[str, Any]:
        zero = self._zero or time.monotonic()
        events = [{"at_ms": round(1000 * (at - zero), 1), "message": message} for at, message in self._events]
        return {"events": events, "lag_ms": round(1000 * self._lag_s, 1)}

    def _schedule(self, chunk_ms: int) -> Iterator[tuple[float, bytes]]:
        # Every deadline counts from zero, so that delays do not accumulate.
        self._zero, size = time.monotonic(), self._rate_hz * chunk_ms // 1000
        for start in range(0, len(self._pcm), size):
            chunk = self._pcm[start : start + size]
            yield self._zero + (start + len(chunk)) / self._rate_hz, chunk.astype("<i2").tobytes()
