"""Running the listener in a process of its own, so that neither its crash nor its stall loses a call."""

import asyncio
import signal
from collections.abc import Callable
from typing import Any, Self, TypeVar

from joblib.externals.loky import ProcessPoolExecutor

from earmark.agents.recording import Event, Recording
from earmark.engines.base import Local
from earmark.workspace import Locate

T = TypeVar("T")

# The listener may take LOADING_S to load, plus PER_AUDIO_S times the length of a call.
LOADING_S, PER_AUDIO_S = 300, 5


def limit_s(duration_s: float) -> float:
    return LOADING_S + PER_AUDIO_S * duration_s


class Listener:
    def __init__(self, engine: Local, locate: Locate) -> None:
        self._engine, self._locate = engine, locate
        self._pool: Any = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._pool:
            self._pool.shutdown(kill_workers=True)
        self._pool = None

    async def check(self) -> None:
        await self._in_subprocess(limit_s(0), _load, self._engine, self._locate)

    async def heard(self, recording: Recording, language: str) -> list[Event]:
        allowed_s = limit_s(len(recording.agent) / recording.rate_hz)
        return await self._in_subprocess(allowed_s, _heard, recording, self._engine, language, self._locate)

    async def _in_subprocess(self, allowed_s: float, function: Callable[..., T], *arguments: object) -> T:
        # The listener ignores Ctrl-C, so that the run can let the current call finish.
        self._pool = self._pool or ProcessPoolExecutor(
            1, initializer=signal.signal, initargs=(signal.SIGINT, signal.SIG_IGN)
        )
        try:
            result: T = await asyncio.to_thread(self._pool.submit(function, *arguments).result, allowed_s)
        except BaseException:
            self.__exit__()
            raise
        return result


def _load(engine: Local, locate: Locate) -> None:
    engine.load(locate, 1)


def _heard(recording: Recording, engine: Local, language: str, locate: Locate) -> list[Event]:
    from earmark.agents.listening import heard

    return heard(recording, engine, language, locate)
