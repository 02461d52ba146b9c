"""The errors that a user can fix. The command line prints them without a traceback."""

import errno
import re
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from pathlib import Path

LISTED_PROBLEMS = 50
NO_ROOM = {errno.ENOSPC, errno.EDQUOT, errno.EFBIG}
FREE_SPACE = "Free some disk space, and run the command again. Every answer stored so far is kept."


class EarmarkError(Exception):
    """A run or a check failed."""

    exit_status = 1


class BadInput(EarmarkError, ValueError):
    """A file, a setting or an argument is wrong. The message names the place and the remedy."""

    exit_status = 2


class Absent(BadInput):
    """Audio or weights are not on this machine. A caller may use their recorded checksums instead."""


class AllForgotten(BadInput):
    """A result has no clip left once the forgotten ones are taken out."""


class Damaged(BadInput):
    """A stored file is not as it was written."""

    def __init__(self, path: Path, reason: object) -> None:
        super().__init__(path, str(reason))

    def __str__(self) -> str:
        path, reason = self.args
        return f"{path} is damaged ({reason}). Restore it with `dvc checkout --force`, or delete it and run again."


def explained(error: Exception) -> str:
    """Return the error's message, with a remedy added for a full disk or a missing output of the pipeline."""
    if isinstance(error, OSError) and error.errno in NO_ROOM:
        return f"{error}. {FREE_SPACE}"
    if isinstance(error, FileNotFoundError) and "data" in Path(str(error.filename)).parts[-3:-1]:
        return f"{error.filename} is missing. If the pipeline makes it, run `dvc repro` or `dvc pull`."
    return str(error)


def unknown(what: str, name: str, choices: Iterable[str]) -> str:
    """Say that `name` is no known `what`, and offer the nearest one."""
    known = sorted(choices)
    if nearest := get_close_matches(name.lower(), known, n=1):
        return f"Unknown {what} '{name}'. Did you mean '{nearest[0]}'?"
    return f"Unknown {what} '{name}'. Choose from: {', '.join(known)}."


def refuse_all(problems: Sequence[str]) -> None:
    """Raise one error that lists the problems, if there are any, so that the user can fix them all at once."""
    if problems:
        rest = len(problems) - LISTED_PROBLEMS
        raise BadInput("\n".join(problems[:LISTED_PROBLEMS]) + (f"\n… and {rest} more." if rest > 0 else ""))


def printable(text: str) -> str:
    """Return the text with its control characters escaped, so that a terminal does not interpret them."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]", lambda match: ascii(match[0])[1:-1], text)
