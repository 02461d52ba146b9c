"""Checking that an engine's files are those of the plan, and that they stay so while it answers."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import TypeVar

from earmark.engines.base import Engine, Weights
from earmark.engines.own_files import Tracer, files_under, paths_of
from earmark.errors import EarmarkError
from earmark.io.file_states import Watch
from earmark.programs import changed_during_run
from earmark.runners.recognition import Recognition, in_working_directory
from earmark.runners.tasks import Outcome, Task
from earmark.schemas import Row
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


class WatchedRecognition(Recognition):
    """A `Recognition` that, on another machine, watches that machine's copy of the engine's files.

    If they change, the worker's process ends without an answer, and its replacement checksums the files again.
    """

    def __call__(self, threads: int) -> tuple[Row, Callable[[Task], Outcome]]:
        if self.locate:
            return super().__call__(threads)
        traced = Tracer(in_working_directory)
        with suppress(Exception):  # loading the engine raises the same error, and explains it
            self.engine.weights(traced, download=False)
        watch = Watch(files_under(self.engine, paths_of(self.engine, traced, in_working_directory)).values())
        place, recognize = super().__call__(threads)

        def watched(task: Task) -> Outcome:
            outcome = recognize(task)
            if changed := watch.changed():
                raise EarmarkError(f"{changed} has changed, so its engine is loaded again.")
            return outcome

        return place, watched
