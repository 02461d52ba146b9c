"""Reverberation from measured impulse responses."""

import numpy as np

from earmark.audio import Samples
from earmark.conditions.base import Rendered, Scene
from earmark.conditions.mixing import at_level, level
from earmark.conditions.recordings import Sourced, draw_recording


class Room(Sourced):
    HOLDS = "impulse responses"
    SETTING = "noise.rooms"

    def render(self, scene: Scene) -> Rendered:
        name, response = draw_recording(scene)
        return Rendered(reverberated(scene.speech, response), details={"room": name})


def reverberated(samples: Samples, response: Samples) -> Samples:
    """With the level, the length and the timing of `samples`."""
    from scipy import signal

    # Far from the source a reflection can be louder than the direct sound, so the peak itself will not do.
    direct = int(np.argmax(abs(response) >= abs(response).max() / 2))
    return at_level(signal.oaconvolve(samples, response)[direct : direct + len(samples)], level(samples))
