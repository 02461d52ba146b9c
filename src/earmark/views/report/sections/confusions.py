"""The errors that recur in the most clips."""

from operator import itemgetter

import polars as pl

from earmark.schemas import Columns
from earmark.views.report.corpus import Context, Corpus
from earmark.views.report.tables import Table, table

COLUMNS: Columns = {
    "said": lambda error: error["said"] or "(nothing)",
    "written": lambda error: error["written"] or "(nothing)",
    "clips": itemgetter("clips"),
    "times": itemgetter("count"),
}


def context(corpus: Corpus) -> Context | None:
    if (recurring := corpus.confusions.filter(pl.col("clips") > 1)).is_empty():
        return None
    leads = pl.col("engine").is_in(corpus.leading)
    runs = [
        {"engine": engine, "condition": condition, "table": table(errors, COLUMNS)}
        for (engine, condition), errors in recurring.filter(leads).group_by("engine", "condition", maintain_order=True)
    ]
    others = recurring.filter(~leads)
    rows = [[errors["engine"][0], _in_a_line(errors)] for errors in others.partition_by("engine")]
    return {
        "runs": runs,
        "others": Table(["Engine", "Said → written (clips)"], [False, False], rows) if rows else None,
        "searched": others["of_clips"].max(),
        "conditions": recurring["condition"].unique(maintain_order=True).to_list(),
    }


def _in_a_line(errors: pl.DataFrame) -> str:
    return "; ".join(
        "{} → {} ({})".format(*(cell(row) for cell in COLUMNS.values())) for row in errors.rows(named=True)
    )
