"""The report's tables as CSV. Rates are fractions, as in all of Earmark's data."""

import codecs
from collections.abc import Iterator

import polars as pl

from earmark.schemas import RUN
from earmark.views.report.document import Document

CLIPS = [*RUN, "signature", "clip_id", "speaker", "duration_s", "status", "in_base", "errors", "ref_words", "wer"]
CLIPS += ["substitutions", "deletions", "insertions", "loop", "hallucination", "second_voice"]
CLIPS += ["loop_events", "hallucination_events", "reference", "hypothesis", "error"]
FORMULA = r"^(\s*[=+\-@＝＋－＠]|[\t\r\n])"


def spreadsheets(document: Document) -> dict[str, Iterator[bytes]]:
    result = document.result
    signatures = result.ranked.select(*RUN, "signature")
    confusions = pl.concat(corpus.confusions for corpus in document.corpora)
    tables = {
        "runs.csv": result.ranked.select(*RUN, "rank", "tie_group", pl.exclude(*RUN, "rank", "tie_group", "^.*_key$")),
        "slices.csv": pl.concat(corpus.slices for corpus in document.corpora),
        "confusions.csv": confusions.join(signatures, on=RUN, maintain_order="left"),
        "clips.csv": result.clips.select(CLIPS),
    }
    return {name: _csv(table) for name, table in tables.items()}


def _csv(table: pl.DataFrame) -> Iterator[bytes]:
    """Yield a table as CSV. A byte-order mark makes Excel read UTF-8, and an apostrophe disables formulas."""
    yield codecs.BOM_UTF8 + table.clear().write_csv(quote_style="non_numeric").encode()
    for part in table.iter_slices():
        safe = part.with_columns(pl.col(pl.String).str.replace(FORMULA, "'${1}"), pl.col(pl.Float64).round(9))
        yield safe.write_csv(include_header=False, quote_style="non_numeric").encode()
