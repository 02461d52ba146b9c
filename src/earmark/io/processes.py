"""Watching and ending other processes."""

import os
import signal
import subprocess
import sys
from contextlib import suppress

import psutil


def is_alive(pid: int) -> bool:
    try:
        return bool(psutil.Process(pid).status() != psutil.STATUS_ZOMBIE)
    except psutil.NoSuchProcess:
        return False


def kill_session(leader: subprocess.Popen[bytes]) -> None:
    """End a child that has a session of its own, and all that it has started, even if the child has ended."""
    kill_with_descendants(leader)  # some may have left its process group, as `timeout` does
    if sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError):  # macOS raises the second if only zombies are left
            os.killpg(leader.pid, signal.SIGKILL)


def kill_with_descendants(child: subprocess.Popen[bytes]) -> None:
    """End a child if it still runs, and its descendants."""
    if child.poll() is not None:
        return
    descendants = []
    with suppress(psutil.Error):
        descendants = psutil.Process(child.pid).children(recursive=True)
    child.kill()  # first, or a script would go on to its next line
    for descendant in descendants:
        with suppress(psutil.Error):
            descendant.kill()
