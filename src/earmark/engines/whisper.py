"""Whisper through faster-whisper, with that library's own decoding defaults."""

import re
from dataclasses import asdict
from importlib.metadata import version
from typing import Any, Literal

from pydantic import Field, field_validator

from earmark.audio import resample
from earmark.engines import cuda, placeholders, trial, whisper_layout, whisper_options
from earmark.engines.base import Local, Recognizer, Request, Weights
from earmark.engines.whisper_weights import DESCRIPTIONS, LAYOUT, TENSORS, converted
from earmark.errors import BadInput, EarmarkError
from earmark.workspace import Locate

Precision = Literal["float32", "float16", "bfloat16", "int8", "int8_float32", "int8_float16", "int8_bfloat16", "int16"]
PROMPTS = ("initial_prompt", "hotwords", "prefix")
CUBLAS = "Run `pip install 'earmark[cuda]'`, or set the engine's device to cpu."


class FasterWhisper(Local):
    model: str  # a hub name or a folder
    model_revision: str = "main"
    device: Literal["cpu", "cuda"] = "cpu"
    compute_type: Precision | None = None
    options: dict[str, Any] = Field(default_factory=dict)

    USUAL_OPTIONS = ("beam_size", "best_of", "temperature", "condition_on_previous_text", "vad_filter", *PROMPTS[:2])

    @classmethod
    def option_type(cls, name: str) -> Any:
        return whisper_options.type_of(name)

    @field_validator("options")
    @classmethod
    def _check_options(cls, options: dict[str, Any]) -> dict[str, Any]:
        if "language" in options:
            raise ValueError("The language is the corpus's. Set it there.")
        return whisper_options.typed(options)

    @property
    def precision(self) -> str:
        # int8 text changes with the CPU's instruction set; float32 text does not.
        return self.compute_type or ("float16" if self.device == "cuda" else "float32")

    def identity(self) -> dict[str, Any]:
        return {
            "kind": self.kind,
            "revision": self.REVISION,
            "device": self.device,
            "compute_type": self.precision,
            "options": whisper_options.defaults() | self.options,
        }

    def _prompts(self) -> dict[str, str]:
        return {name: text for name in PROMPTS if isinstance(text := self.options.get(name), str)}

    def templates(self) -> list[str]:
        return list(self._prompts().values())

    def source(self) -> object:
        return [self.model, self.model_revision]

    def patterns(self) -> list[str]:
        """Return the glob patterns of the files that affect the transcript."""
        return DESCRIPTIONS + TENSORS + LAYOUT

    def weights(self, locate: Locate, *, download: bool) -> Weights:
        return converted(self.model, self.model_revision, locate, download=download)[1]

    def uses_cuda(self) -> bool:
        return self.device == "cuda"

    def runtime(self) -> str:
        return f"faster-whisper {version('faster-whisper')}, ctranslate2 {version('ctranslate2')}, {self.device}"

    def load(self, locate: Locate, threads: int) -> Recognizer:
        import ctranslate2
        from faster_whisper import WhisperModel
        from faster_whisper.feature_extractor import FeatureExtractor
        from threadpoolctl import threadpool_limits

        if self.uses_cuda():
            if not ctranslate2.get_cuda_device_count():
                raise EarmarkError(cuda.NO_DEVICE)
            cuda.load_cublas()
        # numpy rounds the mel features differently for each number of threads, which can change a float16 text.
        threadpool_limits(1, user_api="blas")
        folder, _ = converted(self.model, self.model_revision, locate, download=False)
        try:
            model = WhisperModel(str(folder), device=self.device, compute_type=self.precision, cpu_threads=threads)
            # By default, faster-whisper computes 80 mel bins for any model that has no preprocessor_config.json.
            features = {"feature_size": model.model.n_mels} | whisper_layout.features(folder)
            if features["feature_size"] != model.model.n_mels:
                raise BadInput(
                    f"{self.model} takes {model.model.n_mels} mel bins, and its processor's config says "
                    f"{features['feature_size']}. Copy in the config of the model that it was trained from."
                )
            model.feature_extractor = FeatureExtractor(**features)
            _decode_one_token(model)
        except RuntimeError as error:
            if missing := re.search(r"Library (\S*cublas\S*) is not found", str(error)):
                raise EarmarkError(f"CTranslate2 cannot open {missing[1]}. {CUBLAS}") from None
            raise

        def recognize(request: Request) -> Any:
            # The seed is process-wide, so workers are processes and never threads.
            ctranslate2.set_random_seed(request.seed)
            samples = resample(request.samples, request.rate_hz, model.feature_extractor.sampling_rate)
            # A blank cell gives no prompt, since faster-whisper would turn an empty one into a space.
            prompts = {
                name: placeholders.filled(text, request.columns) or None
                for name, text in self._prompts().items()
                if text
            }
            segments, _ = model.transcribe(samples, language=request.language, **self.options | prompts)
            return {"segments": [asdict(segment) for segment in segments]}

        return recognize

    @classmethod
    def text(cls, response: Any) -> str:
        return "".join(segment["text"] for segment in response["segments"]).strip()


def _decode_one_token(model: Any) -> None:
    """Run the encoder and the decoder, since CTranslate2 opens its GPU libraries only at their first use.

    `transcribe` would pad the audio to 30 s, and cost as much as a clip.
    """
    encoded = model.encode(model.feature_extractor(trial.syllable()))
    model.model.generate(encoded, [["<|startoftranscript|>", "<|notimestamps|>"]], beam_size=1, max_length=4)
