"""Transcribes the agent's channel with a local engine, which is called the listener."""

import numpy as np

from earmark.agents import sounds
from earmark.agents.edges import Span
from earmark.agents.recording import Event, Recording
from earmark.audio import RATE_HZ, from_pcm, resample
from earmark.engines.base import Local, Recognizer, Request
from earmark.workspace import Locate

MARGIN_S = 0.1
_loaded: dict[str, Recognizer] = {}


def heard(
    recording: Recording, listener: Local, language: str, locate: Locate, stretches: list[Span] | None = None
) -> list[Event]:
    """Return a "heard" event for each stretch of the agent's sound. The listener's weights must be on this machine."""
    samples, rate_hz = from_pcm(recording.agent), recording.rate_hz
    events = []
    for start, end in sounds.stretches(samples, rate_hz).spans if stretches is None else stretches:
        piece = samples[max(0, round((start - MARGIN_S) * rate_hz)) : round((end + MARGIN_S) * rate_hz)]
        request = Request(resample(piece, rate_hz, RATE_HZ).astype(np.float32), RATE_HZ, language, 0)
        text = listener.text(_recognizer(listener, locate)(request))
        events.append(Event(start, "heard", duration_s=round(end - start, 3), text=text))
    return events


def _recognizer(listener: Local, locate: Locate) -> Recognizer:
    if (key := listener.model_dump_json()) not in _loaded:
        _loaded[key] = listener.load(locate, 1)
    return _loaded[key]
