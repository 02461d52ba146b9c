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
    """Convolve with the impulse response, keeping the level, the length and the timing of `samples`."""
    from scipy import signal

    # The direct sound is the first sample at half the peak or more, since a reflection can be louder than it.
    direct = int(np.argmax(abs(response) >= abs(response).max() / 2))
    return at_level(signal.oaconvolve(samples, response)[direct : direct + len(samples)], level(samples))
