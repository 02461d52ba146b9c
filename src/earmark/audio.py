"""Decoding, hashing and measuring audio. Samples are mono floats in [-1, 1]."""

import hashlib
from pathlib import Path

import numpy as np
import soundfile
import soxr
from numpy.typing import NDArray

from earmark.errors import BadInput

Samples = NDArray[np.floating]
Pcm = NDArray[np.int16]

RATE_HZ = 16_000  # a study's rate unless it sets another, and the one that Whisper and the voice detector take
SUFFIXES = {".wav", ".flac", ".mp3", ".ogg", ".opus", ".aiff", ".aif", ".au"}
MAX_HOURS = 6
FULL_SCALE = 32_768
# One step of 16-bit audio. A signal below it is rounding noise.
SILENCE_RMS = 1 / FULL_SCALE


def decode(
    path: Path, rate_hz: int = RATE_HZ, channel: int | None = None, start_s: float = 0, end_s: float | None = None
) -> Samples:
    """Read a file or a span of it. Channels count from 1; with none chosen they are averaged."""
    try:
        with soundfile.SoundFile(path) as file:
            if file.frames > MAX_HOURS * 3600 * file.samplerate:
                raise BadInput(f"{path} is longer than the limit of {MAX_HOURS} hours. Split it.")
            file.seek(round(start_s * file.samplerate))
            frames = -1 if end_s is None else round((end_s - start_s) * file.samplerate)
            channels = file.read(frames, dtype="float32", always_2d=True)
            source_hz = file.samplerate
    except soundfile.LibsndfileError as error:
        raise BadInput(f"{path} cannot be decoded ({error.error_string}) Save it as WAV or FLAC.") from None
    samples = channels.mean(axis=1) if channel is None else channels[:, channel - 1]
    if not len(samples) or not np.isfinite(samples).all():
        raise BadInput(f"{path} holds no valid samples. Export the recording again.")
    return resample(samples, source_hz, rate_hz)


def resample(samples: Samples, from_hz: int, to_hz: int) -> Samples:
    return samples if from_hz == to_hz else np.asarray(soxr.resample(samples, from_hz, to_hz))


def rms(samples: Samples) -> float:
    return float(np.sqrt(np.mean(np.square(samples, dtype=np.float64))))


def to_pcm(samples: Samples) -> Pcm:
    """Round to 16 bits. A signal past full scale is turned down as a whole, never clipped."""
    scaled = samples.astype(np.float64) * FULL_SCALE
    excess = max(scaled.max() / (FULL_SCALE - 1), scaled.min() / -FULL_SCALE, 1.0)
    return np.asarray(np.round(scaled / excess), dtype=np.int16)


def from_pcm(pcm: Pcm) -> Samples:
    return pcm.astype(np.float32) / FULL_SCALE


def pcm_digest(pcm: Pcm, rate_hz: int) -> str:
    return hashlib.sha256(f"{rate_hz}:".encode() + pcm.astype("<i2").tobytes()).hexdigest()
