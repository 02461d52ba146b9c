"""Where in a recording someone speaks, by the Silero detector that ships with faster-whisper."""

import math

import numpy as np

from earmark.audio import RATE_HZ, Samples, frame_powers, resample

FRAME_S, REACH_S = 0.005, 0.1
FLOOR_PERCENTILE, ABOVE_FLOOR_DB, BELOW_PEAK_DB = 5, 9, 35


def speech_spans(
    samples: Samples, rate_hz: int, *, silence_ms: int, padding_ms: int, longest_s: float = math.inf
) -> list[tuple[int, int]]:
    """Spans of samples. A pause shorter than `silence_ms` ends none."""
    from faster_whisper.vad import VadOptions, get_speech_timestamps

    options = VadOptions(min_silence_duration_ms=silence_ms, speech_pad_ms=padding_ms, max_speech_duration_s=longest_s)
    found = get_speech_timestamps(np.asarray(resample(samples, rate_hz, RATE_HZ), np.float32), options)
    return [(span["start"] * rate_hz // RATE_HZ, min(len(samples), span["end"] * rate_hz // RATE_HZ)) for span in found]


def sharpened(spans: list[tuple[int, int]], samples: Samples, rate_hz: int) -> list[tuple[int, int]]:
    """The detector's edges are off by up to some 200 ms. These are those of the sound itself, to one frame.

    A frame is sound if it stands clear of the recording's noise floor, and is not far below the span's loudest.
    """
    frame = round(FRAME_S * rate_hz)
    power = frame_powers(samples, frame)
    reach, edges = round(REACH_S / FRAME_S), []
    floor = np.percentile(power, FLOOR_PERCENTILE) if spans else 0
    for start, end in ((start // frame, end // frame) for start, end in spans):
        first = max(0, start - reach)
        near = power[first : end + reach]
        sound = near > max(floor * 10 ** (ABOVE_FLOOR_DB / 10), near.max() / 10 ** (BELOW_PEAK_DB / 10))
        # Noise passes the threshold now and then, but seldom in two frames running.
        held = np.flatnonzero(sound[1:] & sound[:-1])
        start, end = (first + int(held[0]), first + int(held[-1]) + 2) if len(held) else (start, end)
        edges.append((start * frame, end * frame))
    return edges
