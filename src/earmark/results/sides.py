"""What a name on the command line stands for: `[ENGINE][/CONDITION][@SOURCE]`, or a source alone."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from earmark import methodologies
from earmark.analysis.comparison import Statistics
from earmark.errors import BadInput, unknown
from earmark.exchange import transcripts
from earmark.methodologies import Definition
from earmark.results import sources
from earmark.results.sources import Source
from earmark.scoring.clips import score_clips
from earmark.workspace import Workspace

RUN_ID = re.compile(r"[0-9a-f]{32}")
SELECTION = re.compile(r"(?P<engine>[\w-]+)?(/(?P<condition>[\w-]+))?(@(?P<source>.+))?")


@dataclass(frozen=True)
class Transcripts:
    """How to score a side that is a file of hypotheses."""

    references: Path | None
    lang: str | None
    definition: Definition
    columns: Sequence[str] = ()


@dataclass(frozen=True)
class Side:
    written: str
    source: Source
    clips: pl.DataFrame  # those of the source that the name selects


def side(written: str, workspace: Workspace | None, how: Transcripts) -> Side:
    """A name of the current study goes before a file of that name, and a file before a revision."""
    if not written.strip():
        raise BadInput("The name of a side is empty. Name an engine, a revision, a run or a file.")
    current = sources.current(workspace) if workspace and (workspace.scores / "clips.parquet").exists() else None
    parts = SELECTION.fullmatch(written)
    if parts and parts["source"] and not _exists(written) and not parts["source"].startswith("{"):
        source = _source(parts["source"], workspace, how)
    elif parts and current and parts["engine"] in {None, *current.clips["engine"]} and not parts["source"]:
        source = current
    else:
        try:
            return _whole(written, _source(written, workspace, how))
        except sources.NoSuchRevision:
            engines = f" {unknown('engine', written, set(current.clips['engine']))}" if current else ""
            raise BadInput(f"'{written}' is no engine of the last run, no file and no git revision.{engines}") from None
    clips = source.clips
    for column in ("engine", "condition"):
        if name := parts[column]:
            if name not in clips[column]:
                raise BadInput(f"{written}: {unknown(column, name, set(clips[column]))}")
            clips = clips.filter(pl.col(column) == name)
    return Side(written, source, clips) if parts["engine"] or parts["condition"] else _whole(written, source)


def statistics_of(sides: Sequence[Side]) -> Statistics:
    """The last run's, or else those that the stored sides agree on, or else the defaults. Order does not matter."""
    stored = [side.source for side in sides if side.source.study["seed"] is not None]
    current = [source for source in stored if source.label == "current"]
    found = {Statistics.parse(source.study["statistics"], "study.json") for source in current or stored}
    return found.pop() if len(found) == 1 else Statistics()


def _exists(path: str | Path) -> bool:
    return os.path.exists(path)  # noqa: PTH110 (pathlib raises on a name that is too long for a file)


def _whole(written: str, source: Source) -> Side:
    """An MLflow run brings its baseline's clips along, which are not what was named."""
    return Side(written, source, source.clips.filter(condition=source.condition) if source.condition else source.clips)


def _source(written: str, workspace: Workspace | None, how: Transcripts) -> Source:
    path = Path(written).expanduser()  # a shell leaves a ~ after an @ alone
    if workspace and _exists(path) and workspace.scores.resolve() in {path.resolve(), path.resolve().parent}:
        return sources.current(workspace)
    if _exists(path / "clips.parquet") or (_exists(path) and path.is_file() and sources.is_scored(path)):
        return sources.from_file(path)
    if _exists(path) and (path.is_file() or how.references):
        return _scored_now(path, how)
    if not workspace:
        raise BadInput(f"No file at {written}. Engines, revisions and runs can be named only inside a workspace.")
    return (
        sources.from_run(workspace.home, written)
        if RUN_ID.fullmatch(written)
        else sources.from_revision(workspace, written)
    )


def _scored_now(path: Path, how: Transcripts) -> Source:
    if not how.lang:
        raise BadInput(f"{path} holds transcripts that are not yet scored. Give their language with --lang.")
    rows = transcripts.read([path], how.references, methodologies.load(how.definition, how.lang).lang, how.columns)
    clips = score_clips(rows, how.definition, ()).with_columns(in_base=pl.col("hypothesis").is_not_null())
    return Source(path.name, sources.undescribed(clips), clips)
