"""What every corpus layout provides."""

from abc import abstractmethod
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, ClassVar

from pydantic import AfterValidator, PositiveInt

from earmark.audio import Samples, decode
from earmark.digests import digest
from earmark.languages import language_code
from earmark.settings import Kind
from earmark.workspace import Locate

Language = Annotated[str, AfterValidator(language_code)]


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

    def samples(self, rate_hz: int) -> Samples:
        return decode(self.audio, rate_hz, self.channel, self.start_s, self.end_s)

    def checksum(self, file_sha256: str) -> str:
        """The file's checksum, joined with the part of it that this clip is."""
        part = self.channel, self.start_s, self.end_s
        return digest(file_sha256, part) if any(part) else file_sha256


class Corpus(Kind):
    language: Language
    clips: PositiveInt | None = None
    origin: str | None = None
    licence: str | None = None
    synthetic: bool = False

    # Settings that change neither which clips are selected nor what they say.
    DESCRIPTIVE: ClassVar[set[str]] = {"origin", "licence", "synthetic"}

    @abstractmethod
    def read(self, locate: Locate, *, download: bool) -> list[Clip]:
        """Every clip of the source. Raises Absent if the source is not here."""
