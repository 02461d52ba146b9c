"""The accuracy of punctuation and capitals, where the references have them."""

import polars as pl

from earmark.views.report.corpus import Context, Corpus
from earmark.views.report.tables import split
from earmark.views.terminal import writing_columns


def context(corpus: Corpus) -> Context | None:
    if not (columns := writing_columns(corpus.runs)):
        return None
    return split(corpus.runs.filter(pl.col("clips") > 0).rows(named=True), corpus.condition, corpus.label | columns)
