"""Attaching each result's report to one of its MLflow runs, and pointing its other runs there."""

from collections.abc import Callable, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from earmark.results import history
from earmark.results.result import Result
from earmark.store.mlflow_store import Store
from earmark.views.report.document import Document
from earmark.views.report.folder import COMMAND, PAGE
from earmark.views.report.selection import SMALL

if TYPE_CHECKING:
    from mlflow.entities import Run

# A run has HOLDS, with the name of a result, while that result's report is among its artifacts.
HOLDS, PLACE = "earmark.report", "report"


def attach(
    store: Store, results: list[Result], runs: Mapping[str, "Run"], document: Callable[[Result], Document]
) -> None:
    """`runs` holds the active runs by key. Each belongs to the latest result that it is part of."""
    # A DVC experiment that was not applied replaces no report.
    in_order = sorted(results, key=lambda result: not result.origin.get("experiment"))
    latest = {key: result for result in in_order for key in result.summary["run_key"]}
    for result in results:
        if not (own := [runs[key] for key in result.summary["run_key"] if key in runs and latest[key] is result]):
            continue
        (first, *others), name = own, history.name_of(result)
        if first.data.tags.get(HOLDS) != name:
            with TemporaryDirectory() as scratch:
                # No folder of audio is named, so none can reach a tracking server.
                html = document(result).html(f"{COMMAND} .earmark/results/{name}", limits=SMALL)
                (page := Path(scratch, PAGE)).write_bytes(html.encode())
                store.client.log_artifact(first.info.run_id, str(page))
            store.client.set_tag(first.info.run_id, HOLDS, name)
        for run in others:
            detach(store, run)
        place = f"{PAGE} in the run {first.info.run_name} ({first.info.run_id})"
        for run in own:
            if run.data.tags.get(PLACE) != place:
                store.client.set_tag(run.info.run_id, PLACE, place)


def detach(store: Store, run: "Run") -> None:
    if HOLDS in run.data.tags:
        store.remove_artifact(run, PAGE)
        if run.info.lifecycle_stage == "active":
            store.client.delete_tag(run.info.run_id, HOLDS)
