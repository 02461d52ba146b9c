"""One delayed copy of the speech, as from a loudspeaker at the far end of a call."""

import numpy as np
from pydantic import Field

from earmark.conditions.base import Condition, Rendered, Scene


class Echo(Condition):
    delay_ms: float = Field(ge=1, le=5_000)
    gain_db: float = Field(ge=-60, le=0)

    def render(self, scene: Scene) -> Rendered:
        delayed = np.pad(scene.speech, (round(self.delay_ms * scene.rate_hz / 1000), 0))[: len(scene.speech)]
        return Rendered(scene.speech + delayed * 10 ** (self.gain_db / 20))
