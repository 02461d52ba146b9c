"""Streaming transducers, such as Nemotron, through sherpa-onnx."""

from importlib.metadata import version
from typing import Any, ClassVar

import numpy as np
from pydantic import Field

from earmark.audio import RATE_HZ, from_pcm
from earmark.engines.base import Recognizer, Request
from earmark.engines.model_files import FromFiles
from earmark.engines.streaming import LocalStreaming
from earmark.engines.trial import tried
from earmark.workspace import Locate


class SherpaOnnx(LocalStreaming, FromFiles):
    encoder: str = "encoder.int8.onnx"
    decoder: str = "decoder.int8.onnx"
    joiner: str = "joiner.int8.onnx"
    # Maps a language to a locale, for models that know several. Otherwise the library would pick one.
    locales: dict[str, str] = Field(default_factory=dict)
    # The library drops a last partial window, so this added silence must be longer. Nemotron's longest is 1.2 s.
    tail_ms: int = Field(default=1500, ge=0, le=10_000)

    NEEDS: ClassVar[dict[str, str]] = {"sherpa_onnx": "sherpa-onnx"}
    NOT_IDENTITY = frozenset({"encoder", "decoder", "joiner"})

    def required(self) -> list[str]:
        return ["tokens.txt", self.encoder, self.decoder, self.joiner]

    def optional(self) -> list[str]:
        # A graph over 2 GB keeps its tensors in a separate file.
        return ["*.data", "*.onnx_data", "*.weights"]

    def runtime(self) -> str:
        return f"sherpa-onnx {version('sherpa-onnx')}, cpu"

    def load(self, locate: Locate, threads: int) -> Recognizer:
        from sherpa_onnx import OnlineRecognizer

        folder = self.folder(locate)
        model = OnlineRecognizer.from_transducer(*(str(folder / name) for name in self.required()), num_threads=threads)

        def recognize(request: Request) -> Any:
            stream = model.create_stream()
            stream.set_option("language", self.locales.get(request.language, request.language))

            def heard() -> str:
                while model.is_ready(stream):
                    model.decode_stream(stream)
                return str(model.get_result(stream))

            def feed(chunk: bytes) -> str:
                stream.accept_waveform(RATE_HZ, from_pcm(np.frombuffer(chunk, "<i2")))
                return heard()

            def finish() -> str:
                stream.accept_waveform(RATE_HZ, np.zeros(RATE_HZ * self.tail_ms // 1000, np.float32))
                stream.input_finished()
                return heard()

            return self._stream(request, feed, finish)

        return tried(recognize, self.languages[0])
