"""Scoring each meeting. This needs the extra `meetings`."""

import logging
from functools import cache
from typing import Any

import polars as pl

from earmark import methodologies
from earmark.errors import BadInput
from earmark.meetings import diarization, words
from earmark.meetings.truth import Truth, gaps, length_s, overlaps, said_within
from earmark.methodologies import Definition
from earmark.scoring import clips
from earmark.turns import Turn, restored, text_of

log = logging.getLogger(__name__)

COLUMNS = pl.Schema(
    dict.fromkeys(["speech_s", "overlap_s", *diarization.Times._fields, *diarization.Names._fields], pl.Float64)
    | dict.fromkeys([*words.Attributed._fields, *words.Parted._fields], pl.Int64)
)
OF_WORDS = [*clips.COUNTS, "wer", *clips.FURTHER, *clips.FLAGS, *clips.EVENTS, *clips.TALLY, *clips.WRITING]


def score_clips(rows: pl.DataFrame, definition: Definition, terms: tuple[str, ...]) -> pl.DataFrame:
    truths = {stored: Truth.model_validate_json(stored) for stored in rows["truth"].unique()}
    heard = {stored: None if stored is None else restored(stored) for stored in rows["turns"].unique()}
    for clip_id, reference, stored in rows.select("clip_id", "reference", "truth").unique().rows():
        if reference.split() != text_of(truths[stored].words or []).split():
            raise BadInput(f"A corrected text of {clip_id} does not say who spoke. Correct the corpus's own files.")
    for engine, clip_id, stored, turns in rows["engine", "clip_id", "truth", "turns"].drop_nulls().rows():
        if any(map(truths[stored].ends_before, heard[turns] or [])):
            log.warning("%s has turns after the end of %s, which DER leaves out. Are they in seconds?", engine, clip_id)

    @cache
    def scores(stored: str, hypothesis: str | None, turns: str | None, lang: str, worded: bool) -> dict[str, Any]:
        scorer = methodologies.load(definition, lang) if worded else None
        return _scores(truths[stored], hypothesis, heard[turns], scorer)

    answers = rows["truth", "hypothesis", "turns"].rows()
    texts = [_scored_text(truths[stored], hypothesis, heard[turns]) for stored, hypothesis, turns in answers]
    worded = _writes_words(rows) & pl.Series([truths[stored].words is not None for stored in rows["truth"]])
    rows = rows.drop(COLUMNS.names(), strict=False).with_columns(hypothesis=pl.Series(texts, dtype=pl.String))
    inputs = zip(rows["truth", "hypothesis", "turns", "language"].rows(), worded, strict=True)
    own = pl.DataFrame([scores(*row, has_words) for row, has_words in inputs], schema=COLUMNS)
    return clips.score_clips(rows, definition, terms).with_columns(pl.when(worded).then(pl.col(OF_WORDS)), *own)


def _writes_words(rows: pl.DataFrame) -> pl.Series:
    """Return False for the rows of a diarizer, which is an engine that gives turns and never a text."""
    turns = pl.col("turns").str.json_decode(pl.List(pl.Struct({"text": pl.String})))
    has_text = turns.list.eval(pl.element().struct.field("text").is_not_null()).list.any()
    wrote = (has_text | (pl.col("hypothesis") != "")).any().over("engine")
    return rows.select(wrote | ~(turns.list.len() > 0).any().over("engine")).to_series()


def _scored_text(truth: Truth, hypothesis: str | None, heard: list[Turn] | None) -> str | None:
    """Drop the words outside the UEM, by their times. Only a system that ran elsewhere can have heard them."""
    if not (heard and truth.uem):
        return hypothesis
    kept = text_of(said_within(heard, truth.uem))
    return hypothesis if len(kept) == len(text_of(heard)) else kept


def _scores(
    truth: Truth, hypothesis: str | None, heard: list[Turn] | None, scorer: methodologies.Methodology | None
) -> dict[str, Any]:
    unscored = gaps(truth.uem, truth.duration_s) if truth.uem else []
    found: dict[str, Any] = {
        name: length_s([*spans, *unscored]) - length_s(unscored)
        for name, spans in (("speech_s", [turn[1:3] for turn in truth.speech]), ("overlap_s", overlaps(truth.speech)))
    }
    if hypothesis is not None and scorer:
        found |= words.parted(truth, hypothesis, scorer)._asdict()
    if hypothesis is None or heard is None:
        return found
    found |= diarization.times(truth, heard)._asdict()
    if truth.enrolled:
        found |= diarization.names(truth, heard)._asdict()
    # A text that is given beside the turns, and not in them, has no speakers.
    if scorer and (text_of(heard) or not hypothesis):
        kept = said_within(heard, truth.uem) if truth.uem else heard
        found |= words.attributed(truth.words or [], kept, scorer)._asdict()
    return found
