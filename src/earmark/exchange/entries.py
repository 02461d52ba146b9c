"""What every reader of transcripts yields."""

from collections.abc import Iterable
from pathlib import PureWindowsPath
from typing import Literal, NamedTuple

AUDIO_SUFFIXES = {".wav", ".flac", ".mp3", ".ogg", ".opus", ".m4a", ".mp4", ".webm", ".sph", ".aac"}
IGNORED = "IGNORE_TIME_SEGMENT_IN_SCORING"

Side = Literal["reference", "hypothesis"]


class Entry(NamedTuple):
    """One text of one clip."""

    where: str  # the file and line that a message should point to
    clip_id: str
    text: str | None
    speaker: str | None = None
    system: str | None = None
    duration_s: float | None = None
    # The place in a recording, in formats that have one.
    recording: str | None = None
    channel: str | None = None
    start_s: float = 0.0
    end_s: float = 0.0
    channel_number: int | None = None  # which channel of the audio `clip_id` names, from 1
    language: str | None = None

    @property
    def ignored(self) -> bool:
        """Whether this segment of a recording is marked to be left out of scoring."""
        return self.recording is not None and (self.text or "").upper() == IGNORED


def scored(entries: Iterable[Entry]) -> list[Entry]:
    return [entry for entry in entries if not entry.ignored]


def without_audio_suffix(name: str) -> str:
    suffix = PureWindowsPath(name).suffix
    return name.removesuffix(suffix) if suffix.lower() in AUDIO_SUFFIXES else name
