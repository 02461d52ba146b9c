"""The programs that a study runs, and which of them the user has allowed in this folder on this machine."""

import os
import platform
import shlex
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from earmark import environment
from earmark.errors import BadInput
from earmark.io import file_states
from earmark.io.digests import digest
from earmark.programs import expanded
from earmark.tables import read_yaml
from earmark.workspace import STAGES, Workspace

if TYPE_CHECKING:
    from earmark.config.study import Study

# `earmark plan` and `earmark rescore` set this variable, so that their stages run only approved programs.
WITHHELD = "EARMARK_NO_CONSENT"


@dataclass(frozen=True)
class Program:
    role: str  # engine, condition or stage
    name: str
    shown: str  # the command, without values from the environment
    sha256: str  # the digest of the command and its files


def programs_of(study: "Study", workspace: Workspace) -> list[Program]:
    found: list[Program] = []
    for name, engine in study.engines.items():
        found += _programs(workspace, "engine", name, [engine])
    for name, condition in study.conditions.items():
        found += _programs(workspace, "condition", name, condition.parts())
    return found + stage_programs(workspace)


def _programs(workspace: Workspace, role: str, name: str, parts: Iterable[object]) -> list[Program]:
    return [
        Program(role, name, shlex.join(map(environment.hidden().within, command)), _digest(command, part, workspace))
        for part in parts
        if isinstance(command := getattr(part, "command", None), list)
    ]


def stage_programs(workspace: Workspace) -> list[Program]:
    """Return the commands in dvc.yaml that replace Earmark's own stages."""
    file = workspace.root / "dvc.yaml"
    pipeline = read_yaml(file) if file.exists() else None
    stages = pipeline.get("stages") if isinstance(pipeline, dict) else None
    found = []
    for name in STAGES:
        stage = stages.get(name) if isinstance(stages, dict) else None
        if isinstance(stage, dict) and (command := stage.get("cmd", stage)) != f"earmark stage {name}":
            found.append(Program("stage", name, str(command), _digest(str(command).split(), None, workspace)))
    return found


def _digest(command: list[str], part: object, workspace: Workspace) -> str:
    """Return a digest of the command, its `files`, and any file that an argument names by a relative path."""
    arguments = [each.rpartition("=")[2] for each in command]
    listed = expanded(getattr(part, "files", []), workspace.locate)
    names = [*listed, *(name for name in arguments if not Path(name).is_absolute())]
    return digest(command, [_checksum(name, workspace) for name in names])


def _checksum(name: str, workspace: Workspace) -> str | None:
    try:
        file = workspace.locate(name)
        return file_states.checksum(file) if file.is_file() else None
    except (OSError, RuntimeError, ValueError):  # an argument that cannot be the name of a file
        return None


def give(workspace: Workspace, programs: Iterable[Program]) -> None:
    for program in programs:
        if not os.path.lexists(anchor := _anchor(workspace)):
            anchor.parent.mkdir(parents=True, exist_ok=True)
            anchor.touch()
        _record(workspace, program).touch()


def lacking(workspace: Workspace, programs: Iterable[Program]) -> list[Program]:
    """Return the programs that have not been run or approved here."""
    any_given = os.path.lexists(_anchor(workspace))
    return [program for program in programs if not (any_given and _record(workspace, program).exists())]


def _anchor(workspace: Workspace) -> Path:
    return workspace.state / "consent/anchor"


def _record(workspace: Workspace, program: Program) -> Path:
    """Return the file that records consent. Its name depends on the anchor's inode and ctime, so a copy is invalid."""
    anchor = _anchor(workspace).lstat()
    place = platform.node(), str(workspace.home), anchor.st_ino, anchor.st_ctime_ns
    return _anchor(workspace).with_name(digest(place, program.sha256))


@contextmanager
def withheld() -> Iterator[None]:
    """Stages that start within this block give no consent, and run only the programs that have it."""
    os.environ[WITHHELD] = "1"
    try:
        yield
    finally:
        del os.environ[WITHHELD]


def is_withheld() -> bool:
    return WITHHELD in os.environ


def before_running(workspace: Workspace, role: str, name: str, parts: Iterable[object]) -> None:
    """Raise if consent is withheld and this engine or condition runs a program that is not approved."""
    if is_withheld():
        require(workspace, _programs(workspace, role, name, parts))


def require(workspace: Workspace, programs: Iterable[Program]) -> None:
    if program := next(iter(lacking(workspace, programs)), None):
        raise BadInput(
            f"The {program.role} {program.name} runs `{program.shown}`, which has not been run or approved here. "
            "Read it, and then allow it with `earmark approve` or `earmark run`."
        )
