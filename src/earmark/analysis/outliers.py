"""Finding runs whose micro-WER comes largely from a few clips."""

import math
from collections.abc import Iterator

import polars as pl

from earmark.schemas import Row

# A run is reported if at most FEW of its clips cause MUCH of its WER, and at least LEAST in absolute terms.
FEW, MUCH, LEAST = 0.02, 0.25, 0.01
FEWEST_CLIPS = 10
# A clip is listed only if its excess errors are at least this share of the run's errors.
NOTABLE = 0.02


def outliers(clips: pl.DataFrame) -> Iterator[Row]:
    """Yield each engine whose WER comes largely from a few clips. Pass one corpus under one condition."""
    for (engine,), run in clips.filter("in_base").group_by("engine", maintain_order=True):
        errors, words = int(run["errors"].sum()), int(run["ref_words"].sum())
        if len(run) < FEWEST_CLIPS or not (errors and words):
            continue
        wer = errors / words
        excess = pl.col("errors") - wer * pl.col("ref_words")
        few = run.filter(excess >= NOTABLE * errors).sort(-excess, "clip_id").head(math.ceil(FEW * len(run)))
        without = (errors - int(few["errors"].sum())) / (words - int(few["ref_words"].sum()))
        if wer - without >= max(MUCH * wer, LEAST):
            whole = {"engine": engine, "clips": len(run), "wer": wer, "wer_median": run["wer"].median()}
            yield whole | {"few": few["clip_id"].to_list(), "loops": few["loop"].sum(), "wer_without": without}
