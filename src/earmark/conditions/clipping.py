"""Simulates an overdriven input. The gain is relative to the peak, so quiet and loud clips clip equally."""

import numpy as np
from pydantic import Field

from earmark.audio import FULL_SCALE, SILENCE_RMS, Samples
from earmark.conditions.base import Condition, Rendered, Scene
from earmark.conditions.mixing import level


class Clipping(Condition):
    overdrive_db: float = Field(ge=0, le=60)  # how far past full scale the clip's peak is driven

    def render(self, scene: Scene) -> Rendered:
        if level(scene.speech) < SILENCE_RMS:
            return Rendered(scene.speech)
        return Rendered(clipped(scene.speech / abs(scene.speech).max() * 10 ** (self.overdrive_db / 20)))


def clipped(samples: Samples) -> Samples:
    return np.clip(samples, -1, 1 - 1 / FULL_SCALE)
