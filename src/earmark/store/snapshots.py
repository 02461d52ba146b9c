"""Keeping the journal and the tables of hypotheses in step, without reading a table twice."""

from pathlib import Path

from earmark.io.digests import file_digest
from earmark.io.parquet import LargeTable
from earmark.results.history import Result
from earmark.store.journal import Attempt, Journal


def absorb_result(journal: Journal, result: Result) -> None:
    """Take in the attempts of a result that this workspace's pipeline made, here or in a colleague's clone."""
    if not (journal.has_absorbed(result.folder.name) or result.is_outside):
        stored = result.stored_clips
        if any(journal.lacks(part["attempt"].drop_nulls()) for part in stored.parts(["attempt"])):
            for part in stored.parts([*Attempt._fields, "call_compute_s"]):
                journal.absorb(part.with_columns(compute_s="call_compute_s"))
        journal.note_absorbed(result.folder.name)


def expel_outside(journal: Journal, kept: list[Result]) -> None:
    """The first release absorbed outside results. Take their answers out wherever they hide one of our own."""
    for at, result in enumerate(kept):
        if not result.study.get("outside") and result.is_outside and (hiding := journal.rivalled(_attempts(result))):
            own = {attempt for earlier in kept[:at] if not earlier.is_outside for attempt in _attempts(earlier)}
            journal.remove(set(hiding) - own)


def _attempts(result: Result) -> list[str]:
    stored = result.stored_clips
    return stored.read(["attempt"])["attempt"].drop_nulls().to_list() if "attempt" in stored.columns else []


def absorb(journal: Journal, snapshot: Path) -> str:
    """Take in the attempts of a snapshot, such as one that `dvc pull` brought. Returns its checksum."""
    if not journal.has_absorbed(checksum := file_digest(snapshot)):
        for part in LargeTable(snapshot).parts(Attempt._fields):
            journal.absorb(part)
        journal.note_absorbed(checksum)
    return checksum


def outdated(journal: Journal, snapshot: Path) -> bool:
    """Absorb it, and say whether another attempt now stands for one of its keys."""
    agreed = f"{absorb(journal, snapshot)} at {journal.extent()}"
    if not journal.has_absorbed(agreed):
        for part in LargeTable(snapshot).parts(["key", "attempt"]):
            asked = part.drop_nulls("key")
            if set(asked["attempt"]) != set(journal.standing(asked["key"])["attempt"]):
                return True
        journal.note_absorbed(agreed)
    return False
