"""Reverberation from Polack's statistical model: the direct sound, then noise that decays exponentially."""

from typing import Annotated

import numpy as np
from pydantic import Field

from earmark.audio import Samples
from earmark.conditions.base import Condition, Rendered, Scene
from earmark.conditions.room import reverberated

Rt60S = Annotated[float, Field(ge=0.05, le=10)]
DrrDb = Annotated[float, Field(ge=-20, le=40)]


class SimulatedRoom(Condition):
    rt60_s: Rt60S
    drr_db: DrrDb = 0  # the direct sound's energy over that of all reflections

    def render(self, scene: Scene) -> Rendered:
        return Rendered(reverberated(scene.speech, simulated_response(scene, self.rt60_s, self.drr_db)))


def simulated_response(scene: Scene, rt60_s: float, drr_db: float) -> Samples:
    length = round(rt60_s * scene.rate_hz)
    tail = scene.rng.standard_normal(length) * np.geomspace(1, 1e-3, length)
    return np.concatenate([[1.0], tail / np.linalg.norm(tail) / 10 ** (drr_db / 20)])
