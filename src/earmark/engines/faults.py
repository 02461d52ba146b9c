"""How a call to a service fails. The kind decides what happens next, and `billed` what counts against the cap."""

import math
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime


class Fault(Exception):
    """`billed` is False only where the provider cannot have charged for the call."""

    def __init__(self, message: str, *, billed: bool = True, retry_after_s: float | None = None) -> None:
        super().__init__(message)
        self.billed, self.retry_after_s = billed, retry_after_s


class Transient(Fault):
    """Another attempt may succeed: a server error, a dropped connection, a stream cut short, an expired token."""


class Throttled(Transient):
    """A rate limit. Every call to the engine waits, and no clip is blamed."""


class Unreachable(Transient):
    """No connection was made, so no clip is blamed."""


class JobLost(Transient):
    """The stored job has failed or expired, so the next attempt submits the audio again."""


class Rejected(Fault):
    """This clip fails, and would fail again."""


class Fatal(Fault):
    """Every clip would fail: a bad key, no funds, an unknown model. The run stops."""


def of_status(status: int, body: object, retry_after: str | None = None) -> Fault:
    """What an HTTP status usually means. An adapter deals with its provider's exceptions first."""
    message = f"HTTP {status}: {body}"
    if status == 429:
        return Throttled(message, billed=False, retry_after_s=_seconds(retry_after))
    if status in {408, 409} or status >= 500:
        return Transient(message, retry_after_s=_seconds(retry_after))
    # A redirect is never followed: it would take the audio to an endpoint that nobody approved.
    if status in {401, 402, 403, 404, 405} or status < 400:
        return Fatal(message, billed=False)
    return Rejected(message, billed=False)


def of_connection(error: BaseException) -> Transient:
    """A connection that was never made carried no audio."""
    cause: BaseException | None = error
    never_connected = {"ConnectError", "ConnectTimeout", "ConnectionRefusedError", "gaierror"}
    while cause and type(cause).__name__ not in never_connected:
        cause = cause.__cause__ or cause.__context__
    if cause:
        return Unreachable(f"{type(cause).__name__}: {cause}", billed=False)
    return Transient(f"{type(error).__name__}: {error}")


def unbilled(fault: Fault, prefix: str = "") -> Fault:
    """A fault from before any audio left. What was refused then was the settings, and not the clip."""
    kind = Fatal if isinstance(fault, Rejected) else type(fault)
    return kind(f"{prefix}{fault}", billed=False, retry_after_s=fault.retry_after_s)


def _seconds(retry_after: str | None) -> float | None:
    """The header holds seconds or a date."""
    try:
        seconds = float(retry_after or "")
    except ValueError:
        try:
            seconds = (parsedate_to_datetime(retry_after or "") - datetime.now(UTC)).total_seconds()
        except (ValueError, TypeError):
            return None
    return max(0.0, seconds) if math.isfinite(seconds) else None
