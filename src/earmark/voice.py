"""Where in a recording someone speaks, by the Silero detector that ships with faster-whisper."""

import math

import numpy as np

from earmark.audio import RATE_HZ, Samples, resample


def speech_spans(
    samples: Samples, rate_hz: int, *, silence_ms: int, padding_ms: int, longest_s: float = math.inf
) -> list[tuple[int, int]]:
    """Spans of samples. A pause shorter than `silence_ms` ends none."""
    from faster_whisper.vad import VadOptions, get_speech_timestamps

    options = VadOptions(min_silence_duration_ms=silence_ms, speech_pad_ms=padding_ms, max_speech_duration_s=longest_s)
    found = get_speech_timestamps(resample(samples, rate_hz, RATE_HZ).astype(np.float32), options)
    return [(span["start"] * rate_hz // RATE_HZ, min(len(samples), span["end"] * rate_hz // RATE_HZ)) for span in found]
