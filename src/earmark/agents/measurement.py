"""The measurement of calls with a voice agent."""

import json
from collections.abc import Iterable
from typing import Any

import polars as pl

from earmark.agents import figures, pairs, report, sounds, turns, wording
from earmark.agents.phrases import Phrases
from earmark.agents.recording import Recording
from earmark.analysis import flags
from earmark.analysis.comparison import Statistics
from earmark.audio import from_pcm
from earmark.methodologies import Definition
from earmark.schemas import Description, Row
from earmark.scoring.clips import score_clips
from earmark.scoring.measurement import Block
from earmark.views.report.corpus import Context
from earmark.views.report.sections import OwnReport, Subject
from earmark.views.report.selection import Limits

# A call has no transcript to flag, and its empty reference would pass for a clip without speech.
UNMEASURED = ["speechless_clips", "invented_words", *flags.SCHEMA]


def measure(recording: Recording, language: str, own_phrases: dict[str, Any] | None = None) -> turns.Call:
    stretches = sounds.stretches(from_pcm(recording.agent), recording.rate_hz)
    return turns.measure(recording, stretches, language, Phrases.of(language, own_phrases))


class Calls(OwnReport):
    TITLE = "What the caller meets"
    SCHEMA = pl.Schema(figures.SCHEMA | pairs.SCHEMA)
    READS_RESPONSES = True
    NAME, SUBJECT, SECTIONS = "calls", Subject("Voice agent", "agent", "scenario"), report.SECTIONS

    def score_clips(self, rows: pl.DataFrame, definition: Definition, terms: tuple[str, ...]) -> pl.DataFrame:
        """Add the column `call`, which holds each turn's measures as JSON."""

        def call(row: Row) -> str | None:
            if row["hypothesis"] is None or not row.get("response"):
                return row.get("call")
            recording, phrases = Recording.of(json.loads(row["response"])), json.loads(row.get("truth") or "{}")
            return json.dumps(measure(recording, row["language"], phrases), ensure_ascii=False)

        calls = pl.Series([call(row) for row in rows.iter_rows(named=True, buffer_size=1)], dtype=pl.String)
        return score_clips(rows.with_columns(call=calls), definition, terms)

    def figures(self, run: pl.DataFrame, baseline: pl.DataFrame | None, statistics: Statistics) -> Row:
        calls = figures.calls_of(run)
        found = figures.figures(calls) | dict.fromkeys(UNMEASURED)
        if baseline is None:
            return found
        change = pairs.difference(figures.calls_of(baseline), calls, statistics)
        return found | change | {"baseline": baseline["condition"][0]}

    def blocks(self, study: Description, runs: pl.DataFrame, clips: pl.DataFrame) -> list[Block]:
        return wording.blocks(study, runs, clips)

    def finding(self, study: Description, runs: pl.DataFrame, clips: pl.DataFrame, condition: str) -> Iterable[str]:
        return wording.findings(study, runs, clips, condition)

    def notes(self, runs: pl.DataFrame) -> Iterable[str]:
        return wording.caveats(runs.rows(named=True))

    def appendix(self, clips: pl.DataFrame, limits: Limits, *, audible: bool) -> Context:
        return report.timelines(clips, limits, audible=audible)
