"""A voice agent as an engine: it is called once for each clip of a scenario, and its answer is the recording."""

import asyncio
import json
import logging
from abc import abstractmethod
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, closing, nullcontext
from dataclasses import replace
from typing import Any, ClassVar, Self

from pydantic import Field, field_validator, model_validator

from earmark.agents.listening import Listener, limit_s
from earmark.agents.phone import Phone
from earmark.agents.script import Script
from earmark.engines.base import Local, Mode, Weights
from earmark.engines.faults import Fatal, Fault, Rejected
from earmark.engines.service import Ask, Call, Service
from earmark.io.digests import digest
from earmark.programs import Declared
from earmark.settings import build
from earmark.workspace import Locate

log = logging.getLogger(__name__)

# A codec may pad a clip by this much. A larger change in length means that a condition has moved the speech.
PADDING_S = 0.1

# A Talk connects, awaits `phone.converse`, and disconnects.
Talk = Callable[[Phone], Awaitable[None]]


class Agent(Service):
    # The default is one call at a time, since concurrent calls slow each other in the agent and in this client.
    concurrency: int = Field(default=1, ge=1, le=500)
    rate_hz: int = Field(default=16_000, ge=8_000, le=48_000, multiple_of=50)
    silence_dbfs: float = Field(default=-50, ge=-90, le=0)  # the caller treats anything quieter as silence
    listener: dict[str, Any] | None = None  # the settings of a local engine

    MODE: ClassVar[Mode] = "streaming"
    CONVERSES: ClassVar[bool] = True

    @abstractmethod
    def dialler(self, locate: Locate) -> AbstractAsyncContextManager[Talk]:
        """Set up the transport once per run. All calls share one event loop, and must never block it."""

    @field_validator("listener")
    @classmethod
    def _is_local(cls, settings: dict[str, Any] | None) -> dict[str, Any] | None:
        if settings is not None and not isinstance(build("engines", settings, "its settings"), Local):
            raise ValueError("Name a local engine, such as {kind: faster-whisper, model: openai/whisper-base}.")
        return settings

    @model_validator(mode="after")
    def _listens_between_calls(self) -> Self:
        if self.listener and self.concurrency > 1:
            raise ValueError("A listener would take the processor from the calls beside it. Set concurrency to 1.")
        return self

    @classmethod
    def text(cls, response: Any) -> str:
        if not response["flac"]:
            raise ValueError("It holds no recording.")
        return ""

    def weights(self, locate: Locate, *, download: bool) -> Weights:
        engine = self._listener_engine()
        return engine.weights(locate, download=download) if engine else Weights(None)

    def identity(self) -> dict[str, Any]:
        engine = self._listener_engine()
        return super().identity() | {"listener": engine.identity() if engine else None}

    def check_installed(self) -> None:
        super().check_installed()
        if engine := self._listener_engine():
            engine.check_installed()

    def taken_rate_hz(self, rate_hz: int) -> int:
        return self.rate_hz

    def longest_call_s(self, duration_s: float, script: str | None) -> float:
        return Script.model_validate_json(script or "").longest_s

    def lasted_s(self, response: str) -> float | None:
        return float(json.loads(response)["duration_s"])

    def lag_ms(self, response: Any, overall_ms: float) -> float:
        """Return the lag during the conversation. Dialling, the listener and encoding the recording are not timed."""
        return float(response["lag_ms"])

    def deadline_s(self, duration_s: float) -> float:
        return super().deadline_s(duration_s) + (limit_s(duration_s) if self.listener else 0)

    @asynccontextmanager
    async def connect(self, locate: Locate) -> AsyncIterator[Ask]:
        engine = self._listener_engine()
        with closing(Listener(engine, locate)) if engine else nullcontext() as listener:
            try:
                if listener:
                    await listener.check()
            except Exception as error:  # a user's engine may raise anything
                raise Fatal(f"The listener does not load, so no call was made: {error!r}", billed=False) from None
            async with self.dialler(locate) as talk:
                yield lambda call: self._call(talk, listener, call)

    async def _call(self, talk: Talk, listener: Listener | None, call: Call) -> dict[str, Any]:
        script = Script.model_validate_json(call.script or "")
        if abs(len(call.pcm) / call.rate_hz - script.room_tone[1]) > PADDING_S:
            raise Rejected("The condition changed the clip's length, so its turns are out of place.", billed=False)
        phone = Phone(script, call.pcm, call.rate_hz, call.language, self.silence_dbfs)
        try:
            await talk(phone)
        except Exception:  # a call that was played to its end is kept, however the connection closes
            if not phone.finished:
                raise
        if not phone.finished:
            raise Fault("The agent's class returned before the call ended. It must await phone.converse.")
        recording = phone.recording()
        notes: dict[str, Any] = {"duration_s": len(recording.caller) / recording.rate_hz, "lag_ms": 1000 * phone.lag_s}
        try:
            heard = await listener.heard(recording, call.language) if listener else []
            recording = replace(recording, events=sorted([*recording.events, *heard], key=lambda event: event.at_s))
        except Exception as error:
            log.warning("The listener failed (%s). The call is kept without its words.", type(error).__name__)
            notes["listener_error"] = repr(error)
        return await asyncio.to_thread(recording.response) | notes

    def _listener_engine(self) -> Local | None:
        return build("engines", self.listener, "listener") if self.listener else None


class OwnAgent(Declared, Agent):
    """The base of a user's own transport, which a package names in the entry-point group `earmark.engines`."""

    NOT_IDENTITY = frozenset({"files"})

    @abstractmethod
    async def talk(self, phone: Phone) -> None:
        """Connect, await `phone.converse`, and disconnect."""

    def dialler(self, locate: Locate) -> AbstractAsyncContextManager[Talk]:
        return nullcontext(self.talk)

    def weights(self, locate: Locate, *, download: bool) -> Weights:
        listeners = super().weights(locate, download=download)
        return replace(listeners, sha256=digest(listeners.sha256, self.files_digest(locate)))
