"""The report stage: keep the result, write its report, and bring MLflow up to date."""

import os
from dataclasses import replace

from earmark.config import params
from earmark.errors import EarmarkError
from earmark.io.digests import digest, software
from earmark.io.file_states import checksum
from earmark.io.git import git
from earmark.results import history
from earmark.results.result import Origin, Result
from earmark.views.report.document import Document
from earmark.workspace import STAGES, Workspace

# Earmark writes these files, so they do not make the repository dirty.
WRITTEN = [
    "dvc.lock",
    *(f"data/{name}" for name in ("answers", "forgotten", "metrics.json", "plots.json", ".gitignore")),
    *(f"data/{name}" for names in STAGES.values() for name in names),
]


def report(workspace: Workspace, result: Result, document: Document | None = None) -> int:
    """Return the number of new MLflow runs. Nothing is loaded or written if all is as the last report left it."""
    stamp = workspace.state / "reported.txt"
    # Only a request can tell what a server holds.
    if not os.environ.get("MLFLOW_TRACKING_URI") and stamp.exists() and stamp.read_bytes() == _state(workspace):
        return 0
    from earmark.views import mlflow_runs
    from earmark.views.report import folder

    origin = Origin(experiment=None if workspace.root == workspace.home else os.environ.get("DVC_EXP_NAME", "unnamed"))
    if commit := git(workspace.root, "rev-parse", "HEAD"):
        origin["git_commit"], origin["git_dirty"] = commit, "true" if _is_dirty(workspace) else "false"
    history.refill(workspace)
    history.keep(workspace, replace(result, origin=origin))
    history.share(workspace)
    document = document or Document(result, workspace)
    folder.write(document, workspace.report, folder.COMMAND, workspace.audio)
    _, added = mlflow_runs.sync(workspace, result.study["name"], document)
    stamp.write_bytes(b"" if os.environ.get("MLFLOW_TRACKING_URI") else _state(workspace))
    return added


def check_answered(result: Result) -> None:
    answering = {name for name, share in result.summary["engine", "coverage"].rows() if share}
    if failed := set(result.summary["engine"]) - answering:
        names = ", ".join(sorted(failed))
        raise EarmarkError(f"{names} failed on every clip. Fix the cause, then run `earmark run --retry-failed`.")


def _is_dirty(workspace: Workspace) -> bool:
    """Return whether git has uncommitted changes. In params.yaml only the choices count; `plan` writes the rest."""
    others = [":/", ":!params.yaml", *(f":!{name}" for name in WRITTEN)]
    changes = git(workspace.root, "status", "--porcelain", "--untracked-files=all", "--", *others)
    return bool(changes) or params.differs(workspace.params, git(workspace.root, "show", "HEAD:./params.yaml"))


def _state(workspace: Workspace) -> bytes:
    """Return a digest of all that the stage reads and writes."""
    kept = [*workspace.history.glob("*/*"), *workspace.results.glob("*/*")]
    # A kept result's tables never change, and a shard is named by its checksum, so the names of those are enough.
    read = [*workspace.scores.glob("*"), *workspace.report.glob("*"), *workspace.home.glob("mlflow.db*")]
    read += [path for path in kept if path.suffix == ".json"]
    named = [
        *kept,
        *workspace.audio.glob("*.zip"),
        *workspace.conf.glob("study/*"),
        *workspace.state.glob("forgotten/*"),
    ]
    contents = {str(path): checksum(path) for path in read if path.is_file()}
    return digest(contents, sorted(map(str, named)), software()).encode()
