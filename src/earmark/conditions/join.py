"""Several clips as one long recording: a control for faults that depend on length."""

from pydantic import Field

from earmark.conditions.base import Condition, Rendered, Scene


class Join(Condition):
    """`render` changes nothing: the renderer joins the clips beforehand, and scoring splits the text again."""

    clips: int = Field(ge=2)
    gap_s: float = Field(default=0.5, ge=0, le=60)

    KEEPS_TIME = False

    def render(self, scene: Scene) -> Rendered:
        return Rendered(scene.speech)
