"""The report on a corpus of calls: sections that replace those on WER, and an appendix of timelines."""

import json
from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from earmark.agents import wording
from earmark.agents.recording import Recording
from earmark.analysis.latency import OVERLOADED_MS
from earmark.schemas import Row
from earmark.views.report.canvas import MUTED, WIDE, axes, chart, fitted
from earmark.views.report.corpus import Context, Corpus
from earmark.views.report.plots import LINES
from earmark.views.report.sections import Sections, measures, method
from earmark.views.report.selection import Limits
from earmark.views.report.sound import BUDGET_MB, PADDING_S, mp3_uri

if TYPE_CHECKING:
    from matplotlib.figure import Figure

KBPS = 48
HYPOTHESES_PER_CALL = 15  # one timeline counts as this many hypotheses towards the report's limit
FAULTS = {"never-answered", "cut-in", "talked-through"}


def finding(corpus: Corpus) -> Context:
    runs, main = corpus.runs.rows(named=True), corpus.main.rows(named=True)
    points = [run for run in main if run["first_sound_ms_p50"] is not None and run["cut_in_n"]]
    points = [run for run in points if run["calls_site"] == points[0]["calls_site"]][: len(LINES)]
    caveats = list(wording.caveats(runs))
    if corpus.study["corpora"][corpus.name].get("synthetic"):
        caveats.insert(0, "The caller's speech is synthetic: this is no evidence about real voices.")
    return {
        "sentences": list(wording.findings(corpus.study, corpus.runs, corpus.clips, corpus.condition)),
        "caveats": caveats,
        "calls": corpus.clips["clip_id"].n_unique(),
        "charts": [chart([corpus.name, "trade"], partial(_trade, runs=points))] if points else [],
        "undrawn": [run["engine"] for run in main if run not in points],
        "trade": measures.drawn(corpus, wording.measures(runs, wording.LABEL)[0]),
    }


def _trade(figure: "Figure", width: int, runs: Sequence[Row]) -> None:
    columns = 3 if width == WIDE else 1
    legend = 8 + 20 * -(-len(runs) // columns)
    plot = axes(figure, width, 270 + legend, (24 + legend, 18, 44, 38))
    plot.set_xlabel("Wait for the first sound, p50, ms")
    plot.text(-30 / (width - 56), 1.04, "Pauses cut in on, %", transform=plot.transAxes, color=MUTED)
    plot.locator_params(nbins=6, steps=[1, 2, 5, 10])
    plot.grid()
    marks = []
    for run, (color, marker, _) in zip(runs, LINES, strict=False):
        wait, share = run["first_sound_ms_p50"], 100 * run["cut_in_share"]
        plot.vlines(wait, 100 * run["cut_in_share_low"], 100 * run["cut_in_share_high"], color, alpha=0.55)
        if None not in (ends := [run[f"first_sound_ms_p50_{end}"] for end in ("low", "high")]):
            plot.hlines(share, ends[0], ends[1], color, alpha=0.55)
        marks += plot.plot(wait, share, color=color, marker=marker, ms=8, linestyle="", clip_on=False)
    plot.set_xlim(0, 1.1 * plot.get_xlim()[1])
    plot.set_ylim(0, 100)
    names = [fitted(run["engine"], 230) for run in runs]
    figure.legend(marks, names, loc="upper left", ncols=columns, frameon=False, borderaxespad=0, columnspacing=1)


def further_measures(corpus: Corpus) -> Context | None:
    """Return the tables after the first. The section "Finding" already shows that one, and the notes."""
    _, *blocks = wording.blocks(corpus.study, corpus.runs, corpus.clips)
    return {"blocks": [measures.drawn(corpus, block) for block in blocks], "notes": []} if blocks else None


def timelines(clips: pl.DataFrame, limits: Limits, *, audible: bool) -> Context:
    """List the calls by scenario, with faulty scenarios first. As many as fit the size budget get their audio."""
    rows = [row | json.loads(row["call"]) for row in clips.drop_nulls("call").iter_rows(named=True)]
    faulty = {(row["corpus"], row["clip_id"]) for row in rows if any(_faults(row))}
    # Two agents' calls of one scenario end up adjacent.
    rows.sort(key=lambda row: ((row["corpus"], row["clip_id"]) not in faulty, row["corpus"], row["clip_id"]))
    left_s, calls = BUDGET_MB * 1e6 * (3 / 4) / (KBPS * 1000 / 8), []
    for row in rows[: limits.hypotheses // HYPOTHESES_PER_CALL]:
        fits = audible and row.get("response") and row["duration_s"] + PADDING_S <= left_s
        left_s -= row["duration_s"] + PADDING_S if fits else 0
        shown = {name: row[name] for name in ("engine", "condition", "clip_id", "duration_s", "agent", "turns")}
        shown["late"] = (row["lag_ms"] or 0) > OVERLOADED_MS
        shown["faults"] = list(dict.fromkeys(_faults(row)))
        calls.append(shown | {"sound": _sound(row["response"]) if fits else None})
    sounds = sum(bool(call["sound"]) for call in calls)
    return {"shown": calls, "total": len(rows), "sounds": sounds, "budget_mb": BUDGET_MB, "kbps": KBPS}


def _faults(call: Row) -> Iterator[str]:
    if call["ending"] != "done":
        yield call["ending"].replace("-", " ")
    for turn in call["turns"]:
        if turn["outcome"] in FAULTS:
            yield turn["outcome"].replace("-", " ")
        if any(pause["cut_in"] for pause in turn["pauses"]):
            yield "cut in"
        if turn["stopped_it"]:
            yield "stopped by a backchannel"
        if turn["second_miss"] == "carried on":
            yield "carried on"
        if any(each["verdict"] in {"wrong", "omitted"} for each in turn["read_back"]):
            yield "value not read back"


def _sound(response: str) -> str:
    recording = Recording.of(json.loads(response))
    return mp3_uri(np.stack([recording.caller, recording.agent]), recording.rate_hz, KBPS)


SECTIONS: Sections = {
    "finding": ("Finding", finding, "calls/finding.j2"),
    "measures": ("What the caller meets", further_measures, "sections/measures.j2"),
    "method": ("Method", method.context, "calls/method.j2"),
}
