"""The transcribe stage: ask engines for what the journal lacks, then write the journal's snapshot for DVC."""

import json
import logging
import os
from collections.abc import Iterator
from typing import Any

import polars as pl
from filelock import FileLock, Timeout

from earmark.audio import Pcm, pcm_digest
from earmark.digests import digest
from earmark.engines.base import Engine
from earmark.errors import EarmarkError
from earmark.records import FAILED, HYPOTHESES, read_json, read_table, write_json, write_table
from earmark.settings import build
from earmark.store import shards
from earmark.store.journal import Journal, open_journal
from earmark.sweep.basis import basis
from earmark.sweep.executor import Task, execute, worker_count
from earmark.sweep.progress import progress
from earmark.sweep.render import Renderer
from earmark.workspace import RETRY_FAILED, Workspace

log = logging.getLogger(__name__)


def hypothesis_key(identity: str, audio_sha256: str, language: str, cuts: str | None, take: int = 1) -> str:
    return digest(identity, audio_sha256, language, cuts, take)[:32]


def transcribe(workspace: Workspace) -> None:
    plan = read_json(workspace.plan / "transcribe.json")
    renders = read_table(workspace.renders)
    with open_journal(workspace.state) as journal, _alone(workspace):
        if workspace.hypotheses.exists():
            journal.absorb(read_table(workspace.hypotheses))
        tables = [
            _hypotheses(workspace, journal, renders, name, plan)
            if "settings" in planned
            else _imported(workspace, name)
            for name, planned in plan["engines"].items()
        ]
    workspace.basis.unlink(missing_ok=True)
    write_table(pl.concat(tables), workspace.hypotheses)
    write_json({"basis": basis(renders, plan["engines"])}, workspace.basis)


def _imported(workspace: Workspace, name: str) -> pl.DataFrame:
    return read_table(workspace.plan / "imported.parquet").filter(engine=name)


def _alone(workspace: Workspace) -> Any:
    """Hold the workspace's lock, so that two runs never ask for the same answer."""
    lock = FileLock(workspace.state / "transcribe.lock")
    try:
        return lock.acquire(timeout=0)
    except Timeout:
        log.info("Another run of this workspace is transcribing. Waiting for it.")
        return lock.acquire()


def _hypotheses(
    workspace: Workspace, journal: Journal, renders: pl.DataFrame, name: str, plan: dict[str, Any]
) -> pl.DataFrame:
    planned = plan["engines"][name]
    engine: Engine = build("engines", planned["settings"], name)
    identity = digest(planned["identity"])
    keys = [
        audio and hypothesis_key(identity, audio, lang, cuts)
        for audio, lang, cuts in renders.select("audio_sha256", "language", "cuts").rows()
    ]
    rows = renders.with_columns(engine=pl.lit(name), key=pl.Series(keys, dtype=pl.String))
    wanted = rows.drop_nulls("key").unique("key", maintain_order=True)
    settled = journal.standing(wanted["key"])
    if os.environ.get(RETRY_FAILED):
        settled = settled.filter(pl.col("status") != FAILED)
    missing = wanted.join(settled, on="key", how="anti", maintain_order="left")
    log.info("%s: %d answers stored, %d to ask for.", name, len(wanted) - len(missing), len(missing))
    if len(missing):
        weights = engine.weights(workspace.locate, download=True)
        if weights.sha256 != planned["weights"]["sha256"]:
            raise EarmarkError(
                f"The weights of {name} are not those in the manifest. Run `dvc repro` again to use these."
            )
        workers = min(plan["workers"] or worker_count(engine, weights.memory_bytes), len(missing))
        tasks = _tasks(workspace, missing, plan["rate_hz"])
        for attempt in progress(execute(engine, workspace.locate, tasks, workers), name, len(missing)):
            journal.append([attempt])

    rows = rows.rename({"error": "render_error"})
    rows = rows.join(journal.standing(wanted["key"]), on="key", how="left", maintain_order="left")
    texts = [
        raw and engine.collected(raw, in_pieces=bool(cuts)) for raw, cuts in rows.select("response", "cuts").rows()
    ]
    rows = rows.with_columns(
        pl.col("status").fill_null(FAILED),
        hypothesis=pl.Series(texts, dtype=pl.String),
        error=pl.coalesce("error", "render_error"),
    )
    return rows.select(HYPOTHESES.names())


def _tasks(workspace: Workspace, missing: pl.DataFrame, rate_hz: int) -> Iterator[Task]:
    for (shard,), rows in missing.group_by("shard", maintain_order=True):
        stored = shards.read(workspace.audio / shard, rows["recipe"]) if shard else _rendered_again(workspace, rows)
        for row, pcm in zip(rows.iter_rows(named=True), stored, strict=True):
            if pcm_digest(pcm, rate_hz) != row["audio_sha256"]:
                raise EarmarkError(
                    f"The audio of {row['clip_id']} under {row['condition']} does not match its checksum. "
                    "Run `dvc pull`, or delete data/rendered to render it afresh."
                )
            yield Task(row["key"], pcm, rate_hz, row["language"], json.loads(row["cuts"] or "null"))


def _rendered_again(workspace: Workspace, rows: pl.DataFrame) -> Iterator[Pcm]:
    """Audio of which `prepare` had only the checksums."""
    renderer = Renderer(workspace)
    return (renderer.render(recipe, download=True)[0] for recipe in rows["recipe"])
