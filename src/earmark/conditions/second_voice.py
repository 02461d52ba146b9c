"""Another speaker of the same corpus, saying something else at the same time."""

from earmark.conditions.base import Condition, Rendered, Scene
from earmark.conditions.mixing import SnrDb, mix


class SecondVoice(Condition):
    snr_db: SnrDb

    NEEDS_SECOND_VOICE = True

    def render(self, scene: Scene) -> Rendered:
        assert scene.second_voice is not None
        # The voice is not looped: an engine would transcribe it twice, which would no longer match its text.
        return mix(scene.speech, scene.second_voice[: len(scene.speech)], self.snr_db)
