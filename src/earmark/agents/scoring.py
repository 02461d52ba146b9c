"""Calls as a measurement: see `analysis.measurements`."""

import json
from typing import Any

import polars as pl

from earmark.agents import figures as call_figures
from earmark.agents import pairs, sounds, turns
from earmark.agents.phrases import Phrases
from earmark.agents.recording import Recording
from earmark.analysis import flags
from earmark.analysis.comparison import Statistics
from earmark.audio import from_pcm
from earmark.methodologies import Definition
from earmark.scoring import clips

SCHEMA = pl.Schema(call_figures.SCHEMA | pairs.SCHEMA)
# A call has no transcript to flag, and its empty reference would pass for a clip without speech.
UNMEASURED = ["speechless_clips", "invented_words", *flags.SCHEMA]


def measure(recording: Recording, language: str, own_phrases: dict[str, Any] | None = None) -> turns.Call:
    stretches = sounds.stretches(from_pcm(recording.agent), recording.rate_hz)
    return turns.measure(recording, stretches, language, Phrases.of(language, own_phrases))


def score_clips(rows: pl.DataFrame, definition: Definition, terms: tuple[str, ...]) -> pl.DataFrame:
    """Adds `call`, the JSON of each turn's measures."""

    def call(row: dict[str, Any]) -> str | None:
        if row["hypothesis"] is None or not row.get("response"):
            return row.get("call")
        recording = Recording.of(json.loads(row["response"]))
        return json.dumps(measure(recording, row["language"], json.loads(row.get("truth") or "{}")), ensure_ascii=False)

    calls = pl.Series([call(row) for row in rows.iter_rows(named=True, buffer_size=1)], dtype=pl.String)
    return clips.score_clips(rows.with_columns(call=calls), definition, terms)


def figures(run: pl.DataFrame, baseline: pl.DataFrame | None, statistics: Statistics) -> dict[str, Any]:
    calls = call_figures.calls_of(run)
    found = call_figures.figures(calls) | dict.fromkeys(UNMEASURED)
    if baseline is None:
        return found
    change = pairs.difference(call_figures.calls_of(baseline), calls, statistics)
    return found | change | {"baseline": baseline["condition"][0]}
