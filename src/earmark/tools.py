"""Running git and DVC."""

import logging
import os
import signal
import subprocess
import sys
import sysconfig
import threading
import time
from contextlib import AbstractContextManager
from pathlib import Path

from earmark.errors import EarmarkError

log = logging.getLogger(__name__)

CALLER = "EARMARK_CALLER_PID"
# Set once this process has had its Ctrl-C.
INTERRUPTED = threading.Event()


def alone(lock_file: Path, doing: str) -> AbstractContextManager[object]:
    """Hold a lock of the workspace. The system frees it if its holder is killed."""
    from filelock import FileLock, Timeout

    lock = FileLock(lock_file)
    try:
        return lock.acquire(timeout=0)
    except Timeout:
        log.info("Another run of this workspace is %s. Waiting for it.", doing)
        return lock.acquire()


def git(folder: Path, *arguments: str) -> str | None:
    """The command's output, or None if it fails."""
    try:
        done = subprocess.run(["git", *arguments], cwd=folder, capture_output=True, encoding="utf-8", check=False)
    except FileNotFoundError:
        raise EarmarkError("git is not installed, and DVC needs it. Install git.") from None
    return None if done.returncode else done.stdout.strip()


def git_state(folder: Path) -> dict[str, str]:
    if not (commit := git(folder, "rev-parse", "HEAD")):
        return {}
    # What the pipeline itself writes is no change to the code or the config.
    changes = git(folder, "status", "--porcelain", "--", ".", ":!dvc.lock", ":!data")
    return {"git_commit": commit, "git_dirty": "true" if changes else "false"}


def dvc_repro(folder: Path, *arguments: str, stdout: int | None = None) -> None:
    """The stages call `earmark`, so this installation's goes first on the path: no venv need be active."""
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", "")])
    environment = os.environ | {"PATH": path, CALLER: str(os.getpid())}
    # Without -P, a dvc.py in the workspace would run in place of DVC.
    command = [sys.executable, "-P", "-m", "dvc", "repro", *arguments]
    if subprocess.run(command, cwd=folder, env=environment, stdout=stdout, check=False).returncode:
        raise EarmarkError("The pipeline stopped; its reason is above. Every answer so far is kept.")


def stop_with_callers() -> None:
    """Interrupt this stage when DVC, or the command that started DVC, is killed. Left alone it would go on spending."""
    import psutil

    def alive(pid: int) -> bool:
        try:
            return bool(psutil.Process(pid).status() != psutil.STATUS_ZOMBIE)
        except psutil.NoSuchProcess:
            return False

    def watch() -> None:
        while all(map(alive, callers)):
            time.sleep(0.1)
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
