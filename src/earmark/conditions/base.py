"""What every condition takes and gives."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from earmark.audio import Samples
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
    # The condition's own recordings by name, each decoded when called.
    recordings: Mapping[str, Callable[[], Samples]]


@dataclass(frozen=True)
class Rendered:
    samples: Samples
    snr_db: float | None = None
    noise: str | None = None


class Condition(Kind):
    # Raise it when the same settings come to give other samples; kept audio is then rendered again.
    REVISION: ClassVar[int] = 1
    NEEDS_SECOND_VOICE: ClassVar[bool] = False

    @abstractmethod
    def render(self, scene: Scene) -> Rendered: ...

    def recordings(self, locate: Locate, *, download: bool) -> dict[str, Path]:
        """The outside audio that this condition mixes in, by name. Raises Absent if it is not here."""
        return {}

    def identity(self) -> dict[str, Any]:
        """The settings that decide the samples. Paths are left out: recordings count by their checksums."""
        return self.model_dump(mode="json") | {"revision": self.REVISION}
