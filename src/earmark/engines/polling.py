"""Submits an asynchronous job once, and polls it until it is done."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import Any

from earmark.engines.faults import Fault, Transient
from earmark.engines.service import Call

FIRST_WAIT_S, LONGEST_WAIT_S = 0.2, 5.0


class Poller:
    """All calls of an engine share one poller, since providers limit the polling rate per account."""

    def __init__(self, polls_per_s: float) -> None:
        self._gap_s, self._free_at, self._turn = 1 / polls_per_s, 0.0, asyncio.Lock()

    async def result(
        self, call: Call, submit: Callable[[Call], Awaitable[str]], poll: Callable[[Call, str], Awaitable[Any]]
    ) -> Any:
        """Submit the job unless an earlier attempt did, and return its result. `poll` returns None until then."""
        job = call.job
        if not job:
            job = await submit(call)
            if not job:
                raise Transient("The server took the audio and named no job.")
            await call.submitted(job)
        wait_s = FIRST_WAIT_S
        try:
            while True:
                async with self._turn:
                    await asyncio.sleep(self._free_at - time.monotonic())
                    self._free_at = time.monotonic() + self._gap_s
                if (response := await poll(call, job)) is not None:
                    return response
                await asyncio.sleep(wait_s)
                wait_s = min(1.5 * wait_s, LONGEST_WAIT_S)
        except Fault as fault:
            # Only the submission is billed, so a failed poll is billed only if this attempt submitted the job.
            fault.billed = not call.job
            raise
