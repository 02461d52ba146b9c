"""The transcribe stage: ask engines for what the journal lacks, then write the table of hypotheses."""

import json
import logging
import os
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial

import polars as pl

from earmark import environment
from earmark.analysis.latency import with_clean_edges
from earmark.audio import Pcm, pcm_digest
from earmark.billing.budget import Budget
from earmark.billing.quote import EngineQuote, Quote, quote
from earmark.config import consent
from earmark.config.execution import Execution
from earmark.config.planned import TranscribePlan, plan_id, score_plan, transcribe_plan
from earmark.engines.base import Engine, Local
from earmark.engines.service import Service
from earmark.engines.streaming import Streaming
from earmark.errors import LISTED_PROBLEMS, EarmarkError
from earmark.io.digests import digest
from earmark.io.dvc import INTERRUPTED
from earmark.io.files import alone
from earmark.io.json_files import write_json
from earmark.io.parquet import PART_ROWS, read_table, write_parts
from earmark.io.progress import progress
from earmark.pipeline.render import Renderer
from earmark.runners.deleting import account_of
from earmark.runners.dispatch import Dispatcher
from earmark.runners.local import execute, gpus_for, worker_count
from earmark.runners.masking import masked_attempt
from earmark.runners.recognition import Recognition
from earmark.runners.tasks import Task, rechecked
from earmark.runners.watching import EngineFiles
from earmark.schemas import ANSWERED, BASELINE, CLIPS, FAILED, HYPOTHESES, TIMING, completed
from earmark.store import shards
from earmark.store.answers import Answers, open_answers
from earmark.store.forgotten import OWN, SECOND_VOICE
from earmark.store.journal import Attempt, Journal
from earmark.store.keys import uses_of
from earmark.workspace import RETRY_FAILED, Workspace

log = logging.getLogger(__name__)

STILL_HELD = (
    "These uploads and jobs are still at their providers: %s. `earmark run --retry-failed` fetches the jobs that are "
    "paid for, and then deletes them all. If their engine has left the study, delete them at the provider."
)


@environment.masking_errors()
def transcribe(workspace: Workspace, *, retry_failed: bool = False) -> None:
    plan, retry_failed = transcribe_plan(workspace), retry_failed or bool(os.environ.get(RETRY_FAILED))
    with open_answers(workspace) as answers, alone(workspace.state / "transcribe.lock", "transcribing"):
        journal, quoted = answers.journal, claimed(workspace, answers)
        if quoted.gated(retry_failed=retry_failed) and (warning := answers.unpulled()):
            raise EarmarkError(warning)
        budget = Budget(journal.ledger, quoted, retry_failed=retry_failed)
        pending = [(part, rows) for part in quoted.engines if len(rows := part.wanted(retry_failed=retry_failed))]
        for part, _ in pending:
            check_ready(part.engine)
            consent.before_running(workspace, "engine", part.name, [part.engine])
        _delete_leftovers(workspace, journal, budget, quoted)
        try:
            with answers.sealing(plan["study"]):
                for part, rows in pending:
                    log.info("%s: %d answers stored, %d to ask for.", part.name, part.cached, len(rows))
                    _ask(workspace, journal, budget, part, rows, plan)
        finally:
            if account := budget.account():
                log.info(account)
            _report_held(journal)
        budget.finish()
        workspace.answered_plan.unlink(missing_ok=True)
        write_parts(_table(workspace, plan, quoted.engines, journal), workspace.hypotheses)
    engines = transcribe_plan(workspace, masked=True)["engines"]
    write_json({"basis": plan_id(read_table(workspace.renders), engines)}, workspace.answered_plan)


