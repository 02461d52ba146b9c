"""Decoding MP3, AAC and the sound of videos with FFmpeg, through PyAV."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from mmap import mmap
from typing import IO, TYPE_CHECKING

import numpy as np

from earmark.decoding import damage
from earmark.decoding.parts import after_id3
from earmark.decoding.tracks import BLOCK_FRAMES, TOLERANCE_S, Block, Damaged, Track, Undecodable, after, silence

if TYPE_CHECKING:
    from av import AudioFrame, AudioStream, Packet
    from av.container import InputContainer

# These give each packet its time, so a track can start late or have gaps.
TIMED = ["mov", "matroska", "asf", "avi", "flv", "mpegts", "mpeg"]
# Playlists are left out, since FFmpeg would open the files and addresses in them.
CONTAINERS = ",".join([*TIMED, *"mp3 aac ac3 eac3 ogg wav caf flac amr nistsphere".split()])
# Sound and picture ordinarily start less than this apart.
LATE_S = 0.1
# The clock of a broadcast can be set anew, so a longer gap in one need not be a pause.
BROADCAST_GAP_S = 60


def tracks_of(file: IO[bytes], data: mmap, stack: ExitStack) -> list[Track]:
    unread = [container := stack.enter_context(_open(file))]
    streams = [each for each in container.streams.audio if each.codec_context and each.rate and each.channels]
    if not streams:
        raise Undecodable("it has no sound track")
    lengths = [_stated(container, stream, data) for stream in streams]
    check = partial(damage.check, _kind(container), data)
    # Checking these two reads the whole file, and an exact length shows as well whether it is cut.
    if _kind(container) not in {"mp3", "matroska"} or not all(exact for _, exact in lengths):
        check()

    def blocks(index: int, start_s: float) -> Iterator[Block]:
        fresh = unread.pop() if unread else stack.enter_context(_open(file))
        return after(start_s, _blocks(fresh, index, check))

    return [
        Track(stream.rate, stream.channels, *length, partial(blocks, stream.index))
        for stream, length in zip(streams, lengths, strict=True)
    ]


def _open(file: IO[bytes]) -> "InputContainer":
    import av

    file.seek(0)
    # With no protocol allowed, nothing but `file` can be read, whatever it refers to.
    options = {"format_whitelist": CONTAINERS, "protocol_whitelist": "none"}
    try:
        return av.open(file, "r", container_options=options, metadata_errors="ignore")
    except (av.FFmpegError, OSError):
        raise Undecodable("it is damaged, a playlist, or in no known format") from None


def _kind(container: "InputContainer") -> str:
    return container.format.name.partition(",")[0]


def _origin_s(container: "InputContainer") -> float:
    """Return the time at which the first track starts. A player counts from there."""
    starts = (each for each in (*container.streams.audio, *container.streams.video) if each.start_time is not None)
    return min((float((each.start_time or 0) * (each.time_base or 0)) for each in starts), default=0)


def _stated(container: "InputContainer", stream: "AudioStream", data: mmap) -> tuple[float, bool]:
    """Return the length that the header promises for a track, and whether the track can be no longer."""
    kind, tick_s = _kind(container), stream.time_base or 0
    length_s = float((stream.duration or 0) * tick_s) or (container.duration or 0) / 1e6
    start_s = float((stream.start_time or 0) * tick_s)
    late_s = start_s - _origin_s(container)
    if late_s > LATE_S and kind == "ogg":
        raise Undecodable(f"its sound starts {late_s:.2f} s late")
    if kind == "mp3":
        # An MP3 has a start time only if it has an encoder's header, and that header also gives its exact length.
        known = bool(start_s) and not damage.mp3_outruns_header(data)
    elif kind == "mov" and late_s > LATE_S:
        return length_s - late_s, False  # writers differ in whether the length includes the wait
    elif kind in {"matroska", "asf", "flv"}:
        # Of several tracks, these may state only when the longest ends.
        known = len(container.streams) == 1
        if known and (start_s > LATE_S or kind == "flv"):
            return max(0, length_s - start_s), False
    else:
        known = kind not in {"aac", "ac3", "eac3", "amr", "avi", "mpegts", "mpeg"}
    return (length_s, True) if known and length_s else (0, False)


def _frames(container: "InputContainer", index: int) -> "Iterator[AudioFrame]":
    import av

    kind = _kind(container)
    packets = container.demux(next(each for each in container.streams.audio if each.index == index))
    try:
        for packet in _without_tags(packets) if kind == "mp3" else packets:
            if packet.is_corrupt and kind in TIMED:
                raise Damaged("a packet of its sound is incomplete")
            yield from packet.decode()
    except (av.FFmpegError, ValueError):
        raise Damaged("decoding stops partway") from None


def _blocks(container: "InputContainer", index: int, check: Callable[[], None]) -> Iterator[Block]:
    import av

    kind = _kind(container)
    clock = _Clock(_origin_s(container), broadcast=kind in {"mpegts", "mpeg"}) if kind in TIMED else None
    queue, floats, shape, repaired = av.AudioFifo(), av.AudioResampler("fltp"), None, False

    def queued() -> Iterator[Block]:
        if frame := queue.read():
            yield Block(np.asarray(frame.to_ndarray(), np.float32).T, frame.rate, repaired)

    for frame in _frames(container, index):
        gap_s = clock.gap_before(frame) if clock else 0
        now = frame.rate, frame.layout, frame.format.name
        if gap_s or now != shape or queue.samples >= BLOCK_FRAMES:
            yield from queued()
        if now != shape:
            queue, floats, shape = av.AudioFifo(), av.AudioResampler("fltp"), now
        if gap_s:
            if not repaired:  # FFmpeg skips what is damaged, which also leaves a gap
                check()
            repaired = True
            yield from silence(gap_s, frame.rate, frame.layout.nb_channels)
        try:
            for converted in floats.resample(frame):
                converted.pts = None  # the queue refuses times that do not follow on
                queue.write(converted)
        except (av.FFmpegError, ValueError):
            raise Undecodable("its samples cannot be converted") from None
    yield from queued()


def _without_tags(packets: "Iterable[Packet[AudioStream]]") -> "Iterator[Packet[AudioStream]]":
    """Leave out the tags between MP3 files that were joined. A tag with a picture spans several packets."""
    left = 0
    for packet in packets:
        if left <= 0 and packet.size and memoryview(packet)[0] != 0xFF:
            head = bytes(packet)
            is_padding = len(head) <= damage.PADDING_BYTES and b"\xff" not in head
            left = max(_tags_size(head), len(head) * is_padding)
        if left <= 0 or not packet.size:
            yield packet
        left -= packet.size


def _tags_size(head: bytes, at: int = 0) -> int:
    while True:
        if head.startswith(b"TAG", at):
            at += 128
        elif head.startswith(b"APETAGEX", at):
            at += 32 + int.from_bytes(head[at + 12 : at + 16], "little")
        elif (end := after_id3(head, at)) > at:
            at = end
        else:
            return at


class _Clock:
    """Compares the times of a track's frames with the sound that has been decoded."""

    def __init__(self, origin_s: float, *, broadcast: bool) -> None:
        self._due_s, self._slack_s, self._broadcast = origin_s, LATE_S, broadcast

    def gap_before(self, frame: "AudioFrame") -> float:
        gap_s = 0 if (time_s := frame.time) is None else time_s - self._due_s
        if self._broadcast and gap_s > BROADCAST_GAP_S:
            raise Undecodable(f"its clock jumps by {gap_s:.0f} s, which may or may not be a pause")
        # A clock that goes back has started again, as in files that were joined.
        gap_s = gap_s if abs(gap_s) > self._slack_s else 0
        self._due_s += gap_s + frame.samples / frame.rate
        self._slack_s = TOLERANCE_S
        return max(0, gap_s)
