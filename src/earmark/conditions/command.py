"""The user's own program, such as an enhancer: it reads one WAV file and writes another."""

import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import soundfile
from pydantic import Field, field_validator, model_validator

from earmark.audio import decode, to_pcm
from earmark.conditions.base import Condition, Rendered, Scene
from earmark.digests import digest, file_digest
from earmark.errors import Absent, BadInput, EarmarkError, printable
from earmark.workspace import Locate, Workspace

INPUT, OUTPUT = "{input}", "{output}"
SHOWN_CHARACTERS = 1_000


class Command(Condition):
    command: list[str] = Field(min_length=1)
    revision: str | None = None
    files: list[str] = Field(default_factory=list)  # whose contents decide what the program does
    timeout_s: float = Field(default=600, gt=0, le=86_400)

    @field_validator("command", mode="before")
    @classmethod
    def _is_no_shell_string(cls, command: object) -> object:
        if isinstance(command, str):
            raise ValueError(f"No shell is used. Write a list of arguments, as [denoise, '{INPUT}', '{OUTPUT}'].")
        if isinstance(command, list) and any(isinstance(argument, dict) for argument in command):
            raise ValueError(f"YAML reads bare braces as a mapping. Put quotes around '{INPUT}' and '{OUTPUT}'.")
        return command

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if not all(any(place in argument for argument in self.command) for place in (INPUT, OUTPUT)):
            raise ValueError(f"Put '{INPUT}' and '{OUTPUT}' in the command, for the WAV files it reads and writes.")
        if not (self.revision or self.files):
            raise ValueError(
                "Earmark cannot see when this program changes. "
                "Set `revision` and change it with the program, or list its script and weights under `files`."
            )
        return self

    def recordings(self, locate: Locate, *, download: bool) -> dict[str, Path]:
        self._program(locate)
        return {}

    def identity(self) -> dict[str, Any]:
        checksums = {name: file_digest(file) for name, file in self._files().items()}
        return {
            "kind": self.kind,
            "revision": self.REVISION,
            "declared_revision": self.revision,
            # A digest, since arguments can hold paths and keys, and an identity is published.
            "command_sha256": digest([checksums.get(argument, argument) for argument in self.command]),
            "files_sha256": digest(list(checksums.values())),
        }

    def render(self, scene: Scene) -> Rendered:
        with TemporaryDirectory(prefix="earmark-") as folder:
            given, made = Path(folder, "input.wav"), Path(folder, "output.wav")
            soundfile.write(given, to_pcm(scene.speech), scene.rate_hz)
            self._run(given, made)
            try:
                return Rendered(decode(made, scene.rate_hz))
            except (BadInput, OSError):
                raise EarmarkError(f"{self.command[0]} left no audio at {OUTPUT}. Have it write a WAV file.") from None

    def _run(self, given: Path, made: Path) -> None:
        workspace, files = Workspace.find(), self._files()
        arguments = [
            str(files[each]) if each in files else each.replace(INPUT, str(given)).replace(OUTPUT, str(made))
            for each in self.command[1:]
        ]
        name = self.command[0]
        try:
            subprocess.run(
                [self._program(workspace.locate), *arguments],
                cwd=workspace.root,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=self.timeout_s,
                check=True,
            )
        except subprocess.TimeoutExpired:
            raise EarmarkError(f"{name} took over {self.timeout_s:g} s for one clip. Raise timeout_s.") from None
        except subprocess.CalledProcessError as error:
            said = printable((error.stderr or error.stdout).decode(errors="replace").strip()[-SHOWN_CHARACTERS:])
            failure = f"{name} ended with status {error.returncode}. Mend the command, and run again.\n{said}"
            raise EarmarkError(failure.strip()) from None
        except OSError as error:
            raise BadInput(f"{name} cannot be started ({error.strerror}). Name its interpreter first.") from None

    def _program(self, locate: Locate) -> str:
        name = self.command[0]
        if found := shutil.which(name if Path(name).name == name else str(locate(name))):
            return str(Path(found).absolute())
        raise Absent(f"No program '{name}' can be run. Install it, or give its path and make it executable.")

    def _files(self) -> dict[str, Path]:
        files = {name: Workspace.find().locate(name) for name in self.files}
        for file in (file for file in files.values() if not file.is_file()):
            raise BadInput(f"No file at {file}, which the command lists under `files`. Correct the path.")
        return files
