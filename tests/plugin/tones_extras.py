"""A condition, a corpus layout and a measurement, added through entry points."""

import polars as pl

from earmark.conditions.base import Condition, Rendered
from earmark.corpora.base import Clip, Layout
from earmark.corpora.table import Table
from earmark.scoring.clips import score_clips
from earmark.scoring.measurement import Block, Measurement


class Backwards(Condition):
    def render(self, scene):
        return Rendered(scene.speech[::-1])


class NamedFiles(Layout):
    """A folder in which each recording is named after what is said in it."""

    @classmethod
    def recognize(cls, path, language):
        return {"path": path} if path.name == "named" else None

    def clips_at(self, path, beside):
        return [Clip(file.stem, file, file.stem, None, str(file)) for file in path.glob("*.wav")]


class Letters(Measurement):
    TITLE = "Letters written"
    SCHEMA = pl.Schema({"letters": pl.Int64})

    def score_clips(self, rows, definition, terms):
        return score_clips(rows, definition, terms).with_columns(letters=pl.col("hypothesis").str.count_matches(r"\w"))

    def figures(self, run, baseline, statistics):
        return {"letters": run.filter("in_base")["letters"].sum()}

    def blocks(self, study, runs, clips):
        columns = {"engine": lambda run: run["engine"], "letters": lambda run: run["letters"]}
        return [Block("Letters", "Digits count too.", runs.rows(named=True), columns)]


class LetteredTable(Table):
    MEASUREMENT = "letters"
