"""Another speaker of the same corpus, saying something else at the same time."""

import numpy as np

from earmark.conditions.base import Condition, Rendered, Scene, Unrenderable
from earmark.conditions.mixing import SnrDb, mix


class SecondVoice(Condition):
    snr_db: SnrDb

    NEEDS_SECOND_VOICE = True

    def render(self, scene: Scene) -> Rendered:
        if scene.second_voice is None:
            raise Unrenderable("No other speaker is known to say something else.")
        # Repeated or cut to the clip's length, so that the whole clip is overlapped.
        return mix(scene.speech, np.resize(scene.second_voice, len(scene.speech)), self.snr_db)
