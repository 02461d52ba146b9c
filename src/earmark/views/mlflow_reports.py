"""Giving each MLflow run the report of the latest result that it is part of."""

from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

from earmark.results.history import Result
from earmark.store.mlflow_store import Store
from earmark.views.report.columns import shown_clips
from earmark.views.report.document import Document
from earmark.views.report.folder import COMMAND, PAGE
from earmark.views.report.selection import SMALL
from earmark.views.report.subject import Subject

REPORT = "earmark.report"


def attach(
    store: Store, results: list[Result], runs: Mapping[str, tuple[str, str | None]], ready: Document | None
) -> None:
    """`runs` has, by run key, a run's id and its REPORT tag. `ready` spares making one result's charts again."""
    # A DVC experiment that was not applied replaces no report.
    in_order = sorted(results, key=lambda result: not result.origin.get("experiment"))
    latest = {key: result for result in in_order for key in result.summary["run_key"]}
    for result in results:
        name = result.folder.name
        if stale := [run_id for key, (run_id, has) in runs.items() if latest.get(key) is result and has != name]:
            with TemporaryDirectory() as scratch:
                page = Path(scratch, PAGE)
                # No folder of audio is named, so none can reach a tracking server.
                html = _document(result, ready).html(f"{COMMAND} .earmark/results/{name}", limits=SMALL)
                page.write_bytes(html.encode())
                for run_id in stale:
                    store.client.log_artifact(run_id, str(page))
                    store.client.set_tag(run_id, REPORT, name)


def _document(result: Result, ready: Document | None) -> Document:
    if ready and ready.subject.summary["run_key"].equals(result.summary["run_key"]):
        return ready
    return Document(Subject(result.study, result.summary, shown_clips(result)))
