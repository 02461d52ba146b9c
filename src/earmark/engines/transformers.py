"""Speech models through transformers: CTC, transducers, Whisper and plain encoder-decoders."""

import inspect
import warnings
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from earmark.audio import resample
from earmark.engines import cuda
from earmark.engines.base import Recognizer, Request, Weights
from earmark.engines.model_files import FromFiles, matching, named_tensors, read_settings
from earmark.engines.trial import tried
from earmark.errors import BadInput, EarmarkError
from earmark.workspace import Locate

# Other encoder-decoders need their own prompt, without which they translate, chat or guess the language.
ENCODER_DECODERS = {"moonshine", "moonshine_streaming", "speech-encoder-decoder", "speech_to_text", "speecht5"}


class Transformers(FromFiles):
    device: Literal["cpu", "cuda"] = "cpu"
    dtype: Literal["float32", "float16", "bfloat16"] = "float32"
    longest_s: float | None = Field(default=None, gt=0)

    NOT_IDENTITY = frozenset({"longest_s"})
    NEEDS: ClassVar[dict[str, str]] = {"torch": "transformers", "transformers": "transformers"}

    def required(self) -> list[str]:
        return ["config.json", "model*.safetensors"]

    def optional(self) -> list[str]:
        return ["*config.json", "*token*.json", "vocab.*", "merges.txt", "normalizer.json", "*.model", "*.index.json"]

    def files(self, folder: Path) -> list[Path]:
        # The library loads whatever files the config or the index names, and with PEFT an adapter beside them.
        return sorted({*super().files(folder), *named_tensors(folder), *matching(folder, ["adapter_model.*"])})

    def weights(self, locate: Locate, *, download: bool) -> Weights:
        self._family(self.folder(locate, download=download))
        return super().weights(locate, download=False)

    def limit(self, duration_s: float, rate_hz: int) -> str | None:
        return f"at most {self.longest_s:g} s" if self.longest_s and duration_s > self.longest_s else None

    def uses_cuda(self) -> bool:
        return self.device == "cuda"

    def runtime(self) -> str:
        return f"transformers {version('transformers')}, torch {version('torch')}, {self.device}"

    def load(self, locate: Locate, threads: int) -> Recognizer:
        import torch
        import transformers
        from threadpoolctl import threadpool_limits

        if self.uses_cuda():
            if not torch.cuda.is_available():
                raise EarmarkError(cuda.NO_DEVICE)
            # The CPU computes only the features, whose rounding must not depend on the number of workers.
            threads = 1
            threadpool_limits(1, user_api="blas")
        torch.set_num_threads(threads)
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        folder = self.folder(locate)
        family = self._family(folder)
        safely = {"local_files_only": True, "trust_remote_code": False}
        processor = transformers.AutoProcessor.from_pretrained(folder, **safely)
        model, loading = getattr(transformers, f"AutoModelFor{family}").from_pretrained(
            folder, dtype=self.dtype, use_safetensors=True, output_loading_info=True, **safely
        )
        # The library fills missing weights with random numbers. masked_spec_embed is used only in training.
        if missing := [name for name in loading["missing_keys"] if not name.endswith("masked_spec_embed")]:
            raise BadInput(f"{self.model} has no weights for {min(missing)}. Name a model trained to transcribe.")
        model.to(self.device)
        if family == "SpeechSeq2Seq":
            transcribe = _by_whisper if model.config.model_type == "whisper" else _by_decoder
        else:
            transcribe = _by_ctc if family == "CTC" else _by_transducer
        rate_hz = processor.feature_extractor.sampling_rate

        def recognize(request: Request) -> Any:
            if limit := self.limit(len(request.samples) / request.rate_hz, request.rate_hz):
                raise BadInput(f"The model takes {limit}.")
            # Some feature extractors dither with numpy's generator, which this seeds too.
            transformers.set_seed(request.seed)
            samples = resample(request.samples, request.rate_hz, rate_hz).astype(np.float32)
            with torch.inference_mode():
                return {"text": transcribe(model, processor, samples, request.language)}

        # Earmark's own errors, such as hitting the decoder's limit, come from the trial audio and not the set-up.
        with suppress(EarmarkError):
            tried(recognize, self.languages[0])
        return recognize

    @classmethod
    def text(cls, response: Any) -> str:
        return str(response["text"].strip())

    def _family(self, folder: Path) -> str:
        """Return the suffix of the `AutoModelFor...` class that loads the model."""
        config = read_settings(folder / "config.json")
        model_type, architecture = config.get("model_type"), (config.get("architectures") or [""])[0]
        if config.get("adapter_attn_dim") and len(self.languages) > 1:
            raise BadInput(f"{self.model} has an adapter for each language. Save it with one loaded, and name that.")
        if (family := architecture.rpartition("For")[2]) in {"CTC", "RNNT", "TDT"}:
            return str(family)
        if model_type not in {"whisper", *ENCODER_DECODERS}:
            raise BadInput(
                f"{self.model} is a {architecture or model_type}, which does not transcribe from audio alone. "
                "Run it as an engine of kind command or openai-compatible."
            )
        if model_type != "whisper" and not self.longest_s:
            raise BadInput(f"{self.model} skips audio past the length it was trained on. Set longest_s to that length.")
        return "SpeechSeq2Seq"


def _inputs(model: Any, processor: Any, samples: Any, **options: Any) -> Any:
    rate_hz = processor.feature_extractor.sampling_rate
    return processor(audio=samples, sampling_rate=rate_hz, return_tensors="pt", **options).to(model.device, model.dtype)


def _by_ctc(model: Any, processor: Any, samples: Any, language: str) -> Any:
    # Skipping special tokens would drop the blank between the two halves of a double letter.
    return processor.tokenizer.decode(model(**_inputs(model, processor, samples)).logits[0].argmax(-1).tolist())


def _by_transducer(model: Any, processor: Any, samples: Any, language: str) -> Any:
    options = {"language": language} if "language" in inspect.signature(processor.__call__).parameters else {}
    with warnings.catch_warnings():
        # The default `max_length` is derived from the audio's length, and cuts nothing off.
        warnings.filterwarnings("ignore", "Using the model-agnostic default `max_length`")
        output = model.generate(**_inputs(model, processor, samples, **options), return_dict_in_generate=True)
    return processor.tokenizer.decode(output.sequences[0].tolist(), skip_special_tokens=True, group_tokens=False)


def _by_whisper(model: Any, processor: Any, samples: Any, language: str) -> Any:
    multilingual = getattr(model.generation_config, "is_multilingual", True)
    if not multilingual and language != "en":
        raise BadInput("The model knows only English. Set languages to [en].")
    # By default the processor keeps only 30 s. For longer audio, timestamps say where each next window starts.
    long = len(samples) > processor.feature_extractor.n_samples
    whole = {"truncation": False, "padding": "longest"} if long else {}
    inputs = _inputs(model, processor, samples, return_attention_mask=True, **whole)
    prompt = {"language": language, "task": "transcribe"} if multilingual else {}
    tokens = model.generate(**inputs, **prompt, return_timestamps=long, max_length=model.config.max_target_positions)
    return processor.tokenizer.decode(tokens[0], skip_special_tokens=True)


def _by_decoder(model: Any, processor: Any, samples: Any, language: str) -> Any:
    tokens = model.generate(**_inputs(model, processor, samples))[0].tolist()
    if tokens[-1] not in np.atleast_1d(model.generation_config.eos_token_id):
        raise EarmarkError(f"The text was cut off at {len(tokens)} tokens. Raise max_length in generation_config.json.")
    return processor.tokenizer.decode(tokens, skip_special_tokens=True)
