"""`earmark drift`: asking the hosted engines again for some clips.

It is the transcribe stage, run on a temporary plan with fewer clips and a take of its own. So its answers have keys
that no study scores, and are quoted, capped, sealed and erased like all others.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

import polars as pl

from earmark.billing.quote import Quote, quote
from earmark.config import consent
from earmark.config.planned import plan_id, transcribe_plan
from earmark.engines.service import Service
from earmark.errors import BadInput
from earmark.io.digests import digest
from earmark.io.files import scratch_for
from earmark.io.json_files import read_json, write_json
from earmark.io.parquet import Table, read_table, write_table
from earmark.pipeline import plan, upkeep
from earmark.pipeline.current import OUTDATED, checked_plan
from earmark.pipeline.preview import Preview
from earmark.pipeline.score import answered_id
from earmark.pipeline.transcribe import transcribe
from earmark.results import drift
from earmark.results.result import Result
from earmark.settings import build
from earmark.store.answers import Answers
from earmark.workspace import Workspace

# An unfinished check is resumed only within this time, since older answers may be those of an earlier model.
RESUMES_WITHIN = timedelta(days=5)
AWAITS_APPROVAL_S = 3600


@dataclass(frozen=True)
class _Scratch(Preview):
    """A workspace whose table of hypotheses is temporary too."""

    @property
    def hypotheses(self) -> Path:  # type: ignore[override]
        return self.scratch / "hypotheses.parquet"

    @property
    def answered_plan(self) -> Path:  # type: ignore[override]
        return self.scratch / "basis.json"


@dataclass(frozen=True)
class Check:
    """One check for drift, planned and quoted."""

    workspace: Workspace
    scratch: Workspace
    planned: plan.Plan
    quote: Quote
    resumed_from: datetime | None  # when its first answer came, if an earlier command left it unfinished

    def run(self) -> list[drift.Repeat]:
        """Ask for the answers that the check lacks, and pair them with the first. The next check then starts anew."""
        names = [part.name for part in self.quote.engines]
        programs = [each for each in self.planned.programs if each.role == "engine" and each.name in names]
        consent.require(self.workspace, programs)
        # A check that an outage stopped would otherwise keep those failures.
        transcribe(self.scratch, retry_failed=True)
        first = pl.concat(Table(self.workspace.hypotheses).read(engine=name) for name in names)
        joined = [name for name, traits in self.planned.score["conditions"].items() if traits["joined"]]
        found = drift.repeats(Result.read(self.workspace.scores), first, read_table(self.scratch.hypotheses), joined)
        _record(self.workspace).unlink()
        return found


def waiting_clips(workspace: Workspace) -> int | None:
    """Return the `--clips` of an unfinished check that was just planned, if the study still allows it."""
    with suppress(BadInput, FileNotFoundError):
        if time.time() - _record(workspace).stat().st_mtime < AWAITS_APPROVAL_S:
            waiting = read_json(_record(workspace))
            if waiting["basis"] == _current(workspace)[0].score["basis"]:
                return int(waiting["clips"])
    return None


@contextmanager
def planned_check(answers: Answers, clips: int) -> Iterator[Check]:
    """Plan a check of this many clips of each corpus. It continues an unfinished one, and asks no engine."""
    workspace, record = answers.workspace, _record(answers.workspace)
    if warning := answers.unpulled():
        raise BadInput(warning)
    upkeep.refresh(answers)
    planned, renders = _current(workspace)
    # `earmark forget` removes `built`, and with it the texts that a killed check leaves there.
    with scratch_for(workspace.state / "built/drift") as folder:
        scratch = _Scratch(workspace.root, workspace.home, folder)
        plan.write_for_stages(planned, scratch)
        hosted = _hosted(scratch)
        write_table(_subset(planned, renders, Result.read(workspace.scores), clips), scratch.renders)

        def with_take(take: int) -> Check:
            engines = {name: planned.transcribe["engines"][name] | {"take": take} for name in hosted}
            write_json({**planned.transcribe, "engines": engines}, scratch.plan / "transcribe.json")
            quoted = quote(scratch, answers.journal)
            write_json({"take": take, "clips": clips, "basis": planned.score["basis"]}, record)
            keys = [key for part in quoted.engines for key in part.rows["key"]]
            oldest = min(map(datetime.fromisoformat, answers.journal.standing(keys)["finished_at"]), default=None)
            parts = [
                replace(part, left=part.wanted(retry_failed=True), failed=part.failed.clear())
                for part in quoted.engines
            ]
            return Check(workspace, scratch, planned, replace(quoted, engines=parts), oldest)

        # The take is the time, so that no two checks share answers, even in different clones.
        check = with_take(read_json(record)["take"] if record.exists() else time.time_ns())
        if check.resumed_from and datetime.now(UTC) - check.resumed_from > RESUMES_WITHIN:
            check = with_take(time.time_ns())
        yield check


def _record(workspace: Workspace) -> Path:
    return workspace.state / "drift.json"


def _current(workspace: Workspace) -> tuple[plan.Plan, pl.DataFrame]:
    """Return the study's plan and renders. Refuse unless the stored answers and scores are those of that plan."""
    planned = checked_plan(workspace)
    if planned.unchecked:
        raise BadInput("\n".join(["Drift cannot be measured from scores that may be outdated.", *planned.unchecked]))
    renders = read_table(workspace.renders)
    if not planned.score["basis"] == answered_id(workspace) == plan_id(renders, planned.transcribe["engines"]):
        raise BadInput(OUTDATED)
    return planned, renders


def _hosted(workspace: Workspace) -> list[str]:
    """Return the engines whose model can change with no change to the study: servers, and commands with a price."""
    names = []
    for name, planned in transcribe_plan(workspace)["engines"].items():
        engine = build("engines", planned["settings"], name) if planned.get("take") == 1 else None
        if isinstance(engine, Service) and not engine.CONVERSES and (engine.endpoints() or engine.needs_approval()):
            names.append(name)
    if not names:
        raise BadInput("This study has no hosted recognizer to ask again. To repeat a local one, give it `takes: 2`.")
    return names


def _subset(planned: plan.Plan, renders: pl.DataFrame, result: Result, count: int) -> pl.DataFrame:
    """Return the renders of `count` clips of each corpus: those with a reference first, and speakers in turn."""
    clip, seed = ["corpus", "clip_id"], planned.score["study"]["seed"]
    spoken = [name for name, traits in planned.score["conditions"].items() if not traits["speechless"]]
    renders = renders.drop_nulls("audio_sha256").filter(pl.col("condition").is_in(spoken))
    clips = result.every_clip.join(renders, [*clip, "condition"], "semi")
    clips = clips.group_by(*clip, "speaker").agg(bare=drift.own_reference(clips).is_null().all())
    draws = pl.Series([digest(seed, "drift", name) for name in clips["clip_id"]], dtype=pl.String)
    turn = pl.col("draw").rank("ordinal").over("corpus", "bare", "speaker")
    chosen = clips.with_columns(draw=draws).sort("bare", turn, "draw").group_by("corpus").head(count)
    if chosen.is_empty():
        raise BadInput("This study has no speech to ask for again. Add a condition such as clean, and run it.")
    # A clip that is joined with others brings them along, since they share one call.
    return renders.join(renders.join(chosen, clip, "semi"), ["corpus", "condition", "recipe"], "semi")
