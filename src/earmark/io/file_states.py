"""Uses a file's metadata to tell that it is unchanged, so that it need not be read again."""

import os
import re
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import TypeVar

from earmark.errors import BadInput
from earmark.io.digests import digest, file_digest
from earmark.io.files import replacing
from earmark.io.json_files import read_json, write_json
from earmark.io.user_cache import cache_folder

T = TypeVar("T")

# Some file systems keep times to two seconds, so a younger file can change again and keep its state.
SETTLED_NS = 2_000_000_000

# Each file of this size or more gets an entry in the user's cache. Most clips are smaller.
LARGE_BYTES = 16 << 20

_known: dict[Path, tuple[str, str]] = {}  # the state and the checksum of each file
_recalled: dict[str, str] = {}  # what an earlier process saved, by a digest of the path and the state


def state(path: Path) -> str:
    """Return a string that changes with every write, even one that restores the content, since it includes ctime."""
    try:
        found = path.stat()
    except (FileNotFoundError, NotADirectoryError):
        return "absent"
    return f"{found.st_ino} {found.st_size} {found.st_mtime_ns} {found.st_ctime_ns}"


def cached_while_unchanged(examine: Callable[[Path], T]) -> Callable[[Path], T]:
    """Remember what a function finds in the last files that it was given, since many clips can be spans of one."""
    remembered = lru_cache(maxsize=256)(lambda path, _: examine(path))

    def cached(path: Path) -> T:
        settled = time.time_ns() - path.stat().st_ctime_ns > SETTLED_NS
        return remembered(path, state(path)) if settled else examine(path)

    return cached


def checksum(path: Path) -> str:
    """Return the file's SHA-256. An unchanged file is read once per process, and a large one once across runs."""
    before, now_ns, stat = state(path), time.time_ns(), path.stat()
    if path in _known and _known[path][0] == before:
        return _known[path][1]
    if now_ns - stat.st_ctime_ns <= SETTLED_NS:
        return file_digest(path)
    found = _recalled.get(digest(str(path), before)) if _recalled else None
    found = found or (_checksum_via_cache(path, before) if stat.st_size >= LARGE_BYTES else file_digest(path))
    _known[path] = before, found
    return found


def _checksum_via_cache(path: Path, before: str) -> str:
    """Look the checksum up in the user's cache, or compute and store it. An unusable cache costs only time."""
    name = digest(str(path.resolve()), before)
    with suppress(OSError, ValueError):
        if re.fullmatch(r"[0-9a-f]{64}", found := (cache_folder("checksums") / name).read_text()):
            return found
    found = file_digest(path)
    with suppress(OSError), replacing(cache_folder("checksums") / name) as scratch:
        scratch.write_text(found)
    return found


def files_in(folder: Path) -> dict[str, Path]:
    """Return a folder's files by their relative paths, through links too, without hidden files and Python's caches."""
    found: dict[str, Path] = {}

    def walk(place: Path, prefix: str, above: set[Path]) -> None:
        for name in sorted(os.listdir(place)):  # noqa: PTH208 (names sort alike on every system)
            if name.startswith((".", "~$")) or name == "__pycache__":
                continue
            if (path := place / name).is_file():
                found[prefix + name] = path
            elif path.is_dir() and path.resolve() not in above:
                walk(path, f"{prefix}{name}/", above | {path.resolve()})

    walk(folder, "", {folder.resolve()})
    return found


def save_checksums(file: Path, under: Path | None = None) -> None:
    """Save the checksums that this process knows, or those under one folder, so that small files are skipped too."""
    # Paths are saved only as digests, since a file may be named after a person who is later forgotten.
    files = {digest(str(p), old): found for p, (old, found) in _known.items() if not under or p.is_relative_to(under)}
    with suppress(OSError, UnicodeError):
        write_json({"files": files}, file)


def recall_checksums(file: Path) -> None:
    """Load the checksums that an earlier process saved. A missing or damaged file costs only time."""
    with suppress(OSError, BadInput):
        _recalled.update(read_json(file)["files"])


class Watch:
    """Notices that one of some files is written, replaced or removed, even if it is then put back.

    A folder stands for the files in it, and changes too when it gains one.
    """

    def __init__(self, files: Iterable[Path]) -> None:
        self._states = {file: _state_with_links(file) for file in files}

    def changed(self) -> Path | None:
        return next((file for file, old in self._states.items() if _state_with_links(file) != old), None)


def _state_with_links(file: Path) -> object:
    """Return the file's state and the ctime of each link in its path, since `current -> v1` can be repointed."""
    if file.is_dir():
        return {name: _state_with_links(each) for name, each in files_in(file).items()}
    return state(file), [each.lstat().st_ctime_ns for each in (file, *file.parents) if each.is_symlink()]
