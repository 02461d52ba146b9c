"""Finds the speech in a recording, with the Silero detector that ships with faster-whisper."""

import math

import numpy as np

from earmark.audio import RATE_HZ, Samples, frame_powers, resample

FRAME_S, REACH_S = 0.005, 0.1
FLOOR_PERCENTILE, ABOVE_FLOOR_DB, BELOW_PEAK_DB = 5, 9, 35


def speech_spans(
    samples: Samples, rate_hz: int, *, silence_ms: int, padding_ms: int, longest_s: float = math.inf
) -> list[tuple[int, int]]:
    """Return the spans of speech, in samples. A pause shorter than `silence_ms` does not end a span."""
    from faster_whisper.vad import VadOptions, get_speech_timestamps

    options = VadOptions(min_silence_duration_ms=silence_ms, speech_pad_ms=padding_ms, max_speech_duration_s=longest_s)
    found = get_speech_timestamps(np.asarray(resample(samples, rate_hz, RATE_HZ), np.float32), options)
    return [(span["start"] * rate_hz // RATE_HZ, min(len(samples), span["end"] * rate_hz // RATE_HZ)) for span in found]


def sharpened(spans: list[tuple[int, int]], samples: Samples, rate_hz: int) -> list[tuple[int, int]]:
    """Move the detector's edges, which can be some 200 ms off, to those of the sound itself, within one frame.

    A frame counts as sound if it is well above the noise floor and not far below the span's loudest frame.
    """
    frame = round(FRAME_S * rate_hz)
    power = frame_powers(samples, frame)
    reach, edges = round(REACH_S / FRAME_S), []
    floor = np.percentile(power, FLOOR_PERCENTILE) if spans else 0
    for start, end in ((start // frame, end // frame) for start, end in spans):
        first = max(0, start - reach)
        near = power[first : end + reach]
        sound = near > max(floor * 10 ** (ABOVE_FLOOR_DB / 10), near.max() / 10 ** (BELOW_PEAK_DB / 10))
        # Two consecutive frames must pass the threshold, since noise often passes it in one.
        held = np.flatnonzero(sound[1:] & sound[:-1])
        start, end = (first + int(held[0]), first + int(held[-1]) + 2) if len(held) else (start, end)
        edges.append((start * frame, end * frame))
    return edges
