"""A condition and a corpus layout, added through entry points."""

from earmark.conditions.base import Condition, Rendered
from earmark.corpora.base import Clip, Layout


class Backwards(Condition):
    def render(self, scene):
        return Rendered(scene.speech[::-1])


class NamedFiles(Layout):
    """A folder in which each recording is named after what is said in it."""

    @classmethod
    def recognize(cls, path, language):
        return {"path": path} if path.name == "named" else None

    def clips_at(self, path, beside):
        return [Clip(file.stem, file, file.stem, None, str(file)) for file in path.glob("*.wav")]
