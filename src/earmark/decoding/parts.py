"""Finding the recordings in a WAV, FLAC or Ogg file. libsndfile stops at the end that the first header states."""

import codecs
import io
import re
from collections.abc import Iterator
from itertools import pairwise
from mmap import mmap
from typing import Any, NamedTuple

from earmark.decoding.tracks import Damaged

# A WAV that was written to a pipe does not know its size, and claims this many bytes or more.
STREAMED_BYTES = 0x7FFF_0000
# Fewer bytes than this much audio after a WAV's data are taken for padding.
STRAY_S = 0.1
# How far from the end of a WAV its tags are looked for, if the header does not say where its data ends.
TAGS_BYTES = 4 << 20
TAG = re.compile(rb"LIST|id3 |ID3[ \2-\4]|cue |bext|iXML|_PMX|smpl|JUNK|APETAGEX|TAG(?=.{125}\Z)", re.DOTALL)
CHUNK = re.compile(rb"[ -~]{4}")
WAV = re.compile(rb"(RIFF|RF64)....WAVE", re.DOTALL)
FLAC = re.compile(rb"fLaC[\0\x80]\0\0\x22")
OGG_FIRST_PAGE = re.compile(b"OggS\0\2")


class Part(NamedTuple):
    """The bytes of a file that are one recording."""

    start: int
    end: int
    corrections: tuple[tuple[int, bytes], ...] = ()  # a place in the file, and the bytes to read there instead


class View(io.RawIOBase):
    """A part, as a file of its own."""

    def __init__(self, data: mmap, part: Part) -> None:
        self._data, self._part, self._at = data, part, part.start

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        self._at = max(self._part.start, (self._part.start, self._at, self._part.end)[whence] + offset)
        return self._at - self._part.start

    def readinto(self, buffer: Any) -> int:
        found = bytearray(self._data[self._at : min(self._at + len(buffer), self._part.end)])
        for place, correct in self._part.corrections:
            for at in range(max(place, self._at), min(place + len(correct), self._at + len(found))):
                found[at - self._at] = correct[at - place]
        buffer[: len(found)] = found
        self._at += len(found)
        return len(found)


def parts_of(data: mmap) -> list[Part]:
    if data[:4] == b"OggS":
        return [Part(*link) for link in pairwise([*_ogg_links(data), len(data)])]
    if FLAC.match(data):
        return [Part(*each) for each in pairwise([*(head.start() for head in FLAC.finditer(data)), len(data)])]
    if not WAV.match(data, start := after_id3(data)):
        return [Part(0, len(data))]
    parts = [_wav(data, start)]
    while WAV.match(data, parts[-1].end):
        parts.append(_wav(data, parts[-1].end))
    return parts


def little(data: mmap, at: int, size: int = 4) -> int:
    return int.from_bytes(data[at : at + size], "little")


def after_id3(data: mmap | bytes, at: int = 0) -> int:
    """Return the place after any ID3v2 tags that start at `at`."""
    while len(head := data[at : at + 10]) == 10 and head[:3] == b"ID3" and head[3] in {2, 3, 4} and max(head[6:]) < 128:
        footer = 10 if head[5] & 0x10 else 0
        at += 10 + sum(byte << shift for byte, shift in zip(head[6:], (21, 14, 7, 0), strict=True)) + footer
    return at


def ogg_page(data: mmap, at: int) -> tuple[int, int]:
    """Return where the body of the page at `at` starts and ends."""
    body = at + 27 + little(data, at + 26, 1)
    return body, body + sum(data[at + 27 : body])


def ogg_tracks(data: mmap, at: int) -> list[bool]:
    """Return for each track of the link at `at` whether it is sound."""
    tracks = []
    while OGG_FIRST_PAGE.match(data, at):
        body, at = ogg_page(data, at)
        tracks.append(data[body : body + 8].startswith((b"OpusHead", b"\1vorbis", b"\x7fFLAC", b"Speex")))
    return tracks


def _ogg_links(data: mmap) -> Iterator[int]:
    """Yield the start of each link of a chain. A link opens with a first page for each of its tracks."""
    yield (end := 0)
    for page in OGG_FIRST_PAGE.finditer(data):
        if page.start() > end:
            yield page.start()
        end = ogg_page(data, page.start())[1]


def _chunks(data: mmap, at: int) -> Iterator[tuple[bytes, int, int]]:
    """Yield the name, the start and the stated size of each chunk's body."""
    while at + 8 <= len(data) and CHUNK.match(data, at):
        size = little(data, at + 4)
        yield data[at : at + 4], at + 8, size
        at += 8 + size
        at += size % 2 and data[at : at + 1] == b"\0"  # not every writer pads


def _wav(data: mmap, start: int) -> Part:
    bodies = {}
    for name, body, _ in _chunks(data, start + 12):
        bodies[name] = body
        if name == b"data":
            break
    if not bodies.keys() >= {b"fmt ", b"data"}:
        return Part(start, len(data))
    body = bodies[b"data"]
    field, width = (bodies[b"ds64"] + 8, 8) if b"ds64" in bodies else (body - 4, 4)
    stated = little(data, field, width)
    if (end := body + stated) > len(data) + 1 and stated < STREAMED_BYTES:
        raise Damaged(f"it holds {len(data) - body} of {stated} bytes")
    if end >= len(data):
        return Part(start, len(data))
    padded = end + stated % 2
    if (last := next((each for at in (end, padded) if (each := _end_of_tags(data, at))), None)) is not None:
        return Part(start, last)
    if stated and (TAG.match(data, end) or TAG.match(data, padded)):
        return Part(start, len(data))
    following = re.compile(rb"RIFF....WAVEfmt ", re.DOTALL).search(data, end)
    last = following.start() if following else len(data)
    tags = (tag.start() for tag in TAG.finditer(data, max(end, last - TAGS_BYTES), last))
    true_end = next((at for at in tags if _end_of_tags(data, at)), last)
    stray = true_end - end < STRAY_S * little(data, bodies[b"fmt "] + 8)
    if stated and (stray or _is_text(data, end, true_end)):
        return Part(start, last)
    sizes = {field: true_end - body, (field - 8 if width == 8 else start + 4): last - start - 8}
    return Part(start, last, tuple((at, min(n, 256**width - 1).to_bytes(width, "little")) for at, n in sizes.items()))


def _is_text(data: mmap, start: int, end: int) -> bool:
    """Call recorders append XML or JSON to a WAV, and some writers pad it with zeros. Speech is never valid UTF-8."""
    if end - start > TAGS_BYTES:
        return not re.compile(rb"[^\0]").search(data, start, end)
    try:
        data[start:end].removeprefix(codecs.BOM_UTF16_LE).decode()
    except UnicodeDecodeError:
        return False
    return True


def _end_of_tags(data: mmap, at: int) -> int | None:
    """If only chunks and tags lie between `at` and the next WAV or the end of the file, return that place."""
    for _, body, size in _chunks(data, at):
        if WAV.match(data, body - 8):
            return body - 8
        if body + size > len(data):
            break
        at = body + size
    at = after_id3(data, at + (data[at : at + 1] == b"\0"))
    if WAV.match(data, at):
        return at
    closing = data[at : at + 8] == b"APETAGEX" or (data[at : at + 3] == b"TAG" and at + 128 == len(data))
    return len(data) if closing or at == len(data) else None
