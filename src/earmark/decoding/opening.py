"""Giving each part of a file to the decoder that reads it."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from functools import lru_cache
from mmap import ACCESS_READ, mmap
from pathlib import Path
from typing import IO, cast

from earmark.decoding import ffmpeg, libsndfile
from earmark.decoding.parts import Part, View, parts_of
from earmark.decoding.spool import spooled
from earmark.decoding.tracks import Block, Track, Undecodable, after
from earmark.io.file_states import cached_while_unchanged, state

# A span that starts earlier is reached soon enough by decoding.
FAR_S = 30


@dataclass
class _Visits:
    count: int = 0
    kept: list[Track] | None = None


@lru_cache(maxsize=2)  # a clip's file, and that of its second voice
def _visits(path: Path, state: str) -> _Visits:
    return _Visits()


@contextmanager
def sound_tracks(path: Path, start_s: float = 0) -> Iterator[list[Track]]:
    """Open the file, and no other, to read from `start_s` on. Read one track at a time.

    Raises Damaged or Undecodable.
    """
    visits = _visits(path, state(path)) if start_s > FAR_S else _Visits()
    visits.count += 1
    if visits.count == 2:
        with _opened(path) as tracks, suppress(OSError):
            visits.kept = None if all(track.seeks for track in tracks) else list(map(spooled, tracks))
    with nullcontext(visits.kept) if visits.kept else _opened(path) as tracks:
        yield tracks


@contextmanager
def _opened(path: Path) -> Iterator[list[Track]]:
    with path.open("rb") as file, mmap(file.fileno(), 0, access=ACCESS_READ) as data, ExitStack() as stack:
        parts = _parts(path)
        yield _tracks(file, data, parts[0], stack) if parts == [Part(0, len(data))] else [_joined(data, parts)]


@cached_while_unchanged
def _parts(path: Path) -> list[Part]:
    with path.open("rb") as file, mmap(file.fileno(), 0, access=ACCESS_READ) as data:
        return parts_of(data)


def _tracks(file: IO[bytes], data: mmap, part: Part, stack: ExitStack) -> list[Track]:
    track = libsndfile.track_of(file, data, part.start, stack)
    return [track] if track else ffmpeg.tracks_of(file, data, stack)


def _joined(data: mmap, parts: list[Part]) -> Track:
    @contextmanager
    def opened(part: Part) -> Iterator[Track]:
        with ExitStack() as stack:
            track, *others = _tracks(cast(IO[bytes], View(data, part)), data, part, stack)
            if others:
                raise Undecodable("it joins recordings that have several sound tracks")
            yield track

    headers = []
    for part in parts:
        with opened(part) as track:
            headers.append(track)
    exact = all(each.exact for each in headers)

    def blocks(start_s: float) -> Iterator[Block]:
        for part, header in zip(parts, headers, strict=True):
            if start_s < header.stated_s or not header.exact:
                with opened(part) as track:
                    yield from (block._replace(repaired=True) for block in track.blocks(start_s))
            start_s = max(0, start_s - header.stated_s)

    return Track(
        max(each.rate_hz for each in headers),
        max(each.channels for each in headers),
        sum(each.stated_s for each in headers),
        exact,
        blocks if exact else lambda start_s: after(start_s, blocks(0)),
        all(each.seeks for each in headers),
    )
