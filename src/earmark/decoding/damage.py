"""Signs of truncation in a container's own structure. FFmpeg reads what there is of a cut file without an error."""

import re
from mmap import mmap

from earmark.decoding.parts import CHUNK, after_id3, little, ogg_page
from earmark.decoding.tracks import Damaged, Undecodable

ASF_FILE_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")
MATROSKA_SEGMENT, MATROSKA_CLUSTER = bytes.fromhex("18538067"), bytes.fromhex("1f43b675")
XING = re.compile(rb"(?:Xing|Info)\0\0\0[\3\7\x0b\x0f]....(....)", re.DOTALL)
# Encoders differ in whether they count tags among the bytes of an MP3.
XING_SLACK = 0.05
# A longer run of zeros at the end is more likely a download that stopped than padding.
PADDING_BYTES = 4096
CUT = "it ends in the middle of a packet"


def check(container: str, data: mmap) -> None:
    """Raise Damaged if a file of the format that FFmpeg calls `container` is visibly incomplete."""
    if container in _CHECKS:
        _CHECKS[container](data)


def mp3_outruns_header(data: mmap) -> bool:
    """Return whether there is more to an MP3 than its encoder's header counts, as when files were joined."""
    start = after_id3(data)
    header = XING.search(data, start, start + 4096)
    return bool(header and header.start() + int.from_bytes(header[1]) + 256 < len(data))


def check_size(stated: int, found: int) -> None:
    if found < stated:
        raise Damaged(f"it holds {found} of {stated} bytes")


def _unreadable(at: int) -> Damaged:
    return Damaged(f"it cannot be read from byte {at} on")


def _ends_at(data: mmap, at: int) -> bool:
    return len(data) - at <= PADDING_BYTES and not any(data[at:])


def _mp3(data: mmap) -> None:
    headers = list(XING.finditer(data, after_id3(data)))
    for header, end in zip(headers, [*(each.start() for each in headers[1:]), len(data)], strict=False):
        if (found := end - header.start()) + 256 < (1 - XING_SLACK) * (stated := int.from_bytes(header[1])):
            raise Damaged(f"a part of it holds {found} of {stated} bytes")


def _matroska(data: mmap) -> None:
    at, end = 0, len(data)
    while (at < end or data[at : at + 4] == data[:4]) and not _ends_at(data, at):  # another file may be joined on
        size_at = at + 9 - data[at].bit_length()
        width = 9 - little(data, size_at, 1).bit_length()
        if size_at - at > 4 or width > 8:
            raise Damaged(CUT) if size_at >= len(data) else _unreadable(at)
        name, at, unknown = data[at:size_at], size_at + width, (1 << 7 * width) - 1
        size = int.from_bytes(data[size_at:at]) & unknown
        if size != unknown:  # a live recorder states no size for the segment and its clusters
            check_size(at + size, len(data))
        if name == MATROSKA_SEGMENT or at >= end:
            end = at + size if name == MATROSKA_SEGMENT and size != unknown else len(data)
        if name not in {MATROSKA_SEGMENT, MATROSKA_CLUSTER}:
            at += size


def _asf(data: mmap) -> None:
    at = data.find(ASF_FILE_PROPERTIES, 0, little(data, 16, 8))
    if at > 0 and not little(data, at + 88) & 1:  # a broadcast states no size
        start, count, size = little(data, 16, 8) + 50, little(data, at + 56, 8), little(data, at + 92)
        check_size(end := start + count * size, len(data))
        if blank := next((at for at in range(start, end, size or 1) if not any(data[at : at + 8])), None):
            raise _unreadable(blank)


def _avi(data: mmap) -> None:
    at, end = 0, 0
    while at < end or data[at : at + 4] == b"RIFF":
        name, size = data[at : at + 4], little(data, at + 4)
        if not CHUNK.match(name):
            raise _unreadable(at)
        holds_chunks = name in {b"RIFF", b"LIST"}
        if not (streamed := holds_chunks and size in {0, 0xFFFF_FFFF}):
            check_size(at + 8 + size, len(data))
        if name == b"RIFF":
            end = len(data) if streamed else at + 8 + size
        at += 12 if holds_chunks else 8 + size + size % 2


def _caf(data: mmap) -> None:
    at = 8
    while data[at : at + 4] != b"data" and at < len(data):
        at += 12 + int.from_bytes(data[at + 4 : at + 12])
    check_size(at + 12 + int.from_bytes(data[at + 4 : at + 12], signed=True), len(data))


def _mov(data: mmap) -> None:
    at, names = 0, []
    while (size := int.from_bytes(data[at : at + 4])) and CHUNK.match(data, at + 4):
        names.append(data[at + 4 : at + 8])
        at += max(8, int.from_bytes(data[at + 8 : at + 16]) if size == 1 else size)
    if min(names.count(b"ftyp"), names.count(b"moov")) > 1:
        raise Undecodable("it is several MP4 files, one after another")


def _flv(data: mmap) -> None:
    at = int.from_bytes(data[5:9]) + 4
    while not _ends_at(data, at):
        if data[at] & 0x1F not in {8, 9, 18}:
            raise _unreadable(at)
        at += 11 + int.from_bytes(data[at + 1 : at + 4]) + 4
    check_size(at - 4, len(data))


def _transport_stream(data: mmap) -> None:
    # Each packet starts with G. Some recorders add 4 or 16 bytes to its 188.
    for size, last in (188, 188), (192, 188), (204, 204):
        if not data[len(data) - last :: -size].strip(b"G"):
            return
    raise Damaged("not all of its packets are whole")


def _program_stream(data: mmap) -> None:
    tail = data[-(1 << 17) :]
    packets = re.finditer(rb"\0\0\x01(?=[\xbb-\xff](..))", tail, re.DOTALL)
    ends = (packet.end() + 3 + int.from_bytes(packet[1]) for packet in packets)
    if not any(end <= len(tail) and tail[end:].strip(b"\0") in {b"", b"\1\xb9"} for end in ends):
        raise Damaged(CUT)


def _ogg(data: mmap) -> None:
    at = data.rfind(b"OggS\0")
    if ogg_page(data, at)[1] > len(data) or not little(data, at + 5, 1) & 4:
        raise Damaged("its last page is missing")


_CHECKS = {
    "mp3": _mp3,
    "matroska": _matroska,
    "mov": _mov,
    "caf": _caf,
    "asf": _asf,
    "avi": _avi,
    "flv": _flv,
    "mpegts": _transport_stream,
    "mpeg": _program_stream,
    "ogg": _ogg,
}
