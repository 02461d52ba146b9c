"""A result: one study's scored clips and summary under one methodology. Every command works on this."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self, TypedDict, cast

import polars as pl

from earmark import methodologies
from earmark.analysis import predictors, ranking
from earmark.analysis.comparison import VERSION, Statistics
from earmark.analysis.review import transcribed
from earmark.errors import AllForgotten, BadInput
from earmark.io.digests import digest
from earmark.io.json_files import read_json, write_json
from earmark.io.parquet import Table, read_table, write_table
from earmark.methodologies import Definition
from earmark.results import bundled
from earmark.schemas import GROUPS, RUN, Description, Label, completed
from earmark.scoring.clips import STORED
from earmark.scoring.measurement import Measurement, measurement_of
from earmark.scoring.summary import SCHEMA
from earmark.scoring.table import summarize
from earmark.store.forgotten import Forgotten

STUDY, SUMMARY, PREDICTORS = "study.json", "summary.parquet", "predictors.parquet"
# This file is written last and removed first, so a folder that has it is complete.
CLIPS = "clips.parquet"
BATCH_ROWS = 50_000
# The columns that `analysis.slices` reads.
SLICED = [
    *RUN,
    *"signature clip_id language speaker duration_s errors ref_words insertions deletions in_base columns".split(),
    *(name for name in STORED if name.endswith("_total")),
]
EARLIER_RULES = (
    "These are the figures as an earlier Earmark scored them, by rules under which one engine's failures could change "
    "the others' figures. `earmark rescore` scores the same answers by today's rules."
)


class Origin(TypedDict, total=False):
    git_commit: str
    git_dirty: str
    experiment: str | None  # the DVC experiment that made the result in a copy of the workspace
    reported_at: str


@dataclass(frozen=True, eq=False)
class Result:
    study: Description
    table: Table  # the scored clips, for reading only some columns or runs
    known_summary: pl.DataFrame | None = None  # without it, the summary is computed from the clips
    folder: Path | None = None
    label: str = ""  # where it came from: "current", or a kind of source and an id, such as "revision-1a2b3c4d"
    written: str = ""  # that source as the user typed it on the command line
    origin: Origin = field(default_factory=lambda: Origin())
    condition: str | None = None  # set for a single MLflow run, whose clips include those of its baseline

    @classmethod
    def read(cls, folder: Path) -> Self:
        """Open a folder that is shaped like data/scores."""
        if lacking := [name for name in (CLIPS, STUDY, SUMMARY) if not (folder / name).exists()]:
            raise BadInput(f"{folder} lacks {lacking[0]}. Get the scores with `earmark run` or `dvc pull`.")
        return cls(read_study(folder / STUDY), Table(folder / CLIPS), read_table(folder / SUMMARY), folder)

    @classmethod
    def of_clips(cls, table: Table, summary: pl.DataFrame | None = None) -> Self:
        """Make a result of scored clips that have no description."""
        runs = table.read(RUN)
        engines, conditions, corpora = ({name: {} for name in runs[column].unique().sort()} for column in RUN)  # type: ignore[var-annotated]
        study = Description(name="clips", seed=None, engines=engines, conditions=conditions, corpora=corpora)
        return cls(study | {"statistics": Statistics().model_dump()}, table, summary)

    @cached_property
    def every_clip(self) -> pl.DataFrame:
        """The whole table. A large study's takes gigabytes, so commands read what they need with the methods below."""
        return self.rows()

    @cached_property
    def clips(self) -> pl.DataFrame:
        """The rows that have a reference, and so a score."""
        return transcribed(self.every_clip)

    def rows(self, columns: Sequence[str] | None = None, **equal: Any) -> pl.DataFrame:
        """Read the rows with these values, with today's columns whatever format they were stored in."""
        return self._restored(self.table.read(self._stored(columns), **equal), columns)

    def scored(self, columns: Sequence[str] | None = None, **equal: Any) -> pl.DataFrame:
        """Read only those rows that have a reference."""
        return transcribed(self.rows(columns and [*columns, "untranscribed"], **equal))

    def parts(self, columns: Sequence[str]) -> Iterator[pl.DataFrame]:
        """Yield all rows in their order, some thousands at a time."""
        return (self._restored(part, columns) for part in self.table.parts(self._stored(columns)))

    def scored_parts(self, columns: Sequence[str]) -> Iterator[pl.DataFrame]:
        return map(transcribed, self.parts([*columns, "untranscribed"]))

    def batches(self) -> Iterator[pl.DataFrame]:
        """Yield the scored rows with all their columns, a few whole runs of one corpus at a time."""
        for runs in self.scored(RUN).group_by(RUN, maintain_order=True).len().partition_by("corpus"):
            for batch in runs.select(RUN).iter_slices(max(1, BATCH_ROWS // max(runs["len"]))):
                yield pl.concat(self.scored(None, **run) for run in batch.iter_rows(named=True))

    def _stored(self, columns: Sequence[str] | None) -> Sequence[str] | None:
        """Return the stored columns from which these are made."""
        if columns and {"hypothesis", "key"} & set(columns) and bundled.is_public(self.table.columns):
            return [*columns, *bundled.ANSWER, "call"]
        return columns

    def _restored(self, rows: pl.DataFrame, columns: Sequence[str] | None) -> pl.DataFrame:
        if bundled.is_public(self.table.columns) and bundled.is_public(rows.columns):
            rows = bundled.restored(rows)
        if columns is None:
            return completed(rows, STORED)
        rows = completed(rows, pl.Schema({name: STORED[name] for name in columns if name in STORED}))
        return rows.select(name for name in dict.fromkeys(columns) if name in rows)

    def engine_label(self, engine: str) -> Label:
        """Return an engine's family, step and swept settings. One without a stored label is its own family."""
        return self.study.get("labels", {}).get(engine) or Label(family=engine, step=None, tags={}, swept={})

    def measurement(self, corpus: str) -> Measurement | None:
        return measurement_of(self.rows(["corpus", "measurement"], corpus=corpus))

    @cached_property
    def summary(self) -> pl.DataFrame:
        if self.known_summary is None:
            return summarize([self.every_clip], self.statistics.at_version(self.version))[0]
        return completed(self.known_summary, SCHEMA).with_columns(pl.col("statistics").fill_null(1))

    @cached_property
    def predictors(self) -> pl.DataFrame:
        if self.folder and (self.folder / PREDICTORS).exists():
            return read_table(self.folder / PREDICTORS)
        engines = self.summary.select("corpus", "engine").unique(maintain_order=True).iter_rows(named=True)
        parts = (completed(self.table.read(predictors.NEEDED, **engine), STORED) for engine in engines)
        return pl.concat(map(predictors.predictors, parts))

    @cached_property
    def ranked(self) -> pl.DataFrame:
        def ranks(runs: pl.DataFrame) -> pl.DataFrame:
            columns = [*RUN, "clip_id", "errors", "ref_words", "speaker", "in_base"]
            counts = self.scored(columns, **runs.select(ranking.PLACE).row(0, named=True))
            return ranking.ranking(runs, counts, self.statistics, ranking.repeats(self.study))

        return pl.concat(map(ranks, self.summary.partition_by(ranking.PLACE)))

    @property
    def statistics(self) -> Statistics:
        return Statistics.parse(self.study["statistics"], STUDY)

    @cached_property
    def version(self) -> int:
        """The version of the statistics by which it was summarized. Version 1 came with that of the detectors."""
        if self.known_summary is not None:
            return int(self.summary["statistics"][0])
        return 1 if self.rows(["corpus", "detectors"])["detectors"][0] == 1 else VERSION

    @cached_property
    def definition(self) -> Definition | None:
        """The methodology, or None if it no longer gives the stored signatures, and so would align words otherwise."""
        stored, signed = self.study.get("methodology"), self.summary.select("language", "signature").unique().rows()
        try:
            found = Definition.restored(stored) if stored else methodologies.resolve(self.summary["methodology"][0])
            now = {lang: [methodologies.load(found, each).signature for each in lang.split("+")] for lang, _ in signed}
            return found if all("+".join(now[lang]) == was for lang, was in signed) else None
        except BadInput:
            return None

    def check_scored(self) -> None:
        if self.scored(["corpus"]).is_empty():
            raise BadInput("No clip of this study has a reference yet. Make some with `earmark review`.")

    def with_clips(self, clips: pl.DataFrame) -> Self:
        """Return a result of other rows, whose summary is computed when it is needed."""
        return replace(self, table=Table(clips), known_summary=None, folder=None)

    def where(self, **equal: Any) -> Self:
        """Return a result of the rows with these values. Nothing is read yet."""
        return replace(self, table=self.table.where(**equal), known_summary=None, folder=None)

    def detached(self) -> Self:
        """Return a result that outlasts its files."""
        return replace(self, table=self.table.detached(), folder=None)

    def without(self, forgotten: Forgotten) -> Self:
        """Return the result without the forgotten clips, with its common base and figures computed again."""
        if not forgotten.are_in(self.table):
            return self
        if (rows := forgotten.removed_from(self.every_clip)).is_empty():
            raise AllForgotten("Every clip of these scores has been forgotten. Get new ones with `earmark run`.")
        # Another clip may have lost its mixture. It counts in no figure, so that no engine seems to have failed on it.
        clip = ["corpus", "clip_id"]
        conditions = pl.col("condition").n_unique()
        lost_before = self.every_clip.filter(
            ~pl.col("in_base").any().over(clip), conditions.over(clip) < conditions.over("corpus")
        )
        lost = pl.concat([self.every_clip.join(rows, [*RUN, "clip_id"], "anti"), lost_before]).select(clip)
        # A corpus in which every clip has lost something keeps what is left.
        lost = lost.join(rows.join(lost, clip, "anti"), "corpus", "semi")
        whole, partial = rows.join(lost, clip, "anti", maintain_order="left"), rows.join(lost, clip, "semi")
        summary, table = summarize([whole.drop("in_base")], self.statistics)
        if len(partial):
            both = pl.concat([table.read(), partial.with_columns(in_base=False)], how="diagonal")
            table = Table(summary.select(RUN).join(both, RUN, maintain_order="left_right").select(both.columns))
        return replace(self, table=table, known_summary=summary, folder=None).with_run_keys()

    def with_run_keys(self) -> Self:
        """Add `run_key`, which changes with anything that a run shows or rests on, and `inputs_key`, for its texts."""
        contents, inputs = {}, {}
        for name, run in self.table.groups(RUN):
            contents[name] = digest(_rounded(run).rows())
            inputs[name] = digest(run["clip_id", "reference", "hypothesis", "speaker", "key", "in_base"].rows())[:32]
        settings = {"engine": self.study["engines"], "condition": self.study["conditions"]}
        settings["corpus"] = self.study["corpora"]
        # The corrected p-value is left out, so that adding a condition does not make the other runs new.
        keys = [
            digest(
                row,
                [contents.get((row["engine"], each, row["corpus"])) for each in (row["condition"], row["baseline"])],
                [settings[part][row[part]] for part in GROUPS.values()],
                [self.study["name"], self.study["seed"], self.study["statistics"]],
            )[:32]
            for row in _rounded(self.summary.drop("p_holm", "may_be_chance")).iter_rows(named=True)
        ]
        texts = pl.Series([inputs[run] for run in self.summary.select(RUN).rows()])
        return replace(self, known_summary=self.summary.with_columns(run_key=pl.Series(keys), inputs_key=texts))

    def save(self, folder: Path) -> "Result":
        self.save_figures(folder)
        write_table(self.table.read().drop("response", strict=False), folder / CLIPS)
        return replace(Result.read(folder), origin=self.origin)

    def save_figures(self, folder: Path) -> None:
        write_json(self.study, folder / STUDY)
        write_table(self.summary, folder / SUMMARY)


def read_study(path: Path) -> Description:
    return cast(Description, read_json(path))


def _rounded(table: pl.DataFrame) -> pl.DataFrame:
    """Drop the last bits of floats, which differ between machines."""
    return table.with_columns(pl.col(pl.Float64).round(9))
