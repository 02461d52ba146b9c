"""Keeping the store in order: upgrading it, erasing what is forgotten, and sealing what a push should hold."""

import logging
import os
from contextlib import suppress
from pathlib import Path

from earmark.erasure.catalogue import mentions
from earmark.erasure.reports import report_copies
from earmark.erasure.traces import Traces
from earmark.errors import AllForgotten, Damaged
from earmark.io.files import remove
from earmark.io.parquet import read_table, write_table
from earmark.results import history, upgrade
from earmark.results.result import CLIPS, STUDY, SUMMARY, Result, read_study
from earmark.store.answers import Answers
from earmark.store.forgotten import Forgotten
from earmark.store.manifest import Manifest
from earmark.store.pointers import differs_from_lock, locked_stages, record_as_not_run, record_outputs
from earmark.workspace import STAGES, Workspace

log = logging.getLogger(__name__)


def refresh(answers: Answers) -> None:
    """Upgrade the store, erase forgotten clips that a pull or an import brought back, and seal the answers."""
    workspace, journal = answers.workspace, answers.journal
    upgrade.upgrade_store(workspace, journal)
    if forgotten := Forgotten.read(workspace):
        known, swept = mentions(workspace, journal, Manifest(workspace)), workspace.state / "forgotten/.swept"
        recent = Traces(answers, forgotten, known, cached_since_ns=swept.stat().st_mtime_ns if swept.exists() else 0)
        if recent.mentions:
            ids = sorted({str(each.clip.clip_id) for each in recent.mentions})
            log.warning("Erasing what is stored of %d forgotten clips, such as '%s'.", len(ids), ids[0])
        if recent.mentions or recent.uses or recent.cached or not journal.has_note(f"erased {forgotten.id}"):
            # During a stage, DVC itself records the outputs.
            recorded = "DVC_STAGE" not in os.environ and not differs_from_lock(workspace.root, "plan", "data/manifest")
            erase(answers, forgotten, Traces(answers, forgotten, known))
            if recorded:
                history.share(workspace)
                record_outputs(workspace.root)
        swept.touch()
    answers.seal()


def erase(answers: Answers, forgotten: Forgotten, traces: Traces) -> None:
    """Remove the traces. Each step can be repeated, and the next command finishes the work after a kill."""
    from earmark.store import shards
    from earmark.views import mlflow_erasure

    workspace, journal = answers.workspace, answers.journal
    journal.note(f"erased {forgotten.id}", done=False)
    recipes = traces.recipes  # read these now, since the tables that list them are about to be removed
    _save_manifest(workspace, Forgotten())  # this pins the joins before any row goes, and drops deleted studies
    outputs = (workspace.root / "data" / name for names in STAGES.values() for name in names)
    answers.cache.detach([*answers.files(), *(file for each in outputs for file in each.rglob("*"))], traces.cached)
    for path in traces.cached:
        answers.cache.remove(path)
    shards.keep_only(workspace.audio, shards.contents(workspace.audio).keys() - recipes)
    # Mixed meetings and scenarios are built again from their sources, and the report from the scores.
    for path in (workspace.state / "built", *workspace.report.glob("*"), *report_copies(workspace.home)):
        remove(path)
    for file in sorted(filter(Path.exists, traces.outputs), key=lambda file: file.name == "recipes.parquet"):
        if not (left := traces.gone.removed_from(rows := read_table(file), recipes)).equals(rows):
            workspace.answered_plan.unlink(missing_ok=True)
            write_table(left, file)
    _save_manifest(workspace, traces.gone)
    _erase_from_scores(workspace, forgotten)
    for result, whole in traces.results.items():
        with suppress(AllForgotten):
            if not whole:
                history.keep(workspace, result.without(forgotten))
        history.discard(workspace, result)
    with answers.locked():
        for file in traces.sealed:
            answers.cache.discard(file)
        for study in journal.studies():
            if when := forgotten.when(study):
                journal.erase_replaced(study, when)
        journal.erase(traces.uses, sorted(traces.keys))
    answers.seal()
    mlflow_erasure.erase_everywhere(workspace, forgotten, (), server=False)
    journal.note(f"erased {forgotten.id}")


def prepare_for_early_stop(workspace: Workspace) -> None:
    """Make dvc.lock fit for a push and a pull even if this run stops early. It must hold no deleted study's outputs."""
    if (file := workspace.scores / STUDY).exists() and not workspace.has_study(read_study(file)["name"]):
        drop_outputs(workspace)
    recorded = locked_stages(workspace.root).keys() - ({"report"} if history.of_deleted_studies(workspace) else set())
    record_as_not_run(workspace.root, [name for name in STAGES if name != "plan" and name not in recorded])


def drop_outputs(workspace: Workspace) -> None:
    data = workspace.scores.parent
    record_as_not_run(workspace.root, ["transcribe", "score", "report"])
    for path in (
        workspace.hypotheses.parent,
        workspace.report,
        data / "metrics.json",
        data / "plots.json",
        workspace.scores,
    ):
        remove(path)


def _save_manifest(workspace: Workspace, gone: Forgotten) -> None:
    if workspace.manifest.exists():
        upgrade.upgrade_manifest(workspace, manifest := Manifest(workspace))
        upgrade.pin_joins(workspace, manifest)
        manifest.forgotten |= gone
        manifest.save()


def _erase_from_scores(workspace: Workspace, forgotten: Forgotten) -> None:
    from earmark.pipeline.score import save_figures

    # The score stage can make these again, so scores that are incomplete or damaged are removed as a whole.
    with suppress(AllForgotten, Damaged):
        if all((workspace.scores / name).exists() for name in (CLIPS, STUDY, SUMMARY)):
            result = Result.read(workspace.scores)
            if (left := result.without(forgotten)) is not result:
                (workspace.scores / CLIPS).unlink()
                save_figures(left, workspace)
                left.save(workspace.scores)
            return
    remove(workspace.scores)
    record_as_not_run(workspace.root, ["score"])
