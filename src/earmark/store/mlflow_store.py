"""Which MLflow store a workspace uses, and its experiments."""

import logging
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from earmark.errors import EarmarkError
from earmark.store import mlflow_schema, mlflow_secrets

if TYPE_CHECKING:
    from mlflow.entities import Run

KEY = "earmark.run_key"
CURVE = "earmark.curve"  # the tag of a run that holds a curve of checkpoints
# Telemetry and a remote model catalogue are on unless these are set before MLflow is imported.
QUIET = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
}
# This tag holds the view that an experiment opens on, and marks the experiment as Earmark's.
VIEW_NAME = "earmark"
VIEW_TAG = f"mlflow.sharedViewState.{VIEW_NAME}"


def explained(error: Exception) -> str:
    """Say why the store could not be used, and the remedy, without any password."""
    if isinstance(error, EarmarkError):
        return str(error)
    reason = mlflow_secrets.hidden(str(error)).strip().partition("\n")[0]
    if os.environ.get("MLFLOW_TRACKING_URI"):
        return f"{reason}\nCheck MLFLOW_TRACKING_URI, and that its server is running."
    return (
        f"{reason}\nCheck that mlflow.db and mlruns can be written. If mlflow.db is damaged, restore it from a backup. "
        "Or rename it to get a new one, and keep it, since your own notes and tags are only there."
    )


class Store:
    def __init__(self, home: Path, *, local: bool = False) -> None:
        os.environ.update(QUIET)
        # With MLflow's default of seven retries, a server that is down delays a run by four minutes.
        os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "2")
        from mlflow import MlflowClient

        logging.getLogger("mlflow").setLevel(logging.WARNING)
        for handler in logging.getLogger("mlflow").handlers:
            handler.addFilter(mlflow_secrets.hide_in_record)
        # `server` and `uri` may hold a password, and must not be printed.
        self.server = None if local else os.environ.get("MLFLOW_TRACKING_URI")
        self.database, self.artifacts = home / "mlflow.db", home / "mlruns"
        self.uri = self.server or mlflow_schema.sqlite_uri(self.database)
        if not self.server:
            mlflow_schema.upgrade(self.database)
        self.client: MlflowClient = MlflowClient(self.uri)

    def runs(self, experiment: str) -> Iterator["Run"]:
        """Yield an experiment's runs, including those that were deleted."""
        from mlflow.entities import ViewType

        token = None
        while True:
            page = self.client.search_runs([experiment], run_view_type=ViewType.ALL, page_token=token)
            yield from page
            if not (token := page.token):
                return

    def remove_artifact(self, run: "Run", name: str) -> None:
        from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

        get_artifact_repository(run.info.artifact_uri, tracking_uri=self.uri).delete_artifacts(name)

    def experiment(self, name: str) -> str:
        """Return the id of the experiment of that name. It is made, restored or pointed at this folder as needed."""
        try:
            return self._experiment(name)
        except Exception as error:  # MLflow's own errors quote the URI, with its password
            raise EarmarkError(explained(error)) from None

    def _experiment(self, name: str) -> str:
        location = None if self.server else (self.artifacts / name).as_uri()
        found = self.client.get_experiment_by_name(name) or self.client.get_experiment(
            self.client.create_experiment(name, location)
        )
        if found.lifecycle_stage == "deleted":
            self.client.restore_experiment(found.experiment_id)
        if location and found.artifact_location != location:
            self._relocate(found.experiment_id, found.artifact_location, location)
        return str(found.experiment_id)

    def set_view(self, experiment: str, view: str) -> None:
        if self.client.get_experiment(experiment).tags.get(VIEW_TAG) != view:
            self.client.set_experiment_tag(experiment, VIEW_TAG, view)

    def _relocate(self, experiment_id: str, old: str, new: str) -> None:
        """Update the artifact paths after a workspace has moved. They are absolute, and MLflow cannot change them."""
        with closing(sqlite3.connect(self.database)) as connection, connection:
            connection.execute(
                "UPDATE experiments SET artifact_location = ? WHERE experiment_id = ?", [new, experiment_id]
            )
            connection.execute(
                "UPDATE runs SET artifact_uri = replace(artifact_uri, ?, ?) WHERE experiment_id = ?",
                [old, new, experiment_id],
            )
