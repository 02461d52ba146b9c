"""The user's cache, and public archives fetched into it."""

import gzip
import json
import logging
import os
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import IO

from filelock import FileLock
from platformdirs import user_cache_path

from earmark.errors import NO_ROOM, Absent, BadInput, EarmarkError
from earmark.io.digests import digest, file_digest
from earmark.io.files import remove, replacing, scratch_for

log = logging.getLogger(__name__)

MAX_UNPACKED_BYTES = 16 << 30


def cache_folder(name: str) -> Path:
    folder = Path(os.environ.get("EARMARK_CACHE") or user_cache_path("earmark")) / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def cached(folder: Path, fill: Callable[[Path], None]) -> Path:
    """`folder`, as `fill` made it. It appears only when whole, and is made again once a file in it is damaged."""
    listing = folder.with_name(f"{folder.name}.files.json")
    with FileLock(f"{folder}.lock"):
        if folder.exists():
            if _intact(folder, listing):
                return folder
            log.warning("%s is damaged, and has to be made again.", folder)
        with scratch_for(folder) as scratch:
            content = scratch / "content"
            content.mkdir(parents=True)
            fill(content)
            if folder.exists():
                folder.rename(scratch / "damaged")
            remove(listing)
            _intact(content, listing)
            content.rename(folder)
    return folder


def _intact(folder: Path, listing: Path) -> bool:
    """Compare the files with their listing, or make one. A file is read once for each state of it."""
    known: dict[str, list[str]] = {}
    try:
        listed_ns = 0
        if listing.exists():
            known, listed_ns = dict(json.loads(listing.read_bytes())), listing.stat().st_mtime_ns
        names = list(known) or [path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()]
        found, read = {}, False
        for name in names:
            stat = (folder / name).stat()
            state = f"{stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}"
            # The clock is coarse: a file as young as the listing can change and keep its state.
            if name in known and known[name][1] == state and stat.st_ctime_ns < listed_ns:
                found[name] = known[name]
            else:
                found[name], read = [file_digest(folder / name), state], True
            if name in known and known[name][0] != found[name][0]:
                return False
    except (FileNotFoundError, ValueError, TypeError, IndexError):
        return False
    if read:
        with replacing(listing) as scratch:
            scratch.write_text(json.dumps(found))
    return True


def extracted(source: Path, extract: Callable[[Path, Path], None]) -> Path:
    """The folder in the cache that `extract(source, folder)` fills, once for each state of the source."""
    state = source.stat()
    folder = cache_folder("extracted") / digest(str(source.resolve()), state.st_size, state.st_mtime_ns)[:16]
    return cached(folder, lambda content: extract(source, content))


def unpack(archive: Path, folder: Path) -> None:
    """Write a zip's or a tar's plain files. With no link ever made, a name alone decides where a file goes."""
    total = 0
    try:
        for name, size, content in _members(archive):
            path = PureWindowsPath(name)
            if path.anchor or ".." in path.parts or content is None:
                raise BadInput(f"{archive}: '{name}' is a link, or leads out of its folder. Get another copy.")
            if (total := total + size) > MAX_UNPACKED_BYTES:
                raise BadInput(
                    f"{archive} unpacks past the limit of {MAX_UNPACKED_BYTES >> 30} GiB. Unpack it yourself."
                )
            target = folder.joinpath(*path.parts)
            target.parent.mkdir(parents=True, exist_ok=True)
            with content, target.open("wb") as file:
                shutil.copyfileobj(content, file)
    except (tarfile.TarError, zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError):
        raise BadInput(f"{archive} is damaged or cut short. Download it again.") from None


def _members(archive: Path) -> Iterator[tuple[str, int, IO[bytes] | None]]:
    if archive.suffix.lower() == ".zip":
        with zipfile.ZipFile(archive) as zipped:
            yield from ((m.filename, m.file_size, zipped.open(m)) for m in zipped.infolist() if not m.is_dir())
    else:
        with tarfile.open(archive) as tar:
            yield from ((m.name, m.size, tar.extractfile(m) if m.isfile() else None) for m in tar if not m.isdir())


@dataclass(frozen=True)
class Archive:
    url: str
    checksum: str
    remedy: str

    def unpacked(self, *, download: bool) -> Path:
        """The archive's folder in the cache. It appears only once checked and wholly unpacked."""
        name = self.url.rpartition("/")[2]

        def fill(content: Path) -> None:
            if not download:
                raise Absent(f"{name} has not been downloaded.")
            unpack(Path(self._fetch(name, content.parent)), content)

        return cached(cache_folder("archives") / name.partition(".")[0], fill)

    def _fetch(self, name: str, folder: Path) -> str:
        import pooch

        try:
            return str(pooch.retrieve(self.url, self.checksum, name, folder, progressbar=True))
        except ValueError:
            raise EarmarkError(f"{self.url} does not match its checksum. Try again. {self.remedy}") from None
        except OSError as error:
            if error.errno in NO_ROOM:
                raise
            reason = type(error).__name__
            raise EarmarkError(f"Cannot download {self.url} ({reason}). Try again. {self.remedy}") from None
