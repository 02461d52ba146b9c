"""Deleting the MLflow runs that hold a forgotten clip or belong to a forgotten study."""

import os
import sqlite3
from collections.abc import Collection
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from earmark.errors import EarmarkError
from earmark.io.parquet import Table
from earmark.results.history import study_of
from earmark.store.forgotten import EARLIEST, Forgotten
from earmark.store.mlflow_store import CURVE, KEY, VIEW_TAG, Store, explained
from earmark.views.mlflow_reports import detach
from earmark.workspace import Workspace

if TYPE_CHECKING:
    from mlflow.entities import Run

SEARCHED = "earmark.forgotten"  # a run's tag: the id of what it is known not to hold
ERASING = "earmark.erasing"  # the tag of a run whose artifacts are being removed, in case a kill interrupts that


def erase_everywhere(workspace: Workspace, forgotten: Forgotten, studies: Collection[str], *, server: bool) -> None:
    """Erase from the local store and the server. A server may be shared, so only our own studies are searched there."""
    try:
        if (workspace.home / "mlflow.db").exists():
            erase(Store(workspace.home, local=True), forgotten, None, thorough=True)
        if server and os.environ.get("MLFLOW_TRACKING_URI"):
            erase(Store(workspace.home), forgotten, studies, thorough=True)
    except Exception as error:  # MLflow lets its database's and its artifact stores' own errors through
        raise EarmarkError(f"Cannot erase from MLflow: {explained(error)}\nThen give the command again.") from None


def erase(store: Store, forgotten: Forgotten, studies: Collection[str] | None, *, thorough: bool = False) -> None:
    """Search the runs that are new since the last search. Without `thorough`, a deleted run alone starts no search."""
    from mlflow.entities import ViewType

    if not forgotten:
        return
    for experiment in store.client.search_experiments(ViewType.ALL, max_results=50_000):
        study = study_of(experiment.name)
        if VIEW_TAG in experiment.tags and (
            studies is None or study in studies or forgotten.has_study(study, EARLIEST)
        ):
            runs = [run for run in store.runs(experiment.experiment_id) if KEY in run.data.tags]
            if any(run.data.tags.get(SEARCHED) != forgotten.id and _is_active(run) for run in runs) or thorough:
                _erase_runs(store, study, runs, forgotten)


def _erase_runs(store: Store, study: str, runs: list["Run"], forgotten: Forgotten) -> None:
    new = [run for run in runs if run.data.tags.get(SEARCHED) != forgotten.id]
    to_delete = [run for run in new if forgotten.has_study(study, _started(run)) or _holds(store, run, forgotten)]
    if to_delete:
        # A curve repeats the figures of other runs. It is logged again from those that stay.
        to_delete += [run for run in runs if CURVE in run.data.tags and run not in to_delete]
        # A report covers all corpora of its result. The runs that stay get theirs again when they are next logged.
        for run in runs:
            detach(store, run)
    for run in to_delete:
        if _is_active(run):
            store.client.set_tag(run.info.run_id, ERASING, "true")
        # A deleted run cannot be tagged, so remove its tables last: after a kill, they show that it must be erased.
        artifacts = store.client.list_artifacts(run.info.run_id)
        for artifact in sorted(artifacts, key=lambda each: each.path.endswith(".parquet")):
            store.remove_artifact(run, artifact.path)
        if _is_active(run):
            # Without its key it no longer counts as a run that the user deleted, which is never logged again.
            store.client.delete_tag(run.info.run_id, KEY)
            store.client.delete_run(run.info.run_id)
    if to_delete and not store.server:
        _collect_garbage(store, [run.info.run_id for run in to_delete])
    for run in new:
        if run not in to_delete and _is_active(run) and run.info.status == "FINISHED":
            store.client.set_tag(run.info.run_id, SEARCHED, forgotten.id)


def _is_active(run: "Run") -> bool:
    return bool(run.info.lifecycle_stage == "active")


def _started(run: "Run") -> str:
    return datetime.fromtimestamp(run.info.start_time / 1000, UTC).isoformat(timespec="microseconds")


def _holds(store: Store, run: "Run", forgotten: Forgotten) -> bool:
    if ERASING in run.data.tags:
        return True
    names = [each.path for each in store.client.list_artifacts(run.info.run_id)]
    with TemporaryDirectory() as scratch:
        files = (
            Path(store.client.download_artifacts(run.info.run_id, name, scratch))
            for name in names
            if name.endswith(".parquet")
        )
        return any(forgotten.are_in(Table(file)) for file in files)


def _collect_garbage(store: Store, run_ids: list[str]) -> None:
    """Remove deleted runs from the database. `mlflow gc` makes the same call, but would empty the user's trash too."""
    for run_id in run_ids:
        store.client._tracking_client.store._hard_delete_run(run_id)
    with closing(sqlite3.connect(store.database)) as connection:
        connection.execute("VACUUM")
