"""The recommendation and the ranking of engines. A study with one engine lists its conditions instead."""

from earmark.schemas import Columns
from earmark.views.comparisons import PLACE, RANKING
from earmark.views.report.corpus import Context, Corpus
from earmark.views.report.forest import forest, row
from earmark.views.report.tables import table
from earmark.views.terminal import WER, fields, hourly, percent

COLUMNS: Columns = {
    **PLACE,
    **WER,
    "behind the first [95%]": RANKING["behind the first [95%]"],
    "median %": RANKING["median"],
    "raw %": lambda run: percent(run["wer_raw"]),
    "coverage %": RANKING["coverage %"],
    "% with failures": RANKING["with failures"],
    "per audio hour": hourly,
}


def context(corpus: Corpus) -> Context:
    if len(corpus.engines) == 1:
        runs = corpus.runs.drop_nulls("wer").sort("wer", maintain_order=True).rows(named=True)
        worse = [run for run in runs if run["verdict"] == "clearly worse" and not run["may_be_chance"]]
        rows = [row(run["condition"], run, "wer", mark="worse" if run in worse else "plain") for run in runs]
        charts = forest([corpus.name, "finding"], rows, "Word error rate, %", ["WER % [95%]"])
        return {"lone": True, "charts": charts, "table": table(runs, fields("condition") | WER), "ranked": False}
    runs = corpus.main.drop_nulls("rank").rows(named=True)
    ranked = any(run["wer_high"] is not None for run in runs)
    shown = {
        title: cell
        for title, cell in {"Tie group": RANKING["tie group"], "Per audio hour": hourly}.items()
        if any(cell(run) for run in runs) and (ranked or cell is hourly)
    }
    rows = [
        row(
            run["engine"],
            run,
            "wer",
            *(str(cell(run) or "unknown") for cell in shown.values()),
            mark="best" if ranked and run["tie_group"] == 1 else "plain",
        )
        for run in runs
    ]
    columns = {title: cell for title, cell in COLUMNS.items() if ranked or title not in {"rank", "tie group"}}
    return {
        "lone": False,
        "ranked": ranked,
        "charts": forest([corpus.name, "finding"], rows, "Word error rate, %", ["WER % [95%]", *shown]),
        "table": table(corpus.main, columns),
    }
