"""A recording that starts late or stops early."""

from typing import Self

import numpy as np
from pydantic import Field, model_validator

from earmark.conditions.base import Condition, Rendered, Scene
from earmark.conditions.voice import speech_spans


class Cut(Condition):
    """Cuts are measured from the start and end of speech. Otherwise they would mostly remove silence."""

    start_ms: float | None = Field(default=None, ge=0, le=3_600_000)
    end_ms: float | None = Field(default=None, ge=0, le=3_600_000)

    KEEPS_TIME = False

    @model_validator(mode="after")
    def _cuts_something(self) -> Self:
        if self.start_ms is None and self.end_ms is None:
            raise ValueError("Set start_ms, end_ms or both.")
        return self

    def render(self, scene: Scene) -> Rendered:
        length, per_ms = len(scene.speech), scene.rate_hz / 1000
        spans = speech_spans(scene.speech, scene.rate_hz, silence_ms=100, padding_ms=0) or [(0, length)]
        start = 0 if self.start_ms is None else spans[0][0] + round(self.start_ms * per_ms)
        end = length if self.end_ms is None else spans[-1][1] - round(self.end_ms * per_ms)
        # An engine cannot be given no samples at all.
        return Rendered(scene.speech[start:end] if start < min(end, length) else np.zeros_like(scene.speech))
