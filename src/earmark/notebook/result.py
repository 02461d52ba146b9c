"""The result that the Python API returns. Every figure comes from the code that the commands use."""

import json
import logging
import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from earmark.analysis import slices
from earmark.analysis.comparison import Comparison
from earmark.analysis.words import aligned, rejoined
from earmark.errors import BadInput, unknown
from earmark.io.parquet import Table
from earmark.methodologies import definition_of
from earmark.results import result as stored
from earmark.results.pairs import pairs
from earmark.scoring.measurement import measurement_of
from earmark.workspace import Workspace

if TYPE_CHECKING:
    from earmark.views.findings import Findings

log = logging.getLogger(__name__)


class Result:
    """A study's scores under one methodology. They are held in memory, so a later run changes nothing here."""

    def __init__(self, result: stored.Result, workspace: Workspace | None = None, outdated: str | None = None) -> None:
        self._result = replace(result, table=Table(result.table.read()), folder=None)
        self._workspace = workspace
        self.outdated = outdated  # why the scores may not be those of the workspace's study as it is now

    def __reduce__(self) -> tuple[Any, ...]:
        # A table may hold a query plan, which no other release of polars could read.
        fresh = replace(self._result, table=Table(self._result.table.read()))
        return Result, (fresh, self._workspace, self.outdated)

    @property
    def study(self) -> dict[str, Any]:
        """The study's name, seed, engines, conditions and corpora."""
        return dict(json.loads(json.dumps(self._result.study)))

    @property
    def summary(self) -> pl.DataFrame:
        """A row for each engine, condition and corpus."""
        return self._result.summary.clone()

    @property
    def clips(self) -> pl.DataFrame:
        """A row for each hypothesis that has a reference, with the corpus's own columns."""
        return _with_own_columns(self._result.clips)

    @property
    def every_clip(self) -> pl.DataFrame:
        """As `clips`, with those that have no reference yet."""
        return _with_own_columns(self._result.every_clip)

    @property
    def ranking(self) -> pl.DataFrame:
        """The summary, best first within each corpus and condition, with ranks and tie groups."""
        # At the prompt, polars prints only the first four columns and the last four.
        first = ["corpus", "condition", "engine", "wer", "wer_low", "wer_high", "rank", "tie_group"]
        return self._result.ranked.select(*first, pl.exclude(first))

    @cached_property
    def findings(self) -> list["Findings"]:
        """For each corpus, the engine to `pick`, and sentences on the `choice`, on what `breaks`, and `caveats`."""
        from earmark.views.findings import findings

        return findings(self._result)

    @property
    def finding(self) -> str:
        """The findings as text, with a paragraph for each corpus."""
        from earmark.notebook.display import paragraph

        several = len(self.findings) > 1
        return "\n\n".join(f"{each.corpus}: " * several + paragraph(each) for each in self.findings)

    def slices(self, by: str | Sequence[str] = ()) -> pl.DataFrame:
        """Return each run's WER by duration, speaker, language, numbers or a column. By default, by each that helps."""
        self._result.check_scored()
        found = slices.slices(self._result.clips, self._result.statistics.interval, [by] if isinstance(by, str) else by)
        # polars prints only the first four columns and the last four.
        first, last = ["engine", "condition", "by", "value"], ["clips", "wer", "wer_low", "wer_high"]
        return found.select(*first, pl.exclude(*first, *last), *last)

    def compare(
        self, baseline: str, candidate: str, *, condition: str | None = None, corpus: str | None = None
    ) -> Comparison:
        """Return the paired change in WER, candidate minus baseline. A side is ENGINE, or ENGINE/CONDITION."""
        sides = []
        for name in (baseline, candidate):
            rows, engine, under = self._result.every_clip, name, condition
            if name not in rows["engine"] and "/" in name:
                engine, _, under = name.rpartition("/")
            sides.append((name, self._result.with_clips(_only(rows, engine=engine, corpus=corpus, condition=under))))
        (pair,), _, _ = pairs(sides[0], sides[1])
        found = pair.figures(self._result.statistics)
        if left_out := found["delta_left_out"]:
            log.warning("The comparison leaves out %d clips that only one side answered, or neither.", left_out)
        low, high = found["delta_low"], found["delta_high"]
        ends = -math.inf if low is None else low, math.inf if high is None else high
        return Comparison(found["delta"], *ends, found["p_value"], found["verdict"], found["unit"])

    def words(
        self, clip_id: str, engine: str | None = None, *, condition: str | None = None, corpus: str | None = None
    ) -> pl.DataFrame:
        """Return a clip's words as the methodology pairs them: `reference`, `hypothesis` and the kind of `error`."""
        self._result.check_scored()
        if (rows := self._result.clips.filter(clip_id=str(clip_id))).is_empty():
            example = self._result.clips["clip_id"][0]
            raise BadInput(f"No clip with a reference has the id '{clip_id}'. The ids are like '{example}'.")
        row = _only(rows, corpus=corpus, engine=engine, condition=condition).row(0, named=True)
        if row["reference"] is None:
            raise BadInput(f"This bundle has figures only for {row['corpus']}. Ask its owner for the texts.")
        if row["hypothesis"] is None:
            raise BadInput(f"{row['engine']} has no answer for '{clip_id}'. {row['error'] or ''}".strip())
        if not (definition := self._result.definition):
            raise BadInput("The methodology of these scores is not at hand. Score them again with rescore().")
        paired = rejoined(aligned(row["reference"], row["hypothesis"], row["language"], definition), row["reference"])
        schema = dict.fromkeys(["reference", "hypothesis", "error"], pl.String)
        return pl.DataFrame([(*pair, _error(*pair)) for pair in paired], schema, orient="row")

    def rescore(self, methodology: str | Path) -> "Result":
        """Return the same texts scored under another methodology. This asks no engine, and writes nothing."""
        from earmark.results.rescoring import rescore

        for clips in self._result.clips.partition_by("corpus"):
            if (own := measurement_of(clips)) and own.READS_RESPONSES:
                raise BadInput(f"Scoring {clips['corpus'][0]} needs the stored responses. Use `earmark rescore`.")
        _, new = rescore(self._result, definition_of(methodology, self._workspace), None, journal=False)
        named = replace(new, study=new.study | {"name": self._result.study["name"]}, condition=self._result.condition)
        return Result(named, self._workspace, None if self.outdated == stored.EARLIER_RULES else self.outdated)

    def report(self, folder: str | Path, *, audio: bool = True) -> Path:
        """Write the report into a folder, and return the path of its page. Recordings come from the workspace."""
        from earmark.views.report import folder as files
        from earmark.views.report.document import Document

        folder = Path(folder).expanduser()
        workspace = self._workspace if self._workspace and self._workspace.state.is_dir() else None
        sounds = workspace.audio if workspace and audio else None
        files.write(Document(self._result, workspace, self.outdated), folder, "Result.report()", sounds)
        return folder / files.PAGE

    def save(self, folder: str | Path) -> Path:
        """Write the scores into a new folder, which `earmark.load` and the commands can open."""
        if (folder := Path(folder).expanduser()).exists() and (folder.is_file() or any(folder.iterdir())):
            raise BadInput(f"{folder} exists. Name a new folder.")
        self._result.save(folder)
        return folder

    def __repr__(self) -> str:
        from earmark.notebook.display import as_text

        return as_text(self._result, self.findings, self.outdated)

    def _repr_html_(self) -> str:
        from earmark.notebook.display import as_html

        return as_html(self._result, self.findings, self.outdated)


def _only(rows: pl.DataFrame, **wanted: str | None) -> pl.DataFrame:
    """Return the rows with these names. A name may be None where the rows have only one."""
    for column, name in wanted.items():
        known = rows[column].unique(maintain_order=True).to_list()
        if name is None and len(known) > 1:
            raise BadInput(f"Say which {column}, with {column}=. Choose from: {', '.join(known)}.")
        if name is not None and name not in known:
            raise BadInput(unknown(column, str(name), known))
        rows = rows if name is None else rows.filter(pl.col(column) == name)
    return rows


def _error(said: str, written: str) -> str | None:
    if said == written:
        return None
    return "substitution" if said and written else "deletion" if said else "insertion"


def _with_own_columns(clips: pl.DataFrame) -> pl.DataFrame:
    """A title that one of Earmark's columns has becomes `column TITLE`, as it does among the slices."""
    cells = {text: json.loads(text or "{}") for text in clips["columns"].unique(maintain_order=True)}
    rows = [cells[text] for text in clips["columns"]]
    return clips.with_columns(
        pl.Series(f"column {title}" if title in clips.columns else title, [row.get(title) for row in rows], pl.String)
        for title in dict.fromkeys(title for row in cells.values() for title in row)
    )
