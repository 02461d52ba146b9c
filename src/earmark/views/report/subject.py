"""What a report is about: a scored result, ranked once and parted by corpus."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import polars as pl

from earmark import methodologies
from earmark.analysis import ranking, slices, words
from earmark.analysis.comparison import Statistics
from earmark.errors import BadInput
from earmark.methodologies import Definition
from earmark.scoring.summary import SCHEMA
from earmark.views.findings import Findings, findings
from earmark.views.report.tables import fields
from earmark.views.terminal import Columns, Run

# Slices and confusions are slow to compute and long to read, so they are given for this many engines.
LEADING = 4
CONFUSIONS = 10


def counted(count: int, thing: str, things: str = "") -> str:
    return f"{count:,} {thing if count == 1 else things or thing + 's'}"


@dataclass(frozen=True)
class Corpus:
    study: dict[str, Any]
    statistics: Statistics
    definition: Definition | None
    found: Findings
    runs: pl.DataFrame  # best first within each condition
    clips: pl.DataFrame
    first: bool  # of the study's corpora

    @property
    def name(self) -> str:
        return self.found.corpus

    @property
    def condition(self) -> str:
        return self.found.condition

    @cached_property
    def main(self) -> pl.DataFrame:
        """The runs by which engines are chosen."""
        return self.runs.filter(condition=self.condition)

    @cached_property
    def engines(self) -> list[str]:
        return list(dict.fromkeys([*self.main["engine"], *self.runs["engine"]]))

    @cached_property
    def conditions(self) -> list[str]:
        return list(dict.fromkeys([self.condition, *self.runs["condition"]]))

    @property
    def label(self) -> Columns:
        """The columns that tell its runs apart."""
        return fields("engine", "condition") if len(self.conditions) > 1 else fields("engine")

    @cached_property
    def leading(self) -> list[str]:
        return self.main.drop_nulls("rank")["engine"].head(LEADING).to_list()

    @cached_property
    def base(self) -> Run:
        """A run that stands on the whole common base, if any does."""
        return self.runs.sort("clips", "ref_words").row(-1, named=True)

    @cached_property
    def slices(self) -> pl.DataFrame:
        clips = self._of_leading(self.condition)
        return slices.slices(clips, self.statistics.interval) if len(clips) else slices.SCHEMA.to_frame()

    @cached_property
    def confusions(self) -> pl.DataFrame:
        """Under the main condition, and under the one that harms the first engine most."""
        if not (self.definition and self.leading):
            return words.CONFUSIONS.to_frame()
        worst = self.runs.filter(engine=self.leading[0], verdict="clearly worse").sort("delta", "condition").tail(1)
        clips = pl.concat(self._of_leading(name) for name in dict.fromkeys([self.condition, *worst["condition"]]))
        return words.confusions(clips, self.definition, CONFUSIONS)

    def _of_leading(self, condition: str) -> pl.DataFrame:
        runs = [self.clips.filter(engine=engine, condition=condition) for engine in self.leading]
        return pl.concat([self.clips.clear(), *runs])


class Subject:
    def __init__(self, study: dict[str, Any], summary: pl.DataFrame, clips: pl.DataFrame) -> None:
        self.study, self.clips = study, clips
        self.statistics = Statistics.parse(study["statistics"], "study.json")
        # A result that was kept long ago lacks the figures that were added since.
        self.summary = pl.concat([SCHEMA.to_frame(), summary], how="diagonal_relaxed")

    @cached_property
    def ranked(self) -> pl.DataFrame:
        return ranking.ranking(self.summary, self.clips, self.statistics, ranking.repeats(self.study))

    @cached_property
    def definition(self) -> Definition | None:
        """None unless it still gives the stored signatures: words marked by other rules would belie the counts."""
        stored = self.study.get("methodology")
        try:
            definition = (
                Definition.restored(stored) if stored else methodologies.resolve(self.summary["methodology"][0])
            )
            signed = self.summary.select("language", "signature").unique().rows()
            return (
                definition
                if all(methodologies.load(definition, lang).signature == was for lang, was in signed)
                else None
            )
        except BadInput:
            return None

    @cached_property
    def corpora(self) -> list[Corpus]:
        return [
            Corpus(
                self.study,
                self.statistics,
                self.definition,
                found,
                self.ranked.filter(corpus=found.corpus),
                self.clips.filter(corpus=found.corpus),
                first=not at,
            )
            for at, found in enumerate(findings(self.study, self.ranked, self.clips))
        ]
