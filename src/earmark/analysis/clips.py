"""Counts and flags for each hypothesis."""

from collections.abc import Iterable

import polars as pl

from earmark import methodologies
from earmark.methodologies import Counts, detectors
from earmark.methodologies.detectors import Flags

RAW = "v1"
COUNTS = pl.Schema(dict.fromkeys(Counts._fields, pl.Int64))
FLAGS = pl.Schema(dict.fromkeys(Flags._fields, pl.Boolean))
SCORED = [*COUNTS, "wer", "errors_raw", "ref_words_raw", *FLAGS]


def counts_table(counts: Iterable[Counts]) -> pl.DataFrame:
    table = pl.DataFrame(list(counts), schema=COUNTS, orient="row")
    return table.with_columns(wer=pl.when(pl.col("ref_words") > 0).then(pl.col("errors") / pl.col("ref_words")))


def flags_table(flags: Iterable[Flags]) -> pl.DataFrame:
    return pl.DataFrame(list(flags), schema=FLAGS, orient="row")


def score_clips(rows: pl.DataFrame, methodology: str) -> pl.DataFrame:
    """Add counts and flags to rows of reference and hypothesis. A row with no hypothesis gets `ref_words` alone."""
    inputs = ["reference", "hypothesis", "language", "second_voice_text", "overlapped"]
    # Engines and conditions mostly agree, so each distinct pair is scored once.
    distinct = rows.select(inputs).unique(maintain_order=True)
    texts = distinct.with_columns(pl.col("hypothesis").fill_null("")).rows()
    counts, raw = (
        counts_table(methodologies.load(name, lang).count(ref, hyp) for ref, hyp, lang, _, _ in texts)
        for name in (methodology, RAW)
    )
    flags = flags_table(
        detectors.flag(ref, hyp, lang, other, overlapped=mixed) for ref, hyp, lang, other, mixed in texts
    )
    scored = distinct.with_columns(*counts, *flags, errors_raw=raw["errors"], ref_words_raw=raw["ref_words"])
    scored = scored.with_columns(
        pl.when(pl.col("hypothesis").is_not_null()).then(pl.col(name)).alias(name)
        for name in SCORED
        if not name.startswith("ref_words")
    )
    return rows.drop(SCORED, strict=False).join(scored, on=inputs, nulls_equal=True, maintain_order="left")
