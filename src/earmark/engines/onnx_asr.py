"""Runs GigaAM and NeMo models through onnx-asr, on the CPU. These models take no language setting."""

from collections.abc import Iterator
from dataclasses import asdict
from importlib.metadata import version
from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import Field, field_validator

from earmark.audio import Samples, resample
from earmark.engines.base import Recognizer, Request
from earmark.engines.model_files import FromFiles
from earmark.engines.trial import tried
from earmark.errors import BadInput, unknown
from earmark.exchange.segments import Segment
from earmark.workspace import Locate

RATE_HZ: Literal[16_000] = 16_000
PAUSE_S, TOKEN_S = 0.2, 0.2
# The vocabulary and the graphs that the library loads for each architecture.
FILES = {
    "gigaam-v3-ctc": "v3_vocab v3_ctc",
    "gigaam-v3-rnnt": "v3_vocab v3_rnnt_encoder v3_rnnt_decoder v3_rnnt_joint",
    "gigaam-v3-e2e-ctc": "v3_e2e_ctc_vocab v3_e2e_ctc",
    "gigaam-v3-e2e-rnnt": "v3_e2e_rnnt_vocab v3_e2e_rnnt_encoder v3_e2e_rnnt_decoder v3_e2e_rnnt_joint",
    "nemo-conformer-ctc": "vocab model",
    "nemo-conformer-rnnt": "vocab encoder-model decoder_joint-model",
    "nemo-conformer-tdt": "vocab encoder-model decoder_joint-model",
}


class OnnxAsr(FromFiles):
    architecture: str
    quantization: Literal["int8"] | None = None
    longest_s: float = Field(default=25.0, ge=2)  # GigaAM's own package refuses more; this library checks nothing
    long_audio: Literal["refuse", "cut"] = "refuse"

    NEEDS: ClassVar[dict[str, str]] = {"onnx_asr": "onnx-asr"}

    @field_validator("architecture")
    @classmethod
    def _check_architecture(cls, name: str) -> str:
        if name not in FILES:
            raise ValueError(unknown("architecture", name, FILES))
        return name

    def required(self) -> list[str]:
        vocabulary, *graphs = FILES[self.architecture].split()
        suffix = f"?{self.quantization}" if self.quantization else ""
        # Without config.json the library silently computes the features of GigaAM v2.
        return ["config.json", f"{vocabulary}.txt", *(f"{graph}{suffix}.onnx" for graph in graphs)]

    def optional(self) -> list[str]:
        # A graph over 2 GB keeps its tensors in a separate file.
        return [f"{graph}?data" for graph in self.required() if graph.endswith(".onnx")]

    def limit(self, duration_s: float, rate_hz: int) -> str | None:
        if self.long_audio == "refuse" and duration_s > self.longest_s:
            return f"at most {self.longest_s:g} s unless its long_audio is cut"
        return None

    def runtime(self) -> str:
        return f"onnx-asr {version('onnx-asr')}, onnxruntime {version('onnxruntime')}, cpu"

    def load(self, locate: Locate, threads: int) -> Recognizer:
        from onnx_asr import load_model
        from onnxruntime import SessionOptions

        options = SessionOptions()
        options.intra_op_num_threads = threads
        model = load_model(
            self.architecture,
            self.folder(locate),
            quantization=self.quantization,
            sess_options=options,
            providers=["CPUExecutionProvider"],
        ).with_timestamps()

        def recognize(request: Request) -> Any:
            if limit := self.limit(len(request.samples) / request.rate_hz, request.rate_hz):
                raise BadInput(f"The model takes {limit}.")
            samples = resample(request.samples, request.rate_hz, RATE_HZ).astype(np.float32)
            segments = [
                {"start_s": start / RATE_HZ, "end_s": end / RATE_HZ}
                | asdict(model.recognize(samples[start:end], sample_rate=RATE_HZ))
                for start, end in _spans(samples, round(self.longest_s * RATE_HZ))
            ]
            return {"segments": segments}

        return tried(recognize, self.languages[0])

    @classmethod
    def text(cls, response: Any) -> str:
        return " ".join(filter(None, (segment["text"].strip() for segment in response["segments"])))

    @classmethod
    def timed(cls, response: Any) -> list[Segment]:
        """Join the tokens into words. A token has only a start, and one that begins a word begins with a space."""
        words: list[Segment] = []
        for part in response["segments"]:
            for at, (token, offset_s) in enumerate(zip(part["tokens"], part["timestamps"], strict=True)):
                time_s = part["start_s"] + offset_s
                if token.startswith(" ") or not at:
                    words.append(Segment("", start_s=time_s))
                words[-1] = words[-1]._replace(text=words[-1].text + token, end_s=time_s + TOKEN_S)
        return words


def _spans(samples: Samples, longest: int) -> Iterator[tuple[int, int]]:
    """Split the audio at its quietest moments, dropping nothing. A voice detector would lose words in noise."""
    from scipy.ndimage import uniform_filter1d

    start = 0
    while len(samples) - start > longest:
        # No piece is shorter than a quarter of the longest.
        first, last = start + longest // 4, min(start + longest, len(samples) - longest // 4)
        power = uniform_filter1d(np.square(samples[first:last], dtype=np.float64), round(PAUSE_S * RATE_HZ))
        cut = last - 1 - int(power[::-1].argmin())
        yield start, cut
        start = cut
    yield start, len(samples)
