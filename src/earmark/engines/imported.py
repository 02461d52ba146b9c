"""A system whose hypotheses were made elsewhere. It stands among a study's engines, and is never asked for anything."""

from pydantic import Field

from earmark.corpora.imported import ImportKey
from earmark.settings import Kind


class ImportedSystem(Kind):
    hypotheses: dict[str, dict[str, ImportKey]]  # by corpus, then by condition
    training_sets: list[str] = Field(default=[], exclude=True)
