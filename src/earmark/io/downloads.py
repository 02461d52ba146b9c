"""Downloads and unpacks archives into the user's cache, and checks that cached folders are intact."""

import gzip
import json
import logging
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import IO

from filelock import FileLock

from earmark.errors import NO_ROOM, Absent, BadInput, EarmarkError
from earmark.io import file_states
from earmark.io.digests import digest, file_digest
from earmark.io.files import replacing, scratch_for
from earmark.io.user_cache import cache_folder

log = logging.getLogger(__name__)

MAX_UNPACKED_BYTES = 16 << 30


def cached(folder: Path, fill: Callable[[Path], None]) -> Path:
    """Return `folder`, calling `fill` to build it if it is absent or damaged. It appears only when complete."""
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
            _write_listing(content, listing)
            content.rename(folder)
    return folder


def _write_listing(folder: Path, listing: Path) -> None:
    # The second item is unused, but it is part of the stored format, and all installations share this cache.
    files = {
        path.relative_to(folder).as_posix(): [file_digest(path), ""] for path in folder.rglob("*") if path.is_file()
    }
    with replacing(listing) as scratch:
        scratch.write_text(json.dumps(files))


def _intact(folder: Path, listing: Path) -> bool:
    """Return whether every listed file still has its checksum. A folder with no listing is listed as it is."""
    if not listing.exists():
        _write_listing(folder, listing)
    file_states.recall_checksums(saved := folder.with_name(f"{folder.name}.checksums.json"))
    try:
        listed = dict(json.loads(listing.read_bytes()))
        intact = all(file_states.checksum(folder / name) == entry[0] for name, entry in listed.items())
    except (FileNotFoundError, ValueError, TypeError, IndexError):
        return False
    file_states.save_checksums(saved, under=folder)
    return intact


def extracted(source: Path, extract: Callable[[Path, Path], None]) -> Path:
    """Return the cache folder that `extract(source, folder)` fills. It is filled again if the source changes."""
    state = source.stat()
    folder = cache_folder("extracted") / digest(str(source.resolve()), state.st_size, state.st_mtime_ns)[:16]
    return cached(folder, lambda content: extract(source, content))


def unpack(archive: Path, folder: Path) -> None:
    """Unpack the plain files of a zip or tar. Links are refused, so checking names keeps all files in the folder."""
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
        """Return the archive's folder in the cache. It appears only once verified and fully unpacked."""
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
