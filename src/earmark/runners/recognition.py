"""Loading and running a local engine in a worker process, on this machine or on a cluster."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from earmark import credentials
from earmark.audio import Pcm, from_pcm, pcm_digest
from earmark.engines.base import Local, Recognizer, Request
from earmark.engines.cuda import GPU_ERROR
from earmark.engines.own_files import Tracer, files_under, paths_of
from earmark.engines.streaming import Streaming
from earmark.errors import Absent, EarmarkError
from earmark.io.digests import digest, seed_from
from earmark.io.file_states import Watch
from earmark.runners.process import GpuFault
from earmark.runners.tasks import Outcome, Task, answered, attempt
from earmark.schemas import Row, Values
from earmark.workspace import Locate

ELSEWHERE = "A relative path starts at the worker's working directory."
REMEDY = "Fix its installation, model or settings, and run again."


@dataclass(frozen=True)
class Recognition:
    engine: Local
    locate: Locate | None  # None on a machine that has no workspace
    identity: Values  # as planned, with the checksum of the weights
    name: str = "The engine"

    def __call__(self, threads: int) -> tuple[Row, Callable[[Task], Outcome]]:
        """Load the engine. Return the `machine` and `site` for its answers, and the function that runs a task."""
        try:
            watch = Watch(()) if self.locate else self._checked_files()
            recognizer = self.engine.load(self.locate or in_working_directory, threads)
            here = attempt(self.engine, "", Outcome(), None)
        except Exception as error:  # a failure to load stops the run, and is not stored for any clip
            _raise_if_of_gpu(self.engine, error, "while the engine loaded")
            reason = f"{self.name} cannot load: {error}"
            if isinstance(error, Absent) and not self.locate:
                reason += f" {ELSEWHERE}"
            if not isinstance(error, EarmarkError):
                reason += f"\n{REMEDY}"
            raise EarmarkError(credentials.struck(reason, credentials.known().values())) from None
        return {"machine": here.machine, "site": here.site}, partial(_recognize, self.engine, recognizer, watch)

    def _checked_files(self) -> Watch:
        """Check that this machine's copy of the engine is the study's, and start to watch its files."""
        self.engine.check_installed()
        self.engine.weights(traced := Tracer(in_working_directory), download=True)
        watch = Watch(files_under(self.engine, paths_of(self.engine, traced, in_working_directory)).values())
        found = self.engine.weights(in_working_directory, download=False).sha256
        if found != self.identity["weights_sha256"]:
            raise EarmarkError(
                "Its weights are not those of the study. Copy the study's model and files to this worker; "
                "for a hub model, set model_revision to a commit."
            )
        if digest(self.engine.identity() | {"weights_sha256": found}) != digest(self.identity):
            raise EarmarkError("It has other defaults or another revision here. Install the client's version of it.")
        return watch


def in_working_directory(written: str | Path) -> Path:
    return Path(written).expanduser().absolute()


def _recognize(engine: Local, recognizer: Recognizer, watch: Watch, task: Task) -> Outcome:
    pieces = [task.pcm] if task.cuts is None else [task.pcm[start:end] for start, end in task.cuts]
    requests = [Request(from_pcm(pcm), task.rate_hz, task.language, _seed(pcm, task), task.columns) for pcm in pieces]
    started = time.perf_counter()
    try:
        responses = list(map(recognizer, requests))
    except Exception as error:  # whatever else an engine raises is this clip's failure
        _raise_if_of_gpu(engine, error, f"on a clip of {len(task.pcm) / task.rate_hz:.1f} s")
        outcome = Outcome(error=f"{type(error).__name__}: {error}", elapsed_s=time.perf_counter() - started)
    else:
        whole = task.cuts is None
        outcome = answered(
            engine, responses[0] if whole else responses, time.perf_counter() - started, in_pieces=not whole
        )
        if whole and isinstance(engine, Streaming) and not outcome.error:
            outcome = replace(outcome, lag_ms=responses[0]["lag_ms"])
    if changed := watch.changed():  # this ends the worker's process, and its replacement checks the files again
        raise EarmarkError(f"{changed} has changed, so its engine is loaded again.")
    return outcome.without(credentials.known().values())


def _raise_if_of_gpu(engine: Local, error: Exception, when: str) -> None:
    # Another engine's error may quote a program's output, where a warning about CUDA is common even on a CPU.
    if engine.uses_cuda() and GPU_ERROR.search(str(error)):
        masked = Outcome(error=str(error)).without(credentials.known().values())
        raise GpuFault(f"The GPU failed {when}: {masked.error}") from None


def _seed(pcm: Pcm, task: Task) -> int:
    return (seed_from(pcm_digest(pcm, task.rate_hz)) + task.take - 1) % 2**32
