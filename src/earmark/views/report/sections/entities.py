"""The accuracy on times, prices, phone numbers, dates, numbers and terms, which are compared by value."""

from functools import partial

import polars as pl

from earmark.analysis.entities import TALLIED
from earmark.schemas import Row
from earmark.views.report.corpus import Context, Corpus
from earmark.views.report.tables import split
from earmark.views.terminal import entities_right, percent


def context(corpus: Corpus) -> Context | None:
    kinds = [kind for kind in TALLIED if corpus.runs[f"{kind}_total"].sum()]
    if not kinds:
        return None
    runs = corpus.runs.filter(pl.sum_horizontal(f"{kind}_total" for kind in kinds) > 0)
    columns = corpus.label | {f"{kind}s": partial(_right, kind=kind) for kind in kinds}
    columns["WER %"] = lambda run: percent(run["wer_numbers"])
    return {**split(runs.rows(named=True), corpus.condition, columns), "clips": runs["clips_numbers"].max()}


def _right(run: Row, kind: str) -> str | None:
    return entities_right(run, kind) or None
