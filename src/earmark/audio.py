"""Decoding, hashing and measuring audio. Samples are mono floats in [-1, 1]."""

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import accumulate, chain, groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soxr
from numpy.typing import NDArray

from earmark.decoding import downmix
from earmark.decoding.opening import sound_tracks
from earmark.decoding.tracks import BLOCK_FRAMES as BLOCK_FRAMES
from earmark.decoding.tracks import TOLERANCE_S as TOLERANCE_S
from earmark.decoding.tracks import Block, Damaged, Track, Undecodable, first, silence
from earmark.decoding.tracks import Samples as Samples
from earmark.errors import BadInput
from earmark.io.file_states import cached_while_unchanged

Pcm = NDArray[np.int16]

RATE_HZ = 16_000  # a study's rate unless it sets another, and the one that Whisper and the voice detector take
USUAL_SUFFIXES = set(".wav .flac .mp3 .ogg .oga .opus .m4a .mp4 .aac .webm .wma .amr .aiff .aif .au .caf .sph".split())
SUFFIXES = USUAL_SUFFIXES | {
    *".w64 .rf64 .aifc .mp2 .ac3 .m4b .mka .weba .3ga .awb".split(),
    *".mkv .mov .m4v .avi .wmv .asf .flv .3gp .3g2 .mpg .mpeg .vob .ogv .ts .mts .m2ts".split(),
}
MAX_HOURS = 6
MAX_BYTES = 4 << 30
MAX_CHANNELS = 256
MIN_RATE_HZ, MAX_RATE_HZ = 1_000, 768_000
FULL_SCALE = 32_768
# One step of 16-bit audio. A signal below it is rounding noise.
SILENCE_RMS = 1 / FULL_SCALE
# Tracks are compared at this rate.
COMPARED_HZ = 8_000


class Info(NamedTuple):
    duration_s: float
    channels: int  # of all sound tracks together


class Decoded(NamedTuple):
    samples: Samples
    # False if the samples are simply the first track's channels averaged, with no gap and of the header's length.
    repaired: bool


def recordings_among(files: Iterable[Path]) -> list[Path]:
    """Return the files that are named like recordings, without a video that has its sound beside it."""
    named = [file for file in files if file.suffix.lower() in SUFFIXES and not _is_source_code(file)]
    usual = {file.with_suffix("") for file in named if file.suffix.lower() in USUAL_SUFFIXES}
    return [file for file in named if file.suffix.lower() in USUAL_SUFFIXES or file.with_suffix("") not in usual]


def _is_source_code(file: Path) -> bool:
    """TypeScript and Qt's translations have the suffixes of a transport stream. They are text, so they hold no 0."""
    if file.suffix.lower() not in {".ts", ".mts"} or not file.is_file():
        return False
    with file.open("rb") as opened:
        return b"\0" not in opened.read(8192)


def info(path: Path) -> Info:
    """Read a file's header, and its sound if the header gives no length.

    Raise BadInput if the file exceeds the limits or is visibly truncated.
    """
    with _opened(path) as tracks:
        exact = all(track.exact for track in tracks)
        lengths_s = [track.stated_s for track in tracks] if exact else _lengths_s(path)
        return Info(max(lengths_s), sum(track.channels for track in tracks))


def decode(
    path: Path, rate_hz: int = RATE_HZ, channel: int | None = None, start_s: float = 0, end_s: float | None = None
) -> Samples:
    """Read a file or a span of it. Channels count from 1, through all sound tracks; with none chosen they are mixed."""
    return decoded(path, rate_hz, channel, start_s, end_s).samples


def decoded(
    path: Path, rate_hz: int = RATE_HZ, channel: int | None = None, start_s: float = 0, end_s: float | None = None
) -> Decoded:
    """Do as `decode`, and say whether the file needed repair."""
    if end_s is not None and end_s <= start_s:
        raise BadInput(f"{path}: the span ends at {end_s:g} s, no later than it starts. Correct its times.")
    with _opened(path, start_s) as tracks:
        number, chosen = _channel(path, tracks, channel) if channel else (_spoken_track(path, tracks), None)
        track = tracks[number]
        if channel and len(tracks) > 1:
            lengths_s = _lengths_s(path)
            track = _padded(track, lengths_s[number], max(lengths_s))
        if track.exact or start_s > MAX_HOURS * 3600:
            _check_span(path, track.stated_s, start_s, end_s)
        mix = _mix(path, track, rate_hz, chosen, start_s, end_s)
        reached_s = start_s + mix.length_s
        _check_reached(min(track.stated_s, end_s or track.stated_s), reached_s)
        if not track.exact:
            _check_span(path, reached_s if mix.length_s else _lengths_s(path)[number], start_s, end_s)
    if not len(mix.samples) or not np.isfinite([mix.samples.min(), mix.samples.max()]).all():
        raise BadInput(f"{path} holds no valid samples. Export the recording again.")
    return Decoded(mix.samples, mix.repaired or number > 0)


@contextmanager
def _opened(path: Path, start_s: float = 0) -> Iterator[list[Track]]:
    size = path.stat().st_size
    if not size:
        raise BadInput(f"{path} is empty. Copy or export the recording again.")
    if size > MAX_BYTES:
        raise BadInput(f"{path} is larger than the limit of {MAX_BYTES >> 30} GiB. Split it.")
    try:
        with sound_tracks(path, start_s) as tracks:
            for track in tracks:
                _check_limits(path, track.rate_hz, track.stated_s)
                if track.channels > MAX_CHANNELS:
                    raise BadInput(f"{path} claims {track.channels} channels. Export the recording again.")
            yield tracks
    except Damaged as sign:
        raise BadInput(f"{path} is truncated or damaged: {sign}. Copy or export the recording again.") from None
    except Undecodable as reason:
        raise BadInput(f"{path} cannot be decoded ({reason}). Copy it again, or save it as WAV or FLAC.") from None


