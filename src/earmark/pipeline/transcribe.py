"""The transcribe stage: ask engines for what the journal lacks, then write the journal's snapshot for DVC."""

import json
import logging
import os
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Any

import polars as pl

from earmark import credentials, environment
from earmark.billing.budget import Budget
from earmark.billing.quote import Work, quote
from earmark.config import consent
from earmark.config.execution import Execution
from earmark.engines.base import Engine, Local
from earmark.engines.service import Service
from earmark.engines.streaming import Streaming
from earmark.io.digests import file_digest
from earmark.io.files import alone
from earmark.io.json_files import read_json, write_json
from earmark.io.parquet import PART_ROWS, read_table, write_parts
from earmark.io.progress import bar
from earmark.pipeline.basis import basis
from earmark.pipeline.planned import read_planned
from earmark.runners.dispatch import Dispatcher
from earmark.runners.executor import execute, worker_count
from earmark.runners.masking import masked_attempt
from earmark.runners.tasks import rechecked, tasks
from earmark.runners.watching import EngineFiles, WatchedRecognition
from earmark.schemas import ANSWERED, FAILED, HYPOTHESES, TIMING
from earmark.store.journal import Attempt, Journal, open_journal
from earmark.workspace import RETRY_FAILED, Workspace

log = logging.getLogger(__name__)


@environment.masking_errors()
def transcribe(workspace: Workspace) -> None:
    plan, retry_failed = read_planned(workspace, "transcribe"), bool(os.environ.get(RETRY_FAILED))
    stored = read_json(workspace.plan / "transcribe.json")
    with open_journal(workspace.state) as journal, alone(workspace.state / "transcribe.lock", "transcribing"):
        quoted = quote(workspace, journal)
        budget = Budget(journal.ledger, quoted, retry_failed=retry_failed)
        pending = [(work, rows) for work in quoted.works if len(rows := work.wanted(retry_failed=retry_failed))]
        for work, _ in pending:
            check_ready(work.engine)
            consent.before_running(workspace, "engine", work.name, [work.engine])
        try:
            for work, rows in pending:
                log.info("%s: %d answers stored, %d to ask for.", work.name, work.cached, len(rows))
                _ask(workspace, journal, budget, work, rows, plan)
        finally:
            if account := budget.account():
                log.info(account)
        budget.finish()
        workspace.basis.unlink(missing_ok=True)
        write_parts(_snapshot(workspace, plan, quoted.works, journal), workspace.hypotheses)
        journal.note_absorbed(file_digest(workspace.hypotheses))
    write_json({"basis": basis(read_table(workspace.renders), stored["engines"])}, workspace.basis)


def check_ready(engine: Engine) -> None:
    engine.check_installed()
    for variable in engine.key_variables() if isinstance(engine, Service) else ():
        credentials.key(variable)


def _ask(
    workspace: Workspace, journal: Journal, budget: Budget, work: Work, rows: pl.DataFrame, plan: dict[str, Any]
) -> None:
    files = EngineFiles(work.name, work.engine, workspace.locate, work.planned["weights"]["sha256"])
    engine, weights = work.engine, files.weights
    asked = files.while_unchanged(tasks(workspace, rows, plan["rate_hz"], work.planned["take"]))
    if environment.hidden():
        journal.masked = partial(masked_attempt, engine, set(rows.drop_nulls("cuts")["key"]))
    with bar(work.name, len(rows)) as shown:
        if isinstance(engine, Service):
            Dispatcher(work.name, engine, journal, budget).run(workspace.locate, asked, shown.update)
            return
        assert isinstance(engine, Local)
        workers = min(plan["workers"] or worker_count(engine, weights.memory_bytes), len(rows))
        role = WatchedRecognition(engine, workspace.locate, engine.identity() | {"weights_sha256": weights.sha256})
        with closing(execute(role, asked, workers, Execution.planned(workspace.plan))) as attempts:
            for attempt in files.while_unchanged(attempts):
                journal.append([attempt])
                shown.update()


def _snapshot(
    workspace: Workspace, plan: dict[str, Any], works: list[Work], journal: Journal
) -> Iterator[pl.DataFrame]:
    imported, asked = read_table(workspace.plan / "imported.parquet"), {work.name: work for work in works}
    for name in plan["engines"]:
        if work := asked.get(name):
            yield from (_hypotheses(replace(work, rows=rows), journal) for rows in work.rows.iter_slices(PART_ROWS))
        else:
            yield from imported.filter(engine=name).iter_slices(PART_ROWS)


def _standing(work: Work, journal: Journal) -> pl.DataFrame:
    """The attempt for each key, after correcting those that the first release stored wrongly."""
    keys, in_pieces = work.rows["key"].drop_nulls(), set(work.rows.drop_nulls("cuts")["key"])
    standing, corrected = journal.standing(keys), False
    for stored in map(Attempt._make, standing.iter_rows()):
        if (checked := rechecked(work.engine, stored, in_pieces=stored.key in in_pieces)) != stored:
            journal.correct(checked)
            corrected = True
    # Another answer may stand now, and needs the same check.
    return _standing(work, journal) if corrected else standing


def _hypotheses(work: Work, journal: Journal) -> pl.DataFrame:
    engine, rows = work.engine, work.rows.rename({"error": "render_error"})
    rows = rows.join(_standing(work, journal), on="key", how="left", maintain_order="left")
    answers = rows.select(pl.when(pl.col("status") == ANSWERED).then("response"), "cuts").rows()
    texts = [raw and engine.collected(raw, in_pieces=bool(cuts)) for raw, cuts in answers]
    lasted_s = pl.Series([raw and engine.lasted_s(raw) for raw, _ in answers], dtype=pl.Float64)
    turns = [raw and engine.collected_turns(raw, in_pieces=bool(cuts)) for raw, cuts in answers]
    untimed = (None,) * len(TIMING)
    timings = [
        engine.timing(json.loads(raw)) if raw and not cuts and isinstance(engine, Streaming) else untimed
        for raw, cuts in answers
    ]
    rows = rows.with_columns(
        pl.col("status").fill_null(FAILED),
        *pl.DataFrame(timings, schema=TIMING, orient="row"),
        hypothesis=pl.Series(texts, dtype=pl.String),
        turns=pl.Series(turns, dtype=pl.String),
        error=pl.coalesce("error", "render_error"),
        mode=pl.lit(engine.MODE),
        duration_s=pl.coalesce(lasted_s, "duration_s"),
    )
    return rows.select(HYPOTHESES.names())
