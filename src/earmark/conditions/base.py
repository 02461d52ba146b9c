"""The base class of conditions, with the input (Scene) and the output (Rendered) of `render`."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from earmark.audio import RATE_HZ, Samples
from earmark.schemas import BASELINE
from earmark.settings import Kind
from earmark.workspace import Locate


class Unrenderable(Exception):
    """This condition has no meaning for this clip. The clip is recorded as failed under it."""


@dataclass(frozen=True)
class Scene:
    speech: Samples
    # Seeded by the study and the clip alone, so conditions that differ in level share their random draws.
    rng: np.random.Generator
    second_voice: Samples | None
    # The condition's own recordings by name, each decoded at `rate_hz` when called.
    recordings: Mapping[str, Callable[[], Samples]]
    rate_hz: int = RATE_HZ
    language: str = "en"
    # The clip's reference and further columns, for a condition that sets READS_REFERENCE.
    reference: str = ""
    columns: Mapping[str, str | None] = field(default_factory=dict)


@dataclass(frozen=True)
class Rendered:
    samples: Samples
    snr_db: float | None = None
    noise: str | None = None
    # The engine transcribes these spans of samples one by one, and the texts are joined. None means the whole clip.
    cuts: list[tuple[int, int]] | None = None
    # Any other facts that the analysis needs about this clip, as JSON values. They become the column `details`.
    details: dict[str, Any] = field(default_factory=dict)


class Condition(Kind):
    baseline: str = BASELINE  # the condition that this one is compared with

    NOT_IDENTITY = frozenset({"baseline"})
    # Raise this when the same settings start to give different samples. Stored audio is then rendered again.
    REVISION: ClassVar[int] = 1
    NEEDS_SECOND_VOICE: ClassVar[bool] = False
    READS_REFERENCE: ClassVar[bool] = False
    # True if no speech is left. The clips are then scored against an empty reference.
    SPEECHLESS: ClassVar[bool] = False
    # True if it sets `cuts`. It must then be last in a chain, since a later step could shift the audio.
    CUTS: ClassVar[bool] = False
    # True if all the speech is kept, at its original times.
    KEEPS_TIME: ClassVar[bool] = True
    # True if it uses the workspace's programs or models. It is then never sent to a cluster.
    NEEDS_WORKSPACE: ClassVar[bool] = False

    @abstractmethod
    def render(self, scene: Scene) -> Rendered: ...

    def recordings(self, locate: Locate, *, download: bool) -> dict[str, Path]:
        """Return the files that this condition mixes in, by name. Raise Absent if they are not on this machine."""
        return {}

    def identity(self) -> dict[str, Any]:
        """Return the settings that affect the samples. Paths are left out, since recordings count by checksum."""
        settings = self.identity_settings()
        declared = {} if settings.get("revision") is None else {"declared_revision": settings["revision"]}
        return settings | {"revision": self.REVISION} | declared

    def parts(self) -> list["Condition"]:
        """Return the steps of a chain, or else this condition alone."""
        return [self]
