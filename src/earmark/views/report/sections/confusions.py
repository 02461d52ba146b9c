"""The errors that recur in the most clips."""

from operator import itemgetter

import polars as pl

from earmark.schemas import Columns
from earmark.views.report.corpus import Context, Corpus
from earmark.views.report.tables import table

COLUMNS: Columns = {
    "said": lambda error: error["said"] or "(nothing)",
    "written": lambda error: error["written"] or "(nothing)",
    "clips": itemgetter("clips"),
    "times": itemgetter("count"),
}


def context(corpus: Corpus) -> Context | None:
    recurring = corpus.confusions.filter(pl.col("clips") > 1)
    runs = [
        {"engine": engine, "condition": condition, "table": table(errors, COLUMNS)}
        for (engine, condition), errors in recurring.group_by("engine", "condition", maintain_order=True)
    ]
    return {"runs": runs, "conditions": list(dict.fromkeys(run["condition"] for run in runs))} if runs else None
