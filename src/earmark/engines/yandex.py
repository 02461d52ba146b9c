"""Yandex SpeechKit v3, streaming and async, over gRPC."""

from collections import deque
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import asynccontextmanager
from functools import partial
from typing import Any, ClassVar, Literal, Self

from pydantic import model_validator

from earmark.credentials import Variable, key
from earmark.engines.diarizing import Diarizing
from earmark.engines.faults import JobLost, Rejected, Transient
from earmark.engines.polling import polled
from earmark.engines.service import JOB_TIMEOUT_S, Ask, Call, Delete, Hosted, Timeout, Url
from earmark.engines.streaming import Draft, Streaming
from earmark.errors import BadInput
from earmark.turns import Turn, in_order, text_of
from earmark.workspace import Locate

LOCALES = {
    locale[:2]: locale
    for locale in "de-DE en-US es-ES fi-FI fr-FR he-IL it-IT kk-KZ nl-NL pl-PL pt-PT ru-RU sv-SE tr-TR uz-UZ".split()
}
POLLS_PER_S = 4  # the quota is 5
INVALID_ARGUMENT = 3


def _best(update: Any) -> str:
    return "".join(best.get("text", "") for best in update.get("alternatives", [])[:1]).strip()


class Yandex(Hosted):
    url: Url = "https://stt.api.cloud.yandex.net"
    key_variable: Variable = "YANDEX_API_KEY"  # a service account's API key
    model: str = "general"
    text_normalization: bool = False  # numbers, dates and phones in digits
    literature_text: bool = False  # case and punctuation
    # Portuguese is the only language for which Yandex has several locales.
    locale: Literal["pt-PT", "pt-BR"] | None = None

    LANGUAGES: ClassVar[list[str] | None] = list(LOCALES)
    NEEDS: ClassVar[dict[str, str]] = {"yandexcloud": "yandex"}

    @model_validator(mode="after")
    def _refuse_an_ignored_switch(self) -> Self:
        if self.literature_text and not self.text_normalization:
            raise ValueError("literature_text has no effect alone. Set text_normalization too.")
        return self

    def identity(self) -> dict[str, Any]:
        """Leave out the locale pt-PT, which the first release sent implicitly, so that its answers keep their keys."""
        return {name: value for name, value in super().identity().items() if name != "locale" or value == "pt-BR"}

    def locale_of(self, language: str) -> str:
        if language != "pt":
            return LOCALES[language]
        if not self.locale:
            raise BadInput("Yandex has two locales for Portuguese. Set the engine's `locale` to pt-BR or pt-PT.")
        return self.locale

    def taken_rate_hz(self, rate_hz: int) -> int:
        return min(max(rate_hz, 8_000), 48_000)

    def _metadata(self) -> tuple[tuple[str, str], ...]:
        return ("authorization", f"Api-Key {key(self.key_variable)}"), ("x-data-logging-enabled", "false")

    def _options(self, call: Call, processing: str) -> Any:
        audio = {"audio_encoding": "LINEAR16_PCM", "sample_rate_hertz": call.rate_hz, "audio_channel_count": 1}
        switch = "TEXT_NORMALIZATION_ENABLED" if self.text_normalization else "TEXT_NORMALIZATION_DISABLED"
        return {
            "model": self.model,
            "audio_format": {"raw_audio": audio},
            "text_normalization": {"text_normalization": switch, "literature_text": self.literature_text},
            "language_restriction": {"restriction_type": "WHITELIST", "language_code": [self.locale_of(call.language)]},
            "audio_processing_type": processing,
        }


class YandexStreaming(Streaming, Yandex):
    def limit(self, duration_s: float, rate_hz: int) -> str | None:
        if duration_s > 300:
            return "at most 5 minutes"
        return "at most 10 MB" if 2 * duration_s * self.taken_rate_hz(rate_hz) > 10**7 else None

    @classmethod
    def drafts(cls, messages: Iterable[Any]) -> Iterator[Draft]:
        finals: dict[int, str] = {}
        final = partial = ""
        for message in messages:
            # Protobuf's JSON leaves out an index of zero, and writes any other as a string.
            text, indexed = "", {}
            if "partial" in message:
                partial = _best(message["partial"])
            elif "final" in message:
                text, indexed, partial = _best(message["final"]), message.get("audio_cursors", {}), ""
            elif "final_refinement" in message:
                # Yandex re-sends a final as a refinement; joining both doubles the text.
                indexed = message["final_refinement"]
                text = _best(indexed.get("normalized_text", {}))
            if text:
                finals[int(indexed.get("final_index", 0))] = text
                final = " ".join(finals[index] for index in sorted(finals))
            yield Draft(final, partial)

    @asynccontextmanager
    async def connect(self, locate: Locate) -> AsyncIterator[Ask]:
        from yandex.cloud.ai.stt.v3.stt_pb2 import AudioChunk, StreamingOptions, StreamingRequest
        from yandex.cloud.ai.stt.v3.stt_service_pb2_grpc import RecognizerStub

        from earmark.engines import rpc

        def audio(chunk: bytes) -> StreamingRequest:
            return StreamingRequest(chunk=AudioChunk(data=chunk))

        async def ask(call: Call) -> Any:
            options = StreamingOptions(recognition_model=self._options(call, "REAL_TIME"))
            stream = recognizer.RecognizeStreaming(metadata=metadata)
            return await rpc.stream(self, stream, call.live, StreamingRequest(session_options=options), audio)

        metadata = self._metadata()
        async with rpc.channel(self.url) as channel:
            recognizer: Any = RecognizerStub(channel)
            yield ask


