"""The baseline: the clip as it is."""

from earmark.conditions.base import Condition, Rendered, Scene


class Clean(Condition):
    def render(self, scene: Scene) -> Rendered:
        return Rendered(scene.speech)
