"""The base of a user's own engine, which a package names in the entry-point group `earmark.engines`."""

from typing import Any

from pydantic import Field

from earmark.engines.base import Local, Weights
from earmark.engines.diarizing import Diarizing
from earmark.environment import with_texts
from earmark.exchange import console
from earmark.programs import Declared
from earmark.turns import Turn, of_segments, text_of
from earmark.workspace import Locate


class Opaque(Declared, Diarizing):
    """A user's engine. Its response is the transcript, or an object with `text` and, for `diarize`, `segments`."""

    COLLECTOR = 3
    NOT_IDENTITY = frozenset({"files"})

    def weights(self, locate: Locate, *, download: bool) -> Weights:
        return Weights(self.files_digest(locate))

    @staticmethod
    def spoken(text: str) -> str:
        return console.undecorated(text)

    @classmethod
    def text(cls, response: Any) -> str:
        if isinstance(response, dict) and "text" not in response and "segments" in response:
            return text_of(cls.turns(response))
        if not isinstance(text := response.get("text") if isinstance(response, dict) else response, str):
            raise TypeError("Return a str, or a dict with a str under the key text.")
        return " ".join(cls.spoken(text).split())

    @classmethod
    def turns(cls, response: Any) -> list[Turn]:
        return of_segments(with_texts(response["segments"], cls.spoken))


class Own(Opaque, Local):
    """A user's engine that runs in Earmark's worker processes. Subclasses define `load`."""

    # A request holds only these columns, since whatever an engine reads must be part of the clip's key.
    clip_columns: list[str] = Field(default=[])

    IDENTITY_IF_SET = frozenset({"clip_columns"})

    def columns_read(self) -> list[str] | None:
        return self.clip_columns

    def source(self) -> object:
        return self.model_dump(mode="json", exclude={"clip_columns"})

    def max_workers(self) -> int | None:
        """Use one worker unless `compute.workers` is set, since the engine's memory use is unknown."""
        return 1
