"""Handing jobs to Dask workers that may die and join at any time.

Each job is tied to one worker, which has no other. That bounds what is in flight, keeps jobs from a worker that
was refused, and shows which job a worker had when it died.
"""

import logging
import pickle
import threading
import time
import uuid
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

from earmark.config.execution import Dask
from earmark.errors import EarmarkError
from earmark.runners import station
from earmark.runners.connection import CLOSE_S, connected
from earmark.runners.process import Died, Hung, Role

log = logging.getLogger(__name__)

DEATHS = 3  # of workers on one job, before the job is blamed
POLL_S = 0.5


@dataclass
class Job:
    payload: Any
    timeout_s: float
    deaths: int = 0
    mishaps: int = 0  # losses that cannot be its fault


class Done(NamedTuple):
    job: Job
    reply: Any  # or Died, or Hung
    greeting: Any  # of the worker's role
    sharers: int  # the workers on its machine
    worker: str | None  # its address, unless it was lost with the job


# Given a job and its reply, it may add what the worker lacked to the job. It returns whether it did.
Amend = Callable[[Job, Any], bool]


class Cluster:
    def __init__(self, client: Any, settings: Dask, role: Role) -> None:
        self._client, self._wait_s = client, settings.wait_s
        self._address = client.scheduler.address
        self._run, self._role, self._software = uuid.uuid4().hex, pickle.dumps(role), station.software()
        self._threads: dict[str, int] = {}  # of every worker that the scheduler knows
        self._greetings: dict[str, Any] = {}
        self._ready: set[str] = set()
        self._refused: dict[str, str] = {}
        self._flying: dict[str, tuple[Any, Job | None]] = {}  # a worker with no job is loading
        self._again: deque[Job] = deque()
        self._news = threading.Event()
        self._counted_at = -POLL_S

    def map(self, jobs: Iterable[Job], amend: Amend = lambda job, reply: False, only: str = "") -> Iterator[Done]:
        """Yield each job once, as it ends. `only` names the worker that gets them all, for as long as it is usable."""
        pending, worked_at = iter(jobs), time.monotonic()
        while True:
            self._news.clear()
            if self._working():
                worked_at = time.monotonic()
            yield from self._collect(amend)
            yield from self._count_workers()
            chosen = self._ready & {only} if only in self._threads.keys() - self._refused.keys() else self._ready
            for worker in sorted(chosen - self._flying.keys()):
                if job := self._again.popleft() if self._again else next(pending, None):
                    self._submit(worker, job)
            if not self._working():
                if not self._again:
                    if not (job := next(pending, None)):
                        return
                    self._again.append(job)
                if not self._flying:
                    self._give_up_if_hopeless(time.monotonic() - worked_at)
            for worker in self._threads.keys() - self._ready - self._flying.keys() - self._refused.keys():
                self._admit(worker)
            self._news.wait(POLL_S)

    def refuse(self, worker: str, reason: str) -> None:
        log.warning("The worker at %s is refused. %s", worker, reason)
        self._refused[worker] = reason
        self._ready.discard(worker)

    def release(self) -> None:
        with suppress(Exception):  # a worker that cannot be told lets its model go by itself
            self._client.run(station.release, self._run, on_error="ignore", callback_timeout=CLOSE_S)

    def _working(self) -> bool:
        return any(job for _, job in self._flying.values())

    def _submit(self, worker: str, job: Job | None) -> None:
        task = (pickle.dumps(job.payload), job.timeout_s) if job else (None, 0)
        arguments = self._run, self._software, self._role, self._threads[worker], *task
        with self._scheduler():
            future = self._client.submit(station.work, *arguments, workers=[worker], pure=False)
        future.add_done_callback(lambda _: self._news.set())
        self._flying[worker] = future, job

    def _admit(self, worker: str) -> None:
        """Its software is checked first, since a task that it cannot read would break it."""
        try:
            self._client.run(station.check, self._software, workers=[worker], callback_timeout=self._wait_s)
        except EarmarkError as error:
            self.refuse(worker, str(error))
        except (ImportError, AttributeError) as error:
            self.refuse(worker, f"{error}. Install the client's version of Earmark there, and restart it.")
        except Exception as error:  # it has just died, or else the wait for a worker runs out
            log.debug("No answer from %s: %r", worker, error)
        else:
            self._submit(worker, None)

    def _collect(self, amend: Amend) -> Iterator[Done]:
        for worker, (future, job) in list(self._flying.items()):
            if not future.done():
                continue
            try:
                reply = pickle.loads(future.result(timeout=self._wait_s))
            except Hung as hung:
                reply = hung
            except EarmarkError as error:
                del self._flying[worker]
                self.refuse(worker, str(error))
                self._again.extend([job] if job else [])
                continue
            except Exception as error:  # Dask has many ways to say that a worker or the scheduler is gone
                yield from self._lose(worker, error)
                continue
            del self._flying[worker]
            if not job:
                self._greetings[worker] = reply
                self._ready.add(worker)
            elif amend(job, reply):
                self._submit(worker, job)
            else:
                yield self._done(worker, job, reply)

    def _count_workers(self) -> Iterator[Done]:
        if time.monotonic() - self._counted_at < POLL_S:
            return
        with self._scheduler():
            self._threads = self._client.nthreads(callback_timeout=self._wait_s)
        self._counted_at = time.monotonic()
        self._ready &= self._threads.keys()
        self._refused = {worker: reason for worker, reason in self._refused.items() if worker in self._threads}
        for worker in self._flying.keys() - self._threads.keys():
            log.info("The worker at %s is gone.", worker)
            yield from self._lose(worker, None)

    def _lose(self, worker: str, cause: Exception | None) -> Iterator[Done]:
        """`cause` is Died if only the engine's process ended, and None if the worker has left the cluster."""
        from distributed import KilledWorker

        future, job = self._flying.pop(worker)
        future.release()
        # Others may have gone with it, unnoticed so far. Each shows that it lives before it gets a job to die on.
        self._ready.clear()
        self._counted_at = -POLL_S
        if job:
            if isinstance(cause, Died | KilledWorker | None):
                job.deaths += 1
            elif (mishaps := job.mishaps + 1) < DEATHS:
                job.mishaps = mishaps
            else:
                raise EarmarkError(f"Dask keeps losing a clip ({cause!r}). See its workers' logs, and run again.")
            if job.deaths < DEATHS:
                self._again.append(job)
            else:
                yield self._done(worker, job, Died())._replace(worker=worker if isinstance(cause, Died) else None)

    def _done(self, worker: str, job: Job, reply: Any) -> Done:
        host = worker.rpartition(":")[0]
        sharers = sum(each.rpartition(":")[0] == host for each in {worker, *self._threads} - self._refused.keys())
        return Done(job, reply, self._greetings[worker], sharers, worker)

    def _give_up_if_hopeless(self, idle_s: float) -> None:
        if self._refused and self._refused.keys() == self._threads.keys():
            raise EarmarkError(f"Every Dask worker is refused. {next(iter(self._refused.values()))}")
        if idle_s > self._wait_s:
            raise EarmarkError(
                f"The Dask scheduler at {self._address} has had no usable worker for {self._wait_s:g} s. "
                f"Start one with `dask worker {self._address}`, or raise dask.wait_s, and run again."
            )

    @contextmanager
    def _scheduler(self) -> Iterator[None]:
        try:
            yield
        except Exception:  # a client that has lost its scheduler raises errors of many kinds
            raise EarmarkError(
                f"Lost the Dask scheduler at {self._address}. Every answer so far is kept. "
                "Start it again or set executor=pool, and run again."
            ) from None


@contextmanager
def cluster(settings: Dask, workers: int, role: Role) -> Iterator[Cluster]:
    with connected(settings, workers) as client:
        joined = Cluster(client, settings, role)
        try:
            yield joined
        finally:
            joined.release()
