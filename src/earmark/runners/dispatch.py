"""Calling one service for many clips at once: retries, back-off, timeouts, and a record before each call."""

import asyncio
import json
import logging
import random
import signal
import time
from collections.abc import Callable, Coroutine, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from earmark import credentials
from earmark.audio import Pcm, from_pcm, resample, to_pcm
from earmark.billing.budget import Budget
from earmark.engines.faults import Fatal, Fault, JobLost, Rejected, Throttled, Transient, Unreachable
from earmark.engines.service import Ask, Call, Service, price_of
from earmark.errors import EarmarkError, explained
from earmark.io.dvc import INTERRUPTED
from earmark.runners.deleting import Deleter
from earmark.runners.tasks import Outcome, Task, answered, attempt, rechecked
from earmark.schemas import ANSWERED
from earmark.store.journal import Attempt, Journal
from earmark.store.keys import piece_key
from earmark.store.ledger import Billing
from earmark.workspace import Locate

log = logging.getLogger(__name__)

T = TypeVar("T")

BACK_OFF_S, LONGEST_BACK_OFF_S = 1.0, 60.0
LONGEST_RETRY_AFTER_S = 900
# The run stops after this many throttled calls, or failed clips, with no answer in between.
THROTTLES_IN_A_ROW, FAILED_CLIPS_IN_A_ROW = 8, 10
HEARTBEAT_S = 0.01
CHECK = "Check the key, the account's funds, the address and the model."
BY_USER = "Interrupted."
UNDELETED = "%s: the provider still holds %d of our uploads and jobs. `earmark run --retry-failed` tries again."


class _Stopping(Exception):
    """Raised to abandon a clip when the run stops. The next run asks for it again."""


