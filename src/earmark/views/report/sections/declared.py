"""Figures that others have published. They belong to the study, so they are given once, with its first corpus."""

from operator import itemgetter
from typing import Any

from earmark.schemas import Columns
from earmark.views.report.corpus import Corpus
from earmark.views.report.tables import fields, table

COLUMNS: Columns = {
    "engine": itemgetter("engine"),
    "declared WER %": lambda figure: f"{figure['wer_percent']:g} †",
    **fields("source", "note"),
}


def context(corpus: Corpus) -> dict[str, Any] | None:
    figures = sorted(corpus.study.get("declared", []), key=lambda figure: figure["engine"].casefold())
    return {"table": table(figures, COLUMNS)} if figures and corpus.first else None
