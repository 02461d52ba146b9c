"""Every result that the workspace has reported. MLflow is rebuilt from these.

They are kept outside DVC's outputs, and data/history is a versioned copy of those whose study the workspace still has.
"""

import re
import shutil
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import cast

from earmark.errors import Damaged
from earmark.io.digests import digest
from earmark.io.files import remove, replacing, scratch_for
from earmark.io.json_files import read_json, write_json
from earmark.io.parquet import check_table
from earmark.results.result import STUDY, Origin, Result, read_study
from earmark.schemas import now
from earmark.workspace import Workspace

ORIGIN = "origin.json"
# `earmark rescore` names its result after the study and the source.
RESCORED_NAME = re.compile(r"(.*?)(-(file|revision|run)-\w{8})+", re.DOTALL)


def kept(workspace: Workspace) -> list[Result]:
    """Return the kept results, in the order in which they were last reported."""
    found = (replace(Result.read(folder), origin=origin) for folder, origin in _origins(workspace.results).items())
    return sorted(found, key=lambda result: result.origin["reported_at"])


def name_of(result: Result) -> str:
    return digest(result.summary["run_key"].to_list())[:16]


def study_of(name: str) -> str:
    """Return the study that a result of this name belongs to."""
    return rescored[1] if (rescored := RESCORED_NAME.fullmatch(name)) else name


def keep(workspace: Workspace, result: Result) -> None:
    """Keep a result, or mark it as the latest if it is kept already. A DVC experiment is never the latest."""
    folder, origins = workspace.results / name_of(result), _origins(workspace.results)
    experiment = result.origin.get("experiment")
    if known := origins.get(folder):
        latest = max(origins.values(), key=lambda origin: origin["reported_at"])
        # An engine's step and tags are no part of a result's name.
        relabelled = read_study(folder / STUDY).get("labels") != result.study.get("labels")
        if experiment or (known is latest and not known.get("experiment") and not relabelled):
            return
        if relabelled:
            write_json(result.study, folder / STUDY)
    elif not folder.exists():
        _fill(folder, partial(_copy_files, result.folder) if result.folder else result.save)
    time = result.origin.get("reported_at") or now()
    write_json({**(known or result.origin), "experiment": experiment, "reported_at": time}, folder / ORIGIN)


def discard(workspace: Workspace, result: Result) -> None:
    for place in (workspace.history, workspace.results):
        _remove(place / cast(Path, result.folder).name)


def refill(workspace: Workspace) -> None:
    """Take in the results that a pull or a checkout brought, and repair either copy from the other."""
    _repair(workspace.results, workspace.history)
    _copy_newer(workspace.history, workspace.results, lambda folder: True)


def share(workspace: Workspace) -> None:
    """Make data/history hold the results of the studies that the workspace has, and no others."""
    refill(workspace)
    for folder in of_deleted_studies(workspace):
        _remove(folder)
    _copy_newer(workspace.results, workspace.history, partial(_has_its_study, workspace))


def of_deleted_studies(workspace: Workspace) -> list[Path]:
    return [folder for folder in _origins(workspace.history) if not _has_its_study(workspace, folder)]


def _has_its_study(workspace: Workspace, folder: Path) -> bool:
    return workspace.has_study(study_of(read_study(folder / STUDY)["name"]))


def _repair(results: Path, history: Path) -> None:
    """Check only the files that have changed since the last time."""
    if not results.exists():
        return
    stamp = results / ".checked"
    since_ns = stamp.stat().st_mtime_ns if stamp.exists() else 0
    for source, target in ((results, history), (history, results)):
        for file in source.glob("[!.]*/[!.]*"):
            twin = target / file.relative_to(source)
            suspect = twin.parent.exists() and not (twin.exists() and twin.stat().st_ctime_ns < since_ns)
            if suspect and not _is_whole(twin) and _is_whole(file):
                with replacing(twin) as scratch:
                    shutil.copyfile(file, scratch)
    stamp.touch()


def _check(file: Path) -> None:
    (read_json if file.suffix == ".json" else check_table)(file)


def _is_whole(file: Path) -> bool:
    try:
        _check(file)
    except (Damaged, FileNotFoundError):
        return False
    return True


def _origins(place: Path) -> dict[Path, Origin]:
    return {file.parent: cast(Origin, read_json(file)) for file in sorted(place.glob(f"[!.]*/{ORIGIN}"))}


def _copy_newer(source: Path, target: Path, wanted: Callable[[Path], bool]) -> None:
    have = {folder.name: origin["reported_at"] for folder, origin in _origins(target).items()}
    for folder, origin in _origins(source).items():
        if origin["reported_at"] > have.get(folder.name, "") and wanted(folder):
            if (target / folder.name).exists():
                write_json(read_json(folder / STUDY), target / folder.name / STUDY)
                write_json(origin, target / folder.name / ORIGIN)
            else:
                _fill(target / folder.name, partial(_copy_files, folder))


def _fill(folder: Path, write: Callable[[Path], object]) -> None:
    with scratch_for(folder.with_name("result")) as scratch:
        scratch.mkdir()
        write(scratch)
        scratch.rename(folder)


def _remove(folder: Path) -> None:
    """Rename the folder first, so that a kill leaves no half of a result."""
    if folder.exists():
        with scratch_for(folder.with_name("result")) as scratch:
            remove(folder.rename(scratch))


def _copy_files(source: Path, target: Path) -> None:
    for file in (file for file in source.glob("[!.]*") if file.suffix in {".json", ".parquet"}):
        _check(file)
        shutil.copyfile(file, target / file.name)
