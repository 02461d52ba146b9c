"""The accuracy on entities, terms, punctuation and case, with intervals, and the WER of the clips that hold numbers."""

import math
from typing import Any

import polars as pl

from earmark.analysis.intervals import Method, exact_interval, wer_interval
from earmark.methodologies.entities import KINDS

TALLIED = [*KINDS, "term"]
WRITTEN = ["punctuation", "case"]
NUMBERS = pl.sum_horizontal(f"{kind}_total" for kind in KINDS)  # in a clip's reference, of all kinds
SCHEMA = pl.Schema(
    {
        **{f"{kind}_{part}": pl.Int64 for kind in TALLIED + WRITTEN for part in ("right", "total")},
        **{f"{kind}_spurious": pl.Int64 for kind in KINDS},
        **{f"{kind}_accuracy{end}": pl.Float64 for kind in TALLIED + WRITTEN for end in ("", "_low", "_high")},
        **{"clips_numbers": pl.Int64, "wer_numbers": pl.Float64, "wer_numbers_raw": pl.Float64},
    }
)


def figures(clips: pl.DataFrame, method: Method) -> dict[str, Any]:
    found = clips.select(pl.col(r"^.*_(right|total|spurious)$").sum()).row(0, named=True)
    for kind in WRITTEN:
        # A stray dot or capital in references that otherwise have none says nothing of an engine.
        if 2 * clips.drop_nulls(f"{kind}_total")["ref_words"].sum() <= clips["ref_words"].sum():
            found |= {f"{kind}_right": None, f"{kind}_total": None}
    for kind in TALLIED + WRITTEN:
        if not found[f"{kind}_total"]:
            continue
        holding = clips.filter(pl.col(f"{kind}_total") > 0)
        right, total = holding[f"{kind}_right"].to_numpy(), holding[f"{kind}_total"].to_numpy()
        low, high, _, _ = wer_interval(right, total, holding["speaker"].to_list(), method)
        if math.isinf(high):
            # There are too few clips to resample, so treat each entity as independent.
            low, high = exact_interval(int(right.sum()), int(total.sum()))
        accuracy = found[f"{kind}_right"] / found[f"{kind}_total"]
        found |= {f"{kind}_accuracy": accuracy, f"{kind}_accuracy_low": low, f"{kind}_accuracy_high": min(high, 1.0)}
    numbered = clips.filter(NUMBERS > 0)
    rates = numbered.select(
        pl.when(pl.col(f"ref_words{end}").sum() > 0)
        .then(pl.col(f"errors{end}").sum() / pl.col(f"ref_words{end}").sum())
        .alias(f"wer_numbers{end}")
        for end in ("", "_raw")
    )
    return found | {"clips_numbers": len(numbered)} | rates.row(0, named=True)
