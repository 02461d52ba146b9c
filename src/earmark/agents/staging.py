"""Builds a call's clip from the user's recordings. Speech is trimmed to its edges, so the script's times are exact."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from earmark import audio
from earmark.agents.edges import joined
from earmark.agents.scenario_file import Step
from earmark.agents.script import TAIL_S, Line
from earmark.audio import Samples
from earmark.conditions import voice
from earmark.errors import BadInput

RATE_HZ = 24_000  # the highest that agents commonly take
ROOM_TONE_S = 2.0
SHORTEST_S, FADE_S, GRAIN_S = 0.05, 0.002, 0.09
# A speaker's own silence of this length is a pause as well.
PAUSE_MS = 250
QUIETEST_RMS = 1e-4

Spans = list[tuple[int, int]]
# Samples from the first sound to the last, and the stretches of speech in them.
Speech = tuple[Samples, Spans]


def spoken(file: Path, step: Step, pause_ms: int | None) -> list[Speech]:
    """Return the turns that a step produces. An unintelligible step produces two."""
    if pause_ms is not None:
        assert step.pause_at_s is not None
        first, first_spans = _speech(file, step.channel, step.start_s, step.pause_at_s)
        second, second_spans = _speech(file, step.channel, step.pause_at_s, step.end_s)
        resumes = len(first) + pause_ms * RATE_HZ // 1000
        samples = np.concatenate([np.pad(first, (0, resumes - len(first))), second])
        return [(samples, first_spans + [(resumes + start, resumes + end) for start, end in second_spans])]
    samples, spans = _speech(file, step.channel, step.start_s, step.end_s)
    if step.purpose != "unintelligible":
        return [(samples, spans)]
    voiced = np.concatenate([samples[start:end] for start, end in spans])
    return [(garbled := _garbled(voiced, seed), [(0, len(garbled))]) for seed in (1, 2)]


def laid_out(turns: Sequence[tuple[Step, Speech]]) -> tuple[Samples, list[Line], tuple[float, float]]:
    """Join the turns into one clip. Return its samples, its lines and the span of its room tone."""
    parts, lines, at = [], [], 0
    for step, (samples, spans) in turns:
        sounds = [(round((at + start) / RATE_HZ, 4), round((at + end) / RATE_HZ, 4)) for start, end in spans]
        text = "" if step.purpose == "unintelligible" else step.text
        after_s = None if step.after_ms is None else step.after_ms / 1000
        lines.append(Line(purpose=step.purpose, sounds=sounds, text=text, speaker=step.speaker, after_s=after_s))
        parts.append(np.pad(samples, (0, round(TAIL_S * RATE_HZ))))
        at += len(parts[-1])
    clip = np.pad(np.concatenate(parts), (0, round(ROOM_TONE_S * RATE_HZ)))
    return clip, lines, (round(at / RATE_HZ, 4), round(len(clip) / RATE_HZ, 4))


def _speech(file: Path, channel: int | None, start_s: float, end_s: float | None) -> Speech:
    samples = audio.decode(file, RATE_HZ, channel, start_s, end_s)
    if len(samples) < SHORTEST_S * RATE_HZ or audio.rms(samples) < QUIETEST_RMS:
        until = "its end" if end_s is None else f"{end_s:g} s"
        raise BadInput(
            f"{file} holds no speech from {start_s:g} s to {until}. Correct the times, or name another file."
        )
    # The whole span is used if the detector finds no speech, as can happen with a hum.
    rough = voice.speech_spans(samples, RATE_HZ, silence_ms=PAUSE_MS // 2, padding_ms=0) or [(0, len(samples))]
    spans = joined(voice.sharpened(rough, samples, RATE_HZ), PAUSE_MS * RATE_HZ // 1000)
    first, last = spans[0][0], spans[-1][1]
    return _faded(samples[first:last]), [(start - first, end - first) for start, end in spans]


def _garbled(samples: Samples, seed: int) -> Samples:
    """Make speech unintelligible by reversing and shuffling pieces that are shorter than a syllable."""
    grains = np.array_split(samples[::-1], max(1, round(len(samples) / RATE_HZ / GRAIN_S)))
    order = np.random.default_rng(seed).permutation(len(grains))
    garbled = np.concatenate([_faded(grains[index]) for index in order])
    # A silent piece may have come first or last.
    sound = np.flatnonzero(np.abs(garbled) > np.abs(garbled).max() / 10 ** (voice.BELOW_PEAK_DB / 20))
    return garbled[sound[0] : sound[-1] + 1]


def _faded(samples: Samples) -> Samples:
    ramp = np.arange(1, len(samples) + 1) / (FADE_S * RATE_HZ)
    return np.asarray(samples * np.minimum(1, np.minimum(ramp, ramp[::-1])))
