"""Turns from a recording that has one channel for each party."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from earmark import audio
from earmark.conditions.voice import speech_spans
from earmark.io import file_states
from earmark.io.digests import digest
from earmark.io.files import replacing
from earmark.turns import PAUSE_S, Turn, restored, stored

REVISION = 3
# A channel that is this far below another, each measured against its own loud level, holds only the other's voice.
CROSSTALK_DB = 12
FRAME_S, SMOOTHED_S = 0.02, 0.2


def party(channel: object) -> str:
    return f"channel-{channel}"


def _without_crosstalk(path: Path) -> Iterator[audio.Samples]:
    """Yield each channel with its crosstalk silenced. Only one is in memory at a time, since meetings are long."""
    from scipy.ndimage import maximum_filter1d

    channels, frame = range(1, audio.info(path).channels + 1), round(FRAME_S * audio.RATE_HZ)
    powers = np.array([audio.frame_powers(audio.decode(path, channel=each), frame) for each in channels])
    levels = maximum_filter1d(powers, round(SMOOTHED_S / FRAME_S), axis=1)
    loud = np.percentile(levels, 99, axis=1, keepdims=True)
    # A channel that is never loud is not scaled up fully, since its party may not speak at all.
    levels = levels / np.maximum(loud, loud.max() / 10 + audio.SILENCE_RMS**2)
    for channel, level in zip(channels, levels, strict=True):
        samples = audio.decode(path, channel=channel)
        follows = np.repeat(level < levels.max(axis=0) / 10 ** (CROSSTALK_DB / 10), frame)[: len(samples)]
        samples[: len(follows)][follows] = 0
        yield samples


def detected(path: Path, built: Path) -> list[Turn]:
    """Detect each channel's turns. They are cached by the recording's checksum, since every plan reads the corpus."""
    kept = built / f"{digest('channels', REVISION, file_states.checksum(path))[:32]}.json"
    if not kept.exists():
        turns = [
            Turn(party(channel), start / audio.RATE_HZ, end / audio.RATE_HZ)
            for channel, samples in enumerate(_without_crosstalk(path), start=1)
            for start, end in speech_spans(samples, audio.RATE_HZ, silence_ms=round(1000 * PAUSE_S), padding_ms=0)
        ]
        with replacing(kept) as scratch:
            scratch.write_text(stored(turns), encoding="utf-8")
    return restored(kept.read_text(encoding="utf-8"))
