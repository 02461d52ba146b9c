"""What the providers' replies have in common when they hold no transcript."""

import json
from typing import Any

from earmark.errors import BadInput
from earmark.exchange.segments import Failed

FAILED = {"error", "failed", "failure", "rejected", "deleted", "expired", "canceled", "cancelled"}
UNFINISHED = {"queued", "pending", "processing", "running", "in_progress"}
# An error's body has only such keys, and one of the first group is filled.
ERROR_KEYS = {"error", "errors", "err_code", "err_msg", "detail", "message", "Message", "FailureReason"}
BESIDE_ERROR = {"code", "category", "details", "innerError", "request_id", "status", "status_code", "statusCode"}
BESIDE_ERROR |= {"type", "__type", "error_type", "error_code", "param", "object", "target"}


def failure(reason: Any) -> Failed:
    return Failed((reason if isinstance(reason, str) else json.dumps(reason, ensure_ascii=False))[:200])


def without_transcript(status: str, reason: Any = None) -> BadInput:
    """Return the error for a job's record. Only a job that ended badly counts against its provider."""
    if status.lower() in FAILED:
        return failure(reason or status)
    return BadInput(f"this is the record of a job that is '{status}', and holds no transcript. Download its result.")


def recognizes(reply: dict[str, Any]) -> bool:
    """Return whether this is the body of an HTTP error, from any provider."""
    return any(map(reply.get, ERROR_KEYS)) and reply.keys() <= ERROR_KEYS | BESIDE_ERROR
