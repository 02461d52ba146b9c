"""Statistics for references that come from a review, and for clips that have none yet."""

import math

import polars as pl

from earmark.analysis.intervals import ALPHA, Method, exact_interval, wer_interval
from earmark.schemas import Row

# The columns that a corpus with untranscribed clips adds to its scored clips.
CLIPS = pl.Schema(
    {
        "untranscribed": pl.Boolean,  # true for a row that has no reference, and so no score
        "review_alpha": pl.Float64,  # set where the reference comes from a review
        # The part of the clip that was checked in full: as it is, and as settling its disputes would have left it.
        **dict.fromkeys(["checked_text", "unchecked_text"], pl.String),
        **dict.fromkeys(["checked_words", "shared_errors"], pl.Int64),
        # Words that differ from other engines' texts, and from this engine's own text under the baseline.
        **dict.fromkeys(["differing_words", "compared_words", "changed_words", "baseline_words"], pl.Int64),
    }
)
SCHEMA = pl.Schema(
    dict.fromkeys(["untranscribed", "reviewed_clips", "checked_words"], pl.Int64)
    | dict.fromkeys(["wer_shared", "wer_shared_high", "review_alpha", "disagreement", "text_change"], pl.Float64)
)
POWER_Z = 0.84  # for a power of 80%


def alpha(looks: int, *, complete: bool) -> float:
    """Return the level at which a winner is named. It falls with each look, to correct for repeated testing."""
    if complete:
        return ALPHA if looks <= 1 else ALPHA / 2
    return ALPHA / 2 / max(looks, 1)


def transcribed(clips: pl.DataFrame) -> pl.DataFrame:
    """Return the rows that have a reference."""
    return clips.filter(pl.col("untranscribed").is_null()) if "untranscribed" in clips.columns else clips


def figures(run: pl.DataFrame, on_base: Row, method: Method) -> Row:
    """Return a run's further figures, and its WERs with the errors added that all engines share."""
    if "untranscribed" not in run.columns or not (run["untranscribed"].any() or run["review_alpha"].count()):
        return {}
    found: Row = {"untranscribed": run["untranscribed"].sum()}
    for name, (part, whole) in {
        "disagreement": ("differing", "compared"),
        "text_change": ("changed", "baseline"),
    }.items():
        found[name] = int(run[f"{part}_words"].sum()) / words if (words := int(run[f"{whole}_words"].sum())) else None
    if not on_base["clips"]:
        found |= {"loops": run["loop"].sum(), "loop_events": run["loop_events"].sum()}
    reviewed = run.filter("in_base").drop_nulls("review_alpha")
    if reviewed.is_empty() or on_base.get("wer") is None:
        return found
    # Shared errors do not depend on the engine, so also count the checked clips that this one failed on.
    checks = run.filter(pl.col("checked_words") > 0)
    share = (int(reviewed["ref_words"].sum()) - int(reviewed["checked_words"].sum())) / on_base["ref_words"]
    shared, low, high = (share * rate if share > 0 else 0 for rate in _shared_rate(checks, method))
    wer = on_base["wer"] + shared
    found |= {"reviewed_clips": len(reviewed), "checked_words": checks["checked_words"].sum(), "wer_shared": shared}
    return found | {
        "review_alpha": reviewed["review_alpha"][0],
        **{name: on_base[name] + shared for name in ("wer_own", "wer_failures_as_deletions")},
        "wer_shared_high": high,
        # The references are spelled as some engine spelled them, which a count with no normalization would reward.
        **dict.fromkeys(["wer_raw", "wer_numbers_raw"]),
        "wer": wer,
        "wer_low": max(wer - math.hypot(on_base["wer"] - on_base["wer_low"], shared - low), 0),
        "wer_high": wer + math.hypot(on_base["wer_high"] - on_base["wer"], high - shared),
    }


def _shared_rate(checks: pl.DataFrame, method: Method) -> tuple[float, float, float]:
    """Return the rate of errors that all engines share, and its interval."""
    errors, words = checks["shared_errors"].to_numpy(), checks["checked_words"].to_numpy()
    if not words.sum():
        return 0, 0, math.inf
    low, high, _, _ = wer_interval(errors, words, checks["speaker"].to_list(), method)
    if math.isinf(high):
        # There are too few checks to resample. Errors come in runs, so two words count as one independent one.
        halves = math.ceil(words.sum() / 2)
        low, high = exact_interval(min(int(errors.sum()) // 2, halves), halves)
    rate = float(errors.sum() / words.sum())
    return rate, min(low, rate), max(high, rate)


def growth_to_tell(gap: float, low: float, high: float, level: float) -> float:
    """Return how many times as much must be reviewed to show a gap of this size, from its 95% interval so far."""
    from scipy.special import ndtri

    spread = (high - low) / 2 / float(ndtri(1 - ALPHA / 2))
    return ((float(ndtri(1 - level / 2)) + POWER_Z) * spread / gap) ** 2 if gap > 0 else math.inf
