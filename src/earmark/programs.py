"""Declares and runs the user's own programs, whose changes Earmark cannot detect by itself."""

import shutil
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from earmark import credentials, environment
from earmark.errors import Absent, BadInput, EarmarkError, printable
from earmark.io import file_states
from earmark.io.digests import digest
from earmark.io.processes import kill_session
from earmark.settings import Settings
from earmark.workspace import Locate

INPUT, OUTPUT, LANGUAGE = "{input}", "{output}", "{language}"
SHOWN_CHARACTERS = 1_000


def _no_shell_string(command: object) -> object:
    if isinstance(command, str):
        raise ValueError(f"No shell is used. Write a list of arguments, as [program, '{INPUT}'].")
    if isinstance(command, list) and any(isinstance(argument, dict) for argument in command):
        raise ValueError(f"YAML reads bare braces as a mapping. Put quotes around '{INPUT}' and its like.")
    return command


Arguments = Annotated[list[str], Field(min_length=1), BeforeValidator(_no_shell_string)]


class Declared(Settings):
    """Requires `revision` or `files`. Without either, stored results would be reused after the program changes."""

    revision: str | None = None
    files: list[str] = Field(default_factory=list)  # scripts, weights and folders of them that affect the output

    @model_validator(mode="after")
    def _has_revision_or_files(self) -> Self:
        if not (self.revision or self.files):
            raise ValueError(
                "Earmark cannot see when this program changes. "
                "Set `revision` and change it with the program, or list its script and weights under `files`."
            )
        return self

    def located(self, locate: Locate) -> dict[str, Path]:
        files = {name: locate(name) for name in self.files}
        for file in files.values():
            if file.is_dir() and locate(".").resolve().is_relative_to(file.resolve()):
                raise BadInput(f"{file}, under `files`, holds the workspace, which every run changes. List its parts.")
            if not (file_states.files_in(file) if file.is_dir() else file.is_file()):
                raise Absent(
                    f"No file at {file}, which is listed under `files`. "
                    "Correct the path, or get a DVC output with `dvc pull` or `earmark run`."
                )
        return files

    def files_digest(self, locate: Locate) -> str:
        return digest(list(map(_checksum, self.located(locate).values())))

    def command_digest(self, command: Sequence[str]) -> str:
        """Hash the command, since identities are published and may hold no paths. Listed files count by position."""
        return digest([self.files.index(each) if each in self.files else each for each in command])


def _checksum(path: Path) -> str | dict[str, str]:
    if path.is_dir():
        return {name: file_states.checksum(file) for name, file in file_states.files_in(path).items()}
    return file_states.checksum(path)


def expanded(names: Sequence[str], locate: Locate) -> dict[str, Path]:
    """Return the listed files by name, present or not, with each folder replaced by the files in it."""
    found: dict[str, Path] = {}
    for name in names:
        inside = file_states.files_in(path) if (path := locate(name)).is_dir() else {}
        found |= {f"{Path(name).as_posix()}/{each}": file for each, file in inside.items()} or {name: path}
    return found


def changed_during_run(file: Path) -> str:
    return (
        f"{file} changed during the run, so the run stops, and what was made after the change is not kept. "
        "Run again once the file is as you want it."
    )


def find(name: str, locate: Locate) -> str:
    if found := shutil.which(name if Path(name).name == name else str(locate(name))):
        return str(Path(found).absolute())
    raise Absent(f"No program '{name}' can be run. Install it, or give its path and make it executable.")


def run(
    command: Sequence[str],
    places: Mapping[str, object],
    locate: Locate,
    timeout_s: float,
    files: Mapping[str, Path] = {},
    stdin: bytes = b"",
) -> bytes:
    """Run the command in the workspace, with each placeholder filled in, and return its standard output."""
    name, *arguments = command
    for place, value in places.items():
        arguments = [each.replace(place, str(value)) for each in arguments]
    try:
        program = subprocess.Popen(
            [find(name, locate), *(str(files.get(each, each)) for each in arguments)],
            cwd=locate("."),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,  # Ctrl-C reaches only Earmark, which lets a paid call finish
        )
    except OSError as error:
        raise BadInput(f"{name} cannot be started ({error.strerror}). Name its interpreter first.") from None
    with program:
        try:
            output, errors = program.communicate(stdin, timeout_s)
        except KeyboardInterrupt:
            kill_session(program)
            raise
        except subprocess.TimeoutExpired:
            kill_session(program)
            raise EarmarkError(f"{name} took over {timeout_s:g} s for one clip. Raise timeout_s.") from None
    if program.returncode:
        said = (errors or output).decode(errors="replace").strip()
        said = environment.hidden().in_message(credentials.struck(said, credentials.known().values()))
        said = printable(said[-SHOWN_CHARACTERS:])
        raise EarmarkError(
            f"{name} ended with status {program.returncode}. Fix the command, and run again.\n{said}".strip()
        )
    return output