class YandexAsync(Diarizing, Yandex):
    """Its response is the list of the result's messages."""

    operations_url: Url = "https://operation.api.cloud.yandex.net"
    timeout_s: Timeout = JOB_TIMEOUT_S

    MODE = "async"
    OPERATIONAL = Yandex.OPERATIONAL | {"operations_url"}

    def endpoints(self) -> list[str]:
        return [self.url, self.operations_url]

    def limit(self, duration_s: float, rate_hz: int) -> str | None:
        # At every sample rate, audio reaches this limit before the limit of four hours.
        return "at most 60 MB" if 2 * duration_s * self.taken_rate_hz(rate_hz) > 60 * 10**6 else None

    @classmethod
    def text(cls, response: Any) -> str:
        if len({message.get("channel_tag") for message in response if _best(message.get("final", {}))}) > 1:
            return text_of(cls.turns(response))
        return deque(YandexStreaming.drafts(response), maxlen=1)[0].final

    @classmethod
    def turns(cls, response: Any) -> list[Turn]:
        """Return one turn for each final. Each speaker is a channel, and may number its finals from zero."""
        finals: dict[tuple[str, int], Turn] = {}
        for message in response:
            refinement = message.get("final_refinement")
            update = refinement.get("normalized_text", {}) if refinement else message.get("final", {})
            if not (text := _best(update)):
                continue
            speaker = message["channel_tag"]
            place = speaker, int((refinement or message.get("audio_cursors", {})).get("final_index", 0))
            if refinement and place in finals:
                finals[place] = finals[place]._replace(text=text)
                continue
            best = update["alternatives"][0]
            # Word times are preferred, since a final's own times include the silence around its words.
            timed = best.get("words") or [best]
            start_ms, end_ms = int(timed[0].get("start_time_ms", 0)), int(timed[-1]["end_time_ms"])
            finals[place] = Turn(speaker, start_ms / 1000, end_ms / 1000, text)
        return in_order(finals.values())

    @asynccontextmanager
    async def connect(self, locate: Locate) -> AsyncIterator[Ask]:
        from yandex.cloud.ai.stt.v3.stt_service_pb2_grpc import AsyncRecognizerStub
        from yandex.cloud.operation.operation_service_pb2_grpc import OperationServiceStub

        from earmark.engines import rpc

        metadata = self._metadata()
        async with rpc.channel(self.url) as speech, rpc.channel(self.operations_url) as jobs:
            recognizer, operations = AsyncRecognizerStub(speech), OperationServiceStub(jobs)
            submit = partial(self._submit, recognizer, metadata)
            yield polled(submit, partial(self._poll, recognizer, operations, metadata), POLLS_PER_S, held=str)

    @asynccontextmanager
    async def deleter(self, locate: Locate) -> AsyncIterator[Delete]:
        from yandex.cloud.ai.stt.v3.stt_pb2 import DeleteRecognitionRequest
        from yandex.cloud.ai.stt.v3.stt_service_pb2_grpc import AsyncRecognizerStub

        from earmark.engines import rpc

        async def delete(job: str) -> None:
            try:
                await recognizer.DeleteRecognition(DeleteRecognitionRequest(operation_id=job), metadata=metadata)
            except rpc.Error as error:
                if error.code().name != "NOT_FOUND":
                    raise rpc.fault(error) from None

        metadata = self._metadata()
        async with rpc.channel(self.url) as speech:
            recognizer: Any = AsyncRecognizerStub(speech)
            yield delete

    async def _submit(self, recognizer: Any, metadata: Any, call: Call) -> str:
        from yandex.cloud.ai.stt.v3.stt_pb2 import RecognizeFileRequest

        from earmark.engines import rpc

        options = self._options(call, "FULL_DATA")
        request = RecognizeFileRequest(content=call.pcm.astype("<i2").tobytes(), recognition_model=options)
        if self.diarize:
            request.speaker_labeling.speaker_labeling = request.speaker_labeling.SPEAKER_LABELING_ENABLED
        try:
            operation = await recognizer.RecognizeFile(request, metadata=metadata)
        except rpc.Error as error:
            raise rpc.fault(error) from None
        return str(operation.id) if operation else ""

    async def _poll(self, recognizer: Any, operations: Any, metadata: Any, call: Call, job: str) -> Any:
        from yandex.cloud.ai.stt.v3.stt_service_pb2 import GetRecognitionRequest
        from yandex.cloud.operation.operation_service_pb2 import GetOperationRequest

        from earmark.engines import rpc

        try:
            operation = await operations.Get(GetOperationRequest(operation_id=job), metadata=metadata)
            if not operation.done:
                return None
            if operation.HasField("error"):
                kind = Rejected if operation.error.code == INVALID_ARGUMENT else JobLost
                raise kind(f"The job failed with gRPC status {operation.error.code}: {operation.error.message}")
            result = recognizer.GetRecognition(GetRecognitionRequest(operation_id=job), metadata=metadata)
            messages = [rpc.as_json(message) async for message in result]
        except rpc.Error as error:
            fault = rpc.fault(error)
            if error.code().name == "NOT_FOUND":
                # The result can lag behind an operation that is already done.
                if "not ready" in (error.details() or "").lower():
                    return None
                raise JobLost(str(fault)) from None
            # A poll carries no audio, so its rejection is not the clip's fault.
            raise (Transient(str(fault)) if isinstance(fault, Rejected) else fault) from None
        if not messages:
            raise Transient("The job is done, and its result holds no message.")
        return messages
