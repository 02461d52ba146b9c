"""What runs in a Dask worker itself: it keeps one child process for each run, and hands jobs to it."""

import os
import threading
from importlib.metadata import version
from pathlib import Path

from earmark.errors import EarmarkError
from earmark.io.digests import digest
from earmark.runners.process import Process

PACKAGE = Path(__file__).parent.parent
# Checkouts of different commits share a version number.
WORKING_CODE = ["*.py", "conditions/*.py", "engines/*.py", "sweep/recognition.py", "sweep/render*.py"]
AUDIO_LIBRARIES = ["av", "numpy", "scipy", "soundfile", "soxr"]
# The model of a client that was killed leaves the memory after this long.
IDLE_S = 600

_processes: dict[str, Process] = {}
_timers: dict[str, threading.Timer] = {}


def software() -> dict[str, str]:
    """What must be the same on both sides for the same samples and answers."""
    files = sorted(file for pattern in WORKING_CODE for file in PACKAGE.glob(pattern))
    code = digest([file.read_text(encoding="utf-8") for file in files])[:8]
    return {"earmark": f"{version('earmark')} (code {code})"} | {name: version(name) for name in AUDIO_LIBRARIES}


def check(wanted: dict[str, str]) -> None:
    found = software()
    if other := [f"{name} {found.get(name)}, not {each}" for name, each in wanted.items() if found.get(name) != each]:
        raise EarmarkError(f"It has {'; '.join(other)}. Install the client's versions there, and restart it.")


def work(run: str, wanted: dict[str, str], role: bytes, threads: int, job: bytes | None, timeout_s: float) -> bytes:
    """With no job, only load the role."""
    if run not in _processes:
        check(wanted)  # this may be another worker than was admitted at this address
    if timer := _timers.pop(run, None):
        timer.cancel()
    process = _processes.setdefault(run, Process(role, threads, _environment(threads)))
    try:
        return process.start() if job is None else process.call(job, timeout_s)
    finally:
        timer = _timers[run] = threading.Timer(IDLE_S, release, [run])
        timer.daemon = True
        timer.start()


def release(run: str) -> None:
    if timer := _timers.pop(run, None):
        timer.cancel()
    if process := _processes.pop(run, None):
        process.close()


def _environment(threads: int) -> dict[str, str]:
    """Without Dask's settings for its own workers, which slow an engine down."""
    kept = {name: value for name, value in os.environ.items() if name != "MALLOC_TRIM_THRESHOLD_"}
    return kept | dict.fromkeys(["OMP_NUM_THREADS", "MKL_NUM_THREADS"], str(threads))
