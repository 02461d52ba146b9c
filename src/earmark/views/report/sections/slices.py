"""WER within parts of the corpus, with intervals for the most accurate engines."""

import polars as pl

from earmark.schemas import Columns, Row
from earmark.views.comparisons import SLICES
from earmark.views.report.corpus import Context, Corpus
from earmark.views.report.forest import ChartRow, forest, row
from earmark.views.report.tables import NOTHING, Table, table
from earmark.views.terminal import counted, percent

MOST_DRAWN = 12
FIGURES: Columns = {
    "over": lambda run: f"{run['unit']}s" if run["wer_high"] is not None else None,
    "length ratio": SLICES["length ratio"],
}


def context(corpus: Corpus) -> Context | None:
    slicings = [_slicing(corpus, parts) for parts in corpus.slices.partition_by("by") if max(parts["clips"]) > 1]
    return {"slicings": slicings} if slicings else None


def _slicing(corpus: Corpus, every: pl.DataFrame) -> Context:
    parts = every.filter(pl.col("engine").is_in(corpus.leading))
    by, values, lone = every["by"][0], every["value"].n_unique(), len(corpus.leading) == 1
    rows: list[ChartRow] = []
    bounded = parts["wer_high"].count() > 0
    if bounded and values <= MOST_DRAWN:
        for part in parts.drop_nulls("wer").partition_by("value"):
            runs = part.rows(named=True)
            label = f"{runs[0]['value']} ({counted(runs[0]['clips'], 'clip')})"
            rows += [] if lone else [ChartRow(label)]
            rows += [row(label if lone else run["engine"], run, "wer", *_cells(run)) for run in runs]
    return {
        "by": by,
        "count": values,
        "bounded": bounded,
        "charts": forest(
            [corpus.name, "slices", by], rows, "Word error rate, %", ["WER % [95%]", "Over", "Length ratio"]
        ),
        "table": table(parts, SLICES | FIGURES),
        "every": _grid(every) if corpus.others else None,
    }


def _grid(parts: pl.DataFrame) -> Table:
    """Return the WERs with a row for each engine and a column for each slice."""
    sizes = dict(parts.select("value", "clips").rows())
    wers = {(engine, value): wer for engine, value, wer in parts.select("engine", "value", "wer").rows()}
    titles = [f"{value} ({counted(clips, 'clip')})" for value, clips in sizes.items()]
    engines = parts["engine"].unique(maintain_order=True)
    rows = [[engine, *(percent(wers.get((engine, value))) for value in sizes)] for engine in engines]
    return Table(["WER % of", *titles], [False] + [True] * len(titles), rows)


def _cells(run: Row) -> list[str]:
    return [str(cell(run) or NOTHING) for cell in FIGURES.values()]
