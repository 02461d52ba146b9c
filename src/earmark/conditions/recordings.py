"""The recordings that a condition mixes in, from the user's file or folder, or from DEMAND."""

from pathlib import Path
from typing import ClassVar

import numpy as np
from pydantic import field_validator

from earmark.audio import SILENCE_RMS, USUAL_SUFFIXES, Samples, recordings_among
from earmark.conditions.base import Condition, Scene
from earmark.conditions.mixing import level
from earmark.errors import Absent, BadInput, unknown
from earmark.io.downloads import Archive
from earmark.workspace import Locate

DEMAND_MD5 = {
    "PCAFETER": "99927d148128254141a9417d051510bb",
    "PRESTO": "b98d2e6854eeebb397f29a8ad7457092",
    "PSTATION": "d7448009f6c2aeb6ba570375df1750a3",
    "SPSQUARE": "205d0e7b8fe74504a2f8d252fc414b9e",
    "STRAFFIC": "2efa87262f272bbf9ba578088e81939c",
}
DEMAND_LICENCE = "CC-BY-SA-3.0"
DEMAND_ORIGIN = "DEMAND (Thiemann, Ito and Vincent, 2013), doi:10.5281/zenodo.1227121"
DRAWS = 20


class Sourced(Condition):
    source: str  # a file, a folder, or `demand:ENVIRONMENT`

    NOT_IDENTITY = frozenset({"source"})
    # Error messages use these: what the recordings are, and which study setting the presets take them from.
    HOLDS: ClassVar[str] = "noise recordings"
    SETTING: ClassVar[str] = "noise.babble (for babble) or noise.music (for music)"

    @field_validator("source", mode="before")
    @classmethod
    def _is_set(cls, source: object) -> object:
        if source is None or source == "":
            raise ValueError(f"No {cls.HOLDS} are named. Set {cls.SETTING} to a file or folder of your own.")
        return source

    @property
    def is_demand(self) -> bool:
        return self.source.lower().startswith("demand:")

    def recordings(self, locate: Locate, *, download: bool) -> dict[str, Path]:
        if self.is_demand:
            return _demand(self.source.partition(":")[2].upper(), download)
        source = locate(self.source).resolve()
        files = [source] if source.is_file() else sorted(source.rglob("[!.]*"))
        # A clip draws its recording by number, so a video among audio files would change the draws of stored studies.
        files = [file for file in files if file.suffix.lower() in USUAL_SUFFIXES] or recordings_among(files)
        if found := {file.relative_to(source.parent).as_posix(): file for file in files}:
            return found
        raise Absent(f"No {self.HOLDS} at {source}. Name a folder of WAV, FLAC, MP3 or Ogg files.")


def draw_recording(scene: Scene) -> tuple[str, Samples]:
    names = list(scene.recordings)
    name = names[scene.rng.integers(len(names))]
    return name, scene.recordings[name]()


def draw_excerpt(scene: Scene) -> tuple[str, Samples]:
    """Draw a random excerpt as long as the clip. A shorter recording is looped."""
    # An excerpt that falls in digital silence is drawn again.
    for _ in range(DRAWS):
        name, recording = draw_recording(scene)
        slack = len(recording) - len(scene.speech)
        start = scene.rng.integers(slack + 1 if slack >= 0 else len(recording))
        excerpt = recording.take(np.arange(start, start + len(scene.speech)), mode="wrap")
        if level(excerpt) >= SILENCE_RMS:
            break
    return name, excerpt


def _demand(environment: str, download: bool) -> dict[str, Path]:
    if environment not in DEMAND_MD5:
        raise BadInput(unknown("DEMAND environment", environment, DEMAND_MD5))
    archive = Archive(
        f"https://zenodo.org/records/1227121/files/{environment}_16k.zip",
        f"md5:{DEMAND_MD5[environment]}",
        "To use your own recordings, set noise.street or noise.restaurant to a folder.",
    )
    return {f"DEMAND/{environment}/ch01.wav": next(archive.unpacked(download=download).rglob("ch01.wav"))}
