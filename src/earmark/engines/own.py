"""The base of a user's own engine, which a package names in the entry-point group `earmark.engines`."""

from typing import Any

from earmark.engines.base import Local, Weights
from earmark.engines.diarizing import Diarizing
from earmark.programs import Declared
from earmark.turns import Turn, of_segments, text_of
from earmark.workspace import Locate


class Opaque(Declared, Diarizing):
    """Its response is its transcript, or an object that holds it as `text`, and with `diarize` its `segments`."""

    NOT_IDENTITY = frozenset({"files"})

    def weights(self, locate: Locate, *, download: bool) -> Weights:
        return Weights(self.files_digest(locate))

    @classmethod
    def text(cls, response: Any) -> str:
        if isinstance(response, dict) and "text" not in response and "segments" in response:
            return text_of(cls.turns(response))
        return " ".join((response if isinstance(response, str) else response["text"]).split())

    @classmethod
    def turns(cls, response: Any) -> list[Turn]:
        return of_segments(response["segments"])


class Own(Opaque, Local):
    """Define `load`."""

    def max_workers(self) -> int | None:
        """Its need for memory is unknown. `compute.workers` asks for more."""
        return 1
