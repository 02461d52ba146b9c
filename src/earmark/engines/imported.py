"""A system whose hypotheses were made elsewhere. A study lists it among its engines, but never calls it."""

from pydantic import Field

from earmark.corpora.imported import ImportKey
from earmark.engines.base import Labelled, Mode
from earmark.money import Price


class ImportedSystem(Labelled):
    hypotheses: dict[str, dict[str, ImportKey]]  # by corpus, then by condition
    # Whoever ran the system declares these.
    price: Price | None = Field(default=None, exclude=True)
    mode: Mode | None = Field(default=None, exclude=True)
    hardware: str | None = Field(default=None, exclude=True)
    training_sets: list[str] = Field(default=[], exclude=True)
