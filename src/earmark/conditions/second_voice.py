"""Another speaker of the same corpus, saying something else at the same time."""

from earmark.conditions.base import Condition, Rendered, Scene, Unrenderable
from earmark.conditions.mixing import SnrDb, mix


class SecondVoice(Condition):
    snr_db: SnrDb

    NEEDS_SECOND_VOICE = True

    def render(self, scene: Scene) -> Rendered:
        if scene.second_voice is None:
            raise Unrenderable("No other speaker is known to say something else.")
        # Never repeated: an engine that followed it would write it twice, which no longer looks like its text.
        return mix(scene.speech, scene.second_voice[: len(scene.speech)], self.snr_db)
