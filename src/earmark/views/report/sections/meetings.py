"""Who spoke when: DER, cpWER, the WER in overlap, and names."""

from typing import Any

from earmark.views import meetings
from earmark.views.report.forest import forest, row
from earmark.views.report.subject import Corpus
from earmark.views.report.tables import table

CHARTED = {"der": "DER", "cpwer": "cpWER"}


def context(corpus: Corpus) -> dict[str, Any] | None:
    if not corpus.runs.get_column("turns_origin", default=[None])[0]:
        return None
    parts = [
        {"title": part.title, "legend": part.legend, "table": table(part.runs, part.columns)}
        | {"charts": _charts(corpus, part)}
        for part in meetings.parts(corpus.runs)
    ]
    return {"parts": parts, "notes": list(meetings.notes(corpus.runs))}


def _charts(corpus: Corpus, part: meetings.Part) -> list[Any]:
    runs = [run for run in part.runs if run[part.measure] is not None]
    if (title := CHARTED.get(part.measure)) is None or len(runs) < 2:
        return []
    rows = [
        row(f"{run['engine']}, {run['condition']}", run, part.measure)._replace(
            cells=(meetings.shown(run, part.measure),)
        )
        for run in sorted(runs, key=lambda run: run[part.measure])
    ]
    return forest([corpus.name, part.measure], rows, f"{title}, %", [f"{title} % [95%]"])
