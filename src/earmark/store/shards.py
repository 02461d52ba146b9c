"""Rendered audio, in ZIP files of FLAC because DVC is slow on many small files.

A member is named by its recipe and carries its measures as a comment, so finished shards outlive a kill.
"""

import io
import json
import logging
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Set
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import soundfile

from earmark.audio import Pcm
from earmark.decoding.interrupts import uninterrupted
from earmark.errors import BadInput
from earmark.io.digests import file_digest
from earmark.io.files import scratch_for
from earmark.io.versions import check_version

log = logging.getLogger(__name__)

SHARDS = "shard-*.zip"
# Shards have not changed since this format, so the same audio still makes the same file.
SHARD_FORMAT = b"1"
SHARD_BYTES = 64 << 20

Measures = dict[str, Any]
Member = tuple[zipfile.ZipInfo, bytes]


@uninterrupted()
def member(recipe: str, rate_hz: int, pcm: Pcm, measures: Measures) -> Member:
    flac = io.BytesIO()
    soundfile.write(flac, pcm, rate_hz, format="FLAC")
    info = zipfile.ZipInfo(f"{recipe}.flac")
    # A comment holds 64 KiB, and the cuts of a long recording can be longer than that unpacked.
    info.comment = zlib.compress(json.dumps(measures).encode())
    return info, flac.getvalue()


def write(folder: Path, members: Iterable[Member]) -> None:
    pending = iter(members)
    for first in pending:
        with scratch_for(folder / "shard") as scratch:
            with zipfile.ZipFile(scratch, "w") as shard:
                shard.comment, size = SHARD_FORMAT, 0
                for info, content in chain([first], pending):
                    shard.writestr(info, content)
                    if (size := size + len(content)) >= SHARD_BYTES:
                        break
            scratch.replace(folder / _name(scratch))


def drop_damaged(folder: Path) -> None:
    """Delete damaged shards, which DVC would otherwise record as the stage's new output."""
    for path in sorted(folder.glob(SHARDS)):
        if path.name != _name(path):
            log.warning("%s is damaged, so it is rendered again. Without the sources, `dvc pull` it.", path)
            path.unlink()


def contents(folder: Path) -> dict[str, Measures]:
    """Return the measures and the shard of each stored recipe."""
    found: dict[str, Measures] = {}
    for path in sorted(folder.glob(SHARDS)):
        with _open(path) as shard:
            found |= {
                _recipe(info): json.loads(zlib.decompress(info.comment)) | {"shard": path.name}
                for info in shard.infolist()
            }
    return found


def keep_only(folder: Path, recipes: Set[str]) -> None:
    """Drop all other audio, so that a clip taken out of a corpus is not pushed with the next revision."""
    for path in sorted(folder.glob(SHARDS)):
        with _open(path) as shard:
            wanted = [info for info in shard.infolist() if _recipe(info) in recipes]
            if len(wanted) == len(shard.infolist()):
                continue
            members = [(info, shard.read(info)) for info in wanted]
        write(folder, members)
        path.unlink()


def read(path: Path, recipes: Iterable[str]) -> Iterator[Pcm]:
    return map(_decoded, files(path, recipes))


def files(path: Path, recipes: Iterable[str]) -> Iterator[bytes]:
    """Yield the FLAC files as they are stored."""
    with _open(path) as shard:
        yield from (shard.read(f"{recipe}.flac") for recipe in recipes)


@uninterrupted()
def _decoded(flac: bytes) -> Pcm:
    return np.asarray(soundfile.read(io.BytesIO(flac), dtype="int16")[0])


def _recipe(info: zipfile.ZipInfo) -> str:
    return info.filename.removesuffix(".flac")


def _name(path: Path) -> str:
    return f"shard-{file_digest(path)[:16]}.zip"


@contextmanager
def _open(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(path) as shard:
            check_version(int(shard.comment or 0), path)
            yield shard
    except (BadInput, PermissionError):
        raise
    except (zipfile.BadZipFile, zlib.error, OSError, EOFError, KeyError, ValueError, RuntimeError):
        raise BadInput(f"{path} is damaged or gone. Delete it and run `dvc repro` to render it again.") from None
