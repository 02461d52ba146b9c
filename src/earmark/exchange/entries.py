"""What every reader of transcripts yields."""

import ntpath
from collections.abc import Iterable
from typing import Literal, NamedTuple

# The same as `audio.SUFFIXES`, which scoring may not import.
AUDIO_SUFFIXES = set(
    ".wav .flac .mp3 .ogg .oga .opus .m4a .mp4 .aac .webm .wma .amr .aiff .aif .au .caf .sph .w64 .rf64 .aifc .mp2 "
    ".ac3 .m4b .mka .weba .3ga .awb .mkv .mov .m4v .avi .wmv .asf .flv .3gp .3g2 .mpg .mpeg .vob "
    ".ogv .ts .mts .m2ts".split()
)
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
    other_ids: tuple[str, ...] = ()  # by which a hypothesis also finds this reference

    @property
    def ignored(self) -> bool:
        """Whether this segment of a recording is marked to be left out of scoring."""
        return self.recording is not None and (self.text or "").upper() == IGNORED


def scored(entries: Iterable[Entry]) -> list[Entry]:
    return [entry for entry in entries if not entry.ignored]


def without_audio_suffix(name: str) -> str:
    stem, suffix = ntpath.splitext(name) if "." in name else (name, "")
    return stem if suffix.lower() in AUDIO_SUFFIXES else name
