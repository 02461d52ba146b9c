"""Giving each part of a file to the decoder that reads it."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from mmap import ACCESS_READ, mmap
from pathlib import Path
from typing import IO, cast

from earmark.decoding import ffmpeg, libsndfile
from earmark.decoding.parts import Part, View, parts_of
from earmark.decoding.tracks import Block, Track, Undecodable, after
from earmark.io.file_states import cached_while_unchanged


@contextmanager
def sound_tracks(path: Path) -> Iterator[list[Track]]:
    """Open the file, and no other. Read one track at a time. Raises Damaged or Undecodable."""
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
    )
