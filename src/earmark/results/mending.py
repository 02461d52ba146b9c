"""Bringing stored rows up to date before they are scored again: corrected references and mended collectors."""

import logging
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import polars as pl

from earmark.errors import BadInput
from earmark.exchange import transcripts
from earmark.schemas import ANSWERED
from earmark.settings import kinds_of

log = logging.getLogger(__name__)


def with_references(clips: pl.DataFrame, path: Path) -> pl.DataFrame:
    """A file of corrections may hold all references or only those that changed."""
    corrections = transcripts.reference_texts(path)
    ids = clips.select("corpus", "clip_id").unique().filter(pl.col("clip_id").is_in(list(corrections)))["clip_id"]
    if ids.is_empty():
        raise BadInput(f"{path} names none of the clips, whose ids are like '{clips['clip_id'][0]}'. Use those ids.")
    if ids.is_duplicated().any():
        raise BadInput(f"{path}: '{ids.filter(ids.is_duplicated())[0]}' is in several corpora. Re-score each alone.")
    if strangers := sorted(corrections.keys() - set(ids)):
        log.warning("%s: %d ids, such as '%s', are not among the clips.", path, len(strangers), strangers[0])
    return clips.with_columns(
        reference=pl.when("speechless")
        .then("reference")
        .otherwise(pl.col("clip_id").replace_strict(corrections, default=pl.col("reference"))),
        second_voice_text=pl.col("second_voice_id").replace_strict(corrections, default=pl.col("second_voice_text")),
    )


def recollected(clips: pl.DataFrame, engines: dict[str, Any]) -> pl.DataFrame:
    """What today's collectors find in the stored responses, for each kind of engine that is installed."""
    kinds = kinds_of("engines")
    del kinds["imported"]  # which has texts, and no responses
    collectors = {
        name: resolve_name(kinds[engine["kind"]]).collected
        for name, engine in engines.items()
        if engine.get("kind") in kinds
    }
    stored = clips.select(
        "engine",
        pl.when(pl.col("status") == ANSWERED).then("response"),
        "cuts",
        pl.coalesce("joined_text", "hypothesis"),
    )
    texts = [
        collectors[engine](response, in_pieces=bool(cuts)) if response and engine in collectors else text
        for engine, response, cuts, text in stored.iter_rows()
    ]
    clips = clips.with_columns(hypothesis=pl.Series(texts, dtype=pl.String))
    labellers = {
        name: resolve_name(kinds[engines[name]["kind"]]) for name in collectors if engines[name].get("diarize")
    }
    if labellers:
        turns = [
            labellers[engine].stored_turns(response, in_pieces=bool(cuts)) if response and engine in labellers else old
            for (engine, response, cuts, _), old in zip(stored.iter_rows(), clips["turns"], strict=True)
        ]
        clips = clips.with_columns(turns=pl.Series(turns, dtype=pl.String))
    return clips.with_columns(joined_text=pl.when(pl.col("joined_text").is_not_null()).then("hypothesis"))
