"""Choosing the recordings for the explorer. A recording is one clip under one condition, with all its hypotheses."""

from itertools import chain
from typing import NamedTuple

import polars as pl

from earmark.io.digests import digest

RECORDING = ["corpus", "condition", "clip_id"]


class Limits(NamedTuple):
    hypotheses: int
    characters: int


FULL, SMALL = Limits(3_000, 1_200_000), Limits(300, 120_000)


def select(clips: pl.DataFrame, limits: Limits) -> pl.DataFrame:
    """Return the rows of the recordings that fit the limits, taking worst cases and pseudo-random ones alternately."""
    lost = pl.coalesce("errors", "ref_words")
    length = pl.col("reference").str.len_chars() + pl.col("hypothesis").str.len_chars().fill_null(0)
    recordings = (
        clips.select(*RECORDING, "engine", lost=lost, length=length)
        .sort(*RECORDING, "engine")
        .with_columns(place=pl.col("lost").rank("ordinal", descending=True).over("engine", "condition", "corpus"))
        .group_by(RECORDING)
        .agg(pl.min("place"), pl.max("lost"), count=pl.len(), characters=pl.sum("length"))
        .sort("place", -pl.col("lost"), *RECORDING)
    )
    worst = recordings.select(*RECORDING, "count", "characters").rows()
    drawn = sorted(worst, key=lambda recording: digest(recording[: len(RECORDING)]))
    chosen, (hypotheses, characters) = [], limits
    for *recording, count, size in dict.fromkeys(chain.from_iterable(zip(worst, drawn, strict=True))):
        if count <= hypotheses and size <= characters:
            chosen.append(recording)
            hypotheses, characters = hypotheses - count, characters - size
    order = pl.DataFrame(chosen, schema=dict.fromkeys(RECORDING, pl.String), orient="row")
    return order.join(clips, on=RECORDING, maintain_order="left_right")
