"""What an engine is asked, and the journal's record of how that went."""

import json
import platform
import re
import uuid
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Self

from joblib import cpu_count

from earmark import environment
from earmark.audio import Pcm
from earmark.credentials import STRUCK, struck, struck_response
from earmark.engines.base import Engine
from earmark.engines.service import Service
from earmark.io.digests import digest
from earmark.schemas import ANSWERED, FAILED, now
from earmark.store.journal import Attempt

ERROR_CHARACTERS = 1_000
KEY_IN_TRANSCRIPT = "The transcript held the value of a secret variable, so it is not scored."
# A JSON string, or else a number with a struck key in it.
STRING_OR_STRUCK_NUMBER = re.compile(rf'("(?:[^"\\]|\\.)*+")|[-+.\deE]*+(?:{re.escape(STRUCK)}[-+.\deE]*)+')


@dataclass(frozen=True)
class Task:
    key: str
    pcm: Pcm
    rate_hz: int
    language: str
    cuts: list[tuple[int, int]] | None
    take: int = 1
    script: str | None = None


@dataclass(frozen=True)
class Outcome:
    response: str | None = None  # a failure keeps whatever came
    error: str | None = None
    elapsed_s: float | None = None
    lag_ms: float | None = None
    transcript: str | None = None  # of an answer, until `without` has used it

    def without(self, secrets: Collection[str]) -> Self:
        """Fit to be stored. An error is shortened only after that, so that no part of a key is left."""
        error, response = self.error, self.response and struck_response(self.response, secrets, self.transcript)
        if self.transcript and response != self.response:
            written = json.dumps(self.transcript)
            if struck_response(written, secrets, self.transcript) != written:
                error = KEY_IN_TRANSCRIPT
        error = error and environment.hidden().in_message(error)
        error = error and struck(error, secrets)[:ERROR_CHARACTERS].encode(errors="replace").decode()
        return replace(self, response=response, error=error, transcript=None)


def answered(engine: Engine, response: Any, elapsed_s: float, *, in_pieces: bool = False) -> Outcome:
    """A response that holds no transcript, or only part of one, is a failure, and never an empty answer."""
    stored = json.dumps(response, default=repr)
    try:
        transcript = engine.collected(stored, in_pieces=in_pieces)
        (transcript + (engine.collected_turns(stored, in_pieces=in_pieces) or "")).encode()
    except Exception as error:  # a collector may raise anything on a response of another shape
        return Outcome(stored, f"The response holds no transcript ({error!r}): {stored}", elapsed_s)
    if reason := _cut_short(engine, response, in_pieces=in_pieces):
        return Outcome(stored, reason, elapsed_s)
    return Outcome(stored, None, elapsed_s, transcript=transcript)


def _cut_short(engine: Engine, response: Any, *, in_pieces: bool) -> str | None:
    if not isinstance(engine, Service):
        return None
    return next(filter(None, map(engine.cut_short, response if in_pieces else [response])), None)


def rechecked(engine: Engine, stored: Attempt, *, in_pieces: bool) -> Attempt:
    """A stored answer, repaired or turned into a failure where the first release stored it wrongly.

    That release struck secrets from numbers and transcripts too, and accepted text that a provider had cut short.
    A collector that raises fails no answer here, since the fault may be the collector's.
    """
    response = stored.response or "null"
    if stored.status != ANSWERED or not (STRUCK in response or isinstance(engine, Service)):
        return stored
    if struck_before := STRUCK in response:
        response = STRING_OR_STRUCK_NUMBER.sub(lambda found: found[1] or "null", response)
    try:
        value = json.loads(response)
    except ValueError:
        return stored._replace(status=FAILED, response=None, error="The stored response is not valid JSON.")
    error = _cut_short(engine, value, in_pieces=in_pieces)
    if struck_before and STRUCK in engine.collected(response, in_pieces=in_pieces):
        error = KEY_IN_TRANSCRIPT
    return stored._replace(status=FAILED if error else ANSWERED, response=response, error=error)


def attempt(engine: Engine, key: str, outcome: Outcome, sharers: int | None) -> Attempt:
    """`sharers` is the number of calls that had this machine at once, and None if the work was done elsewhere."""
    response = outcome.response
    if response and outcome.error is None:
        # Nothing was struck from this transcript. The mark is escaped, so that `rechecked` leaves the answer alone.
        response = response.replace(STRUCK, rf"\u005b{STRUCK[1:]}")
    return Attempt(
        attempt=uuid.uuid4().hex,
        key=key,
        status=ANSWERED if outcome.error is None else FAILED,
        response=response,
        error=outcome.error,
        elapsed_s=outcome.elapsed_s,
        compute_s=outcome.elapsed_s / sharers if outcome.elapsed_s and sharers else None,
        lag_ms=outcome.lag_ms,
        bill=None,
        machine=f"{_hardware()}; {engine.runtime()}",
        site=digest(platform.node(), _hardware())[:8],
        finished_at=now(),
    )


@cache
def _hardware() -> str:
    return f"{platform.system()} {platform.machine()}, {cpu_count()} cores"
