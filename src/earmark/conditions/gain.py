"""Changes the level, and clips samples that exceed full scale."""

from pydantic import Field

from earmark.conditions.base import Condition, Rendered, Scene
from earmark.conditions.clipping import clipped


class Gain(Condition):
    gain_db: float = Field(ge=-90, le=60)

    def render(self, scene: Scene) -> Rendered:
        return Rendered(clipped(scene.speech * 10 ** (self.gain_db / 20)))
