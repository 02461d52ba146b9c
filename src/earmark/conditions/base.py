"""What every condition takes and gives."""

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
    # Spans of samples that the engine hears one by one, its texts then being joined. None: it hears the whole.
    cuts: list[tuple[int, int]] | None = None
    # Whatever else the analysis must know of this clip, as JSON values. It becomes the column `details`.
    details: dict[str, Any] = field(default_factory=dict)


class Condition(Kind):
    baseline: str = BASELINE  # the condition against which this one's change is taken

    NOT_IDENTITY = frozenset({"baseline"})
    # Raise it when the same settings come to give other samples; kept audio is then rendered again.
    REVISION: ClassVar[int] = 1
    NEEDS_SECOND_VOICE: ClassVar[bool] = False
    READS_REFERENCE: ClassVar[bool] = False
    # It leaves no speech, so its clips are scored against an empty reference.
    SPEECHLESS: ClassVar[bool] = False
    # It sets `cuts`, which a later step would put out of place.
    CUTS: ClassVar[bool] = False
    # The speech is all there, at the times at which it was.
    KEEPS_TIME: ClassVar[bool] = True
    # It uses programs or models of the workspace, so it is never sent to a cluster.
    NEEDS_WORKSPACE: ClassVar[bool] = False

    @abstractmethod
    def render(self, scene: Scene) -> Rendered: ...

    def recordings(self, locate: Locate, *, download: bool) -> dict[str, Path]:
        """The outside audio that this condition mixes in, by name. Raises Absent if it is not here."""
        return {}

    def identity(self) -> dict[str, Any]:
        """The settings that decide the samples. Paths are left out: recordings count by their checksums."""
        settings = self.identity_settings()
        declared = {} if settings.get("revision") is None else {"declared_revision": settings["revision"]}
        return settings | {"revision": self.REVISION} | declared

    def parts(self) -> list["Condition"]:
        """The steps of a chain, or else this condition alone."""
        return [self]
