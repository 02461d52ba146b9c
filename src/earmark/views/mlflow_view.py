"""The view that an experiment opens on, in the form in which MLflow's UI stores a shared view."""

import json
from collections.abc import Collection

from earmark.views.mlflow_curves import METRICS, Curve
from earmark.views.mlflow_study import COMPARABLE, StudyRun

# MLflow's own charts are in the order of the metrics' names, capitals first, and round their labels to two decimals.
PERCENT = "WER_percent"
COLUMNS = ["metrics.`wer`", "metrics.`wer_low`", "metrics.`wer_high`", "metrics.`delta`", "tags.`verdict`"]
NAME_COLUMN = "attributes.`Run Name`"
SECTIONS = {"wer": "WER", "curves": "Checkpoints", "trade-offs": "WER against noise and cost"}


def view(runs: Collection[StudyRun], curves: Collection[Curve]) -> str:
    """Return the view as JSON. It filters by a tag, not by methodology, so that an open page follows a re-score."""
    shown = [run for run in runs if run.comparable]
    search = f"tags.{COMPARABLE} = 'true'"
    if len(corpora := sorted({run.row["corpus"] for run in shown})) > 1:
        scored = [run.row["corpus"] for run in shown if run.row["wer"] is not None]
        corpus = min(scored or corpora)
        search += f" and params.corpus = '{corpus}'"
        shown = [run for run in shown if run.row["corpus"] == corpus]

    charts: list[dict[str, object]] = [{"type": "BAR", "metricSectionId": "wer", "metricKey": PERCENT}]
    if any(curve.last in shown for curve in curves):
        keys = list(METRICS)
        line = {"metricKey": keys[0], "selectedMetricKeys": keys, "xAxisKey": "step", "displayPoints": True}
        # Without `lineSmoothness`, MLflow smooths the line, and so draws values that were never measured.
        charts.append({"type": "LINE", "metricSectionId": "curves", "lineSmoothness": 0, **line})
    for name in ("snr_db", "cost_per_audio_hour"):
        if len({run.row[name] for run in shown} - {None}) > 1:
            axes = {"xaxis": {"type": "METRIC", "key": name}, "yaxis": {"type": "METRIC", "key": PERCENT}}
            charts.append({"type": "SCATTER", "metricSectionId": "trade-offs", **axes})
    heights = {"wer": min(max(360, 160 + 22 * len(shown)), 2400)}
    sections = [
        {"uuid": key, "name": name, "display": True, "columns": 1, "cardHeight": heights.get(key, 360)}
        for key, name in SECTIONS.items()
        if any(chart["metricSectionId"] == key for chart in charts)
    ]
    longest = max((len(run.name) for run in shown), default=0)
    return json.dumps(
        {
            "searchFilter": search,
            "orderByKey": "metrics.`wer`",
            "orderByAsc": True,
            "runsHiddenMode": "SHOW_ALL",
            "selectedColumns": COLUMNS,
            "columnOrder": [NAME_COLUMN, "runDateAndNestInfo", *COLUMNS],
            "columnWidths": {NAME_COLUMN: min(80 + 6 * longest, 800), COLUMNS[-1]: 200},
            "compareRunCharts": [chart | {"uuid": f"earmark-{at}"} for at, chart in enumerate(charts)],
            # MLflow adds a chart of every other metric to this section.
            "compareRunSections": [*sections, {"uuid": "others", "name": "Model metrics", "display": False}],
            "isAccordionReordered": True,
        }
    )
