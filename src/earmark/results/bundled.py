"""Reading the clips of a bundle, which lack the private columns and may lack their texts."""

import logging
from pathlib import Path

import polars as pl

from earmark.errors import BadInput
from earmark.schemas import HYPOTHESES

log = logging.getLogger(__name__)

CHECKSUMS = "SHA256SUMS"
WITHHELD = pl.col("reference").is_null()


def is_bundle(folder: Path) -> bool:
    return (folder / CHECKSUMS).is_file()


def restored(clips: pl.DataFrame) -> pl.DataFrame:
    """A bundle's rows with the columns of a workspace's. Any other table is left as it is."""
    if not {"call", "reference", "hypothesis", "errors"} <= set(clips.columns):
        return clips
    known = HYPOTHESES | {"joined_text": pl.String, "call_compute_s": pl.Float64}
    lacking = [pl.lit(None, kind).alias(name) for name, kind in known.items() if name not in clips.columns]
    # The analysis knows an answer by its having a hypothesis. The null reference still marks the text as withheld.
    answered = pl.when(WITHHELD & pl.col("errors").is_not_null()).then(pl.lit("")).otherwise("hypothesis")
    return clips.with_columns(lacking).with_columns(hypothesis=answered, key="call").drop("call")


def with_texts(clips: pl.DataFrame) -> pl.DataFrame:
    """The rows that can be scored again."""
    bare = ", ".join(clips.filter(WITHHELD)["corpus"].unique().sort())
    if len(kept := clips.filter(~WITHHELD)) == 0 and bare:
        raise BadInput(
            f"This bundle has figures only for {bare}: with no texts, nothing can be scored again. "
            "Ask its owner to re-score the study, or to publish it under a licence."
        )
    if bare:
        log.warning("Leaving out %s, for which this bundle has figures only and no texts.", bare)
    return kept
