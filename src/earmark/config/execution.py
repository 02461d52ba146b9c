"""Settings for where rendering and local engines run. They affect no recipe, key or identity."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, PositiveFloat, PositiveInt

from earmark.io.json_files import read_json
from earmark.settings import Settings

Executor = Literal["pool", "dask", "inline"]
# A shorter clip is allowed the time of one this long, because Whisper pads its input to 30 s.
SHORTEST_S = 30


def _address(written: str) -> str:
    protocol, _, place = written.rpartition("://")
    host, _, port = place.rpartition(":")
    if protocol not in {"", "tcp", "tls"} or not host or not port.isdecimal() or not 0 < int(port) < 1 << 16:
        raise ValueError("Write the scheduler's address as tcp://HOST:PORT or tls://HOST:PORT.")
    return written


class Dask(Settings):
    scheduler: Annotated[str, AfterValidator(_address)] | None
    wait_s: PositiveFloat


class Execution(Settings):
    executor: Executor
    dask: Dask
    workers: PositiveInt | None
    max_rtf: PositiveFloat

    def allowed_s(self, lengths_s: list[float]) -> float:
        """Return how long the work on these pieces of audio may take before it counts as hung."""
        return self.max_rtf * sum(max(length_s, SHORTEST_S) for length_s in lengths_s)

    @classmethod
    def planned(cls, plan: Path) -> Self:
        return cls.parse(read_json(plan / "execution.json")["execution"], "execution.json")
