"""A run's flagged clips, and its loops and hallucinations as events with a rate."""

from typing import Any

import polars as pl

from earmark.analysis.intervals import Method, exact_interval, share_high, wer_interval

COUNTED_FLAGS = {"loops": "loop", "hallucinations": "hallucination", "second_voice": "second_voice"}
WITH_EVENTS = ["loop", "hallucination"]
PER_WORDS = 1_000
SCHEMA = pl.Schema(
    {
        **dict.fromkeys(COUNTED_FLAGS, pl.Int64),
        **{f"{name}_share_high": pl.Float64 for name in COUNTED_FLAGS},
        **{f"{flag}_events": pl.Int64 for flag in WITH_EVENTS},
        **{f"{flag}_per_1000_words{end}": pl.Float64 for flag in WITH_EVENTS for end in ("", "_low", "_high")},
    }
)


def figures(clips: pl.DataFrame, method: Method) -> dict[str, Any]:
    """Return every figure in SCHEMA, with None for those that are unknown."""
    found: dict[str, Any] = dict.fromkeys(SCHEMA)
    for name, flag in COUNTED_FLAGS.items():
        if len(known := clips[flag].drop_nulls()):
            found |= {name: known.sum(), f"{name}_share_high": share_high(int(known.sum()), len(known))}
    for flag in WITH_EVENTS:
        judged, column = clips.drop_nulls(flag), f"{flag}_events"
        # Report no total if some clips lack a count, since it would be too low.
        if len(judged) and not judged[column].has_nulls():
            found |= {column: judged[column].sum()} | _rate(judged, flag, method)
    return found


def _rate(clips: pl.DataFrame, flag: str, method: Method) -> dict[str, float]:
    events, words = clips[f"{flag}_events"].to_numpy(), clips["ref_words"].to_numpy()
    count, total = int(events.sum()), int(words.sum())
    if not total:
        return {}
    low, high, _, _ = wer_interval(events, words, clips["speaker"].to_list(), method)
    if count <= total:
        # Widen to the exact interval: events are rare, and resampling clips with none gives zero width.
        exact_low, exact_high = exact_interval(count, total)
        low, high = min(low, exact_low), max(high, exact_high)
    rates = {"": count / total, "_low": low, "_high": high}
    return {f"{flag}_per_1000_words{end}": PER_WORDS * rate for end, rate in rates.items()}
