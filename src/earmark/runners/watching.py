"""Checking that an engine's files are those of the plan, and that they stay so while it answers."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from earmark.engines.base import Engine, Weights
from earmark.engines.own_files import Tracer, files_under, paths_of
from earmark.errors import EarmarkError
from earmark.io.file_states import Watch
from earmark.programs import changed_during_run
from earmark.workspace import Locate

T = TypeVar("T")


class EngineFiles:
    def __init__(self, name: str, engine: Engine, locate: Locate, planned_sha256: str | None) -> None:
        self._name, self._engine, self._locate, self._planned_sha256 = name, engine, locate, planned_sha256
        engine.weights(traced := Tracer(locate), download=True)
        self._paths = paths_of(engine, traced, locate)
        self._files = files_under(engine, self._paths)
        # The watch starts before the checksum is taken, so that no change can fall between the two.
        self._watch = Watch(self._files.values())
        self.weights = self._measured()

    def _measured(self) -> Weights:
        weights = self._engine.weights(self._locate, download=False)
        if weights.sha256 != self._planned_sha256:
            raise EarmarkError(
                f"The weights of {self._name} are not those in the manifest. Run `dvc repro` again to use these."
            )
        return weights

    def check(self) -> None:
        if changed := self._watch.changed():
            raise EarmarkError(changed_during_run(changed))
        # Checksum again if a model's folder has gained or lost a file, since a restarted worker would load that.
        if (files := files_under(self._engine, self._paths)) != self._files:
            self._measured()
            self._files = files

    def while_unchanged(self, items: Iterable[T]) -> Iterator[T]:
        for item in items:
            self.check()
            yield item
