"""`earmark review` in a workspace: finding the next round's questions, and taking in a sheet of answers."""

import logging
from pathlib import Path

import polars as pl

from earmark import methodologies
from earmark.analysis.ranking import repeats
from earmark.config import params
from earmark.config.planned import ScorePlan
from earmark.errors import BadInput
from earmark.io.parquet import Table, read_table
from earmark.pipeline import upkeep
from earmark.pipeline.score import answered_plan
from earmark.review import audit, records, sheet
from earmark.review.player import Player
from earmark.review.progress import Progress
from earmark.review.records import Question
from earmark.review.sitting import Sitting, as_stored
from earmark.review.study import AUDIBLE, clips_of, reviewed_condition
from earmark.store.answers import open_answers
from earmark.store.forgotten import OWN, Source
from earmark.workspace import Workspace

log = logging.getLogger(__name__)


def start(workspace: Workspace, count: int | None, *, auditing: bool) -> tuple[Sitting, Player]:
    """Begin a sitting on the next round of each corpus."""
    plan, clips = _planned(workspace)
    clips = clips.filter(pl.col("reference").is_not_null() == auditing)
    if clips.is_empty():
        if auditing:
            raise BadInput("The corpus has no transcripts of its own to audit. Make references with `earmark review`.")
        raise BadInput("Every clip has a transcript. To check those, use `earmark review --audit`.")
    if not reviewed_condition(plan) or len(plan["study"]["engines"].keys() - repeats(plan["study"])) < 2:
        raise BadInput("A review needs two engines or more, under a condition such as clean. Add them, and run again.")
    with open_answers(workspace) as answers:
        found = records.standing(records.read(answers.journal, clips["source_sha256"]))
    definition = methodologies.resolve(params.load(workspace.params).methodology, workspace.methodologies)
    corpora = [
        clips_of(own, Table(workspace.hypotheses), plan, found, definition) for own in clips.partition_by("corpus")
    ]
    rounds = [audit.next_round(own, count) if auditing else Progress(own).next_round(count) for own in corpora]
    player = Player(workspace, plan, [asked for each in rounds for asked in each.questions])
    return Sitting(workspace, plan["study"]["name"], rounds), player


def take_in(workspace: Workspace, path: Path) -> tuple[int, int, int]:
    """Store a sheet's answers. Return how many are new, how many were stored already, and how many rows are blank."""
    plan, clips = _planned(workspace)
    asked: dict[str, tuple[Source, str, Question]] = {}
    with open_answers(workspace) as answers:
        stored = records.read(answers.journal, clips["source_sha256"])
    for *own, language in clips.select(*OWN, "language").rows():
        found = (each for _, each in stored.get(own[-1], ()) if isinstance(each, Question))
        asked |= {each.id: (Source(*own), language, each) for each in found}
    known = {answer.question: answer.words for each in records.standing(stored).values() for _, answer in each.answered}
    said, blank = sheet.read(path, {item: question for item, (_, _, question) in asked.items()})
    new = []
    for item, text in said.items():
        clip, language, question = asked[item]
        if (words := as_stored(text, question, language)) != known.get(item):
            new.append((clip, question, words))
    Sitting(workspace, plan["study"]["name"]).keep(new)
    return len(new), len(said) - len(new), blank


def _planned(workspace: Workspace) -> tuple[ScorePlan, pl.DataFrame]:
    """Return the last run's plan, and those of its clips that can be heard."""
    if not (workspace.hypotheses.exists() and workspace.plan.exists()):
        raise BadInput("There is nothing to review yet. Get the engines' texts with `earmark run` or `dvc pull`.")
    with open_answers(workspace) as answers:
        if warning := answers.unpulled():
            log.warning(warning)
        upkeep.refresh(answers)
    plan = answered_plan(workspace.planned())
    if (name := plan["study"]["name"]) != (selected := params.load(workspace.params).study):
        raise BadInput(f"The last run was of the study {name}, and {selected} is selected. Run `earmark run` first.")
    if (clips := read_table(workspace.plan / "clips.parquet").filter(AUDIBLE)).is_empty():
        raise BadInput("A review needs recordings. It takes no meetings, agents or imported references.")
    return plan, clips
