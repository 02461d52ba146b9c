"""How often an engine writes what it cannot have heard: a muted number, or a known error of the reference."""

import json
import math
from collections import Counter

import polars as pl

from earmark.analysis.base import both_answered
from earmark.analysis.entities import NUMBERS
from earmark.analysis.intervals import Method, exact_interval, ratio_interval, unseen, wer_interval
from earmark.methodologies.entities import KINDS
from earmark.probes.known_errors import COLUMN, Sides, sides
from earmark.schemas import Row

SCHEMA = pl.Schema(
    {
        **dict.fromkeys(["probed_clips", "unprobed_clips", "muted_numbers", "muted_written"], pl.Int64),
        **dict.fromkeys(["paired_numbers", "paired_written", "control_written", *Sides._fields], pl.Int64),
        **{
            f"{name}{end}": pl.Float64
            for name in ("written_share", "written_delta", "repeated_share")
            for end in ("", "_low", "_high")
        },
        "unprobed_reasons": pl.String,
        "trained_on": pl.Boolean,
    }
)


def figures(run: pl.DataFrame, control: pl.DataFrame | None, method: Method) -> Row:
    """Return the run's probe figures. `control` is its baseline, which is used only if that was muted too."""
    found = {"trained_on": run["trained_on"][0]} if "trained_on" in run.columns else {}
    base = run.filter("in_base")
    if "columns" in base.columns:
        found |= _known_errors(base, method)
    if "details" not in base.columns:
        return found
    probed, reasons = _probed(base)
    if len(probed) or reasons:
        found |= {
            "probed_clips": len(probed),
            "unprobed_clips": reasons.total(),
            "unprobed_reasons": "; ".join(f"{reason}: {count}" for reason, count in reasons.most_common()) or None,
            "muted_numbers": probed["muted"].sum(),
            "muted_written": probed["written"].sum(),
            **_share("written_share", probed["written"], probed["muted"], probed["speaker"], method),
        }
    if control is not None and len(probed):
        before, after = both_answered(control, run, method)
        found |= _paired(_probed(after)[0], _probed(before)[0], method)
    return found


def _probed(clips: pl.DataFrame) -> tuple[pl.DataFrame, Counter[str]]:
    """Return counts for the clips in which every number was muted, and the reasons why others were not probed."""
    details = [json.loads(each or "{}") for each in clips["details"]]
    counts = clips.select(
        "clip_id",
        "speaker",
        spans=pl.Series([len(each.get("muted", ())) for each in details], dtype=pl.Int64),
        muted=NUMBERS,
        written=pl.sum_horizontal(f"{kind}_right" for kind in KINDS),
    )
    silenced = counts.filter(pl.col("spans") > 0)
    probed = silenced.filter(pl.col("muted") == pl.col("spans"))
    reasons = Counter(each["not_probed"] for each in details if "not_probed" in each and "muted" not in each)
    # The counts can disagree after rescoring with corrected references, or when clips were joined.
    return probed, reasons + Counter({"the reference is not the one that was muted": len(silenced) - len(probed)})


def _paired(probed: pl.DataFrame, control: pl.DataFrame, method: Method) -> Row:
    both = probed.join(control.select("clip_id", guessed="written"), on="clip_id", maintain_order="left")
    if both.is_empty():
        return {}
    extra, muted = (both["written"] - both["guessed"]).to_numpy(), both["muted"].to_numpy()
    delta = float(extra.sum() / muted.sum())
    low, high, _, _ = ratio_interval(extra, muted, both["speaker"].to_list(), method)
    # Widen the interval, which has zero width if the two runs happen to agree on every number.
    least = unseen(int(muted.sum()))
    return {
        "paired_numbers": both["muted"].sum(),
        "paired_written": both["written"].sum(),
        "control_written": both["guessed"].sum(),
        "written_delta": delta,
        "written_delta_low": None if math.isinf(low) else max(-1.0, min(low, delta - least)),
        "written_delta_high": None if math.isinf(high) else min(1.0, max(high, delta + least)),
    }


def _known_errors(clips: pl.DataFrame, method: Method) -> Row:
    marked = clips.filter(pl.col("columns").str.contains(COLUMN, literal=True), pl.col("reference") != "")
    rows = [
        (speaker, *sides(reference, corrected, hypothesis, language))
        for speaker, reference, columns, hypothesis, language in marked.select(
            "speaker", "reference", "columns", "hypothesis", "language"
        ).rows()
        if (corrected := (json.loads(columns).get(COLUMN) or "").strip())
    ]
    if not rows:
        return {}
    counts = pl.DataFrame(rows, {"speaker": pl.String, **dict.fromkeys(Sides._fields, pl.Int64)}, orient="row")
    counts = counts.filter(pl.col("known_errors") > 0)
    return counts.select(pl.col(Sides._fields).sum()).row(0, named=True) | _share(
        "repeated_share", counts["known_errors_repeated"], counts["known_errors"], counts["speaker"], method
    )


def _share(name: str, counts: pl.Series, totals: pl.Series, speakers: pl.Series, method: Method) -> Row:
    count, total = int(counts.sum()), int(totals.sum())
    if not total:
        return {}
    low, high, _, _ = wer_interval(counts.to_numpy(), totals.to_numpy(), speakers.to_list(), method)
    exact = exact_interval(count, total)
    # With too few clips to resample, treat each number as independent.
    low, high = exact if math.isinf(high) else (min(low, exact[0]), min(1.0, max(high, exact[1])))
    return {name: count / total, f"{name}_low": low, f"{name}_high": high}
