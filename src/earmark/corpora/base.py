"""What every corpus layout provides."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic import AfterValidator, BeforeValidator, PositiveFloat, PositiveInt

from earmark.audio import Samples, decode
from earmark.errors import Absent, BadInput
from earmark.io.digests import digest
from earmark.languages import language_code
from earmark.settings import Kind
from earmark.workspace import Locate

Language = Annotated[str, AfterValidator(language_code)]
Values = Annotated[list[str], BeforeValidator(lambda given: given if isinstance(given, list) else [given])]


@dataclass(frozen=True)
class Clip:
    clip_id: str
    audio: Path
    reference: str
    speaker: str | None
    where: str  # the file and line that a message should point to
    columns: dict[str, str | None] = field(default_factory=dict)
    channel: int | None = None
    start_s: float = 0
    end_s: float | None = None
    stated_s: float | None = None  # the duration that the corpus claims
    fault: str | None = None  # why the row cannot be used, and the remedy
    # For a corpus with a MEASUREMENT, as JSON: what scoring needs beside the reference, and what the engine is given.
    truth: str | None = None
    script: str | None = None
    written: str | None = None  # the path of the audio as the corpus gives it

    def samples(self, rate_hz: int) -> Samples:
        return decode(self.audio, rate_hz, self.channel, self.start_s, self.end_s)

    def checksum(self, file_sha256: str) -> str:
        """Return the clip's checksum: that of its file, combined with its channel and time span if it has any."""
        part = self.channel, self.start_s, self.end_s
        return digest(file_sha256, part) if any(part) else file_sha256


class Corpus(Kind):
    language: Language
    clips: PositiveInt | None = None
    min_duration_s: PositiveFloat | None = None
    max_duration_s: PositiveFloat | None = None
    where: dict[str, Values] = {}  # noqa: RUF012 (pydantic copies a default)
    exclude: Values = []  # noqa: RUF012
    dataset: Annotated[str, AfterValidator(str.lower)] | None = None
    origin: str | None = None
    licence: str | None = None
    terms: str | None = None
    synthetic: bool = False

    # Settings that change neither which clips are selected nor what they say.
    DESCRIPTIVE: ClassVar[set[str]] = {"dataset", "origin", "licence", "terms", "synthetic"}

    # The name of what is measured on these clips beside WER; see `scoring.measurement`.
    MEASUREMENT: ClassVar[str | None] = None

    @classmethod
    def recognize(cls, path: Path, language: str) -> dict[str, Any] | None:
        """Return the corpus's settings, including `path`, if `path` has this layout."""
        return None

    @abstractmethod
    def read(self, locate: Locate, *, download: bool) -> list[Clip]:
        """Return every clip of the source. Raise Absent if the source is not on this machine."""


class Layout(Corpus):
    """A corpus that is read from a local path."""

    path: str
    root: str | None = None
    channel: PositiveInt | None = None

    @abstractmethod
    def clips_at(self, path: Path, beside: Locate) -> list[Clip]:
        """Return the clips at `path`. `beside` resolves a file's name against the corpus's root."""

    def read(self, locate: Locate, *, download: bool) -> list[Clip]:
        path = locate(self.path)
        if not path.exists():
            raise Absent(f"Nothing at {path}. Set the corpus's path.")
        root = Path(self.root or (self.path if path.is_dir() else Path(self.path).parent))
        clips = self.clips_at(path, lambda file: locate(root / file))
        return [replace(clip, channel=clip.channel or self.channel) for clip in clips] if self.channel else clips


def listing(path: Path, *patterns: str) -> Path | None:
    """Return `path` if it is a file, or else the one file in it that matches the earliest pattern."""
    if path.is_file():
        return path
    return next(filter(None, (only(visible(path, pattern), path) for pattern in patterns)), None)


def visible(folder: Path, pattern: str) -> list[Path]:
    """Return the matching files, without the hidden and temporary ones of macOS, Office and git."""
    found = folder.glob(pattern)
    return sorted(f for f in found if not any(p.startswith((".", "~$")) for p in f.relative_to(folder).parts))


def only(files: Sequence[Path], folder: Path) -> Path | None:
    if len(files) > 1:
        names = ", ".join(file.relative_to(folder).as_posix() for file in files[:10])
        raise BadInput(f"{folder} holds several tables: {names}. Name one of them.")
    return files[0] if files else None