def claimed(workspace: Workspace, answers: Answers) -> Quote:
    """Quote the prepared study, record which clips each of its keys belongs to, and seal the answers that it has."""
    quoted, plan = quote(workspace, answers.journal), score_plan(workspace)
    clips = completed(read_table(workspace.plan / "clips.parquet"), CLIPS).select(*dict.fromkeys(OWN + SECOND_VOICE))
    traits = pl.DataFrame([{"condition": name, **each} for name, each in plan["conditions"].items()])
    for part in quoted.engines:
        rows = part.rows.join(clips, ["corpus", "clip_id"]).join(traits, "condition")
        answers.journal.add([], uses_of(plan["study"]["name"], rows))
    answers.seal()
    return quoted


def check_ready(engine: Engine) -> None:
    engine.check_installed()
    if isinstance(engine, Service):
        engine.check_account()


def _delete_leftovers(workspace: Workspace, journal: Journal, budget: Budget, quoted: Quote) -> None:
    """Delete the uploads and jobs that an earlier run left at a provider, even if no clip is left to ask for."""
    for part in quoted.engines:
        if isinstance(part.engine, Service) and journal.ledger.held(account_of(part.engine)):
            try:
                check_ready(part.engine)
                Dispatcher(part.name, part.engine, journal, budget).run(workspace.locate, iter(()), lambda: None)
            except EarmarkError as error:
                if INTERRUPTED.is_set():
                    raise
                log.warning("The provider of %s still holds uploads of an earlier run. %s", part.name, error)


def _report_held(journal: Journal) -> None:
    """Name what remains at providers. Say it once, since the user may delete it there."""
    if (names := journal.ledger.all_held()) and not journal.has_note(told := f"told of {digest(names)}"):
        more = f" and {len(names) - LISTED_PROBLEMS} more" if len(names) > LISTED_PROBLEMS else ""
        log.warning(STILL_HELD, ", ".join(names[:LISTED_PROBLEMS]) + more)
        journal.note(told)


def _ask(
    workspace: Workspace, journal: Journal, budget: Budget, part: EngineQuote, rows: pl.DataFrame, plan: TranscribePlan
) -> None:
    files = EngineFiles(part.name, part.engine, workspace.locate, part.planned["weights"]["sha256"])
    engine, weights = part.engine, files.weights
    asked = files.while_unchanged(_tasks(workspace, rows, plan["rate_hz"], part.planned["take"]))
    if environment.hidden():
        journal.masked = partial(masked_attempt, engine, set(rows.drop_nulls("cuts")["key"]))
    with progress(part.name, len(rows)) as shown:
        if isinstance(engine, Service):
            Dispatcher(part.name, engine, journal, budget).run(workspace.locate, asked, shown.update)
            return
        assert isinstance(engine, Local)
        execution = Execution.planned(workspace.plan)
        gpus = gpus_for(engine, weights.memory_bytes, execution)
        workers = min(plan["workers"] or worker_count(engine, weights.memory_bytes, gpus), len(rows))
        if gpus:
            log.info("%s: workers: %d; GPUs: %s.", part.name, workers, ", ".join(sorted(set(gpus[:workers]))))
        role = Recognition(engine, workspace.locate, engine.identity() | {"weights_sha256": weights.sha256}, part.name)
        with closing(execute(role, asked, workers, execution, gpus)) as attempts:
            for attempt in files.while_unchanged(attempts):
                journal.append(attempt)
                shown.update()


def _tasks(workspace: Workspace, wanted: pl.DataFrame, rate_hz: int, take: int) -> Iterator[Task]:
    for (shard,), rows in wanted.group_by("shard", maintain_order=True):
        stored = shards.read(workspace.audio / shard, rows["recipe"]) if shard else _rendered_again(workspace, rows)
        for row, pcm in zip(rows.iter_rows(named=True), stored, strict=True):
            if pcm_digest(pcm, rate_hz) != row["audio_sha256"]:
                raise EarmarkError(
                    f"The audio of {row['clip_id']} under {row['condition']} does not match its checksum. "
                    "Run `dvc pull`, or delete data/rendered to render it afresh."
                )
            cuts, columns = json.loads(row["cuts"] or "null"), json.loads(row["given"] or "{}")
            yield Task(row["key"], pcm, rate_hz, row["language"], cuts, take, row["script"], columns)


