"""Checksums of values and files, and the seeds drawn from them."""

import hashlib
import json
from functools import cache
from pathlib import Path


def digest(*values: object) -> str:
    """SHA-256 of JSON values, whatever the order of their keys."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@cache
def code_digest() -> str:
    """Of all of Earmark's code and templates, so that no change to any of them leaves an old output standing."""
    package = Path(__file__).parent.parent
    files = sorted(file for file in package.rglob("*.*") if file.suffix in {".py", ".j2", ".js", ".css"})
    return digest({file.relative_to(package).as_posix(): file_digest(file) for file in files})


def seed_from(*values: object) -> int:
    """A 32-bit seed that depends on these values alone."""
    return int(digest(*values)[:8], 16)
