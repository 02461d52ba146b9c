"""Times, prices, phones, dates, numbers and terms, judged by value."""

from functools import partial
from typing import Any

import polars as pl

from earmark.analysis.entities import TALLIED
from earmark.schemas import Row
from earmark.views.report.corpus import Corpus
from earmark.views.report.tables import split
from earmark.views.terminal import percent


def context(corpus: Corpus) -> dict[str, Any] | None:
    kinds = [kind for kind in TALLIED if corpus.runs[f"{kind}_total"].sum()]
    if not kinds:
        return None
    runs = corpus.runs.filter(pl.sum_horizontal(f"{kind}_total" for kind in kinds) > 0)
    columns = corpus.label
    columns |= {f"{kind}s": partial(_right, kind=kind) for kind in kinds}
    columns["WER %"] = lambda run: percent(run["wer_numbers"])
    return {**split(runs.rows(named=True), corpus.condition, columns), "clips": runs["clips_numbers"].max()}


def _right(run: Row, kind: str) -> str | None:
    if not run[f"{kind}_total"]:
        return None
    low, high = (100 * run[f"{kind}_accuracy_{end}"] for end in ("low", "high"))
    return f"{run[f'{kind}_right']}/{run[f'{kind}_total']} [{low:.0f}, {high:.0f}]"
