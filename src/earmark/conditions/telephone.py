"""A narrow-band line: a band-pass filter, then G.711 mu-law at 8 kHz."""

from typing import Self

import numpy as np
from pydantic import Field, model_validator

from earmark.audio import resample
from earmark.conditions.base import Condition, Rendered, Scene
from earmark.conditions.codec import through_wav

LINE_HZ = 8_000
FILTER_TAPS = 513


class Telephone(Condition):
    low_hz: float = Field(gt=0)
    high_hz: float = Field(lt=LINE_HZ / 2)

    @model_validator(mode="after")
    def _band_is_open(self) -> Self:
        if self.low_hz >= self.high_hz:
            raise ValueError("low_hz must be below high_hz.")
        return self

    def render(self, scene: Scene) -> Rendered:
        from scipy import signal

        taps = signal.firwin(FILTER_TAPS, [self.low_hz, self.high_hz], pass_zero=False, fs=scene.rate_hz)
        narrow = resample(signal.oaconvolve(scene.speech, taps, mode="same"), scene.rate_hz, LINE_HZ)
        heard = resample(through_wav(narrow, LINE_HZ, "ULAW"), LINE_HZ, scene.rate_hz)
        return Rendered(np.pad(heard, (0, 1))[: len(scene.speech)])
