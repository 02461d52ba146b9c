"""The difference between two runs, on the same steps of the same calls."""

import math
from collections.abc import Callable

import numpy as np
import polars as pl

from earmark.agents.edges import RESOLUTION_MS
from earmark.agents.estimates import LONGEST_MS, Value
from earmark.agents.figures import Calls, awaited, cut_in_of, time_of, turns_of
from earmark.agents.script import Patience
from earmark.agents.turns import Call
from earmark.analysis.comparison import Statistics
from earmark.analysis.intervals import FEWEST_SPEAKERS, Interval, ratio_interval, unseen
from earmark.schemas import Row

Values = dict[tuple[int, int], Value]  # by step, and place within it


def _waits(call: Call) -> Values:
    """Return each turn's wait. An unanswered turn counts as the caller's whole wait, so a failure never looks fast."""
    found, patience_ms = {}, 1000 * (call["answer_s"] or Patience().answer_s)
    for turn in filter(awaited, turns_of({"": call})):
        if value := time_of(turn, "first_sound_ms"):
            if value.low >= LONGEST_MS:
                value = Value("", *[turn["waited_ms"]] * 3)
            found[turn["step"], 0] = value._replace(high=patience_ms) if value.high >= LONGEST_MS else value
    return found


def _cut_ins(call: Call) -> Values:
    return {
        (turn["step"], at): value
        for turn in turns_of({"": call})
        for at, pause in enumerate(turn["pauses"])
        if (value := cut_in_of(turn, pause))
    }


MEASURES: dict[str, Callable[[Call], Values]] = {"wait_delta_ms": _waits, "cut_in_delta": _cut_ins}
SCHEMA = pl.Schema(
    {
        **{f"{name}{end}": pl.Float64 for name in MEASURES for end in ("", "_low", "_high", "_p_value")},
        **{f"{name}_n": pl.Int64 for name in MEASURES},
        **{f"{name}_unit": pl.String for name in MEASURES},
    }
)


def difference(first: Calls, second: Calls, statistics: Statistics) -> Row:
    """Return the mean of the second run minus the first. It is None if they were timed on different machines.

    The mean covers the values that both runs have. The interval holds whatever the unknown ones were.
    """
    found: Row = dict.fromkeys(SCHEMA)
    shared = sorted(first.timed.keys() & second.timed.keys()) if first.site == second.site else []
    for name, read in MEASURES.items():
        sides = {clip: (read(first.timed[clip]), read(second.timed[clip])) for clip in shared}
        pairs = {clip: [(a[key], b[key]) for key in a if key in b] for clip, (a, b) in sides.items() if a.keys() & b}
        gaps = [
            b.known - a.known for each in pairs.values() for a, b in each if a.known is not None and b.known is not None
        ]
        found[f"{name}_n"] = len(gaps)
        if not gaps:
            continue
        low, high, p_value, unit = _interval(pairs, first.speakers, statistics)
        found |= {name: (mean := sum(gaps) / len(gaps)), f"{name}_p_value": p_value, f"{name}_unit": unit}
        if math.isfinite(low) and math.isfinite(high) and len(pairs) >= FEWEST_SPEAKERS:
            if low == high and read is _cut_ins:
                # Calls that happen to agree must not give an interval of no width.
                margin = unseen(len(gaps))
                low, high = max(-1, low - margin), min(1, high + margin)
            elif low == high:
                low, high = low - RESOLUTION_MS, high + RESOLUTION_MS
            found |= {f"{name}_low": min(low, mean), f"{name}_high": max(high, mean)}
    return found


def _interval(
    pairs: dict[str, list[tuple[Value, Value]]], speakers: dict[str, str | None], statistics: Statistics
) -> Interval:
    """Return an interval that covers both the smallest and the largest differences that the bounds allow."""
    counts = np.array([len(each) for each in pairs.values()], np.int64)
    sums = [[sum(b.low - a.high for a, b in each), sum(b.high - a.low for a, b in each)] for each in pairs.values()]
    least, most = np.round(sums).astype(np.int64).T
    lower, upper = (
        ratio_interval(each, counts, [speakers[c] for c in pairs], statistics.interval) for each in (least, most)
    )
    p_value = lower.p_value if least.sum() > 0 else upper.p_value if most.sum() < 0 else 1.0
    return Interval(lower.low, upper.high, p_value, lower.unit)
