"""Counts, entities and flags for each hypothesis."""

from collections.abc import Iterable

import polars as pl

from earmark import methodologies
from earmark.methodologies import Counts, Recipe, detectors, entities
from earmark.methodologies.detectors import Flags

RAW = "v1"
COUNTS = pl.Schema(dict.fromkeys(Counts._fields, pl.Int64))
FLAGS = pl.Schema(dict.fromkeys(Flags._fields, pl.Boolean))
TALLY = pl.Schema(dict.fromkeys(entities.Tally._fields, pl.Int64))
FURTHER = pl.Schema(dict.fromkeys(["char_errors", "ref_chars", "errors_raw", "ref_words_raw"], pl.Int64))
SCORED = ["methodology", "signature", "note", *COUNTS, "wer", *FURTHER, *FLAGS, *TALLY, "detectors", "entities"]
WER = pl.when(pl.col("ref_words") > 0).then(pl.col("errors") / pl.col("ref_words")).alias("wer")


def table(rows: Iterable[tuple[object, ...]], *schemas: pl.Schema) -> pl.DataFrame:
    return pl.DataFrame(list(rows), schema=[column for schema in schemas for column in schema.items()], orient="row")


def score_clips(rows: pl.DataFrame, recipe: Recipe, terms: tuple[str, ...]) -> pl.DataFrame:
    """Add the scores to rows of reference and hypothesis. A row with no hypothesis gets the reference's sizes alone."""
    inputs = ["reference", "hypothesis", "language", "second_voice_text", "overlapped"]
    # Engines and conditions mostly agree, so each distinct pair is scored once; in order, a reference is read once.
    distinct = rows.select(inputs).unique().sort("reference")

    def scores(reference: str, heard: str | None, lang: str, other: str | None, overlapped: bool) -> tuple[object, ...]:
        scorer, pair = methodologies.load(recipe, lang), (reference, heard or "")
        return (
            *scorer.count(*pair),
            scorer.character_errors(*pair),
            scorer.ref_characters(reference),
            *methodologies.load(RAW, lang).count(*pair)[:2],
            *detectors.flag(*pair, lang, other, overlapped=overlapped),
            *entities.judge(*pair, lang, terms),
        )

    figures = table((scores(*row) for row in distinct.iter_rows()), COUNTS, FURTHER, FLAGS, TALLY).with_columns(WER)
    answered = pl.when(pl.col("hypothesis").is_not_null())
    scorers = {lang: methodologies.load(recipe, lang) for lang in distinct["language"].unique()}
    scored = distinct.with_columns(*figures).with_columns(
        answered.then(pl.col([name for name in figures.columns if not (name.startswith("ref_") or "_total" in name)])),
        methodology=pl.lit(recipe.name),
        signature=pl.col("language").replace_strict({lang: each.signature for lang, each in scorers.items()}),
        note=pl.col("language").replace_strict(
            {lang: each.note for lang, each in scorers.items()}, return_dtype=pl.String
        ),
        detectors=pl.lit(detectors.VERSION, pl.Int64),
        entities=pl.lit(entities.VERSION, pl.Int64),
    )
    return rows.drop(SCORED, strict=False).join(scored, on=inputs, nulls_equal=True, maintain_order="left")