class Dispatcher:
    """Runs one service's tasks. When it must stop, it lets the calls in flight finish, since they are paid for."""

    def __init__(self, name: str, engine: Service, journal: Journal, budget: Budget) -> None:
        self._name, self._engine, self._journal, self._budget = name, engine, journal, budget
        self._secrets = set(credentials.known(engine.key_variables()).values())
        # All disk access happens on this thread, so that it never delays a stream.
        self._disk_thread = ThreadPoolExecutor(1)
        self._stop, self._reason = asyncio.Event(), ""
        self._first_call_ended = asyncio.Event()
        self._quiet_until = 0.0
        self._answers = self._failed_clips = self._undeleted = 0
        self._lags_s: dict[int, float] = {}  # for each call in flight, the longest that the event loop was late

    def run(self, locate: Locate, tasks: Iterator[Task], done: Callable[[], object]) -> None:
        """Run the tasks of a study. If they stop early, raise an error that says how to go on."""
        reason = self.send(locate, tasks, done)
        if self._undeleted:
            log.warning(UNDELETED, self._name, self._undeleted)
        if reason:
            resume = " Run again to resume." if reason == BY_USER else ""
            raise EarmarkError(f"{self._name}: {reason}{resume}\nEvery answer so far is kept.")

    def send(self, locate: Locate, tasks: Iterator[Task], done: Callable[[], object]) -> str:
        """Run the tasks, and return why they stopped early, or "" if they did not."""
        with self._disk_thread:
            (self._run_beside if _in_event_loop() else asyncio.run)(self._run(locate, tasks, done))
        return self._reason

    def _run_beside(self, work: Coroutine[None, None, None]) -> None:
        """Run on another thread, for a caller such as Jupyter, whose own thread has an event loop already."""
        loop = asyncio.new_event_loop()

        def run() -> None:
            with asyncio.Runner(loop_factory=lambda: loop) as runner:
                runner.run(work)

        with ThreadPoolExecutor(1) as thread:
            running = thread.submit(run)
            try:
                # Wait in short steps, since Ctrl-C does not always end a wait that has no timeout.
                while not running.done():
                    wait([running], 0.1)
            except KeyboardInterrupt:
                with suppress(RuntimeError):  # the loop has just ended
                    loop.call_soon_threadsafe(self._halt, BY_USER)
                raise
            running.result()

    async def _run(self, locate: Locate, tasks: Iterator[Task], done: Callable[[], object]) -> None:
        async def work(ask: Ask, *, waits: bool) -> None:
            if waits:
                await self._first_call_ended.wait()
            try:
                while not self._stop.is_set() and (task := await self._on_disk_thread(next, tasks, None)):
                    await self._clip(ask, task)
                    done()
            except (EarmarkError, OSError) as error:
                self._halt(explained(error))
            except _Stopping:
                pass
            finally:
                self._first_call_ended.set()

        # Only the main thread can handle a signal. On Windows, Ctrl-C ends the run at once.
        with suppress(RuntimeError):
            asyncio.get_running_loop().add_signal_handler(signal.SIGINT, self._interrupt)
        heartbeat = asyncio.create_task(self._heartbeat())
        try:
            async with self._engine.connect(locate) as ask, self._engine.deleter(locate) as delete:
                self._deleter = Deleter(self._engine, delete, self._journal.ledger, self._on_disk_thread)
                # Make the first call alone, so that a wrong price shows in its reply before more calls are paid for.
                alone = bool(price_of(self._engine)) and type(self._engine).usage is not Service.usage
                await asyncio.gather(*(work(ask, waits=alone and n > 0) for n in range(self._engine.concurrency)))
                self._undeleted = await self._deleter.release()
        except (Fault, OSError) as error:
            self._halt(explained(error))
        finally:
            heartbeat.cancel()

    async def _clip(self, ask: Ask, task: Task) -> None:
        self._engine.locale_of(task.language)
        if task.cuts is None:
            whole = await self._answer(ask, task, task.key, task.pcm)
        else:
            pieces: list[Attempt] = []
            for index, (start, end) in enumerate(task.cuts):
                key = piece_key(task.key, index)
                stored = await self._on_disk_thread(self._journal.answer, key)
                stored = stored and rechecked(self._engine, stored, in_pieces=False)
                if not stored or stored.status != ANSWERED:
                    stored = await self._answer(ask, task, key, task.pcm[start:end])
                pieces.append(stored)
                if pieces[-1].status != ANSWERED:
                    break
            responses = json.dumps([json.loads(piece.response or "null") for piece in pieces])
            error = pieces[-1].error if pieces else None
            outcome = Outcome(responses, error, sum(piece.elapsed_s or 0 for piece in pieces))
            whole = await self._on_disk_thread(self._store, task.key, task.key, outcome)
        self._failed_clips = 0 if whole.status == ANSWERED else self._failed_clips + 1
        if self._failed_clips >= FAILED_CLIPS_IN_A_ROW:
            self._halt(f"{self._failed_clips} clips in a row failed, so the run stops. The last: {whole.error}")

    async def _answer(self, ask: Ask, task: Task, piece: str, pcm: Pcm) -> Attempt:
        """Call the service with retries, store the answer or the final failure in the journal, and return it."""
        duration_s = self._engine.longest_call_s(len(pcm) / task.rate_hz, task.script)
        rate_hz = self._engine.taken_rate_hz(task.rate_hz)
        if rate_hz != task.rate_hz:
            pcm = await self._on_disk_thread(lambda: to_pcm(resample(from_pcm(pcm), task.rate_hz, rate_hz)))
        failures = refusals = 0
        while True:
            await self._turn()
            await self._on_disk_thread(self._budget.check_price, self._engine)
            answers = self._answers
            if paid := await self._on_disk_thread(self._journal.ledger.job, task.key, piece):
                call, job = paid
            else:
                call = await self._on_disk_thread(self._budget.open_call, self._engine, task.key, piece, duration_s)
                job = None
            outcome, fault, job = await self._call(ask, call, job, pcm, rate_hz, task, piece)
            if not fault:
                self._answers += 1
                answer = await self._on_disk_thread(self._store, task.key, piece, outcome, call, duration_s)
                self._first_call_ended.set()
                await self._deleter.release(piece)
                return answer
            reported = await self._on_disk_thread(self._reprice, call, outcome, duration_s)
            if self._engine.BILLS_SESSION and fault.billed and not reported:
                open_s = max(duration_s, outcome.elapsed_s or 0)
                await self._on_disk_thread(self._budget.reprice, call, self._engine, open_s, 0)
            billing: Billing = "possibly" if fault.billed else "no"
            if job or reported:
                billing = "billed"
            job = None if isinstance(fault, JobLost | Rejected) else job
            await self._on_disk_thread(self._budget.settle, call, billing, job, outcome.error)
            self._first_call_ended.set()
            await self._deleter.release(piece)
            if isinstance(fault, Fatal):
                raise self._halt(f"{outcome.error}\n{CHECK if self._engine.endpoints() else ''}".strip())
            if isinstance(fault, Throttled | Unreachable):
                refusals = refusals + 1 if answers == self._answers else 1
                self._hold_back(fault, refusals)
            elif (failures := failures + 1) < self._engine.attempts and isinstance(fault, Transient):
                await self._pause(self._delay_s(fault, failures))
            else:
                return await self._on_disk_thread(self._store, task.key, piece, outcome)

    async def _call(
        self, ask: Ask, number: int, job: str | None, pcm: Pcm, rate_hz: int, task: Task, piece: str
    ) -> tuple[Outcome, Fault | None, str | None]:
        """Make one call. Return its outcome, its fault if any, and the id of the provider's job if it has one."""
        resumed = job is not None

        async def submitted(new_job: str) -> None:
            nonlocal job
            job = new_job
            await self._on_disk_thread(self._budget.settle, number, "billed", job)

        held = partial(self._deleter.hold, task.key, piece)
        call = Call(pcm, rate_hz, task.language, job, submitted, self._secrets, task.script, task.columns, held)
        deadline_s = self._engine.deadline_s(self._engine.longest_call_s(len(pcm) / rate_hz, task.script))
        fault: Fault | None = None
        self._lags_s[number], started = 0.0, time.monotonic()
        try:
            async with asyncio.timeout(deadline_s):
                response = await ask(call)
        except Exception as error:  # whatever an adapter or its SDK raises, the call must be settled
            fault = _as_fault(error, deadline_s)
        elapsed_s, lag_ms = time.monotonic() - started, 1000 * self._lags_s.pop(number)
        if fault:
            heard = call.live.response()
            outcome = Outcome(json.dumps(heard) if heard["events"] else None, str(fault) or repr(fault), elapsed_s)
        else:
            if copy := self._engine.kept(response):
                await held(copy)
            outcome = await self._on_disk_thread(answered, self._engine, response, elapsed_s)
        outcome = await self._on_disk_thread(outcome.without, set(self._secrets))
        if not fault:
            fault = Fault(outcome.error) if outcome.error else None
            lag_ms = lag_ms if fault else self._engine.lag_ms(response, lag_ms)
        # Record no latency for a job that an earlier attempt submitted.
        return replace(outcome, lag_ms=None if resumed else lag_ms), fault, job

    def _store(self, key: str, piece: str, outcome: Outcome, call: int | None = None, duration_s: float = 0) -> Attempt:
        """Store an attempt and settle its call, in one transaction."""
        sharers = None if self._engine.endpoints() else self._engine.concurrency
        with self._journal.transaction():
            if call:
                self._reprice(call, outcome, duration_s)
                self._budget.settle(call, "billed")
            made = attempt(self._engine, piece, outcome, sharers)._replace(bill=self._journal.ledger.bill(key))
            self._journal.append(made)
        return made

    def _reprice(self, call: int, outcome: Outcome, duration_s: float) -> bool:
        """Update a call's cost in the ledger from its response. Return whether the response reports billed usage."""
        if not (outcome.response and (price := price_of(self._engine))):
            return False
        response = json.loads(outcome.response)
        says_so = any(self._engine.usage(response))
        if outcome.error is None:
            duration_s = self._engine.lasted_s(outcome.response) or duration_s
        if outcome.error is None or says_so:
            self._budget.reprice(call, self._engine, duration_s, self._engine.reported_cost(price, response))
        return says_so

    def _hold_back(self, fault: Fault, refusals: int) -> None:
        if refusals >= (THROTTLES_IN_A_ROW if isinstance(fault, Throttled) else self._engine.attempts):
            raise self._halt(f"{fault}\nIt takes no calls. Check the address, or run again later.")
        self._quiet_until = max(self._quiet_until, time.monotonic() + self._delay_s(fault, refusals))

    def _delay_s(self, fault: Fault, count: int) -> float:
        if (asked_s := fault.retry_after_s or 0) > LONGEST_RETRY_AFTER_S:
            raise self._halt(f"{fault}\nIt asks to wait {asked_s:.0f} s. Run again after that.")
        return max(asked_s, min(BACK_OFF_S * 2.0 ** (count - 1), LONGEST_BACK_OFF_S) * random.uniform(0.5, 1))

    async def _turn(self) -> None:
        await self._pause(0)
        while (wait_s := self._quiet_until - time.monotonic()) > 0:
            await self._pause(wait_s)

    async def _pause(self, seconds: float) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._stop.wait(), seconds)
        if self._stop.is_set():
            raise _Stopping

    async def _heartbeat(self) -> None:
        while True:
            due = time.monotonic() + HEARTBEAT_S
            await asyncio.sleep(HEARTBEAT_S)
            late_s = time.monotonic() - due
            self._lags_s = {call: max(lag_s, late_s) for call, lag_s in self._lags_s.items()}

    def _interrupt(self) -> None:
        INTERRUPTED.set()
        self._halt(BY_USER)
        log.warning("Waiting for the calls in flight (%d). Ctrl-C again abandons them.", len(self._lags_s))
        asyncio.get_running_loop().remove_signal_handler(signal.SIGINT)
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    def _halt(self, reason: str) -> _Stopping:
        self._reason = self._reason or credentials.struck(reason, self._secrets)
        self._stop.set()
        return _Stopping()

    async def _on_disk_thread(self, function: Callable[..., T], *arguments: Any) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._disk_thread, function, *arguments)


def _in_event_loop() -> bool:
    with suppress(RuntimeError):
        return asyncio.get_running_loop().is_running()
    return False


def _as_fault(error: Exception, deadline_s: float) -> Fault:
    if isinstance(error, Fault):
        return error
    if isinstance(error, TimeoutError):
        return Transient(f"No answer within {deadline_s:.0f} s.")
    # Do not retry an unexpected error, since it would recur and be billed again. The provider's job is kept.
    return Fault(f"{type(error).__name__}: {error}")
