"""What is known of the runs that have no reference yet."""

import polars as pl

from earmark.views.report.corpus import Context, Corpus
from earmark.views.report.tables import table
from earmark.views.terminal import UNSCORED, UNSCORED_LEGEND


def context(corpus: Corpus) -> Context | None:
    if (runs := corpus.runs.filter(pl.col("untranscribed") > 0, clips=0)).is_empty():
        return None
    return {"table": table(runs, corpus.label | UNSCORED), "legend": UNSCORED_LEGEND}
