"""Finding runs whose micro-WER comes largely from a few clips."""

import math
from typing import Any

import polars as pl

from earmark.schemas import RUN

# A run is reported if at most FEW of its clips cause MUCH of its WER, and at least LEAST in absolute terms.
FEW, MUCH, LEAST = 0.02, 0.25, 0.01
FEWEST_CLIPS = 10
# A clip is listed only if its excess errors are at least this share of the run's errors.
NOTABLE = 0.02
SCHEMA: dict[str, Any] = {
    **dict.fromkeys(RUN, pl.String),
    **dict.fromkeys(["clips", "few", "loops"], pl.Int64),
    **dict.fromkeys(["wer", "wer_without", "wer_median"], pl.Float64),
    "clip_ids": pl.List(pl.String),
}


def outliers(clips: pl.DataFrame) -> pl.DataFrame:
    rows = []
    base = clips.select(*RUN, "clip_id", "errors", "ref_words", "wer", "loop").filter(clips["in_base"])
    for _, run in base.group_by(RUN, maintain_order=True):
        errors, words = int(run["errors"].sum()), int(run["ref_words"].sum())
        if len(run) < FEWEST_CLIPS or not (errors and words):
            continue
        wer = errors / words
        excess = pl.col("errors") - wer * pl.col("ref_words")
        few = run.filter(excess >= NOTABLE * errors).sort(-excess, "clip_id").head(math.ceil(FEW * len(run)))
        without = (errors - int(few["errors"].sum())) / (words - int(few["ref_words"].sum()))
        if wer - without >= max(MUCH * wer, LEAST):
            sizes = len(run), len(few), few["loop"].sum()
            rows.append((*run.select(RUN).row(0), *sizes, wer, without, run["wer"].median(), few["clip_id"].to_list()))
    return pl.DataFrame(rows, schema=SCHEMA, orient="row")
