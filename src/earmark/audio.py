"""Decoding, hashing and measuring audio. Samples are mono floats in [-1, 1]."""

import hashlib
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
import soundfile
import soxr
from numpy.typing import NDArray

from earmark.errors import BadInput

Samples = NDArray[np.floating]
Pcm = NDArray[np.int16]

RATE_HZ = 16_000  # a study's rate unless it sets another, and the one that Whisper and the voice detector take
SUFFIXES = set(".wav .flac .mp3 .ogg .oga .opus .m4a .mp4 .aac .webm .wma .amr .aiff .aif .au .caf .sph".split())
CONTAINERS = "mov,mp3,aac,matroska,ogg,wav,flac,asf,amr,nistsphere"
MAX_HOURS = 6
MAX_BYTES = 4 << 30
MIN_RATE_HZ, MAX_RATE_HZ = 1_000, 768_000
# A file may end this much before its stated end, since codecs pad and annotators round.
TOLERANCE_S = 0.25
# A WAV that was written to a pipe does not know its size, and claims this many bytes or more.
STREAMED_BYTES = 0x7FFF_0000
BLOCK_FRAMES = 1 << 16
FULL_SCALE = 32_768
# One step of 16-bit audio. A signal below it is rounding noise.
SILENCE_RMS = 1 / FULL_SCALE


class Info(NamedTuple):
    duration_s: float
    channels: int


def info(path: Path) -> Info:
    """Read a file's header. Raise BadInput if the file exceeds the limits or is visibly truncated."""
    with _opened(path) as source:
        return Info(source.duration_s, source.channels)


def decode(
    path: Path, rate_hz: int = RATE_HZ, channel: int | None = None, start_s: float = 0, end_s: float | None = None
) -> Samples:
    """Read a file or a span of it. Channels count from 1; with none chosen they are averaged."""
    with _opened(path) as source:
        if channel and channel > source.channels:
            raise BadInput(f"{path} has no channel {channel}, only {source.channels}. Choose another.")
        if end_s is not None and end_s <= start_s:
            raise BadInput(f"{path}: the span ends at {end_s:g} s, no later than it starts. Correct its times.")
        if source.duration_s and max(start_s + TOLERANCE_S, end_s or 0) > source.duration_s + TOLERANCE_S:
            raise BadInput(f"{path} ends at {source.duration_s:.2f} s, before the clip does. Correct its times.")
        # A bytearray grows in place. Joining a list of blocks would hold a long recording in memory twice.
        mono, frames = bytearray(), 0
        wanted = sys.maxsize if end_s is None else round((end_s - start_s) * source.rate_hz)
        for block in _limited(path, source.blocks(round(start_s * source.rate_hz)), source.rate_hz):
            mono += (block.mean(axis=1) if channel is None else block[:, channel - 1]).tobytes()
            if (frames := frames + len(block)) >= wanted:
                break
    samples = np.frombuffer(mono, np.float32)[:wanted]
    reached_s = start_s + len(samples) / source.rate_hz
    if reached_s < min(source.duration_s, end_s or source.duration_s) - TOLERANCE_S:
        raise _truncated(path, f"it ends at {reached_s:.2f} s of {source.duration_s:.2f} s")
    resampled = resample(samples, source.rate_hz, rate_hz)
    if not len(resampled) or not np.isfinite([samples.min(), samples.max()]).all():
        raise BadInput(f"{path} holds no valid samples. Export the recording again.")
    return resampled


class _Source(NamedTuple):
    rate_hz: int
    channels: int
    duration_s: float
    blocks: Callable[[int], Iterator[Samples]]  # yields (frames, channels) arrays, from the given frame on


@contextmanager
def _opened(path: Path) -> Iterator[_Source]:
    size = path.stat().st_size
    if not size:
        raise BadInput(f"{path} is empty. Copy or export the recording again.")
    if size > MAX_BYTES:
        raise BadInput(f"{path} is larger than the limit of {MAX_BYTES >> 30} GiB. Split it.")
    with path.open("rb") as file, ExitStack() as stack:
        try:
            source = _by_libsndfile(path, file, stack) or _by_ffmpeg(path, file, stack)
            if not MIN_RATE_HZ <= source.rate_hz <= MAX_RATE_HZ:
                raise BadInput(f"{path} claims a rate of {source.rate_hz} Hz. Export the recording again.")
            _check_length(path, source.duration_s)
            yield source
        except soundfile.LibsndfileError as error:
            raise _truncated(path, error.error_string.removeprefix("Error : ").rstrip(".")) from None


