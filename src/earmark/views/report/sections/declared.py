"""Figures that others have published. They belong to the whole study, so only its first corpus shows them."""

from operator import itemgetter

from earmark.schemas import Columns
from earmark.views.report.corpus import Context, Corpus
from earmark.views.report.tables import table
from earmark.views.terminal import fields

COLUMNS: Columns = {
    "engine": itemgetter("engine"),
    "declared WER %": lambda figure: f"{figure['wer_percent']:g} †",
    **fields("source", "note"),
}


def context(corpus: Corpus) -> Context | None:
    figures = sorted(corpus.study.get("declared", []), key=lambda figure: figure["engine"].casefold())
    return {"table": table(figures, COLUMNS)} if figures and corpus.first else None
