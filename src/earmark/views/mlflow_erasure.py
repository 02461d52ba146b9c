"""Deleting the MLflow runs that hold a forgotten clip or belong to a forgotten study."""

import os
import sqlite3
import subprocess
import sys
from collections.abc import Collection
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from earmark.errors import EarmarkError
from earmark.io.parquet import Table
from earmark.results.history import study_of
from earmark.store.forgotten import Forgotten
from earmark.store.mlflow_store import KEY, VIEW_TAG, Store, explained
from earmark.views.mlflow_reports import detach
from earmark.workspace import Workspace

if TYPE_CHECKING:
    from mlflow.entities import Run

ERASED = "earmark.forgotten"  # an experiment's tag: the id of what it was last searched for


def erase_everywhere(workspace: Workspace, forgotten: Forgotten, studies: Collection[str], *, server: bool) -> None:
    """Other teams may share a server, so there only these studies and the forgotten ones are searched."""
    try:
        if (workspace.home / "mlflow.db").exists():
            erase(Store(workspace.home, local=True), forgotten, None)
        if server and os.environ.get("MLFLOW_TRACKING_URI"):
            erase(Store(workspace.home), forgotten, studies)
    except Exception as error:  # MLflow lets its database's and its artifact stores' own errors through
        raise EarmarkError(f"Cannot erase from MLflow: {explained(error)}\nThen give the command again.") from None


def erase(store: Store, forgotten: Forgotten, studies: Collection[str] | None) -> None:
    from mlflow.entities import ViewType

    for experiment in store.client.search_experiments(ViewType.ALL, max_results=50_000) if forgotten else ():
        study, tags = study_of(experiment.name), experiment.tags
        ours = studies is None or study in studies or forgotten.has_study(study, "")
        if not ours or VIEW_TAG not in tags or tags.get(ERASED) == forgotten.id:
            continue
        runs = [run for run in store.runs(store.experiment(experiment.name)) if KEY in run.data.tags]
        doomed = [run for run in runs if forgotten.has_study(study, _started(run)) or _holds(store, run, forgotten)]
        # A report covers all corpora of its result. The runs that stay get theirs again when they are next logged.
        for run in runs if doomed else ():
            detach(store, run)
        for run in doomed:
            for artifact in store.client.list_artifacts(run.info.run_id):
                store.remove_artifact(run, artifact.path)
            if run.info.lifecycle_stage == "active":
                # Without its key it no longer counts as a run that the user deleted, which is never logged again.
                store.client.delete_tag(run.info.run_id, KEY)
                store.client.delete_run(run.info.run_id)
        if doomed and not store.server:
            _collect_garbage(store, [run.info.run_id for run in doomed])
        store.client.set_experiment_tag(experiment.experiment_id, ERASED, forgotten.id)


def _started(run: "Run") -> str:
    return datetime.fromtimestamp(run.info.start_time / 1000, UTC).isoformat(timespec="microseconds")


def _holds(store: Store, run: "Run", forgotten: Forgotten) -> bool:
    names = [each.path for each in store.client.list_artifacts(run.info.run_id) if each.path.endswith(".parquet")]
    with TemporaryDirectory() as scratch:
        files = (Path(store.client.download_artifacts(run.info.run_id, name, scratch)) for name in names)
        return any(forgotten.are_in(Table(file)) for file in files)


def _collect_garbage(store: Store, run_ids: list[str]) -> None:
    """MLflow only marks a run as deleted, and removes it for good only by this command."""
    for start in range(0, len(run_ids), 500):
        command = [sys.executable, "-P", "-m", "mlflow", "gc", "--backend-store-uri", store.uri]
        command += ["--run-ids", ",".join(run_ids[start : start + 500])]
        subprocess.run(command, env=os.environ | {"MLFLOW_TRACKING_URI": store.uri}, capture_output=True, check=True)
    with closing(sqlite3.connect(store.database)) as connection:
        connection.execute("VACUUM")
