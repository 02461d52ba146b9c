"""One corpus's part of a result, which is the input of each section of the report."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import polars as pl

from earmark.analysis import slices, words
from earmark.analysis.comparison import Statistics
from earmark.results.result import Result
from earmark.schemas import Columns, Description, Row
from earmark.scoring.measurement import Measurement, measurement_of
from earmark.views.findings import Findings, findings
from earmark.views.terminal import fields

# Slices and confusions are slow to compute and long to read, so they are given for this many engines.
LEADING = 4
CONFUSIONS = 10

Context = dict[str, Any]  # the variables of a template


def counted(count: int, thing: str, things: str = "") -> str:
    return f"{count:,} {thing if count == 1 else things or thing + 's'}"


@dataclass(frozen=True)
class Corpus:
    result: Result
    found: Findings
    runs: pl.DataFrame  # best first within each condition
    clips: pl.DataFrame
    first: bool  # whether this is the study's first corpus

    @property
    def study(self) -> Description:
        return self.result.study

    @property
    def statistics(self) -> Statistics:
        return self.result.statistics

    @cached_property
    def measurement(self) -> Measurement | None:
        return measurement_of(self.clips)

    @property
    def name(self) -> str:
        return self.found.corpus

    @property
    def condition(self) -> str:
        return self.found.condition

    @cached_property
    def main(self) -> pl.DataFrame:
        """The runs under the condition by which engines are ranked."""
        return self.runs.filter(condition=self.condition)

    @cached_property
    def engines(self) -> list[str]:
        return list(dict.fromkeys([*self.main["engine"], *self.runs["engine"]]))

    @cached_property
    def conditions(self) -> list[str]:
        return list(dict.fromkeys([self.condition, *self.runs["condition"]]))

    @property
    def label(self) -> Columns:
        """The columns that identify a run in this corpus's tables."""
        return fields("engine", "condition") if len(self.conditions) > 1 else fields("engine")

    @cached_property
    def leading(self) -> list[str]:
        return self.main.drop_nulls("rank")["engine"].head(LEADING).to_list()

    @cached_property
    def base(self) -> Row:
        """The run with the most clips, whose sizes are those of the common base."""
        return self.runs.sort("clips", "ref_words").row(-1, named=True)

    @cached_property
    def slices(self) -> pl.DataFrame:
        clips = self._of_leading(self.condition)
        return slices.slices(clips, self.statistics.interval) if len(clips) else slices.SCHEMA.to_frame()

    @cached_property
    def confusions(self) -> pl.DataFrame:
        """The commonest errors under the main condition, and under the one that harms the first engine most."""
        if not (self.result.definition and self.leading):
            return words.CONFUSIONS.to_frame()
        worst = self.runs.filter(engine=self.leading[0], verdict="clearly worse").sort("delta", "condition").tail(1)
        clips = pl.concat(self._of_leading(name) for name in dict.fromkeys([self.condition, *worst["condition"]]))
        return words.confusions(clips, self.result.definition, CONFUSIONS)

    def _of_leading(self, condition: str) -> pl.DataFrame:
        runs = [self.clips.filter(engine=engine, condition=condition) for engine in self.leading]
        return pl.concat([self.clips.clear(), *runs])


def corpora(result: Result) -> list[Corpus]:
    return [
        Corpus(
            result, found, result.ranked.filter(corpus=found.corpus), result.clips.filter(corpus=found.corpus), not at
        )
        for at, found in enumerate(findings(result))
    ]
