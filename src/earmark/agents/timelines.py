"""The report's timelines of calls, with audio for as many as fit the size budget."""

import json

import numpy as np
import polars as pl

from earmark.agents.recording import Recording
from earmark.analysis.latency import OVERLOADED_MS
from earmark.schemas import Row
from earmark.views.report.corpus import Context
from earmark.views.report.selection import Limits
from earmark.views.report.sound import BUDGET_MB, PADDING_S, mp3_uri

KBPS = 48
HYPOTHESES_PER_CALL = 15  # one timeline counts as this many hypotheses towards the report's limit
FAULTS = {"never-answered": "never answered", "cut-in": "cut in", "talked-through": "talked through"}


def context(clips: pl.DataFrame, limits: Limits, *, audible: bool) -> Context:
    """List the calls by scenario, so that two agents' calls are adjacent. Scenarios with faults come first."""
    rows = [row | json.loads(row["call"]) for row in clips.drop_nulls("call").iter_rows(named=True)]
    faulty = {(row["corpus"], row["clip_id"]) for row in rows if _faults(row)}
    rows.sort(key=lambda row: ((row["corpus"], row["clip_id"]) not in faulty, row["corpus"], row["clip_id"]))
    left_s, calls = BUDGET_MB * 1e6 * (3 / 4) / (KBPS * 1000 / 8), []
    for row in rows[: limits.hypotheses // HYPOTHESES_PER_CALL]:
        fits = audible and row.get("response") and row["duration_s"] + PADDING_S <= left_s
        left_s -= row["duration_s"] + PADDING_S if fits else 0
        shown = {name: row[name] for name in ("engine", "condition", "clip_id", "duration_s", "agent", "turns")}
        shown["late"] = (row["lag_ms"] or 0) > OVERLOADED_MS
        calls.append(shown | {"faults": _faults(row), "sound": _sound(row["response"]) if fits else None})
    sounds = sum(bool(call["sound"]) for call in calls)
    return {"shown": calls, "total": len(rows), "sounds": sounds, "budget_mb": BUDGET_MB, "kbps": KBPS}


def _faults(call: Row) -> list[str]:
    found = [call["ending"].replace("-", " ")] if call["ending"] != "done" else []
    for turn in call["turns"]:
        found += [FAULTS[turn["outcome"]]] if turn["outcome"] in FAULTS else []
        found += ["cut in"] * any(pause["cut_in"] for pause in turn["pauses"])
        found += ["stopped by a backchannel"] * bool(turn["stopped_it"])
        found += ["carried on"] * (turn["second_miss"] == "carried on")
        found += ["value not read back"] * any(each["verdict"] in {"wrong", "omitted"} for each in turn["read_back"])
    return list(dict.fromkeys(found))


def _sound(response: str) -> str:
    recording = Recording.of(json.loads(response))
    return mp3_uri(np.stack([recording.caller, recording.agent]), recording.rate_hz, KBPS)
