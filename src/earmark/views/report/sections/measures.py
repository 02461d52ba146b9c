"""The tables of a corpus's measurement, such as who spoke when."""

from earmark.scoring.measurement import Block
from earmark.views.report.corpus import Context, Corpus
from earmark.views.report.forest import forest, row
from earmark.views.report.tables import table
from earmark.views.terminal import rate


def context(corpus: Corpus) -> Context | None:
    if not (own := corpus.measurement):
        return None
    blocks = own.blocks(corpus.study, corpus.runs, corpus.clips)
    return {"blocks": [drawn(corpus, block) for block in blocks], "notes": list(own.notes(corpus.runs))}


def drawn(corpus: Corpus, block: Block) -> Context:
    charts = []
    name, title = block.charted or ("", "")
    if len(runs := [run for run in block.rows if run.get(name) is not None]) > 1:
        rows = [
            row(f"{run['engine']}, {run['condition']}", run, name)._replace(cells=(rate(run, name),))
            for run in sorted(runs, key=lambda run: run[name])
        ]
        charts = forest([corpus.name, name], rows, f"{title}, %", [f"{title} % [95%]"])
    return {
        "title": block.title,
        "legend": block.legend,
        "charts": charts,
        "table": table(block.rows, block.columns, block.words),
    }
