"""The common base: the clips that every compared run answered."""

import numpy as np
import polars as pl

from earmark.analysis.entities import TALLIED
from earmark.analysis.intervals import FIRST, Integers, Method
from earmark.analysis.review import transcribed

Run = tuple[str, str]  # an engine and a condition

TOLERATED_CLIPS = 5
# A change is material if it exceeds 5% of the rate (clamped to 0.1 to 1 point) and amounts to over two errors.
MATERIAL_SHARE, MATERIAL_POINTS, TOLERATED_ERRORS = 0.05, (0.001, 0.01), 2
# The rates that dropping clips must not change, each as (numerator, denominator) per clip. WER comes first.
RATES = [
    (pl.col("errors"), pl.col("ref_words")),
    *((pl.col(f"{kind}_total") - pl.col(f"{kind}_right"), pl.col(f"{kind}_total")) for kind in TALLIED),
    *((pl.col(flag), pl.lit(1)) for flag in ("loop_events", "hallucination_events", "second_voice")),
]
NEEDED = sorted({name for rate in RATES for part in rate for name in part.meta.root_names()})


def allowed_loss(fullest: int) -> float:
    """Return how many of the fullest run's clips the base may lose: a quarter, or five if that is at most half."""
    return max(fullest / 4, min(fullest / 2, TOLERATED_CLIPS))


def common_base(corpus: pl.DataFrame, *, lossless: bool = False) -> tuple[set[str], set[Run]]:
    """Return the clip ids in one corpus's common base, and the runs that are excluded from it.

    A run is excluded if dropping the clips that it lacks would shrink the base too much, or would change one of any
    run's RATES materially. With `lossless`, one missing clip is enough to exclude it.
    """
    runs = corpus.select("engine", "condition").unique().sort(pl.all()).with_row_index("run")
    clips = corpus.select("clip_id").unique().with_row_index("clip")
    if corpus["hypothesis"].count() == len(runs) * len(clips):
        return set(clips["clip_id"]), set()
    cells = corpus.drop_nulls("hypothesis").join(runs, ["engine", "condition"]).join(clips, "clip_id")
    at = cells["run"].to_numpy(), cells["clip"].to_numpy()
    answered = np.zeros((len(runs), len(clips)), bool)
    answered[at] = True
    # The axes are clip, numerator or denominator, rate and run.
    counts = np.zeros((len(clips), 2, len(RATES), len(runs)), np.int32)
    for index, rate in enumerate(RATES):
        for part, count in enumerate(rate):
            counts[at[1], part, index, at[0]] = cells.select(count.cast(pl.Int32).fill_null(0)).to_series()
    sizes, own = answered.sum(axis=1), counts.sum(axis=0)
    least = max(1, sizes.max() - allowed_loss(sizes.max()))
    # Break ties by run name, not by clip id, so that a bundle with other ids gets the same base.
    order = [run for run in np.lexsort((-own[1, 0], -sizes)) if sizes[run] >= least]
    base, joined = answered[order].any(axis=0), []
    for run in order:
        shared = base & answered[run]
        if shared.sum() < base.sum():
            before, after = own[..., order], (own - counts[~shared].sum(axis=0))[..., order]
            # Check the loss of words too, since a run may lack just the longest clips.
            loses_words = sizes.max() - shared.sum() > TOLERATED_CLIPS and after[1, 0].max() < 0.75 * before[1, 0].max()
            if lossless or shared.sum() < least or loses_words or _changes_materially(*before, *after):
                continue
        base = shared
        joined.append(run)
    if order and not joined:
        # Every run lacks clips that matter to another, so use the clips of the run that answered the most.
        base = answered[order[0]]
        joined = [run for run in order if (answered[run] == base).all()]
    excluded = {(engine, condition) for run, engine, condition in runs.rows() if run not in joined}
    return set(clips["clip_id"].filter(np.ravel(base))), excluded


def counted(run: pl.DataFrame, method: Method) -> pl.DataFrame:
    """Return the clips that the run answered, whatever other runs did. Statistics version 1 uses the common base."""
    return run.filter(pl.col("in_base") if method.endswith(FIRST) else pl.col("hypothesis").is_not_null())


def both_answered(baseline: pl.DataFrame, run: pl.DataFrame, method: Method) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return both runs, restricted to the clips that both answered. Both must be sorted by id."""
    before, after = (transcribed(counted(each, method)) for each in (baseline, run))
    shared = before["clip_id"].is_in(after["clip_id"].implode()), after["clip_id"].is_in(before["clip_id"].implode())
    return before.filter(shared[0]), after.filter(shared[1])


def _changes_materially(wrong: Integers, total: Integers, wrong_left: Integers, total_left: Integers) -> bool:
    """Return whether dropping clips changes any rate of any run materially."""
    rate = wrong / np.maximum(total, 1)
    shift = np.abs(wrong_left / np.maximum(total_left, 1) - rate)
    material = (shift > np.clip(MATERIAL_SHARE * rate, *MATERIAL_POINTS)) & (shift * total_left > TOLERATED_ERRORS)
    vanished = (total_left == 0) & (wrong > TOLERATED_ERRORS)
    return bool((material | vanished).any() or ((total[0] > 0) & (total_left[0] == 0)).any())
