"""Scoring a corpus in which some clips have no reference, or one that comes from a review."""

from collections.abc import Callable

import polars as pl

from earmark import methodologies
from earmark.analysis import review
from earmark.methodologies import Definition
from earmark.scoring.clips import LABELS, SCORED

# A loop shows in the hypothesis alone.
WITHOUT_REFERENCE = [*LABELS, "loop", "loop_events"]


def score_clips(
    rows: pl.DataFrame, definition: Definition, score: Callable[[pl.DataFrame], pl.DataFrame]
) -> pl.DataFrame:
    """Add the scores by `score`, and count the errors that all engines share in what was checked in full."""
    has_reference = pl.when(pl.col("untranscribed").is_null())
    scored = score(rows.with_columns(pl.col("reference").fill_null(""))).with_columns(
        has_reference.then(pl.col("reference", *(name for name in SCORED if name not in WITHOUT_REFERENCE)))
    )
    texts = ["checked_text", "unchecked_text", "language"]
    checks = rows.select(texts).drop_nulls().unique()
    counts = [methodologies.load(definition, lang).count(*pair)[:2] for *pair, lang in checks.rows()]
    schema = {name: review.CLIPS[name] for name in ("shared_errors", "checked_words")}
    counted = checks.hstack(pl.DataFrame(counts, schema, orient="row"))
    return scored.drop(schema, strict=False).join(counted, texts, "left", maintain_order="left")
