"""Writing files so that a kill leaves either the old content or the new, and locking a workspace."""

import glob
import logging
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

log = logging.getLogger(__name__)

OUT_OF_GIT = b"# Earmark keeps recordings and transcripts out of git.\n*\n"


@contextmanager
def scratch_for(path: Path) -> Iterator[Path]:
    """Yield a temporary path beside `path`, for a file or a folder. First remove any that killed processes left."""
    path.parent.mkdir(parents=True, exist_ok=True)
    for left in path.parent.glob(f".*{glob.escape(path.name)}.*.partial"):
        import psutil

        # A scratch file can have one of its own.
        pid = re.fullmatch(rf"\.+{re.escape(path.name)}(?:\.(\d{{1,9}})\.partial)+", left.name)
        if pid and (int(pid[1]) == os.getpid() or not psutil.pid_exists(int(pid[1]))):
            remove(left)
    scratch = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        yield scratch
    finally:
        remove(scratch)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` once written, so that a kill leaves no half file."""
    with scratch_for(path) as scratch:
        yield scratch
        scratch.replace(path)


def keep_out_of_git(folder: Path) -> None:
    """Make git ignore a folder, in whichever repository it lies. A .gitignore that it already has is left alone."""
    if not (rules := folder / ".gitignore").exists():
        with replacing(rules) as scratch:
            scratch.write_bytes(OUT_OF_GIT)


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)


def alone(lock_file: Path, doing: str) -> AbstractContextManager[object]:
    """Acquire a lock, waiting for it if necessary. The operating system releases it if its holder is killed."""
    from filelock import FileLock, Timeout

    lock = FileLock(lock_file)
    try:
        return lock.acquire(timeout=0)
    except Timeout:
        log.info("Another run of this workspace is %s. Waiting for it.", doing)
        return lock.acquire()
