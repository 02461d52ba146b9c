"""Fetching a scored result from wherever it was stored."""

from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl

from earmark.analysis.comparison import VERSION, Statistics
from earmark.errors import BadInput
from earmark.io.digests import file_digest
from earmark.io.git import git
from earmark.io.json_files import read_json
from earmark.io.parquet import read_table
from earmark.results import bundled
from earmark.schemas import GROUPS, MATERIAL
from earmark.scoring.clips import SCORED, with_events
from earmark.store.mlflow_store import Store, explained
from earmark.workspace import Workspace


@dataclass(frozen=True)
class Source:
    label: str  # where it came from, fit for a name
    study: dict[str, Any]
    clips: pl.DataFrame
    git_commit: str | None = None
    condition: str | None = None  # that of a single run, whose baseline's clips come with it

    @property
    def statistics(self) -> Statistics:
        """As they were when it was scored. Results with version 1 of the detectors have version 1 of these too."""
        version = 1 if self.clips["detectors"][0] == 1 else VERSION
        return Statistics.parse(self.study["statistics"], "study.json").at_version(version)


class NoSuchRevision(BadInput):
    pass


def current(workspace: Workspace) -> Source:
    if not all((workspace.scores / name).exists() for name in ("clips.parquet", "study.json")):
        raise BadInput("There are no scores yet, or only a part. Get some with `earmark run` or `dvc pull`.")
    return replace(from_file(workspace.scores), label="current")


def is_scored(path: Path) -> bool:
    return path.suffix.lower() == ".parquet" and "signature" in read_table(path).columns


def from_file(path: Path) -> Source:
    """A run's or a study's clips.parquet. The baseline.parquet and study.json beside it are used if they are there."""
    path = path / "clips.parquet" if path.is_dir() else path
    if path.suffix.lower() != ".parquet":
        raise BadInput(
            f"{path} is no Parquet file of scored clips. For transcripts, use `earmark score` or `earmark import`."
        )
    clips = with_events(bundled.restored(read_table(path)))
    if lacking := [name for name in (*MATERIAL, *SCORED, "in_base") if name not in clips.columns]:
        raise BadInput(
            f"{path} is no table of scored clips: it lacks the column '{lacking[0]}'. Give data/scores/clips.parquet "
            "or a run's clips.parquet; for other transcripts use `earmark score` or `earmark import`."
        )
    baseline, described = path.with_name("baseline.parquet"), path.with_name("study.json")
    condition = None
    if path.name == "clips.parquet" and baseline.exists():
        condition = clips["condition"][0]
        clips = pl.concat([with_events(read_table(baseline)), clips])
    study = read_json(described) if path.name == "clips.parquet" and described.exists() else undescribed(clips)
    return Source(f"file-{file_digest(path)[:8]}", study, clips, condition=condition)


def from_revision(workspace: Workspace, revision: str) -> Source:
    commit = git(workspace.root, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")
    if not commit:
        raise NoSuchRevision(f"git knows no revision '{revision}'. See `git log`.")
    with TemporaryDirectory() as scratch:
        fetch(workspace, commit, ["data/scores/clips.parquet", "data/scores/study.json"], Path(scratch))
        found = from_file(Path(scratch, "data/scores"))
    return replace(found, label=f"revision-{commit[:8]}", git_commit=commit)


def fetch(workspace: Workspace, commit: str, paths: list[str], folder: Path) -> None:
    """Copy files or folders of the pipeline's outputs, as a commit records them, to the same paths under `folder`."""
    from dvc.api import DVCFileSystem

    try:
        files = DVCFileSystem(str(workspace.root), rev=commit)
        for name in (name for path in paths for name in (files.find(path) if files.isdir(path) else [path])):
            target = folder / name.lstrip("/")
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(files.read_bytes(name))
    except Exception as error:  # DVC lets each remote's own errors through
        raise BadInput(
            f"The scores of revision {commit[:8]} are not at hand ({type(error).__name__}). Check that it holds "
            "dvc.lock, and run `dvc fetch --all-commits` if they are only in a remote."
        ) from None


def from_run(home: Path, run_id: str) -> Source:
    store = run = None
    with TemporaryDirectory() as scratch:
        try:
            store = Store(home)
            run = store.client.get_run(run_id)
            store.experiment(
                store.client.get_experiment(run.info.experiment_id).name
            )  # mends a moved workspace's paths
            found = from_file(Path(store.client.download_artifacts(run_id, "", scratch)))
        except BadInput:
            raise
        except Exception as error:  # MLflow lets its database's and its artifact stores' own errors through
            unknown = getattr(error, "error_code", None) in {"RESOURCE_DOES_NOT_EXIST", "INVALID_PARAMETER_VALUE"}
            if store and (isinstance(error, FileNotFoundError) if run else unknown):
                raise BadInput(
                    f"MLflow has no Earmark run with the id '{run_id}'. Copy the Run ID from its page."
                ) from None
            raise BadInput(f"Cannot get the run '{run_id}' from MLflow: {explained(error)}") from None
    return replace(found, label=f"run-{run_id[:8]}", git_commit=run.data.tags.get("mlflow.source.git.commit"))


def undescribed(clips: pl.DataFrame) -> dict[str, Any]:
    parts: dict[str, Any] = {
        group: {name: {} for name in clips[column].unique().sort()} for group, column in GROUPS.items()
    }
    return {"name": "clips", "seed": None, "statistics": Statistics().model_dump()} | parts
