"""Another speaker of the same corpus, who breaks in before the clip ends."""

import math

from pydantic import Field

from earmark.conditions.base import Condition, Rendered, Scene
from earmark.conditions.mixing import SnrDb, mix


class Overlap(Condition):
    share: float = Field(gt=0, le=1)  # of the clip, counted from its end
    snr_db: SnrDb

    NEEDS_SECOND_VOICE = True

    def render(self, scene: Scene) -> Rendered:
        assert scene.second_voice is not None
        length = math.ceil(self.share * len(scene.speech))
        return mix(scene.speech, scene.second_voice[:length], self.snr_db, start=len(scene.speech) - length)
