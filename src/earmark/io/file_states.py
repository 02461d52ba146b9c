"""Telling from a file's metadata that it has not changed, so that a large one need not be read again."""

import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from earmark.errors import BadInput
from earmark.io.digests import file_digest
from earmark.io.json_files import read_json, write_json

# Some file systems keep times to two seconds, so a younger file can change again and keep its state.
SETTLED_NS = 2_000_000_000

_read: dict[Path, tuple[str, str]] = {}


def state(path: Path) -> str:
    """A text that changes with every write. No program can set ctime, so putting the old content back changes it."""
    try:
        found = path.stat()
    except (FileNotFoundError, NotADirectoryError):
        return "absent"
    return f"{found.st_ino} {found.st_size} {found.st_mtime_ns} {found.st_ctime_ns}"


def checksum(path: Path) -> str:
    """The file's SHA-256. This process reads a file once for each state of it."""
    before, settled = state(path), time.time_ns() - path.stat().st_ctime_ns > SETTLED_NS
    if path in _read and _read[path][0] == before:
        return _read[path][1]
    found = file_digest(path)
    if settled:
        _read[path] = before, found
    return found


def save_checksums(note: Path) -> None:
    """Write down the checksums that this process knows, with the state of each file."""
    write_json({"files": {str(path): list(known) for path, known in _read.items()}}, note)


def recall_checksums(note: Path) -> None:
    """Let `checksum` use what an earlier process wrote down. A note that is lost or damaged costs only time."""
    with suppress(OSError, BadInput):
        _read.update((Path(name), (known[0], known[1])) for name, known in read_json(note)["files"].items())


class Watch:
    """Notices that one of some files is written, replaced or removed, even if it is then put back."""

    def __init__(self, files: Iterable[Path]) -> None:
        self._states = {file: _state_with_links(file) for file in files}

    def changed(self) -> Path | None:
        return next((file for file, old in self._states.items() if _state_with_links(file) != old), None)


def _state_with_links(file: Path) -> tuple[str, list[int]]:
    """A link such as `current -> v1` can point elsewhere for a while without touching the file."""
    return state(file), [each.lstat().st_ctime_ns for each in (file, *file.parents) if each.is_symlink()]
