"""What every corpus layout provides."""

import re
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    PositiveFloat,
    PositiveInt,
    SerializerFunctionWrapHandler,
    model_serializer,
)

from earmark.audio import Samples, decode
from earmark.corpora import spoken
from earmark.corpora.sides import COLUMN, Side, Sides
from earmark.errors import Absent, BadInput
from earmark.exchange.blanks import Blank
from earmark.io.digests import digest
from earmark.languages import language_code
from earmark.settings import Kind
from earmark.tables import plain
from earmark.workspace import Locate


def _as_typed(given: Any) -> Any:
    """Undo YAML's reading of Norwegian's code, `no`, as false."""
    return "no" if given is False else given


def language_codes(given: Any) -> str:
    """Return `de+en` for `en,de` or for a list of the two, and an empty text for none."""
    tags = given if isinstance(given, list) else re.split("[+,]", str(_as_typed(given) or ""))
    return "+".join(sorted({language_code(tag) for each in tags if (tag := str(_as_typed(each)).strip())}))


def _two_or_more(names: list[str]) -> list[str]:
    if names and len(set(filter(None, map(plain, names)))) < max(2, len(names)):
        raise ValueError("Name the side on each channel, starting with the left, as in agent,customer.")
    return names


def _listed(given: Any) -> Any:
    return [name.strip() for name in given.split(",")] if isinstance(given, str) else given


Language = Annotated[str, BeforeValidator(_as_typed), AfterValidator(language_code)]
Languages = Annotated[str, BeforeValidator(language_codes)]
Values = Annotated[list[str], BeforeValidator(lambda given: given if isinstance(given, list) else [given])]


@dataclass(frozen=True)
class Clip:
    clip_id: str
    audio: Path
    reference: str | None  # None where there is no transcript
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
    label: str | None = None  # a path that may name the language, if that is not `written`
    language: str | None = None
    side: Side | None = None  # of a two-channel call
    remark: str | None = None  # something about the corpus that the user should be told once

    def on_side(self, side: Side) -> Self:
        return replace(self, side=side, channel=side.channel, columns=self.columns | {COLUMN: side.name})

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
    blank: Blank | None = None
    dataset: Annotated[str, AfterValidator(str.lower)] | None = None
    origin: str | None = None
    licence: str | None = None
    terms: str | None = None
    synthetic: bool = False

    # Settings that change neither which clips are selected nor what they say.
    DESCRIPTIVE: ClassVar[set[str]] = {"dataset", "origin", "licence", "terms", "synthetic"}

    # The name of what is measured on these clips beside WER; see `scoring.measurement`.
    MEASUREMENT: ClassVar[str | None] = None

    # The manifest knows a corpus by its settings, so these are left out of them while they are not set.
    OPTIONAL: ClassVar[set[str]] = {"blank", "columns", "sides"}

    @model_serializer(mode="wrap")
    def _without_unset(self, serialize: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {name: value for name, value in serialize(self).items() if value or name not in self.OPTIONAL}

    @property
    def languages(self) -> list[str]:
        """The languages that the study names. A layout's rows may state others."""
        return self.language.split("+") if self.language else []

    @classmethod
    def recognize(cls, path: Path, language: str) -> dict[str, Any] | None:
        """Return the corpus's settings, including `path`, if `path` has this layout. `language` may be empty."""
        return None

    @abstractmethod
    def read(self, locate: Locate, *, download: bool) -> list[Clip]:
        """Return every clip of the source. Raise Absent if the source is not on this machine."""


class Layout(Corpus):
    """A corpus that is read from a local path."""

    language: Languages = ""
    path: str
    root: str | None = None
    channel: PositiveInt | None = None
    # Maps a role to its column's title. None makes a column that is named like the role an ordinary column.
    columns: dict[str, str | None] = {}  # noqa: RUF012 (pydantic copies a default)

    COLUMN_ROLES: ClassVar[Sequence[str]] = ["language"]

    @abstractmethod
    def clips_at(self, path: Path, beside: Locate) -> list[Clip]:
        """Return the clips at `path`. `beside` resolves a file's name against the corpus's root."""

    def read(self, locate: Locate, *, download: bool) -> list[Clip]:
        path = locate(self.path)
        if not path.exists():
            raise Absent(f"Nothing at {path}. Set the corpus's path.")
        root = Path(self.root or (self.path if path.is_dir() else Path(self.path).parent))
        if strange := sorted(self.columns.keys() - set(self.COLUMN_ROLES)):
            raise BadInput(
                f"{path}: a column cannot be the '{strange[0]}'. Choose from: {', '.join(self.COLUMN_ROLES)}."
            )
        clips = self.clips_at(path, lambda file: locate(root / file))
        if self.channel:
            heard = (clip for clip in clips if not clip.side or clip.channel == self.channel)
            clips = [replace(clip, channel=clip.channel or self.channel) for clip in heard]
        if "language" not in self.columns:
            return spoken.with_languages(clips, self.languages, path)
        title = self.columns["language"]
        if title and not any(plain(each) == plain(title) for clip in clips for each in clip.columns):
            raise BadInput(f"{path} has no column '{title}'. Name the one that holds the languages.")
        return spoken.with_languages(clips, self.languages, path, [plain(title)] if title else [])


class Sided(Layout):
    """A layout that can have a transcript for each side of a two-channel call."""

    sides: Annotated[list[str], BeforeValidator(_listed), AfterValidator(_two_or_more)] = []  # noqa: RUF012

    @property
    def by_voice(self) -> bool:
        """Whether the study asks for sides, so that a transcript is split if its speakers are named like them."""
        return bool(self.sides or self.channel)

    def read(self, locate: Locate, *, download: bool) -> list[Clip]:
        clips = super().read(locate, download=download)
        if not self.sides:
            return clips
        if not any(clip.side or clip.fault or (clip.channel and not self.channel) for clip in clips):
            left, right, *_ = self.sides
            raise BadInput(
                f"{self.path} has no transcript of a side. Name them as in CALL.{left}.txt or the column "
                f"{right}_text, or drop `sides`."
            )
        sides = Sides(self.sides)
        return [clip.on_side(sides.on(clip.channel)) if clip.channel and not clip.side else clip for clip in clips]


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
