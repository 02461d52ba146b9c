"""The base class of meeting corpora."""

from collections.abc import Iterable
from importlib.util import find_spec
from typing import Any

from earmark.corpora.base import Corpus
from earmark.errors import BadInput, unknown
from earmark.meetings.truth import Rules, Truth
from earmark.schemas import speaker_key

BUILT = ".earmark/built"


def can_measure() -> bool:
    return all(map(find_spec, ["meeteval", "pyannote", "pyannote.metrics"]))


class Measured(Rules, Corpus):
    MEASUREMENT = "meetings"

    def truth(self, **known: Any) -> Truth:
        return Truth(**self.model_dump(include=set(Rules.model_fields)), **known)

    def check(self, speakers: Iterable[str]) -> None:
        """Check for missing libraries and unknown enrolled speakers now, before any engine has run."""
        if not can_measure():
            raise BadInput("Measuring meetings needs meeteval and pyannote. Run `pip install 'earmark[meetings]'`.")
        known = {speaker_key(name): name for name in speakers}
        for name in self.enrolled:
            if speaker_key(name) not in known:
                raise BadInput(f"enrolled: {unknown('speaker', name, known.values())}")
