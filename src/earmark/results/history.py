"""Every result that the workspace has reported. MLflow is rebuilt from these.

Like the journal they live outside DVC's outputs, and `data/history` is their versioned copy.
"""

import re
import shutil
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from earmark.errors import BadInput, Damaged
from earmark.io.digests import digest
from earmark.io.files import replacing, scratch_for
from earmark.io.json_files import read_json, write_json
from earmark.io.parquet import LargeTable, check_table, read_table, write_table

ORIGIN = "origin.json"
# Written last, and taken away first, so that it stands only beside the files that belong to it.
CLIPS = "clips.parquet"
OUTSIDE_NAME = re.compile(r".*-(file|revision|run)-\w{8}", re.DOTALL)


@dataclass(frozen=True)
class Result:
    """One study under one methodology: a folder shaped like `data/scores`."""

    folder: Path

    @cached_property
    def study(self) -> dict[str, Any]:
        return read_json(self.file("study.json"))

    @cached_property
    def summary(self) -> pl.DataFrame:
        return read_table(self.file("summary.parquet"))

    @cached_property
    def clips(self) -> pl.DataFrame:
        return read_table(self.file(CLIPS))

    @cached_property
    def stored_clips(self) -> LargeTable:
        """For reading only some columns or runs."""
        return LargeTable(self.file(CLIPS))

    @cached_property
    def predictors(self) -> pl.DataFrame:
        return read_table(self.file("predictors.parquet"))

    @cached_property
    def origin(self) -> dict[str, Any]:
        return read_json(self.folder / ORIGIN)

    @property
    def is_outside(self) -> bool:
        """Whether `earmark rescore` made it from a file, a revision or a run. Its answers may be anyone's."""
        # The first release set no mark. It named such a result after its source, and gave it no predictors.
        unmarked = OUTSIDE_NAME.fullmatch(self.study["name"]) and not (self.folder / "predictors.parquet").exists()
        return bool(self.study.get("outside") or unmarked)

    def file(self, name: str) -> Path:
        for needed in (CLIPS, name):
            if not (self.folder / needed).exists():
                first = "Delete that folder. " if (self.folder / ORIGIN).exists() else ""
                raise BadInput(f"{self.folder} lacks {needed}. {first}Get the scores with `earmark run` or `dvc pull`.")
        return self.folder / name


def write_result(folder: Path, study: dict[str, Any], summary: pl.DataFrame, clips: pl.DataFrame) -> Result:
    write_json(study, folder / "study.json")
    write_table(summary, folder / "summary.parquet")
    write_table(clips, folder / CLIPS)
    return Result(folder)


def kept(state: Path) -> list[Result]:
    """The kept results, in the order in which they were last reported."""
    return sorted(_in(state / "results"), key=lambda result: result.origin["reported_at"])


def keep(state: Path, result: Result, git: dict[str, str], experiment: str | None = None) -> None:
    """`experiment` names the DVC experiment that got this result in a copy of the workspace."""
    target = Result(state / "results" / digest(result.summary["run_key"].to_list())[:16])
    known = (target.folder / ORIGIN).exists()
    if known and (experiment or (target == kept(state)[-1] and not target.origin["experiment"])):
        return
    if not target.folder.exists():
        _copy(result.folder, target.folder)
    now = {"experiment": experiment, "reported_at": datetime.now(UTC).isoformat()}
    write_json((target.origin if known else git) | now, target.folder / ORIGIN)


def refill(state: Path, history: Path) -> None:
    """Take in the results that a pull or a checkout brought, and mend either copy from the other."""
    _mend(state / "results", history)
    _copy_newer(history, state / "results")


def snapshot(state: Path, history: Path) -> None:
    _copy_newer(state / "results", history)


def _mend(results: Path, history: Path) -> None:
    """Reads only the files that have changed since it last ran."""
    if not results.exists():
        return
    stamp = results / ".checked"
    since_ns = stamp.stat().st_mtime_ns if stamp.exists() else 0
    for source, target in ((results, history), (history, results)):
        for file in source.glob("[!.]*/[!.]*"):
            twin = target / file.relative_to(source)
            suspect = twin.parent.exists() and not (twin.exists() and twin.stat().st_ctime_ns < since_ns)
            if suspect and not _whole(twin) and _whole(file):
                with replacing(twin) as scratch:
                    shutil.copyfile(file, scratch)
    stamp.touch()


def check_record(path: Path) -> None:
    (read_json if path.suffix == ".json" else check_table)(path)


def _whole(file: Path) -> bool:
    try:
        check_record(file)
    except (Damaged, FileNotFoundError):
        return False
    return True


def _in(folder: Path) -> list[Result]:
    return [Result(origin.parent) for origin in sorted(folder.glob(f"[!.]*/{ORIGIN}"))]


def _copy_newer(source: Path, target: Path) -> None:
    have = {result.folder.name: result.origin["reported_at"] for result in _in(target)}
    newer = [result for result in _in(source) if result.origin["reported_at"] > have.get(result.folder.name, "")]
    for result in newer:
        if (target / result.folder.name).exists():
            write_json(result.origin, target / result.folder.name / ORIGIN)
        else:
            _copy(result.folder, target / result.folder.name)


def _copy(source: Path, target: Path) -> None:
    with scratch_for(target.with_name("result")) as scratch:
        scratch.mkdir()
        for file in source.glob("[!.]*"):
            if file.suffix in {".json", ".parquet"}:
                check_record(file)
                shutil.copyfile(file, scratch / file.name)
        scratch.rename(target)
