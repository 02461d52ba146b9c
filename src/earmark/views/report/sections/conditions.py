"""Every engine under every condition, as a table shaded by WER."""

from earmark.schemas import Row
from earmark.views.report.corpus import Context, Corpus
from earmark.views.report.tables import NOTHING
from earmark.views.terminal import counted, with_interval

SHADES_PERCENT = [2, 5, 10, 20, 40]
SIGNS = {"clearly worse": "▲", "clearly better": "▼"}


def context(corpus: Corpus) -> Context | None:
    engines, conditions = corpus.engines, corpus.conditions
    if min(len(engines), len(conditions)) < 2 or not corpus.base["clips"]:
        return None
    cells = {(run["engine"], run["condition"]): _cell(run) for run in corpus.runs.rows(named=True)}
    absent = {"figure": NOTHING, "detail": "not run", "shade": 0}
    grid = [[cells.get((engine, condition), absent) for condition in conditions] for engine in engines]
    # The longer list goes down the page.
    if len(engines) >= len(conditions):
        return _map("Engine", conditions, dict(zip(engines, grid, strict=True)))
    return _map("Condition", engines, dict(zip(conditions, zip(*grid, strict=True), strict=True)))


def _map(corner: str, columns: list[str], rows: Context) -> Context:
    return {"corner": corner, "columns": columns, "rows": rows, "shades": SHADES_PERCENT}


def _cell(run: Row) -> Context:
    if run["wer"] is None:
        why = f"no speech; {counted(run['invented_words'] or 0, 'word')} invented" if run["clips"] else "set apart"
        why = "not reviewed" if run["untranscribed"] and run["errors_own"] is None else why
        return {"figure": NOTHING, "detail": why, "shade": 0}
    figure, _, interval = with_interval(run, "wer").partition(" ")
    shade = 1 + sum(100 * run["wer"] >= edge for edge in SHADES_PERCENT)
    sign = "" if run["may_be_chance"] else SIGNS.get(run["verdict"], "")
    return {"figure": f"{figure} {sign}".strip(), "detail": interval, "shade": shade}
