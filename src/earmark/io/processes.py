"""Watching and ending other processes."""

import subprocess
from contextlib import suppress

import psutil


def is_alive(pid: int) -> bool:
    try:
        return bool(psutil.Process(pid).status() != psutil.STATUS_ZOMBIE)
    except psutil.NoSuchProcess:
        return False


def kill_with_descendants(child: subprocess.Popen[bytes]) -> None:
    """End a child if it still runs, and all that it has started, such as the program behind a shell script."""
    if child.poll() is not None:
        return
    descendants = []
    with suppress(psutil.Error):
        descendants = psutil.Process(child.pid).children(recursive=True)
    child.kill()  # first, or a script would go on to its next line
    for descendant in descendants:
        with suppress(psutil.Error):
            descendant.kill()
