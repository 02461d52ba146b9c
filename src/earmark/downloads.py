"""The user's cache, and public archives fetched into it."""

import gzip
import os
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory
from typing import IO

from filelock import FileLock
from platformdirs import user_cache_path

from earmark.digests import digest
from earmark.errors import Absent, BadInput, EarmarkError

MAX_UNPACKED_BYTES = 16 << 30


def cache_folder(name: str) -> Path:
    folder = Path(os.environ.get("EARMARK_CACHE") or user_cache_path("earmark")) / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def extracted(source: Path, extract: Callable[[Path, Path], None]) -> Path:
    """The folder in the cache that `extract(source, folder)` fills, once for each state of the source."""
    state = source.stat()
    folder = cache_folder("extracted") / digest(str(source.resolve()), state.st_size, state.st_mtime_ns)[:16]
    with FileLock(f"{folder}.lock"):
        if not folder.exists():
            with TemporaryDirectory(dir=folder.parent) as scratch:
                Path(scratch, "content").mkdir()
                extract(source, Path(scratch, "content"))
                Path(scratch, "content").rename(folder)
    return folder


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
        folder = cache_folder("archives") / name.partition(".")[0]
        with FileLock(f"{folder}.lock"):
            if not folder.exists():
                if not download:
                    raise Absent(f"{name} has not been downloaded.")
                with TemporaryDirectory(dir=folder.parent) as scratch:
                    unpack(Path(self._fetch(name, scratch)), Path(scratch, "content"))
                    Path(scratch, "content").rename(folder)
        return folder

    def _fetch(self, name: str, folder: str) -> str:
        import pooch

        try:
            return str(pooch.retrieve(self.url, self.checksum, name, folder, progressbar=True))
        except ValueError:
            raise EarmarkError(f"{self.url} does not match its checksum. Try again. {self.remedy}") from None
        except OSError as error:
            raise EarmarkError(f"Cannot download {self.url} ({type(error).__name__}). {self.remedy}") from None
