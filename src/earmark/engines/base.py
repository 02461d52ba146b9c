"""What every engine provides, and what one that runs in Earmark's own worker processes adds."""

import json
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any, ClassVar, Literal

from pydantic import Field

from earmark.audio import Samples
from earmark.errors import BadInput
from earmark.settings import Kind
from earmark.workspace import Locate

Mode = Literal["batch", "async", "streaming"]


@dataclass(frozen=True)
class Request:
    samples: Samples
    rate_hz: int
    language: str
    seed: int


# Returns what the engine said, whole, as a JSON value.
Recognizer = Callable[[Request], Any]


@dataclass(frozen=True)
class Weights:
    sha256: str | None  # None where they are the provider's
    memory_bytes: int = 0  # what one worker needs to run them
    languages: list[str] | None = None  # None where the engine takes any


class Engine(Kind):
    # These change no text, so they are in no dump, identity or key.
    training_sets: list[str] = Field(default=[], exclude=True)  # as its authors declare them
    takes: int = Field(default=1, ge=1, le=20, exclude=True)

    # Raise it when the same settings come to give other responses; stored ones are then no longer used.
    REVISION: ClassVar[int] = 1
    # Raise it when `text` or `turns` changes; stored responses are then read again, with no engine call.
    COLLECTOR: ClassVar[int] = 2
    MODE: ClassVar[Mode] = "batch"
    # It is a voice agent, which takes the calls of a scenario and no other clips.
    CONVERSES: ClassVar[bool] = False
    # The extra that installs each module which answering needs. Reading stored responses needs none of them.
    NEEDS: ClassVar[dict[str, str]] = {}

    @abstractmethod
    def weights(self, locate: Locate, *, download: bool) -> Weights:
        """Raises Absent if the weights are not on this machine."""

    @classmethod
    @abstractmethod
    def text(cls, response: Any) -> str:
        """The transcript in a stored response. A pure function, which raises if there is none."""

    @classmethod
    def collected(cls, response: str, *, in_pieces: bool) -> str:
        """The transcript in a stored response, or in the list of them for a clip that was heard in pieces."""
        pieces = json.loads(response) if in_pieces else [json.loads(response)]
        return " ".join(filter(None, map(cls.text, pieces)))

    def collected_turns(self, response: str, *, in_pieces: bool) -> str | None:
        """The column `turns` for a stored response. None from an engine that was not asked who spoke."""
        return None

    def identity(self) -> dict[str, Any]:
        """Beside the weights, every setting that can change the text. Never a path, a price or a credential."""
        return self.identity_settings() | {"adapter_revision": self.REVISION}

    def source(self) -> object:
        """The settings that say where the weights come from."""
        return self.model_dump(mode="json")

    def limit(self, duration_s: float, rate_hz: int) -> str | None:
        """The limit that audio of this length breaks, to follow "takes": "at most 25 MB". None if it breaks none."""
        return None

    def longest_call_s(self, duration_s: float, script: str | None) -> float:
        """The most that a call with a clip can last, for which it is priced and timed before it is made."""
        return duration_s

    def lasted_s(self, response: str) -> float | None:
        """The real length of an answered call, where it is not the clip's."""
        return None

    def runtime(self) -> str:
        """The software and device that answer, stored with each answer."""
        return self.kind

    def check_installed(self) -> None:
        for module, extra in self.NEEDS.items():
            if not find_spec(module):
                raise BadInput(f"An engine of kind {self.kind} needs {module}. Run `pip install 'earmark[{extra}]'`.")


class Local(Engine):
    @abstractmethod
    def load(self, locate: Locate, threads: int) -> Recognizer: ...

    def max_workers(self) -> int | None:
        return None
