"""Scoring a result again, with corrected references and today's collectors, where it is not the current one."""

import logging
from dataclasses import replace
from pathlib import Path

import polars as pl

from earmark.errors import BadInput
from earmark.exchange import transcripts
from earmark.methodologies import Definition
from earmark.results import bundled
from earmark.results.result import Result
from earmark.schemas import ANSWERED, Values
from earmark.scoring.joined import parted
from earmark.scoring.table import score_table
from earmark.settings import class_of
from earmark.store.answers import with_responses
from earmark.workspace import Workspace

log = logging.getLogger(__name__)


def rescore(
    source: Result, definition: Definition, references: Path | None, *, journal: bool = True
) -> tuple[Result, Result]:
    """Return the old result and the new one.

    They get a study name of their own, so that MLflow shows them side by side and they supersede none of today's runs.
    Without `journal`, no workspace is opened, and the texts are not read from their responses again.
    """
    source.check_scored()
    study = source.study | {"name": f"{source.study['name']}-{source.label}", "outside": True}
    old = replace(source, study=study).with_clips(bundled.with_texts(source.clips))
    rows = recollected(with_responses(old.clips, Workspace.here() if journal else None), study["engines"])
    rows = parted(with_references(rows, references) if references else rows)
    if source.version == 1 and not source.condition and set(rows["engine"]) >= set(study["engines"]):
        # A whole study gets its base by today's rules. A part of one keeps the base that the other runs shaped.
        rows = rows.drop("in_base")
    summary, clips = score_table(rows, definition, source.statistics, study.get("terms", ()))
    new = Result(study | {"methodology": definition.stored()}, clips, summary, origin=source.origin)
    return old.with_run_keys(), new.with_run_keys()


def with_references(clips: pl.DataFrame, path: Path) -> pl.DataFrame:
    """Apply a file of corrections. It may hold all references or only those that changed."""
    corrections = transcripts.reference_texts(path)
    ids = clips.select("corpus", "clip_id").unique().filter(pl.col("clip_id").is_in(list(corrections)))["clip_id"]
    if ids.is_empty():
        raise BadInput(f"{path} names none of the clips, whose ids are like '{clips['clip_id'][0]}'. Use those ids.")
    if ids.is_duplicated().any():
        raise BadInput(f"{path}: '{ids.filter(ids.is_duplicated())[0]}' is in several corpora. Re-score each alone.")
    if unknown := sorted(corrections.keys() - set(ids)):
        log.warning("%s: %d ids, such as '%s', are not among the clips.", path, len(unknown), unknown[0])
    return clips.with_columns(
        reference=pl.when("speechless")
        .then("reference")
        .otherwise(pl.col("clip_id").replace_strict(corrections, default=pl.col("reference"))),
        second_voice_text=pl.col("second_voice_id").replace_strict(corrections, default=pl.col("second_voice_text")),
    )


def recollected(clips: pl.DataFrame, engines: dict[str, Values]) -> pl.DataFrame:
    """Read the texts and turns from the stored responses again, for each kind of engine that is installed."""
    kinds = {name: class_of("engines", str(engine.get("kind"))) for name, engine in engines.items()}
    texts, turns = (
        clips.select(pl.coalesce("joined_text", "hypothesis")).to_series().to_list(),
        clips["turns"].to_list(),
    )
    # The text of a reviewed clip may be only a part of the response, so it stays as it is.
    reviewed = clips.get_column("review_alpha", default=pl.Series([None] * len(clips)))
    for at, (engine, status, response, cuts) in enumerate(clips["engine", "status", "response", "cuts"].iter_rows()):
        if response and status == ANSWERED and kinds.get(engine) and reviewed[at] is None:
            texts[at] = kinds[engine].collected(response, in_pieces=bool(cuts))
            if engines[engine].get("diarize"):
                turns[at] = kinds[engine].stored_turns(response, in_pieces=bool(cuts))
    clips = clips.with_columns(hypothesis=pl.Series(texts, dtype=pl.String), turns=pl.Series(turns, dtype=pl.String))
    return clips.with_columns(joined_text=pl.when(pl.col("joined_text").is_not_null()).then("hypothesis"))
