"""Running one engine in worker processes, here or on a Dask cluster, and yielding each attempt as it ends."""

import pickle
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing
from dataclasses import replace
from itertools import chain, islice
from typing import Any

import psutil
from joblib import cpu_count

from earmark.config.execution import Execution
from earmark.engines.base import Local
from earmark.runners.cluster import Job, cluster
from earmark.runners.process import Died, Hung, Process
from earmark.runners.recognition import Recognition
from earmark.runners.setup_check import ANY, Asked, Probation
from earmark.runners.tasks import Outcome, Task, attempt
from earmark.store.journal import Attempt

MEMORY_SHARE = 0.8


def worker_count(engine: Local, memory_bytes: int) -> int:
    affordable = int(MEMORY_SHARE * psutil.virtual_memory().available / max(memory_bytes, 1))
    return max(1, min(cpu_count(), affordable, engine.max_workers() or affordable))


def execute(
    role: Recognition, tasks: Iterable[Task], workers: int, execution: Execution
) -> Generator[Attempt, None, None]:
    """A clip that fails, hangs or keeps killing its worker is recorded as failed, and stops nothing.

    An engine that fails whatever the audio stops the run, and nothing is recorded for it.
    `workers` is the number to start on this machine, unless a scheduler is named.
    """

    def jobs(some: Iterator[Task]) -> Iterator[Job]:
        return (Job(task, execution.allowed_s(_lengths_s(task))) for task in some)

    def in_pool(some: Iterator[Task], _setup: str) -> Iterator[Asked]:
        first = list(islice(jobs(some), workers))
        return _in_pool(role, chain(first, jobs(some)), len(first))

    def on_cluster(some: Iterator[Task], setup: str) -> Iterator[Asked]:
        for job, reply, place, sharers, worker in joined.map(jobs(some), only=setup):
            made = _asked(role, job, reply, sharers).attempt._replace(**place)
            yield Asked(job.payload, made, worker if worker and execution.dask.scheduler else ANY)

    if execution.executor == "pool":
        yield from Probation(in_pool).attempts(tasks)
        return
    role = replace(role, locate=None) if execution.dask.scheduler else role
    with cluster(execution.dask, workers, role) as joined:
        yield from Probation(on_cluster, joined.refuse).attempts(tasks)


def _lengths_s(task: Task) -> list[float]:
    return [(end - start) / task.rate_hz for start, end in task.cuts or [(0, len(task.pcm))]]


def _asked(role: Recognition, job: Job, reply: Any, sharers: int) -> Asked:
    if isinstance(reply, Died):
        reply = Outcome(error="The engine's process died on this clip.")
    elif isinstance(reply, Hung):
        reply = Outcome(
            error=f"The engine gave no answer in {job.timeout_s:g} s. If it is only slow, raise compute.max_rtf."
        )
    return Asked(job.payload, attempt(role.engine, job.payload.key, reply, sharers), ANY)


def _in_pool(role: Recognition, jobs: Iterator[Job], workers: int) -> Iterator[Asked]:
    for first in jobs:
        suspects: list[Job] = []
        yield from _until_a_worker_dies(role, chain([first], jobs), workers, suspects)
        # A clip is tried alone before it is blamed, since the others may have taken the memory.
        for suspect in suspects:
            guilty: list[Job] = []
            yield from _until_a_worker_dies(role, iter([suspect]), 1, guilty)
            if guilty:
                yield _asked(role, suspect, Died(), 1)


def _until_a_worker_dies(role: Recognition, jobs: Iterator[Job], workers: int, cut_short: list[Job]) -> Iterator[Asked]:
    """The jobs on which a worker died go into `cut_short`."""
    with ThreadPoolExecutor(workers) as waiters, ExitStack() as stack:
        threads = max(1, cpu_count() // workers)
        idle = [stack.enter_context(closing(Process(pickle.dumps(role), threads))) for _ in range(workers)]
        list(waiters.map(Process.start, idle))
        flying: dict[Future[bytes], tuple[Process, Job]] = {}
        while True:
            for job in islice(jobs, 0 if cut_short else len(idle)):
                process = idle.pop()
                flying[waiters.submit(process.call, pickle.dumps(job.payload), job.timeout_s)] = process, job
            if not flying:
                return
            # Answers go first, since an error may end the run.
            for done in sorted(wait(flying, return_when=FIRST_COMPLETED).done, key=lambda f: bool(f.exception())):
                process, job = flying.pop(done)
                idle.append(process)
                try:
                    yield _asked(role, job, pickle.loads(done.result()), workers)
                except Hung as hung:
                    yield _asked(role, job, hung, workers)
                except Died:
                    cut_short.append(job)
