"""Recorded noise, babble or music, added at a signal-to-noise ratio."""

from earmark.conditions.base import Rendered, Scene
from earmark.conditions.mixing import SnrDb, mix
from earmark.conditions.recordings import Sourced, draw_excerpt


class Noise(Sourced):
    snr_db: SnrDb

    def render(self, scene: Scene) -> Rendered:
        name, excerpt = draw_excerpt(scene)
        return mix(scene.speech, excerpt, self.snr_db, name)
