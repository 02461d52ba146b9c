"""Choosing the recordings for the explorer. A recording is one clip under one condition, with all its hypotheses."""

from itertools import chain
from typing import NamedTuple

import polars as pl

from earmark.io.digests import digest
from earmark.results.result import Result
from earmark.schemas import BASELINE, RUN

RECORDING = ["corpus", "condition", "clip_id"]
ANSWER = [*RECORDING, "engine"]


class Limits(NamedTuple):
    hypotheses: int
    characters: int
    worst: int = 0  # how many of each run's worst answers are added, by WER and by errors, without the other engines'
    alone: bool = False  # whether the page has no files beside it, and is shown in a frame where links do nothing


FULL, SMALL = Limits(3_000, 1_200_000, worst=10), Limits(300, 120_000, worst=5, alone=True)
LENGTH = pl.col("reference").str.len_chars() + pl.col("hypothesis").str.len_chars().fill_null(0)


def outline(result: Result) -> pl.DataFrame:
    """Return the columns by which `select` chooses. The texts are reduced to their length, to save memory."""
    counts = [*ANSWER, "errors", "ref_words", "wer"]
    parts = result.scored_parts([*counts, "reference", "hypothesis"])
    return pl.concat((part.select(*counts, length=LENGTH) for part in parts), rechunk=True)


def select(clips: pl.DataFrame, limits: Limits) -> tuple[pl.DataFrame, int]:
    """Return the chosen rows, by recording, and how many of every run's worst answers are surely among them."""
    whole = _whole_recordings(clips, limits)
    wanted = _worst_answers(clips, limits.worst).join(whole, ANSWER, "anti", maintain_order="left")
    # These have the limits of a full report to themselves, so that even a small one holds each run's worst.
    small = pl.col("length") <= FULL.characters
    fits = small & (small.cum_sum() <= FULL.hypotheses) & ((pl.col("length") * small).cum_sum() <= FULL.characters)
    added = wanted.filter(fits).select(ANSWER).join(clips, ANSWER, maintain_order="left")
    rows = pl.concat([whole, added.select(whole.columns)]).with_row_index("order")
    depth = min([limits.worst, *(wanted.filter(~fits)["place"] - 1)])
    return rows.sort(pl.min("order").over(RECORDING), "order").drop("order"), depth


def _worst_answers(clips: pl.DataFrame, count: int) -> pl.DataFrame:
    """Return each run's worst answers with their `place`: the very worst of every run first, then the baseline's."""
    wrong = clips.filter(pl.col("errors") > 0).select(*ANSWER, "errors", "wer", "length").sort(ANSWER)
    place = pl.min_horizontal(pl.col(name).rank("ordinal", descending=True).over(RUN) for name in ("errors", "wer"))
    worst = wrong.with_columns(place=place).filter(pl.col("place") <= count)
    return worst.sort((pl.col("place") > 1) & (pl.col("condition") != BASELINE), "place", maintain_order=True)


def _whole_recordings(clips: pl.DataFrame, limits: Limits) -> pl.DataFrame:
    """Return the rows of the recordings that fit the limits, taking worst cases and pseudo-random ones alternately."""
    lost = pl.coalesce("errors", "ref_words")
    recordings = (
        clips.select(*RECORDING, "engine", "length", lost=lost)
        .sort(*RECORDING, "engine")
        .with_columns(place=pl.col("lost").rank("ordinal", descending=True).over("engine", "condition", "corpus"))
        .group_by(RECORDING)
        .agg(pl.min("place"), pl.max("lost"), count=pl.len(), characters=pl.sum("length"))
        .sort("place", -pl.col("lost"), *RECORDING)
    )
    worst = recordings.select(*RECORDING, "count", "characters").rows()
    drawn = sorted(worst, key=lambda recording: digest(recording[: len(RECORDING)]))
    chosen, hypotheses, characters = [], limits.hypotheses, limits.characters
    for *recording, count, size in dict.fromkeys(chain.from_iterable(zip(worst, drawn, strict=True))):
        if count <= hypotheses and size <= characters:
            chosen.append(recording)
            hypotheses, characters = hypotheses - count, characters - size
    order = pl.DataFrame(chosen, schema=dict.fromkeys(RECORDING, pl.String), orient="row")
    return order.join(clips, on=RECORDING, maintain_order="left_right")
