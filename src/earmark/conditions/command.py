"""The user's own program, such as an enhancer: it reads one WAV file and writes another."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import soundfile
from pydantic import Field, model_validator

from earmark import programs
from earmark.audio import decode, to_pcm
from earmark.conditions.base import Condition, Rendered, Scene
from earmark.errors import BadInput, EarmarkError
from earmark.programs import INPUT, OUTPUT, Arguments, Declared
from earmark.workspace import Locate, Workspace


class Command(Declared, Condition):
    command: Arguments
    timeout_s: float = Field(default=600, gt=0, le=86_400)

    NEEDS_WORKSPACE = True

    @model_validator(mode="after")
    def _names_both_files(self) -> Self:
        if not all(any(place in argument for argument in self.command) for place in (INPUT, OUTPUT)):
            raise ValueError(f"Put '{INPUT}' and '{OUTPUT}' in the command, for the WAV files it reads and writes.")
        return self

    def recordings(self, locate: Locate, *, download: bool) -> dict[str, Path]:
        programs.find(self.command[0], locate)
        return {}

    def identity(self) -> dict[str, Any]:
        return self.identity_with(self.files_digest(Workspace.find().locate))

    def identity_with(self, files_sha256: str) -> dict[str, Any]:
        return {
            "kind": self.kind,
            "revision": self.REVISION,
            "declared_revision": self.revision,
            "command_sha256": self.command_digest(self.command),
            "files_sha256": files_sha256,
        }

    def render(self, scene: Scene) -> Rendered:
        locate = Workspace.find().locate
        with TemporaryDirectory(prefix="earmark-") as folder:
            given, made = Path(folder, "input.wav"), Path(folder, "output.wav")
            soundfile.write(given, to_pcm(scene.speech), scene.rate_hz)
            programs.run(self.command, {INPUT: given, OUTPUT: made}, locate, self.timeout_s, self.located(locate))
            try:
                return Rendered(decode(made, scene.rate_hz))
            except (BadInput, OSError):
                raise EarmarkError(f"{self.command[0]} left no audio at {OUTPUT}. Have it write a WAV file.") from None
