"""The figures of one run. Each is a ratio of sums over the common base, with meetings as the independent unit."""

from typing import Any

import polars as pl

from earmark.analysis.base import both_answered
from earmark.analysis.comparison import Statistics, paired
from earmark.analysis.intervals import FEWEST_SPEAKERS, unseen, wer_interval
from earmark.meetings.truth import Truth
from earmark.turns import restored

PARTS = ("missed", "false_alarm", "confusion")


def _ms(seconds: pl.Expr) -> pl.Expr:
    return (1000 * seconds).round().cast(pl.Int64)


# Each ratio has a numerator and a denominator. Both are integers, as the statistical tests require.
RATIOS = {
    "der": (_ms(pl.col("missed_s") + pl.col("false_alarm_s") + pl.col("confusion_s")), _ms(pl.col("scored_s"))),
    "cpwer": (pl.col("cp_errors"), pl.col("cp_words")),
    "wer_overlap": (pl.col("overlap_errors"), pl.col("overlap_words")),
    "wer_alone": (pl.col("alone_errors"), pl.col("alone_words")),
    "named_right": (_ms(pl.col("named_right_s")), _ms(pl.col("enrolled_s"))),
    "named_wrong": (_ms(pl.col("named_s") - pl.col("named_right_s")), _ms(pl.col("named_s"))),
}
SHARES = ("named_right", "named_wrong")
PAIRED = ("der", "cpwer")
IN_TIME = ("der", *SHARES)
SCHEMA = pl.Schema(
    {
        **{f"{name}{end}": pl.Float64 for name in RATIOS for end in ("", "_low", "_high")},
        **{f"{name}_{end}": pl.Float64 for name in PAIRED for end in ("delta", "delta_low", "delta_high", "p_value")},
        **{f"der_{name}": pl.Float64 for name in (*PARTS, "scored_s", "collar_s")},
        **dict.fromkeys(["der_overlap", "der_verdict", "cpwer_verdict", "turns_origin"], pl.String),
        **dict.fromkeys(["overlap_words", "alone_words", "paired_left_out", "mistimed"], pl.Int64),
        "overlap_share": pl.Float64,
    }
)
# These are blanked if no words are compared, since they would read as no errors or as all words deleted.
UNCOUNTED = ["errors", "substitutions", "deletions", "insertions", "errors_own", "wer_failures_as_deletions"]


def figures(run: pl.DataFrame, baseline: pl.DataFrame | None, statistics: Statistics) -> dict[str, Any]:
    base, truth = run.filter("in_base"), Truth.model_validate_json(run["truth"][0])
    before, after = both_answered(run.clear() if baseline is None else baseline, run, statistics.interval)
    found: dict[str, Any] = dict.fromkeys([] if run["ref_words"].count() else UNCOUNTED)
    speech_s = float(base["speech_s"].sum())
    found |= {
        "der_collar_s": truth.collar_s,
        "der_overlap": "skipped" if truth.skip_overlap else "scored",
        "turns_origin": truth.origin,
        "overlap_share": float(base["overlap_s"].sum()) / speech_s if speech_s else None,
    }
    # An engine that only uses labels such as A and B gets no naming figures, rather than wrong ones.
    gives_names = run["named_s"].sum() or before["named_s"].sum()
    found["mistimed"] = _mistimed(run)
    names = [
        name for name in RATIOS if (gives_names or name not in SHARES) and not (found["mistimed"] and name in IN_TIME)
    ]
    for name in names:
        if (counts := _counts(base, name)) is not None:
            found |= _ratio(name, counts, statistics)
        if name in PAIRED and not (name in IN_TIME and _mistimed(before)):
            earlier, later = _counts(before, name), _counts(after, name)
            if earlier is not None and later is not None:
                found |= _change(name, later, earlier, statistics)
                found |= {"baseline": before["condition"][0], "paired_left_out": len(run) - len(after)}
    if "der" in found:
        scored_s = float(base["scored_s"].sum())
        found |= {f"der_{part}": float(base[f"{part}_s"].sum()) / scored_s for part in PARTS}
        found["der_scored_s"] = scored_s
    return found | {name: base[name].sum() for name in ("overlap_words", "alone_words") if base[name].count()}


def _mistimed(run: pl.DataFrame) -> int:
    """Count the meetings in which most of the engine's turns start after the end, as when times are in milliseconds."""
    count = 0
    for stored, turns in run.select("truth", "turns").drop_nulls().rows():
        late = list(map(Truth.model_validate_json(stored).ends_before, restored(turns)))
        count += any(late) and 2 * sum(late) >= len(late)
    return count


def _counts(rows: pl.DataFrame, name: str) -> pl.DataFrame | None:
    """Return a ratio's counts by meeting, or None if any meeting lacks them, since a subset would not compare."""
    counts = rows.select("truth", count=RATIOS[name][0], total=RATIOS[name][1])
    return counts if counts["total"].sum() and not counts["count"].has_nulls() else None


def _margin(name: str, counts: pl.DataFrame) -> float:
    """Return a margin for a rate that is the same in every meeting, or 0 if it varies.

    Milliseconds are not independent trials, so a rate in time counts the reference's turns as its trials.
    """
    if (counts["count"] / counts["total"]).drop_nans().n_unique() > 1:
        return 0
    turns = sum(len(Truth.model_validate_json(stored).speech) for stored in counts["truth"])
    return unseen(turns if name in IN_TIME else int(counts["total"].sum()))


def _ratio(name: str, counts: pl.DataFrame, statistics: Statistics) -> dict[str, float]:
    count, total = counts["count"].to_numpy(), counts["total"].to_numpy()
    found = {name: (ratio := int(count.sum()) / int(total.sum()))}
    if (total > 0).sum() >= FEWEST_SPEAKERS:
        counted = (count > 0) | (total > 0)
        low, high, *_ = wer_interval(count[counted], total[counted], [None] * counted.sum(), statistics.interval)
        margin = _margin(name, counts)
        low, high = max(0, min(low, ratio - margin)), max(high, ratio + margin)
        found |= {f"{name}_low": low, f"{name}_high": min(high, 1.0) if name in SHARES else high}
    return found


def _change(name: str, counts: pl.DataFrame, earlier: pl.DataFrame, statistics: Statistics) -> dict[str, Any]:
    extra = counts.with_columns(count=counts["count"] - earlier["count"])
    change = paired(extra["count"].to_numpy(), extra["total"].to_numpy(), [None] * len(extra), statistics)
    found = {"delta": change.delta, "verdict": "too few meetings"}
    if (extra["total"] > 0).sum() >= FEWEST_SPEAKERS:
        margin = _margin(name, extra)
        low, high = min(change.low, change.delta - margin), max(change.high, change.delta + margin)
        found |= {"delta_low": low, "delta_high": high, "p_value": change.p_value}
        found["verdict"] = "no clear difference" if low <= 0 <= high else change.verdict
    return {f"{name}_{key}": value for key, value in found.items()}
