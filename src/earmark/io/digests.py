"""Checksums of values and files, and the seeds drawn from them."""

import hashlib
import json
from functools import cache
from pathlib import Path

AUDIO_LIBRARIES = ["av", "numpy", "scipy", "soundfile", "soxr"]
LIBRARIES = [*AUDIO_LIBRARIES, "rapidfuzz", "regex", "whisper-normalizer"]


def digest(*values: object) -> str:
    """Return the SHA-256 of JSON values, whatever the order of their keys."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@cache
def software() -> dict[str, str]:
    """Return a digest of all of Earmark's code and templates, and the versions of the libraries that shape results."""
    from importlib.metadata import version

    package = Path(__file__).parent.parent
    files = (file for file in package.rglob("*.*") if file.suffix in {".py", ".j2", ".js", ".css"})
    code = digest({file.relative_to(package).as_posix(): file.read_text(encoding="utf-8") for file in files})
    return {"earmark": f"{version('earmark')} (code {code[:16]})"} | {name: version(name) for name in LIBRARIES}


def seed_from(*values: object) -> int:
    """Return a 32-bit seed that depends on these values alone."""
    return int(digest(*values)[:8], 16)