def _rendered_again(workspace: Workspace, rows: pl.DataFrame) -> Iterator[Pcm]:
    """Render audio of which `prepare` had only the checksums."""
    renderer = Renderer(workspace)
    return (renderer.render(recipe, download=True)[0] for recipe in rows["recipe"])


def _table(
    workspace: Workspace, plan: TranscribePlan, engines: list[EngineQuote], journal: Journal
) -> Iterator[pl.DataFrame]:
    imported, asked = read_table(workspace.plan / "imported.parquet"), {part.name: part for part in engines}
    for name in plan["engines"]:
        if part := asked.get(name):
            slices = _with_stops(part).iter_slices(PART_ROWS)
            yield from (_hypotheses(replace(part, rows=rows), journal) for rows in slices)
        else:
            yield from imported.filter(engine=name).iter_slices(PART_ROWS)


def _with_stops(part: EngineQuote) -> pl.DataFrame:
    """Add for a stream the time at which the speaker stops. Scoring drops it where a condition removes the speech."""
    rows = part.rows
    if not isinstance(part.engine, Streaming):
        return rows.with_columns(stop_ms=None)
    edges = with_clean_edges(rows.with_columns(speechless=False), rows.filter(condition=BASELINE))
    return rows.with_columns(stop_ms=1000 * edges["speech_end_s"])


def _standing(part: EngineQuote, journal: Journal) -> pl.DataFrame:
    """Return the attempt for each key, after correcting those that format 1 stored wrongly."""
    keys, in_pieces = part.rows["key"].drop_nulls(), set(part.rows.drop_nulls("cuts")["key"])
    standing, corrected = journal.standing(keys), False
    for stored in map(Attempt._make, standing.iter_rows()):
        if (checked := rechecked(part.engine, stored, in_pieces=stored.key in in_pieces)) != stored:
            journal.correct(checked)
            corrected = True
    # Another answer may count now, and needs the same check.
    return _standing(part, journal) if corrected else standing


def _hypotheses(part: EngineQuote, journal: Journal) -> pl.DataFrame:
    engine, rows = part.engine, part.rows.rename({"error": "render_error"})
    rows = rows.join(_standing(part, journal), on="key", how="left", maintain_order="left")
    answers = rows.select(pl.when(pl.col("status") == ANSWERED).then("response"), "cuts").rows()
    texts = [raw and engine.collected(raw, in_pieces=bool(cuts)) for raw, cuts in answers]
    lasted_s = pl.Series([raw and engine.lasted_s(raw) for raw, _ in answers], dtype=pl.Float64)
    turns = [raw and engine.collected_turns(raw, in_pieces=bool(cuts)) for raw, cuts in answers]
    timings = [
        _timing(engine, None if cuts else raw, stop_ms)
        for (raw, cuts), stop_ms in zip(answers, rows["stop_ms"], strict=True)
    ]
    rows = rows.with_columns(
        pl.col("status").fill_null(FAILED),
        *pl.DataFrame(timings, schema=TIMING | {"text_at_stop": pl.String}, orient="row"),
        hypothesis=pl.Series(texts, dtype=pl.String),
        turns=pl.Series(turns, dtype=pl.String),
        error=pl.coalesce("error", "render_error"),
        mode=pl.lit(engine.MODE),
        duration_s=pl.coalesce(lasted_s, "duration_s"),
    )
    return rows.select(HYPOTHESES.names())


def _timing(engine: Engine, raw: str | None, stop_ms: float | None) -> tuple[object, ...]:
    """Return a stream's timing, and then its text at the stop."""
    if not (raw and isinstance(engine, Streaming)):
        return (None,) * (len(TIMING) + 1)
    response = json.loads(raw)
    return *engine.timing(response), None if stop_ms is None else engine.text_at(response, stop_ms)
