"""Cuts a clip into pieces that the engine transcribes one by one."""

import numpy as np
from pydantic import Field

from earmark.conditions.base import Condition, Rendered, Scene
from earmark.conditions.voice import speech_spans

QUIET_WINDOW_S = 0.1


class Vad(Condition):
    silence_ms: int = Field(default=500, ge=0)
    padding_ms: int = Field(default=200, ge=0)
    longest_s: float = Field(default=28, ge=1)

    CUTS = True
    KEEPS_TIME = False

    def render(self, scene: Scene) -> Rendered:
        settings = self.model_dump(include={"silence_ms", "padding_ms", "longest_s"})
        return Rendered(scene.speech, cuts=speech_spans(scene.speech, scene.rate_hz, **settings))


class Halves(Condition):
    """Cuts at the quietest moment of the middle fifth, since splitting a word would itself cause an error."""

    CUTS = True
    KEEPS_TIME = False

    def render(self, scene: Scene) -> Rendered:
        from scipy.ndimage import uniform_filter1d

        length = len(scene.speech)
        power = uniform_filter1d(np.square(scene.speech, dtype=np.float64), round(QUIET_WINDOW_S * scene.rate_hz))
        first = 2 * length // 5
        cut = first + int(power[first : length - first].argmin())
        return Rendered(scene.speech, cuts=[(0, cut), (cut, length)] if cut else None)
