"""Finding the result that a name on the command line means: `[ENGINE][/CONDITION][@SOURCE]`, or a source alone."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from earmark.analysis.comparison import Statistics
from earmark.analysis.ranking import main_condition, repeats
from earmark.errors import BadInput, unknown
from earmark.exchange import transcripts
from earmark.exchange.blanks import Blank
from earmark.methodologies import Definition
from earmark.results.opening import CURRENT, NoSuchRevision, is_scored, open_result
from earmark.results.result import CLIPS, Result
from earmark.scoring.table import score_table
from earmark.workspace import Workspace, workspace_below

RUN_ID = re.compile(r"[0-9a-f]{32}")
SELECTION = re.compile(r"(?P<engine>[\w-]+)?(/(?P<condition>[\w-]+))?(@(?P<source>.+))?")


@dataclass(frozen=True)
class Transcripts:
    """How to score a side that is a file of hypotheses."""

    references: Path | None
    lang: str | None
    definition: Definition
    columns: Sequence[str] = ()
    blank: Blank | None = None

    def scored(self, files: Sequence[Path], terms: Sequence[str] = ()) -> Result:
        return self.scored_rows(transcripts.read(files, self.references, self.lang, self.columns, self.blank), terms)

    def scored_rows(self, rows: pl.DataFrame, terms: Sequence[str] = ()) -> Result:
        summary, clips = score_table(rows, self.definition, Statistics(), terms)
        found = Result.of_clips(clips, summary)
        return replace(found, study=found.study | {"methodology": self.definition.stored(), "terms": list(terms)})


def side(written: str, how: Transcripts) -> Result:
    """Open a side. A name is tried as an engine of the last run, then as a file, and then as a revision."""
    if not written.strip():
        raise BadInput("The name of a side is empty. Name an engine, a revision, a run or a file.")
    workspace = Workspace.here()
    current = open_result() if workspace and (workspace.scores / CLIPS).exists() else None
    parts = SELECTION.fullmatch(written)
    if parts and parts["source"] and not _exists(written) and not parts["source"].startswith("{"):
        found = replace(_source(parts["source"], workspace, how), written=parts["source"])
    elif parts and current and parts["engine"] in {None, *current.summary["engine"]} and not parts["source"]:
        found = current
    else:
        try:
            found, parts = replace(_source(written, workspace, how), written=written), None
        except NoSuchRevision:
            engines = f" {unknown('engine', written, set(current.summary['engine']))}" if current else ""
            raise BadInput(f"'{written}' is no engine of the last run, no file and no git revision.{engines}") from None
    wanted = {column: parts[column] for column in ("engine", "condition") if parts and parts[column]}
    # An MLflow run brings its baseline's clips along, and those were not asked for.
    for column, name in (wanted or ({"condition": found.condition} if found.condition else {})).items():
        if name not in (known := found.rows([column])[column].unique()):
            raise BadInput(f"{written}: {unknown(column, name, set(known))}")
        found = found.where(**{column: name})
    return found


def statistics_of(sides: Sequence[Result]) -> Statistics:
    """Return the last run's statistics, or else those that the stored sides agree on, or else the defaults."""
    stored = [side for side in sides if side.study["seed"] is not None]
    found = {side.statistics for side in [side for side in stored if side.label == CURRENT] or stored}
    return found.pop() if len(found) == 1 else Statistics()


def best_two(corpus: str | None) -> tuple[str, ...]:
    """Return the names of the last run's two most accurate engines."""
    result = open_result()
    runs = result.summary.filter(corpus=corpus if corpus in result.study["corpora"] else result.summary["corpus"][0])
    ranked = runs.filter(condition=(condition := main_condition(runs))).drop_nulls("wer").sort("wer")
    if len(engines := [engine for engine in ranked["engine"] if engine not in repeats(result.study)]) < 2:
        raise BadInput("A pilot needs two engines. Add one, or name two sides, such as ENGINE/clean ENGINE/telephone.")
    return tuple(f"{engine}/{condition}" for engine in engines[:2])


def _exists(path: str | Path) -> bool:
    return os.path.exists(path)  # noqa: PTH110 (pathlib raises on a name that is too long for a file)


def _source(written: str, workspace: Workspace | None, how: Transcripts) -> Result:
    path = Path(written).expanduser()  # a shell leaves a ~ after an @ alone
    if workspace and _exists(path) and workspace.scores.resolve() in {path.resolve(), path.resolve().parent}:
        return open_result()
    if _exists(path / CLIPS) or (_exists(path) and path.is_file() and is_scored(path)):
        return open_result(path)
    if _exists(path) and (path.is_file() or how.references):
        return how.scored([path])
    if not workspace:
        below = workspace_below(Path.cwd())
        hint = f", and {below.name} is one. Go into it" if below else ""
        raise BadInput(f"No file at {written}. Engines, revisions and runs can be named only inside a workspace{hint}.")
    return open_result(run=written) if RUN_ID.fullmatch(written) else open_result(revision=written)
