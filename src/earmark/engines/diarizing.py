"""An engine that can be asked to say who spoke when."""

import json
from abc import abstractmethod
from typing import Any, ClassVar

from earmark.engines.base import Engine
from earmark.engines.service import Service
from earmark.money import Price
from earmark.turns import Turn, stored


class Diarizing(Engine):
    diarize: bool = False

    NOT_IDENTITY = frozenset({"price_includes_labels"})
    IDENTITY_IF_SET = frozenset({"diarize"})

    @classmethod
    @abstractmethod
    def turns(cls, response: Any) -> list[Turn]:
        """The turns in a response to `diarize`. A pure function under COLLECTOR, which raises if labels are missing."""

    @classmethod
    def stored_turns(cls, response: str, *, in_pieces: bool) -> str | None:
        """None for a clip that was heard in pieces, since the labels of one call say nothing of another's."""
        return None if in_pieces else stored(cls.turns(json.loads(response)))

    def collected_turns(self, response: str, *, in_pieces: bool) -> str | None:
        return self.stored_turns(response, in_pieces=in_pieces) if self.diarize else None


class Surcharged(Diarizing, Service):
    """Its labels have a price of their own, so the price of its plain text would let a run pass its cap."""

    price_includes_labels: bool = False

    SURCHARGES: ClassVar[dict[str, str]] = {
        "diarize": "Speaker labels can cost more than plain text, so also set `price_includes_labels: true`."
    }

    def _covers(self, price: Price) -> dict[str, Any]:
        """Even a user's own price covers labels only where the study says so."""
        covers = super()._covers(price)
        if price.covers is None:
            return covers | {"diarize": [False, self.price_includes_labels]}
        return covers
