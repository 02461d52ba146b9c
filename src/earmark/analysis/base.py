"""The common base: the clips that every compared run answered."""

from collections.abc import Collection

import numpy as np
import polars as pl

from earmark.analysis.intervals import FIRST, Integers, Method

Run = tuple[str, str]  # an engine and a condition

SPARED_CLIPS = 5
# A WER moves materially if it moves by a twentieth of itself, kept between 0.1 and 1 point, and by over two errors.
MATERIAL_SHARE, MATERIAL_POINTS, SPARED_ERRORS = 0.05, (0.001, 0.01), 2


def allowed_loss(fullest: int) -> float:
    """How many of the fullest run's clips the base may lose: a quarter, or in a small set five, up to half of it."""
    return max(fullest / 4, min(fullest / 2, SPARED_CLIPS))


def common_base(corpus: pl.DataFrame, *, lossless: bool = False) -> tuple[set[str], set[Run]]:
    """The base of one corpus, and the runs that are set apart from it.

    A run is set apart if leaving out the clips that it lacks would shrink the base by much, or would move any run's
    WER materially. With `lossless` it is set apart for any clip that it lacks.
    """
    runs = corpus.select("engine", "condition").unique().sort(pl.all()).with_row_index("run")
    clips = corpus.select("clip_id").unique().with_row_index("clip")
    cells = corpus.drop_nulls("hypothesis").join(runs, ["engine", "condition"]).join(clips, "clip_id")
    at = cells["run"].to_numpy(), cells["clip"].to_numpy()
    answered, errors, words = (np.zeros((len(runs), len(clips)), kind) for kind in (bool, np.int64, np.int64))
    answered[at] = True
    errors[at], words[at] = (cells[name].fill_null(0).to_numpy() for name in ("errors", "ref_words"))
    sizes = answered.sum(axis=1)
    least = max(1, sizes.max() - allowed_loss(sizes.max()))
    # Ties go by the runs' names and not by the clips' ids, so a bundle with other ids gets the same base.
    order = [run for run in np.lexsort((-words.sum(axis=1), -sizes)) if sizes[run] >= least]
    own = errors[order].sum(axis=1), words[order].sum(axis=1)
    base, joined = answered[order].any(axis=0), []
    for run in order:
        shared = base & answered[run]
        if shared.sum() < base.sum():
            lost = np.ix_(order, np.flatnonzero(~shared))
            left = own[0] - errors[lost].sum(axis=1), own[1] - words[lost].sum(axis=1)
            # A run that lacks the longest clips takes more of the words than of the clips.
            wordy = sizes.max() - shared.sum() > SPARED_CLIPS and left[1].max() < 0.75 * own[1].max()
            if lossless or shared.sum() < least or wordy or _moves(*own, *left):
                continue
        base = shared
        joined.append(run)
    if order and not joined:
        # Each run lacks clips that matter to another. The fullest keeps the figure that it would have alone.
        base = answered[order[0]]
        joined = [run for run in order if (answered[run] == base).all()]
    return set(clips["clip_id"].filter(np.ravel(base))), _others(runs, joined)


def both_answered(baseline: pl.DataFrame, run: pl.DataFrame, method: Method) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The clips on which a change is paired, so that no other run's failures affect it. Both runs are sorted by id."""
    # Version 1 of the statistics paired on the common base.
    kept = pl.col("in_base") if method.endswith(FIRST) else pl.col("hypothesis").is_not_null()
    before, after = baseline.filter(kept), run.filter(kept)
    shared = before["clip_id"].is_in(after["clip_id"].implode()), after["clip_id"].is_in(before["clip_id"].implode())
    return before.filter(shared[0]), after.filter(shared[1])


def _moves(errors: Integers, words: Integers, errors_left: Integers, words_left: Integers) -> bool:
    """Whether any run's WER on the clips that are left differs materially from that on all its answers."""
    wer = errors / np.maximum(words, 1)
    shift = np.abs(errors_left / np.maximum(words_left, 1) - wer)
    material = (shift > np.clip(MATERIAL_SHARE * wer, *MATERIAL_POINTS)) & (shift * words_left > SPARED_ERRORS)
    return bool((material | ((words > 0) & (words_left == 0))).any())


def _others(runs: pl.DataFrame, joined: Collection[int]) -> set[Run]:
    return {(engine, condition) for run, engine, condition in runs.rows() if run not in joined}
