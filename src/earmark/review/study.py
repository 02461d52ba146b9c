"""The clips of a study that can be reviewed, with their engines' texts and what has been stored about them."""

from collections.abc import Mapping
from pathlib import Path

import polars as pl

from earmark.analysis.ranking import repeats
from earmark.config.planned import ScorePlan
from earmark.corpora.base import Clip as Listed
from earmark.corpora.selection import ranked
from earmark.io.parquet import Table
from earmark.methodologies import Definition
from earmark.review import records
from earmark.review.clips import Clip
from earmark.review.records import Records
from earmark.schemas import BASELINE
from earmark.store.answers import open_answers
from earmark.store.forgotten import OWN, Source
from earmark.workspace import Workspace

# Meetings and calls to agents have references of another kind, and imported references have no audio.
AUDIBLE = pl.col("source_sha256").is_not_null() & pl.col("measurement").is_null()


def with_records(clips: pl.DataFrame, workspace: Workspace) -> pl.DataFrame:
    """Add the column `review`, so that the score stage needs only the plan, and reruns when an answer is added."""
    found: records.Stored = {}
    if (workspace.state / "journal.sqlite").exists() or workspace.answers.exists():
        with open_answers(workspace) as answers:
            found = records.read(answers.journal, clips.filter(AUDIBLE)["source_sha256"])
    stored = {sha256: each.stored() for sha256, each in records.standing(found, answered_only=True).items()}
    return clips.with_columns(
        review=pl.col("source_sha256").replace_strict(stored, default=None, return_dtype=pl.String)
    )


def reviewed_condition(plan: ScorePlan) -> str | None:
    """Return the condition whose texts and audio are reviewed: the clean one, or else the first with one voice."""
    plain = [name for name, traits in plan["conditions"].items() if not (traits["joined"] or traits["speechless"])]
    return min(plain, key=lambda name: (name != BASELINE, plan["conditions"][name]["overlapped"]), default=None)


def clips_of(
    planned: pl.DataFrame, hypotheses: Table, plan: ScorePlan, found: Mapping[str, Records], definition: Definition
) -> list[Clip]:
    """Return some planned clips of one corpus, in its seeded order."""
    texts: dict[str, dict[str, str]] = {clip_id: {} for clip_id in planned["clip_id"]}
    if texts and (condition := reviewed_condition(plan)):
        rows = hypotheses.read(["clip_id", "engine", "hypothesis"], corpus=planned["corpus"][0], condition=condition)
        # A later take is never ranked, and must not give its engine a second vote.
        rows = rows.filter(~pl.col("engine").is_in(list(repeats(plan["study"]))))
        for clip_id, engine, text in rows.select("clip_id", "engine", "hypothesis").drop_nulls().rows():
            texts.get(clip_id, {})[engine] = text
    clips = {}
    for *own, language, reference in planned.select(*OWN, "language", "reference").rows():
        source = Source(*own)
        stored = found.get(str(source.sha256), Records([], []))
        clips[source.clip_id] = Clip(source, language, reference, texts[str(source.clip_id)], stored, definition)
    listed = [Listed(clip_id, Path(), None, speaker, "") for clip_id, speaker in planned["clip_id", "speaker"].rows()]
    return [clips[each.clip_id] for each in ranked(listed, plan["study"]["seed"] or 0)]
