"""The change in each engine's WER under each condition, paired with its baseline."""

from functools import partial

from earmark.schemas import BASELINE, Columns, Row
from earmark.views.report.corpus import Context, Corpus
from earmark.views.report.forest import ChartRow, forest, row
from earmark.views.report.tables import table
from earmark.views.terminal import CHANGE, WER, fields

MOST_ROWS = 120


def context(corpus: Corpus) -> Context | None:
    changed = corpus.runs.drop_nulls("delta").sort("delta", descending=True, maintain_order=True)
    engines = [engine for engine in corpus.engines if engine in changed["engine"]]
    if not engines:
        return None
    one_condition = changed["condition"].n_unique() == 1 < len(engines)
    rows: list[ChartRow] = []
    runs: list[Row] = []
    drawn = 0
    for engine in engines:
        own = changed.filter(engine=engine).rows(named=True)
        runs += own
        if not drawn or len(runs) <= MOST_ROWS:
            drawn += 1
            if not (one_condition and rows):
                rows.append(ChartRow(_label(own[0]) if one_condition else engine))
            rows += [_row(engine if one_condition else _label(run), run) for run in own]
    holm: Columns = {"p": partial(_p, name="p_value"), "p, Holm": partial(_p, name="p_holm")}
    return {
        "charts": forest([corpus.name, "changes"], rows, "Change in WER, points", ["Change [95%]", "Verdict"]),
        "table": table(runs, fields("engine", "condition") | WER | CHANGE | holm),
        "doubtful": changed["may_be_chance"].any(),
        "partial": bool(changed["delta_left_out"].sum()),
        "drawn": drawn,
        "engines": len(engines),
        "conditions": list(dict.fromkeys([*changed["baseline"], *changed["condition"]])),
        "clear_points": f"{100 * corpus.statistics.clear_change:g}",
    }


def _label(run: Row) -> str:
    return str(run["condition"] if run["baseline"] == BASELINE else f"{run['condition']} vs {run['baseline']}")


def _row(label: str, run: Row) -> ChartRow:
    direction = run["verdict"].rpartition(" ")[2]
    marks = "?" * bool(run["may_be_chance"]) + "†" * bool(run["delta_left_out"])
    mark = direction if direction in {"worse", "better"} and not run["may_be_chance"] else "plain"
    return row(label, run, "delta", f"{run['verdict']} {marks}".strip(), mark=mark)


def _p(run: Row, name: str) -> str | None:
    if run[name] is None:
        return None
    return "under 0.001" if run[name] < 0.001 else f"{run[name]:.3f}"
