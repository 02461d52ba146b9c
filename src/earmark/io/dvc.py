"""Running DVC."""

import logging
import os
import signal
import subprocess
import sys
import sysconfig
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import chdir, suppress
from functools import cache
from pathlib import Path
from typing import Any

from earmark.errors import EarmarkError

CALLER, CALLERS_FOLDER = "EARMARK_CALLER_PID", "EARMARK_CALLER_FOLDER"
# Under this key of its `meta`, the plan stage lists the dependencies that Earmark wrote for the study.
STUDY_DEPS = "deps_of_the_study"
# This is set once the process has received Ctrl-C.
INTERRUPTED = threading.Event()
POLL_S = 0.1

Commands = Mapping[str, Callable[[], None]]  # for each command of dvc.yaml, a function that does the same


def study_deps(folder: Path) -> list[str]:
    """Return the outputs of other stages that dvc.yaml declares for the study."""
    with suppress(OSError):
        return list(_declared((folder / "dvc.yaml").read_bytes()))
    return []


@cache
def _declared(content: bytes) -> list[str]:
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    with suppress(YAMLError, LookupError, TypeError):  # DVC itself reports a broken file
        if STUDY_DEPS.encode() in content:
            return list(YAML(typ="safe").load(content)["stages"]["plan"]["meta"][STUDY_DEPS])
    return []


def dvc_repro(folder: Path, *targets: str, theirs: bool = False) -> None:
    """Run `dvc repro` with this installation's scripts first on PATH, so that the stages need no active venv.

    With `theirs` the stages are the user's own, so the scripts go last, and `python` stays the user's.
    """
    import psutil

    from earmark.io.processes import is_alive

    # Without -P, a dvc.py in the workspace would run in place of DVC.
    command = [sys.executable, "-P", "-m", "dvc", "repro", *targets]
    dvc = subprocess.Popen(command, cwd=folder, env=os.environ | _variables(theirs=theirs))
    try:
        if dvc.wait():
            raise EarmarkError("The pipeline stopped; its reason is above. Every answer so far is kept.")
    except KeyboardInterrupt:
        # DVC ignores Ctrl-C during a stage. Wait for the stage too, which is storing the answers that are paid for.
        stages = [each.pid for each in psutil.Process(dvc.pid).children()] if dvc.poll() is None else []
        dvc.kill()
        dvc.wait()
        while any(map(is_alive, stages)):
            time.sleep(POLL_S)
        raise


def dvc_repro_here(folder: Path, stages: Sequence[str], commands: Commands) -> None:
    """Do `dvc repro --single-item` in this process, and call a function in place of each of `commands`.

    DVC still decides which stages run, and records them. This saves a new process and its imports for each stage.
    `cmd_run` is internal to DVC. A DVC that lacks it or does not call it runs every command itself, to the same result.
    """
    from unittest.mock import patch

    from dvc.exceptions import DvcException
    from dvc.repo import Repo
    from dvc.stage import run as running

    cmd_run: Any = getattr(running, "cmd_run", None)

    def run(stage: Any, *arguments: Any, **options: Any) -> None:
        if function := commands.get(str(stage.cmd)):
            with chdir(stage.wdir), patch.dict(os.environ, DVC_STAGE=stage.addressing):
                function()
        else:
            cmd_run(stage, *arguments, **options)

    logging.getLogger("dvc").setLevel(logging.WARNING)
    in_process = patch.object(running, "cmd_run", run, create=True)
    try:
        with patch.dict(os.environ, _variables()), in_process, chdir(folder), Repo() as repo:
            for name in stages:
                # The manifest stands in for a model that was not pulled. DVC then needs both options to run `plan`.
                lacking = name == "plan" and not all((folder / each).exists() for each in study_deps(folder))
                repo.reproduce(name, single_item=True, allow_missing=lacking, force=lacking)
    except DvcException as error:
        if isinstance(cause := error.__cause__, EarmarkError | OSError):
            raise cause from None
        raise EarmarkError(f"The pipeline stopped: {error}{f': {cause}' if cause else ''}") from None


def _variables(*, theirs: bool = False) -> dict[str, str]:
    folders = [sysconfig.get_path("scripts"), os.environ.get("PATH", "")]
    path = os.pathsep.join(reversed(folders) if theirs else folders)
    return {"PATH": path, "DVC_NO_ANALYTICS": "1", CALLER: str(os.getpid()), CALLERS_FOLDER: str(Path.cwd())}


def as_typed(root: Path) -> Path:
    """Return the path to a stage's workspace from the folder where the user gave the command that runs the stage."""
    if folder := os.environ.get(CALLERS_FOLDER):
        return Path(os.path.relpath(root, folder))
    # DVC names the stage as a target from its own current folder: `report`, or `eval/dvc.yaml:report`.
    return Path(os.environ.get("DVC_STAGE", "").rpartition(":")[0]).parent


def stop_with_callers() -> None:
    """Interrupt this stage if DVC, or the command that started DVC, is killed, so that it stops spending money."""
    from earmark.io.processes import is_alive

    def watch() -> None:
        while all(map(is_alive, callers)):
            time.sleep(POLL_S)
        # A terminal's Ctrl-C reaches the callers too, and a second one would abandon calls that are paid for.
        if not INTERRUPTED.is_set():
            os.kill(os.getpid(), signal.SIGINT)

    def interrupt(*_: object) -> None:
        INTERRUPTED.set()
        raise KeyboardInterrupt

    callers = {os.getppid(), int(os.environ.get(CALLER, os.getppid()))}
    if "DVC_STAGE" in os.environ:
        signal.signal(signal.SIGINT, interrupt)
        threading.Thread(target=watch, daemon=True).start()
