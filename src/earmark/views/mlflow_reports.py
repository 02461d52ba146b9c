"""Attaching each result's report to one of its MLflow runs, and pointing its other runs there."""

from collections.abc import Callable, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from earmark.results import history
from earmark.results.result import Result
from earmark.store.mlflow_store import Store
from earmark.views.mlflow_study import StudyRun, grouped
from earmark.views.report.document import Document
from earmark.views.report.folder import COMMAND, PAGE
from earmark.views.report.selection import SMALL

if TYPE_CHECKING:
    from mlflow.entities import Run

# A run has HOLDS, with the name of a result, while that result's report is among its artifacts.
HOLDS, LOCATION = "earmark.report", "report"


def attach(
    store: Store, runs: Mapping[str, StudyRun], active: Mapping[str, "Run"], document: Callable[[Result], Document]
) -> None:
    """`active` holds MLflow's active runs by key. Each gets the report of the latest result that it is part of."""
    for keys in grouped((key for key in runs if key in active), lambda key: runs[key].result):
        result, own = runs[keys[0]].result, [active[key] for key in keys]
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
        location = f"{PAGE} in the run {first.info.run_name} ({first.info.run_id})"
        for run in own:
            if run.data.tags.get(LOCATION) != location:
                store.client.set_tag(run.info.run_id, LOCATION, location)


def detach(store: Store, run: "Run") -> None:
    if HOLDS in run.data.tags:
        store.remove_artifact(run, PAGE)
        if run.info.lifecycle_stage == "active":
            store.client.delete_tag(run.info.run_id, HOLDS)
