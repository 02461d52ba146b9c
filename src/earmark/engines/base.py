"""The base classes of all engines, and of those that run in Earmark's own worker processes."""

import json
from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from importlib.util import find_spec
from typing import Any, ClassVar, Literal

from pydantic import Field

from earmark.audio import Samples
from earmark.engines import placeholders
from earmark.errors import BadInput
from earmark.exchange import replies
from earmark.exchange.segments import Segment
from earmark.settings import Kind
from earmark.workspace import Locate

Mode = Literal["batch", "async", "streaming"]


@dataclass(frozen=True)
class Request:
    samples: Samples
    rate_hz: int
    language: str
    seed: int
    columns: Mapping[str, str] = field(default_factory=dict)  # the clip's; see `Engine.columns_read`


# A recognizer returns the engine's whole response as a JSON value.
Recognizer = Callable[[Request], Any]


@dataclass(frozen=True)
class Weights:
    sha256: str | None  # None if the provider hosts the weights
    memory_bytes: int = 0  # what one worker needs to run them
    languages: list[str] | None = None  # None if the engine takes any language


class Labelled(Kind):
    """An entry among a study's engines. Its labels are left out of dumps, identities and keys."""

    step: int | None = Field(default=None, ge=0, lt=1 << 63, exclude=True)  # of training, for a checkpoint
    tags: dict[str, str] = Field(default={}, exclude=True)

    def label(self) -> dict[str, Any]:
        """Return the step and the tags. A plugin's own setting with one of these names is no label."""
        fields = type(self).model_fields
        return {
            "step": self.step if fields["step"].exclude else None,
            "tags": self.tags if fields["tags"].exclude else {},
        }


class Engine(Labelled):
    # These two do not affect the transcript, so they are left out of dumps, identities and keys.
    training_sets: list[str] = Field(default=[], exclude=True)  # as its authors declare them
    takes: int = Field(default=1, ge=1, le=20, exclude=True)

    # Raise this when the same settings start to give different responses. Stored responses are then no longer used.
    REVISION: ClassVar[int] = 1
    # Raise this when `text` or `turns` changes. Stored responses are then parsed again, with no engine call.
    COLLECTOR: ClassVar[int] = 2
    MODE: ClassVar[Mode] = "batch"
    # True for a voice agent, which accepts only the clips of a scenario corpus.
    CONVERSES: ClassVar[bool] = False
    # Maps each module that the engine needs to the extra that installs it. Parsing stored responses needs none.
    NEEDS: ClassVar[dict[str, str]] = {}
    # params.yaml lists these entries of `options` for `dvc exp run -S`, even if the study does not set them.
    USUAL_OPTIONS: ClassVar[tuple[str, ...]] = ()

    @abstractmethod
    def weights(self, locate: Locate, *, download: bool) -> Weights:
        """Return the checksum and the needs of the weights. Raise Absent if they are not on this machine."""

    @classmethod
    @abstractmethod
    def text(cls, response: Any) -> str:
        """Return the transcript in a stored response, or raise if there is none. This must be a pure function."""

    @classmethod
    def collected(cls, response: str, *, in_pieces: bool) -> str:
        """Return the transcript in a stored response. A clip that was cut into pieces has one response for each."""
        pieces = json.loads(response) if in_pieces else [json.loads(response)]
        return " ".join(filter(None, map(cls.text, pieces)))

    @classmethod
    def timed(cls, response: Any) -> list[Segment]:
        """Return the words in a stored response with their times, or else its phrases. A review plays by them."""
        return replies.timed(response)

    def collected_turns(self, response: str, *, in_pieces: bool) -> str | None:
        """Return the `turns` column for a stored response, or None if the engine was not asked to label speakers."""
        return None

    def identity(self) -> dict[str, Any]:
        """Return every setting that can change the transcript. It must hold no path, price or credential."""
        return self.identity_settings() | {"adapter_revision": self.REVISION}

    @classmethod
    def option_type(cls, name: str) -> Any:
        """Return the type of an entry in `options`, if the engine knows it. A list of such values is then a sweep."""
        return None

    def columns_read(self) -> list[str] | None:
        """Return the columns of a clip that its request holds, or None for all. Their values are part of its key."""
        return placeholders.names(self.templates())

    def templates(self) -> list[str]:
        """Return the settings' texts in which placeholders are filled."""
        return []

    def source(self) -> object:
        """Return the settings that say where the weights come from."""
        return self.model_dump(mode="json")

    def limit(self, duration_s: float, rate_hz: int) -> str | None:
        """Return the limit that audio of this length breaks, such as "at most 25 MB", or None."""
        return None

    def longest_call_s(self, duration_s: float, script: str | None) -> float:
        """Return the longest that a call for this clip can last. The cost estimate and the timeout use it."""
        return duration_s

    def lasted_s(self, response: str) -> float | None:
        """Return how long an answered call lasted, or None if that is the clip's length."""
        return None

    def runtime(self) -> str:
        """Name the software and device that run the engine. This is stored with each answer."""
        return self.kind

    def check_installed(self) -> None:
        for module, extra in self.NEEDS.items():
            if not find_spec(module):
                raise BadInput(f"An engine of kind {self.kind} needs {module}. Run `pip install 'earmark[{extra}]'`.")


class TakesKeyterms(Engine):
    """An engine that can be told which words to expect."""

    keyterms: list[str] = Field(default=[])

    def templates(self) -> list[str]:
        return self.keyterms


class Local(Engine):
    # Whether a failure is checked against built-in audio, to tell a broken set-up from a bad clip.
    TRIALS: ClassVar[bool] = True

    @abstractmethod
    def load(self, locate: Locate, threads: int) -> Recognizer: ...

    def max_workers(self) -> int | None:
        return None

    def uses_cuda(self) -> bool:
        """Return whether to spread the workers over the GPUs. Each then sees one GPU, as its default device."""
        return False
