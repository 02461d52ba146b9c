"""Opening a result from wherever it is stored: the workspace, a file, a git revision or an MLflow run."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from earmark.errors import BadInput
from earmark.io.digests import file_digest
from earmark.io.file_states import state
from earmark.io.git import commit_of
from earmark.io.parquet import Table, read_table
from earmark.results.result import CLIPS, STUDY, SUMMARY, Origin, Result, read_study
from earmark.schemas import MATERIAL
from earmark.scoring.clips import LATER, SCORED
from earmark.store.forgotten import Forgotten
from earmark.store.mlflow_store import Store, explained
from earmark.workspace import Workspace

CURRENT = "current"
FILES = (CLIPS, STUDY, SUMMARY)


class NoSuchRevision(BadInput):
    pass


def open_result(file: Path | None = None, revision: str | None = None, run: str | None = None) -> Result:
    """Open the one source that is named, or else the workspace's last run."""
    if sum(bool(source) for source in (file, revision, run)) > 1:
        raise BadInput("Name one source: FILE, --revision or --run.")
    found, workspace = _opened(file, revision, run), Workspace.here()
    # An old revision, or a folder from a colleague, may hold people whom this workspace has forgotten.
    return found.without(Forgotten.read(workspace)) if workspace else found


@contextmanager
def unchanged(scores: Path | None) -> Iterator[None]:
    """Raise if another process rewrites this folder of scores during the block, whose reads could then mix two runs."""
    files = [scores / name for name in FILES] if scores else []
    before = list(map(state, files))
    try:
        yield
    finally:
        if list(map(state, files)) != before:
            raise BadInput(f"{scores} changed while it was read. Let the run end, and give the command again.")


def _snapshot(scores: Path) -> Result:
    """Open a folder of scores with its clips held in memory, compressed, so that a later run cannot change them."""
    with unchanged(scores):
        return replace(Result.read(scores).detached(), folder=scores)


def _opened(file: Path | None, revision: str | None, run: str | None) -> Result:
    if file:
        return _from_file(file)
    if revision or run:
        with TemporaryDirectory() as scratch:
            found = _from_revision(revision, Path(scratch)) if revision else _from_run(str(run), Path(scratch))
            return found.detached()
    scores = Workspace.find().scores
    if not all((scores / name).exists() for name in FILES):
        raise BadInput("There are no scores yet, or only a part. Get some with `earmark run` or `dvc pull`.")
    return replace(_snapshot(scores), label=CURRENT)


def is_scored(path: Path) -> bool:
    return path.suffix.lower() == ".parquet" and "signature" in Table(path).columns


def _from_file(path: Path) -> Result:
    """Open a clips.parquet, with the description, summary and baseline that lie beside it."""
    path = path / CLIPS if path.is_dir() else path
    if path.suffix.lower() != ".parquet":
        raise BadInput(
            f"{path} is no Parquet file of scored clips. For transcripts, use `earmark score` or `earmark import`."
        )
    table, label = Table(path), f"file-{file_digest(path)[:8]}"
    # A bundle has no `noise`.
    if lacking := [name for name in (*MATERIAL, *SCORED, "in_base") if name not in {*table.columns, "noise", *LATER}]:
        raise BadInput(
            f"{path} is no table of scored clips: it lacks the column '{lacking[0]}'. Give data/scores/clips.parquet "
            "or a run's clips.parquet; for other transcripts use `earmark score` or `earmark import`."
        )
    if not len(first := table.rows(0, 1)):
        raise BadInput(f"{path} holds no clips.")
    if path.name != CLIPS or not path.with_name(STUDY).exists():
        found = Result.of_clips(table)
    elif path.with_name(SUMMARY).exists():
        found = _snapshot(path.parent)
    else:
        found = Result(read_study(path.with_name(STUDY)), table)
    if path.name == CLIPS and (baseline := path.with_name("baseline.parquet")).exists():
        both = Table(pl.concat([read_table(baseline), table.read()]))
        found = replace(found, table=both) if found.study["seed"] is not None else Result.of_clips(both)
        found = replace(found, condition=first["condition"][0])
    return replace(found, label=label)


def _from_revision(revision: str, scratch: Path) -> Result:
    workspace = Workspace.find()
    if not (commit := commit_of(workspace.root, revision)):
        raise NoSuchRevision(
            f"git knows no revision '{revision}'. See `git log`, or `dvc exp list --all-commits` for experiments."
        )
    fetch(workspace, commit, [f"data/scores/{name}" for name in FILES], scratch)
    found = _from_file(scratch / "data/scores")
    return replace(found, label=f"revision-{commit[:8]}", origin=Origin(git_commit=commit))


def fetch(workspace: Workspace, commit: str, paths: list[str], folder: Path, what: str = "scores") -> None:
    """Copy DVC outputs, as a commit records them, to the same paths from `folder` as they have from the workspace."""
    from dvc.repo import Repo

    project = workspace.project
    wanted = [f"/{Path(os.path.relpath(workspace.root / each, project)).as_posix()}" for each in paths]
    try:
        # `DVCFileSystem(rev=…)` would take git's root for the project's, which may be a subfolder.
        with Repo(str(project)) as repo, repo.switch(commit):
            files = repo.dvcfs
            for name in [name for path in wanted for name in (files.find(path) if files.isdir(path) else [path])]:
                target = folder / os.path.relpath(project / name.lstrip("/"), workspace.root)
                target.parent.mkdir(parents=True, exist_ok=True)
                with files.open(name, "rb") as source, target.open("wb") as copy:
                    shutil.copyfileobj(source, copy)
    except Exception as error:  # DVC lets each remote's own errors through
        raise BadInput(
            f"The {what} of revision {commit[:8]} are not on this machine ({type(error).__name__}). Check that it "
            "holds dvc.lock, and run `dvc fetch --all-commits` if they are only in a remote."
        ) from None


def _from_run(run_id: str, scratch: Path) -> Result:
    store = run = None
    try:
        store = Store(Workspace.find().home)
        run = store.client.get_run(run_id)
        # Opening the experiment fixes the paths of its artifacts if the workspace has moved.
        store.experiment(store.client.get_experiment(run.info.experiment_id).name)
        found = _from_file(Path(store.client.download_artifacts(run_id, "", str(scratch))))
    except BadInput:
        raise
    except Exception as error:  # MLflow lets its database's and its artifact stores' own errors through
        unknown = getattr(error, "error_code", None) in {"RESOURCE_DOES_NOT_EXIST", "INVALID_PARAMETER_VALUE"}
        if store and (isinstance(error, FileNotFoundError) if run else unknown):
            raise BadInput(
                f"MLflow has no Earmark run with the id '{run_id}'. Copy the Run ID from its page."
            ) from None
        raise BadInput(f"Cannot get the run '{run_id}' from MLflow: {explained(error)}") from None
    commit = run.data.tags.get("mlflow.source.git.commit")
    return replace(found, label=f"run-{run_id[:8]}", origin=Origin(git_commit=commit) if commit else Origin())