def _by_libsndfile(path: Path, file: BinaryIO, stack: ExitStack) -> _Source | None:
    head = file.read(4)
    file.seek(0)
    # libsndfile guesses the length of an MP3 that states none, and stops reading there.
    if head[:3] == b"ID3" or head[:1] == b"\xff":
        return None
    try:
        sound = stack.enter_context(soundfile.SoundFile(file))
    except soundfile.LibsndfileError:
        return None
    # libsndfile reads a truncated file without an error, and reports the truncation only in its log.
    for claimed, found in re.findall(r"(?:data|SSND|Data Size) +: (\d+) \(should be (\d+)\)", sound.extra_info):
        if int(found) + 1 < int(claimed) < STREAMED_BYTES:
            raise _truncated(path, f"it holds {found} of {claimed} bytes")
    if sound.format == "OGG" and re.search(r"lacks an end-of-stream|Junk after the last page", sound.extra_info):
        raise _truncated(path, "its last page is missing")
    if sound.frames >= 1 << 62:  # written to a pipe, so of unknown length
        return None

    def blocks(start: int) -> Iterator[Samples]:
        if sound.seekable():
            sound.seek(start)
        else:
            sound.read(start, dtype="int16")
        while len(block := sound.read(BLOCK_FRAMES, dtype="float32", always_2d=True)):
            yield block

    return _Source(sound.samplerate, sound.channels, sound.frames / sound.samplerate, blocks)


def _by_ffmpeg(path: Path, file: BinaryIO, stack: ExitStack) -> _Source:
    import av

    def undecodable(reason: str | None) -> BadInput:
        return BadInput(f"{path} cannot be decoded ({reason}). Copy it again, or save it as WAV or FLAC.")

    file.seek(0)
    try:
        # A playlist named like audio would have FFmpeg open other files and addresses.
        container = stack.enter_context(
            av.open(file, "r", container_options={"format_whitelist": CONTAINERS}, metadata_errors="ignore")
        )
    except (av.FFmpegError, OSError):
        raise undecodable("it is damaged, or in no known format") from None
    if not container.streams.audio or not container.streams.audio[0].codec_context:
        raise undecodable("it has no sound track")
    stream = container.streams.audio[0]
    rate_hz, layout = stream.rate, stream.layout

    def blocks(start: int) -> Iterator[Samples]:
        floats = av.AudioResampler("fltp", layout, rate_hz, frame_size=BLOCK_FRAMES)
        try:
            for frame in chain(container.decode(stream), [None]):
                for block in floats.resample(frame):
                    if start < block.samples:
                        yield np.asarray(block.to_ndarray(), np.float32).T[start:]
                    start = max(0, start - block.samples)
        except (av.FFmpegError, ValueError):
            raise _truncated(path, "decoding stops partway") from None

    ticks, tick_s = stream.duration, stream.time_base
    duration_s = float(ticks * tick_s) if ticks and tick_s else (container.duration or 0) / av.time_base
    # An MP3 has a start time only if it has an encoder's header, and that header also gives its exact length.
    exact = bool(stream.start_time) if container.format.name == "mp3" else container.format.name not in {"aac", "amr"}
    if not exact or not duration_s:
        decoded = list(_limited(path, blocks(0), rate_hz))
        whole = np.concatenate(decoded) if decoded else np.zeros((0, layout.nb_channels), np.float32)
        return _Source(rate_hz, layout.nb_channels, len(whole) / (rate_hz or 1), lambda start: iter([whole[start:]]))
    return _Source(rate_hz, layout.nb_channels, duration_s, blocks)


def _limited(path: Path, blocks: Iterator[Samples], rate_hz: int) -> Iterator[Samples]:
    frames = 0
    for block in blocks:
        _check_length(path, (frames := frames + len(block)) / rate_hz)
        yield block


def _check_length(path: Path, duration_s: float) -> None:
    if duration_s > MAX_HOURS * 3600:
        raise BadInput(f"{path} is longer than the limit of {MAX_HOURS} hours. Split it.")


def _truncated(path: Path, sign: str) -> BadInput:
    return BadInput(f"{path} is truncated or damaged: {sign}. Copy or export the recording again.")


def resample(samples: Samples, from_hz: int, to_hz: int) -> Samples:
    return samples if from_hz == to_hz else np.asarray(soxr.resample(samples, from_hz, to_hz))


def rms(samples: Samples) -> float:
    return float(np.sqrt(np.mean(np.square(samples, dtype=np.float64))))


def frame_powers(samples: Samples, frame: int) -> NDArray[np.float64]:
    """Return the mean square of each whole frame."""
    frames = samples[: len(samples) // frame * frame].reshape(-1, frame)
    blocks = np.array_split(frames, 1 + len(samples) // BLOCK_FRAMES)
    return np.concatenate([np.square(block, dtype=np.float64).mean(axis=1) for block in blocks])


def to_pcm(samples: Samples) -> Pcm:
    """Round to 16 bits. A signal past full scale is turned down as a whole, never clipped."""
    excess = max(float(samples.max()) * FULL_SCALE / (FULL_SCALE - 1), -float(samples.min()), 1.0)
    pcm = np.empty(samples.shape, np.int16)
    for start in range(0, len(samples), BLOCK_FRAMES):
        block = slice(start, start + BLOCK_FRAMES)
        pcm[block] = np.round(samples[block].astype(np.float64) * FULL_SCALE / excess)
    return pcm


def from_pcm(pcm: Pcm) -> Samples:
    return np.divide(pcm, FULL_SCALE, dtype=np.float32)


def pcm_digest(pcm: Pcm, rate_hz: int) -> str:
    checksum = hashlib.sha256(f"{rate_hz}:".encode())
    checksum.update(np.ascontiguousarray(pcm, "<i2").data)
    return checksum.hexdigest()
