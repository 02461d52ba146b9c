"""A condition and a corpus layout, added through entry points."""

from earmark.conditions.base import Condition, Rendered
from earmark.corpora.base import Clip, Corpus


class Backwards(Condition):
    def render(self, scene):
        return Rendered(scene.speech[::-1])


class NamedFiles(Corpus):
    """A folder in which each recording is named after what is said in it."""

    path: str

    def read(self, locate, *, download):
        return [Clip(file.stem, file, file.stem, None, str(file)) for file in locate(self.path).glob("*.wav")]
