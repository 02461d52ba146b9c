"""Checksums of values and files, and the seeds drawn from them."""

import hashlib
import json
from pathlib import Path


def digest(*values: object) -> str:
    """SHA-256 of JSON values, whatever the order of their keys."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def seed_from(*values: object) -> int:
    """A 32-bit seed that depends on these values alone."""
    return int(digest(*values)[:8], 16)
