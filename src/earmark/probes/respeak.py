"""The reference in fresh synthetic speech, which no engine can have been trained on."""

from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import numpy as np
from pydantic import model_validator

from earmark import programs
from earmark.audio import Samples, decode, resample
from earmark.conditions.base import Condition, Rendered, Scene
from earmark.errors import BadInput, EarmarkError
from earmark.io.digests import digest
from earmark.methodologies.entities.alternatives import stretches
from earmark.methodologies.text import tokens
from earmark.programs import LANGUAGE, OUTPUT, Arguments
from earmark.workspace import Workspace

VOICES = "rhasspy/piper-voices"
TIMEOUT_S = 600


class Respeak(Condition):
    voice: str | None = None  # a Piper voice, such as en_US-ljspeech-medium
    command: Arguments | None = None
    revision: str | None = None

    READS_REFERENCE = True
    KEEPS_TIME = False
    NEEDS_WORKSPACE = True

    @model_validator(mode="after")
    def _has_one_speaker(self) -> Self:
        if (self.voice is None) == (self.command is None):
            raise ValueError("Set either `voice` or `command`.")
        if self.voice is not None and self.voice.count("-") != 2:
            raise ValueError(f"'{self.voice}' is no Piper voice. Name one such as en_US-ljspeech-medium.")
        if self.command and not any(OUTPUT in argument for argument in self.command):
            raise ValueError("Put '{output}' in the command, for the WAV file that it writes.")
        if self.command and not self.revision:
            raise ValueError("Earmark cannot see when this program changes. Set `revision`, and change it with it.")
        return self

    def identity(self) -> dict[str, Any]:
        identity = super().identity()
        if self.command:
            del identity["declared_revision"]
            # Publish only a digest, since arguments can hold paths and keys.
            identity["command"] = digest(self.command, self.revision)
        return identity

    def render(self, scene: Scene) -> Rendered:
        text = " ".join("".join(choices[0] for choices in stretches(scene.reference)).split())
        if not tokens(text):
            return Rendered(scene.speech)
        # Use lower case, since a synthesizer spells out words in capitals.
        text = text.lower() if text.isupper() else text
        speech = _by_command(self.command, text, scene) if self.command else self._by_piper(text, scene)
        return Rendered(np.pad(speech, scene.rate_hz // 5))

    @cached_property
    def _piper(self) -> Any:
        from huggingface_hub import hf_hub_download

        try:
            from piper import PiperVoice
        except ImportError:
            raise EarmarkError(f"The voice {self.voice} needs Piper. Run `pip install 'earmark[piper]'`.") from None
        locale, name, quality = str(self.voice).split("-")
        model = f"{locale.partition('_')[0]}/{locale}/{name}/{quality}/{self.voice}.onnx"
        try:
            weights, config = (hf_hub_download(VOICES, model + end) for end in ("", ".json"))
        except Exception as error:  # the hub client raises its own errors and its HTTP library's
            reason = str(error).strip().partition("\n")[0]
            raise EarmarkError(f"Cannot download {self.voice}: {reason}\nChoose a voice of {VOICES}.") from None
        return PiperVoice.load(weights, config)

    def _by_piper(self, text: str, scene: Scene) -> Samples:
        if str(self.voice).partition("_")[0] != scene.language:
            raise BadInput(f"The voice {self.voice} does not speak '{scene.language}'. Choose a voice of {VOICES}.")
        voice = self._piper
        from piper import SynthesisConfig

        # Piper's noise cannot be seeded, so it is switched off to make the audio repeatable.
        chunks = list(voice.synthesize(text, SynthesisConfig(noise_scale=0.0, noise_w_scale=0.0, volume=0.5)))
        speech = np.concatenate([chunk.audio_float_array for chunk in chunks])
        return resample(speech, chunks[0].sample_rate, scene.rate_hz)


def _by_command(arguments: list[str], text: str, scene: Scene) -> Samples:
    with TemporaryDirectory() as scratch:
        output = Path(scratch, "speech.wav")
        places = {OUTPUT: output, LANGUAGE: scene.language}
        programs.run(arguments, places, Workspace.find().locate, TIMEOUT_S, stdin=text.encode())
        if not output.exists():
            raise EarmarkError(
                f"{arguments[0]} gave no speech. "
                f"It must read the text from its standard input and write a WAV file at {OUTPUT}."
            )
        return decode(output, scene.rate_hz)
