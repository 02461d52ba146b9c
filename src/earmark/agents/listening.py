"""Transcribes the agent's channel with a local engine, which is called the listener."""

import asyncio
import signal
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from earmark.agents.edges import Span
from earmark.agents.recording import Event, Recording
from earmark.audio import RATE_HZ, from_pcm, resample
from earmark.engines.base import Local, Recognizer, Request
from earmark.workspace import Locate

T = TypeVar("T")

# The listener may take LOADING_S to load, plus PER_AUDIO_S times the length of a call.
LOADING_S, PER_AUDIO_S = 300, 5
MARGIN_S = 0.1
_loaded: dict[str, Recognizer] = {}


def heard(
    recording: Recording, listener: Local, language: str, locate: Locate, stretches: list[Span] | None = None
) -> list[Event]:
    """Return a "heard" event for each stretch of the agent's sound. The listener's weights must be on this machine."""
    from earmark.agents import sounds

    samples, rate_hz = from_pcm(recording.agent), recording.rate_hz
    events = []
    for start, end in sounds.stretches(samples, rate_hz).spans if stretches is None else stretches:
        piece = samples[max(0, round((start - MARGIN_S) * rate_hz)) : round((end + MARGIN_S) * rate_hz)]
        request = Request(resample(piece, rate_hz, RATE_HZ).astype(np.float32), RATE_HZ, language, 0)
        text = listener.text(_recognizer(listener, locate)(request))
        events.append(Event(start, "heard", duration_s=round(end - start, 3), text=text))
    return events


def _recognizer(listener: Local, locate: Locate) -> Recognizer:
    if (key := listener.model_dump_json()) not in _loaded:
        _loaded[key] = listener.load(locate, 1)
    return _loaded[key]


def limit_s(duration_s: float) -> float:
    return LOADING_S + PER_AUDIO_S * duration_s


class Listener:
    """Runs the listener in a process of its own, so that neither its crash nor its stall loses a call."""

    def __init__(self, engine: Local, locate: Locate) -> None:
        self._engine, self._locate = engine, locate
        self._pool: Any = None

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown(kill_workers=True)
        self._pool = None

    async def check(self) -> None:
        await self._in_subprocess(limit_s(0), _load, self._engine, self._locate)

    async def heard(self, recording: Recording, language: str) -> list[Event]:
        allowed_s = limit_s(len(recording.agent) / recording.rate_hz)
        return await self._in_subprocess(allowed_s, heard, recording, self._engine, language, self._locate)

    async def _in_subprocess(self, allowed_s: float, function: Callable[..., T], *arguments: object) -> T:
        from joblib.externals.loky import ProcessPoolExecutor

        # The listener ignores Ctrl-C, so that the run can let the current call finish.
        self._pool = self._pool or ProcessPoolExecutor(
            1, initializer=signal.signal, initargs=(signal.SIGINT, signal.SIG_IGN)
        )
        try:
            result: T = await asyncio.to_thread(self._pool.submit(function, *arguments).result, allowed_s)
        except BaseException:
            self.close()
            raise
        return result


def _load(engine: Local, locate: Locate) -> None:
    engine.load(locate, 1)
