"""What a corpus can have measured beside WER. A subclass is listed in `settings.BUILT_IN` or as an entry point."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import ClassVar, NamedTuple

import polars as pl

from earmark.analysis.comparison import Statistics
from earmark.errors import BadInput
from earmark.methodologies import Definition
from earmark.schemas import Columns, Description, Row
from earmark.settings import class_of
from earmark.turns import Turn

# Takes the name given with --system and each clip's truth, and returns turns by system and clip.
Importer = Callable[[str | None, Mapping[str, str | None]], dict[str, dict[str, list[Turn]]]]


class Block(NamedTuple):
    """A table that the terminal and the report both draw."""

    title: str
    legend: str
    rows: list[Row]
    columns: Columns
    words: Collection[str] = ()  # the titles of further columns that hold words, and so are aligned left
    charted: tuple[str, str] | None = None  # a rate with an interval for the report to chart, and its title


class Measurement(ABC):
    TITLE: ClassVar[str]  # of its section in the report
    SCHEMA: ClassVar[pl.Schema]  # the columns that it adds to the summary
    READS_RESPONSES: ClassVar[bool] = False  # whether `score_clips` gets the column `response`

    @abstractmethod
    def score_clips(self, rows: pl.DataFrame, definition: Definition, terms: tuple[str, ...]) -> pl.DataFrame:
        """Return `scoring.clips.score_clips` of one corpus's rows, with this measurement's columns added."""

    @abstractmethod
    def figures(self, run: pl.DataFrame, baseline: pl.DataFrame | None, statistics: Statistics) -> Row:
        """Return one run's values for SCHEMA. `baseline` is the same engine under the baseline condition."""

    @abstractmethod
    def blocks(self, study: Description, runs: pl.DataFrame, clips: pl.DataFrame) -> list[Block]:
        """Return the tables to show for one corpus. `runs` holds its rows of the summary."""

    def finding(self, study: Description, runs: pl.DataFrame, clips: pl.DataFrame, condition: str) -> Iterable[str]:
        """Return the sentences that end a run in place of those on WER, if any."""
        return ()

    def notes(self, runs: pl.DataFrame) -> Iterable[str]:
        return ()

    def speakers(self, truth: str) -> set[str]:
        """Return the people who speak in a clip, where its one `speaker` does not name them all."""
        return set()

    def renamed(self, clips: pl.DataFrame, names: Mapping[str, str]) -> pl.DataFrame:
        """Replace speakers' names in this measurement's columns. `names` is keyed by `speaker_key`."""
        return clips

    def importer(self, files: Sequence[Path]) -> Importer | None:
        """Read files for `earmark import`, or return None if this measurement does not take all of them."""
        return None


def named(name: str | None) -> Measurement | None:
    if not name:
        return None
    if not (found := class_of("measurements", name)):
        raise BadInput(f"These clips are measured by '{name}', which this Earmark does not know. Upgrade Earmark.")
    measurement: Measurement = found()
    return measurement


def measurement_of(rows: pl.DataFrame) -> Measurement | None:
    """Return the measurement of one corpus's rows, if it has one."""
    return named(rows["measurement"][0]) if "measurement" in rows and len(rows) else None
