"""Every result that the workspace has reported. MLflow is rebuilt from these.

Like the journal they live outside DVC's outputs, and `data/history` is their versioned copy.
"""

import shutil
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl

from earmark.digests import digest
from earmark.records import read_json, read_table, write_json, write_table

ORIGIN = "origin.json"


@dataclass(frozen=True)
class Result:
    """One study under one methodology: a folder shaped like `data/scores`."""

    folder: Path

    @cached_property
    def study(self) -> dict[str, Any]:
        return read_json(self.folder / "study.json")

    @cached_property
    def summary(self) -> pl.DataFrame:
        return read_table(self.folder / "summary.parquet")

    @cached_property
    def clips(self) -> pl.DataFrame:
        return read_table(self.folder / "clips.parquet")

    @cached_property
    def origin(self) -> dict[str, Any]:
        return read_json(self.folder / ORIGIN)


def write_result(folder: Path, study: dict[str, Any], summary: pl.DataFrame, clips: pl.DataFrame) -> Result:
    write_json(study, folder / "study.json")
    write_table(summary, folder / "summary.parquet")
    write_table(clips, folder / "clips.parquet")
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
    """Take in the results that a pull or a checkout brought."""
    _copy_newer(history, state / "results")


def snapshot(state: Path, history: Path) -> None:
    _copy_newer(state / "results", history)


def _in(folder: Path) -> list[Result]:
    return [Result(origin.parent) for origin in sorted(folder.glob(f"[!.]*/{ORIGIN}"))]


def _copy_newer(source: Path, target: Path) -> None:
    have = {result.folder.name: result.origin["reported_at"] for result in _in(target)}
    newer = [result for result in _in(source) if result.origin["reported_at"] > have.get(result.folder.name, "")]
    for result in newer:
        if not (target / result.folder.name).exists():
            _copy(result.folder, target / result.folder.name)
        write_json(result.origin, target / result.folder.name / ORIGIN)


def _copy(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".", dir=target.parent) as scratch:
        shutil.copytree(source, Path(scratch, "result"), copy_function=shutil.copyfile).rename(target)
