"""Adding a second sound at a signal-to-noise ratio. Level is the RMS over a sound's whole length."""

import math
from typing import Annotated

import numpy as np
from pydantic import Field

from earmark.audio import SILENCE_RMS, Samples, from_pcm, rms, to_pcm
from earmark.conditions.base import Rendered, Unrenderable

SnrDb = Annotated[float, Field(ge=-40, le=60)]


def level(samples: Samples) -> float:
    """Return the RMS without the DC offset, which is inaudible."""
    return rms(samples - samples.mean())


def at_level(samples: Samples, target: float) -> Samples:
    """Remove the DC offset and scale to the target level. Silence stays silent."""
    present = level(samples)
    return (samples - samples.mean()) * (target / present) if present else np.zeros_like(samples)


def fitted(samples: Samples, length: int) -> Samples:
    """Cut the end, or pad it with silence, to reach this length."""
    return np.pad(samples[:length], (0, max(length - len(samples), 0)))


def mix(speech: Samples, other: Samples, snr_db: float, name: str | None = None, start: int = 0) -> Rendered:
    if level(speech) < SILENCE_RMS:
        # A silent clip stays silent. Failing it would drop a test for invented text from the common base.
        return Rendered(speech)
    if level(other) < SILENCE_RMS:
        raise Unrenderable(f"{name or 'The second voice'} is silent for the length of this clip.")
    gain = level(speech) / level(other) / 10 ** (snr_db / 20)
    mixture = speech + np.pad(gain * (other - other.mean()), (start, len(speech) - len(other) - start))
    stored = from_pcm(to_pcm(mixture))
    # The achieved ratio is measured on the stored samples, after any scaling and rounding.
    kept_speech = speech * (rms(stored) / rms(mixture))
    added = (stored - kept_speech)[start : start + len(other)]
    achieved = 20 * math.log10(level(kept_speech) / max(level(added), 1e-12))
    return Rendered(stored, round(achieved, 2) + 0.0, name)
