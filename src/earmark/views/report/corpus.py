"""One corpus's part of a result, which is the input of each section of the report."""

from functools import cached_property
from typing import Any

import polars as pl

from earmark.analysis import slices, words
from earmark.results.result import Result
from earmark.scoring.measurement import measurement_of
from earmark.views.findings import Findings
from earmark.views.terminal import fields

# Slices and confusions are slow to compute and long to read, so they are given for this many engines.
LEADING = 4
CONFUSIONS = 10

Context = dict[str, Any]  # the variables of a template


class Corpus:
    def __init__(self, result: Result, found: Findings) -> None:
        self.result, self.study, self.statistics = result, result.study, result.statistics
        self.found, self.name = found, found.corpus
        self.first = self.name == result.ranked["corpus"][0]  # whether this is the study's first corpus
        self.clips = result.clips.filter(corpus=self.name)
        self.every_clip = result.every_clip.filter(corpus=self.name)  # with those that have no reference
        self.measurement = measurement_of(self.clips)

        self.runs = result.ranked.filter(corpus=self.name)  # best first within each condition
        self.condition = found.condition  # the condition by which engines are ranked
        self.main = self.runs.filter(condition=self.condition)
        # The run with the most clips has the sizes of the common base.
        self.base = self.runs.sort("clips", "ref_words").row(-1, named=True)

        self.engines: list[str] = list(dict.fromkeys([*self.main["engine"], *self.runs["engine"]]))
        self.leading: list[str] = self.main.drop_nulls("rank")["engine"].head(LEADING).to_list()
        self.conditions: list[str] = list(dict.fromkeys([self.condition, *self.runs["condition"]]))
        # These columns identify a run in the corpus's tables.
        self.label = fields("engine", "condition") if len(self.conditions) > 1 else fields("engine")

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
