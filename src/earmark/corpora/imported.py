"""References with no audio, as `earmark import` stores them."""

from typing import Annotated

from pydantic import StringConstraints

from earmark.corpora.base import Clip, Corpus, Languages
from earmark.errors import BadInput
from earmark.workspace import Locate

ImportKey = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{16}$")]


class ImportedReferences(Corpus):
    language: Languages
    references: ImportKey

    def read(self, locate: Locate, *, download: bool) -> list[Clip]:
        raise BadInput("Imported references have no audio. Make a study of your recordings with `earmark new`.")