def _channel(path: Path, tracks: list[Track], channel: int) -> tuple[int, list[int]]:
    """Return the track that has the channel, and the channel's place in it. Both count from 0."""
    place = channel - 1
    for number, track in enumerate(tracks):
        if place < track.channels:
            return number, [place]
        place -= track.channels
    raise BadInput(f"{path} has no channel {channel}, only {sum(each.channels for each in tracks)}. Choose another.")


def _spoken_track(path: Path, tracks: list[Track]) -> int:
    sounding = _sounding_tracks(path) if len(tracks) > 1 else []
    if len(sounding) > 1:
        # They may be the sides of a call, which belong together, or a film in two languages, which do not.
        ends = [0, *accumulate(track.channels for track in tracks)]
        places = "; ".join(
            f"track {at + 1} is channel {ends[at] + 1}" + f" to {ends[at + 1]}" * (tracks[at].channels > 1)
            for at in sounding
        )
        raise BadInput(
            f"{path} has {len(sounding)} sound tracks that differ ({places}). "
            "Choose a channel, or save the sound that was transcribed as one track."
        )
    return sounding[0] if sounding else 0


@cached_while_unchanged
def _sounding_tracks(path: Path) -> list[int]:
    with _opened(path) as tracks:
        mixes = [_mix(path, track, COMPARED_HZ, None, 0, None) for track in tracks]
        for track, mix in zip(tracks, mixes, strict=True):
            _check_reached(track.stated_s, mix.length_s)
    return downmix.distinct([mix.samples for mix in mixes], COMPARED_HZ)


@cached_while_unchanged
def _lengths_s(path: Path) -> list[float]:
    lengths_s = []
    with _opened(path) as tracks:
        for track in tracks:
            runs = groupby(_limited(path, track.blocks(0)), lambda block: block.rate_hz)
            lengths_s.append(sum(sum(len(block.samples) for block in run) / rate_hz for rate_hz, run in runs))
            _check_reached(track.stated_s, lengths_s[-1])
    return lengths_s


def _padded(track: Track, length_s: float, file_s: float) -> Track:
    """Make a track as long as the file, as a channel is."""

    def blocks(start_s: float) -> Iterator[Block]:
        return chain(track.blocks(start_s), silence(file_s - max(length_s, start_s), track.rate_hz, track.channels))

    return track._replace(stated_s=file_s, exact=True, blocks=blocks)


class _Mix(NamedTuple):
    samples: Samples
    length_s: float
    repaired: bool


def _mix(path: Path, track: Track, rate_hz: int, chosen: list[int] | None, start_s: float, end_s: float | None) -> _Mix:
    """Average the chosen channels of a span. With none chosen, average all that lose no sound by it."""
    blocks = _limited(path, track.blocks(start_s))
    blocks = blocks if end_s is None else first(min(end_s - start_s, 2 * MAX_HOURS * 3600), blocks)
    balance, pieces, length_s, repaired = downmix.Balance(track.channels), [], 0.0, False
    for own_hz, run in groupby(blocks, lambda block: block.rate_hz):
        # A bytearray grows in place. Joining a list of blocks would hold a long recording in memory twice.
        mono = bytearray()
        for block in run:
            channels, repaired = block.samples.shape[1], repaired or block.repaired
            if chosen is None and channels == track.channels > 1:
                balance.add(block)
            # A mono stretch of a joined recording is heard on every channel.
            samples = block.samples[:, np.minimum(chosen, channels - 1)] if chosen else block.samples
            mono += downmix.average(samples).tobytes()
        pieces.append(resample(np.frombuffer(mono, np.float32), own_hz, rate_hz))
        length_s += len(mono) / 4 / own_hz
    if len(kept := balance.worth_mixing()) < track.channels:
        del pieces, mono
        return _mix(path, track, rate_hz, kept, start_s, end_s)._replace(repaired=True)
    return _Mix(
        pieces[0] if len(pieces) == 1 else np.concatenate([np.zeros(0, np.float32), *pieces]), length_s, repaired
    )


def _limited(path: Path, blocks: Iterator[Block]) -> Iterator[Block]:
    length_s = 0.0
    for block in blocks:
        _check_limits(path, block.rate_hz, (length_s := length_s + len(block.samples) / block.rate_hz) - 1e-6)
        yield block


def _check_limits(path: Path, rate_hz: int, duration_s: float) -> None:
    if not MIN_RATE_HZ <= rate_hz <= MAX_RATE_HZ:
        raise BadInput(f"{path} claims a rate of {rate_hz} Hz. Export the recording again.")
    if duration_s > MAX_HOURS * 3600:
        raise BadInput(f"{path} is longer than the limit of {MAX_HOURS} hours. Split it.")


def _check_span(path: Path, duration_s: float, start_s: float, end_s: float | None) -> None:
    if max(start_s + TOLERANCE_S, end_s or 0) > duration_s + TOLERANCE_S:
        raise BadInput(f"{path} ends at {duration_s:.2f} s, before the clip does. Correct its times.")


def _check_reached(stated_s: float, reached_s: float) -> None:
    if reached_s < stated_s - TOLERANCE_S:
        raise Damaged(f"it ends at {reached_s:.2f} s of {stated_s:.2f} s")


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
