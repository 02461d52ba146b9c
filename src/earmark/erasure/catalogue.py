"""Listing every clip that a workspace has stored anything of, whether or not a corpus still lists it."""

import json
from collections.abc import Iterator
from typing import NamedTuple

import polars as pl

from earmark.io.parquet import Table
from earmark.results import history
from earmark.schemas import CLIPS, completed
from earmark.scoring.measurement import named
from earmark.store.forgotten import OWN, SECOND_VOICE, Source
from earmark.store.journal import Journal, Use
from earmark.store.manifest import Manifest
from earmark.workspace import Workspace


class Mention(NamedTuple):
    study: str
    time: str | None  # when it was stored; the manifest does not record that
    clip: Source


def mentions(workspace: Workspace, journal: Journal, manifest: Manifest) -> set[Mention]:
    found = {Mention(use.study, use.since, clip) for use in journal.uses() for clip in clips_of(use)}
    for result in history.kept(workspace):
        study = history.study_of(result.study["name"])
        found |= {Mention(study, result.origin["reported_at"], clip) for clip in _clips_in(result.table)}
    for study, tables in manifest.studies.items():
        found |= {Mention(study, None, clip) for name in tables for clip in _clips_in(Table(manifest.clips(name)))}
    return found


def clips_of(use: Use) -> Iterator[Source]:
    return map(Source._make, json.loads(use.clips))


def _clips_in(table: Table) -> Iterator[Source]:
    """Yield each clip and second voice. A meeting comes once more for each person who speaks in it."""
    rows: pl.DataFrame = completed(
        table.read([*OWN, *SECOND_VOICE, "reference", "measurement", "truth"]).unique(), CLIPS
    )
    yield from map(Source._make, rows.drop_nulls("second_voice_id").select(SECOND_VOICE).rows())
    for *own, name, truth in rows.select(*OWN, "reference", "measurement", "truth").rows():
        yield (clip := Source.of(*own))
        if truth and (measurement := named(name)):
            yield from (clip._replace(speaker=speaker) for speaker in measurement.speakers(truth))
