"""95% intervals and p-values for a ratio of sums, such as errors over words."""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

Choice = Literal["sign-flip", "clip-bootstrap"]
# A name that ends in FIRST selects the method as it was in statistics version 1, which old bundles are verified with.
Method = Choice | Literal["sign-flip v1", "clip-bootstrap v1"]
FIRST = " v1"
Unit = Literal["speaker", "clip"]
Integers = NDArray[np.int64]
Floats = NDArray[np.float64]

ALPHA = 0.05
# With five units, the smallest two-sided p-value of a sign flip is 1/16.
FEWEST_SPEAKERS = 6
ENUMERATED_UNITS = 15
DRAWS = 10_000
CACHED_UNITS = 200


class Interval(NamedTuple):
    low: float
    high: float
    p_value: float  # tests whether the ratio is zero
    unit: Unit


def ratio_interval(
    values: Integers, words: Integers, speakers: Sequence[str | None], method: Method, alpha: float = ALPHA
) -> Interval:
    """Return the interval of sum(values) / sum(words). Its ends are infinite if there are too few clips."""
    if method == "clip-bootstrap" and len(words) < FEWEST_SPEAKERS:
        return Interval(-math.inf, math.inf, 1.0, "clip")
    if method.startswith("clip-bootstrap"):
        return Interval(*_bootstrap(np.column_stack([words, values]), alpha), "clip")
    sums, unit = unit_sums(values, words, speakers)
    low, high, p_value = _sign_flip(sums, alpha)
    if method == "sign-flip" and len(sums) > ENUMERATED_UNITS and p_value <= 1 / DRAWS:
        # No draw was as extreme. Hoeffding's bound can show a smaller p, which a correction for many tests needs.
        gaps = sums[:, 1].astype(float)
        p_value = min(p_value, 2 * math.exp(-(gaps.sum() ** 2) / (2 * (gaps**2).sum())))
    return Interval(low, high, p_value, unit)


def unit_sums(values: Integers, words: Integers, speakers: Sequence[str | None]) -> tuple[Integers, Unit]:
    """Return the words and values summed per independent unit (speaker or clip) as two columns, and that unit."""
    pairs = np.column_stack([words, values])
    names = [speaker or "" for speaker in speakers]
    if len(set(filter(None, names))) < FEWEST_SPEAKERS:
        return pairs, "clip"
    # Clips with no speaker may all be one person's, so they count as one unit.
    _, speaker_of = np.unique(names, return_inverse=True)
    sums = np.zeros((speaker_of.max() + 1, 2), dtype=np.int64)
    np.add.at(sums, speaker_of, pairs)
    return sums, "speaker"


def wer_interval(errors: Integers, words: Integers, speakers: Sequence[str | None], method: Method) -> Interval:
    """Return the interval of a single run's rate."""
    low, high, p_value, unit = ratio_interval(errors, words, speakers, method)
    wrong, total = int(errors.sum()), int(words.sum())
    ends = [low, high]
    if method == "sign-flip" and math.isfinite(high):
        ends.append(_skewed_high(unit_sums(errors, words, speakers)[0]))
    # Widen the interval, which has zero width if all speakers happen to have the same rate, such as 0.
    if wrong <= total and (method.startswith("sign-flip") or (method == "clip-bootstrap" and low == high)):
        ends += exact_interval(wrong, total)
    elif low == high and not method.endswith(FIRST):
        ends += [low - unseen(total), high + unseen(total)]
    return Interval(max(min(ends), 0.0), max(ends), p_value, unit)


def _skewed_high(sums: Integers) -> float:
    """Return the upper end of Hall's (1992) skew-corrected t interval, or the ratio itself if there is no right skew.

    Sign flips assume symmetry. A few speakers often hold most errors, and a sample that lacks them looks too good.
    """
    from scipy.special import stdtrit

    count, (words, values) = len(sums), sums[np.lexsort(sums.T)].T
    ratio = values.sum() / words.sum()
    residuals = (values - ratio * words) / words.mean()
    if (spread := residuals.std(ddof=1)) < 1e-12:
        return float(ratio)
    skew = count / ((count - 1) * (count - 2)) * ((residuals / spread) ** 3).sum()
    if skew < 1e-6:
        return float(ratio)
    bend, t = skew / (6 * math.sqrt(count)), stdtrit(count - 1, 1 - ALPHA / 2)
    reach = (1 - np.cbrt(1 - 6 * bend * (t + bend))) / (2 * bend)
    return float(ratio + reach * spread / math.sqrt(count))


def unseen(total: int) -> float:
    """Return the upper end of the 95% interval of a rate when 0 of `total` were observed."""
    return share_high(0, total, ALPHA / 2)


def exact_interval(count: int, total: int) -> tuple[float, float]:
    return 1 - share_high(total - count, total, ALPHA / 2), share_high(count, total, ALPHA / 2)


def share_high(count: int, total: int, alpha: float = ALPHA) -> float:
    """Return the exact (Clopper-Pearson) one-sided upper bound of a proportion."""
    from scipy.special import betaincinv

    return float(betaincinv(count + 1, total - count, 1 - alpha)) if count < total else 1.0


def quantile_interval(values: Floats, share: float) -> tuple[float, float]:
    """Return a distribution-free interval of a quantile. An end is infinite if there are too few values to bound it."""
    from scipy.special import bdtr

    below = bdtr(np.arange(len(values)), len(values), share)  # the chance that the quantile lies below each value
    ordered = np.sort(values)
    return (
        float(ordered[below <= ALPHA / 2].max(initial=-math.inf)),
        float(ordered[below >= 1 - ALPHA / 2].min(initial=math.inf)),
    )


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    ranked = sorted((p, index) for index, p in enumerate(p_values) if p is not None)
    adjusted: list[float | None] = [None] * len(p_values)
    running = 0.0
    for rank, (p, index) in enumerate(ranked):
        adjusted[index] = running = min(1.0, max(running, p * (len(ranked) - rank)))
    return adjusted


def _distinct(pairs: Integers) -> tuple[Integers, Integers]:
    """Return the distinct (words, value) pairs and their counts, in an order independent of names and of sign."""
    orientation = np.array([1, -1 if pairs[:, 1].sum() < 0 else 1])
    distinct, counts = np.unique(pairs * orientation, axis=0, return_counts=True)
    return distinct * orientation, counts


def _sign_flip(pairs: Integers, alpha: float) -> tuple[float, float, float]:
    """Return the interval's ends and the p-value of a sign-flip test.

    The ends are order statistics of the ratios of subsets of the units (Hartigan, 1969).
    """
    if len(pairs) <= ENUMERATED_UNITS:
        sums = (np.arange(2 ** len(pairs))[:, None] >> np.arange(len(pairs)) & 1) @ pairs
    else:
        distinct, counts = _distinct(pairs)
        sums = np.zeros((DRAWS, 2), dtype=np.int64)
        if len(counts) <= CACHED_UNITS:
            sums[1:] = _cached_flips(tuple(counts.tolist())) @ distinct
        else:
            for pair, flips in zip(distinct, _flips(counts.tolist()), strict=True):
                sums[1:] += flips[:, None] * pair
        sums = np.concatenate([sums, pairs.sum(axis=0) - sums])
    ratios = _ratios(sums)
    # A subset with no words and no errors ties with every ratio, so it counts against both ends.
    lows, highs = (np.sort(np.where(np.isnan(ratios), end, ratios)) for end in (-math.inf, math.inf))
    outside = int(len(ratios) * alpha / 2)
    p_value = 2 * min((lows <= 0).mean(), (highs >= 0).mean())
    return float(lows[outside]), float(highs[-1 - outside]), min(1.0, float(p_value))


def _flips(counts: Sequence[int]) -> Iterator[Integers]:
    """Yield, for each group of equal units, how many of them each draw flips."""
    rng = np.random.default_rng(0)
    return (rng.binomial(count, 0.5, DRAWS - 1) for count in counts)


@lru_cache(maxsize=4)
def _cached_flips(counts: tuple[int, ...]) -> Floats:
    """Return `_flips` as a cached matrix. Drawing is slow, and a ranking tests many pairs on the same speakers."""
    return np.column_stack(list(_flips(counts))).astype(np.float64)


def _bootstrap(pairs: Integers, alpha: float) -> tuple[float, float, float]:
    distinct, counts = _distinct(pairs)
    rng = np.random.default_rng(0)
    sums = np.concatenate([rng.multinomial(len(pairs), counts / len(pairs), DRAWS // 20) @ distinct for _ in range(20)])
    ratios = np.sort(_ratios(sums[sums[:, 0] > 0]))
    outside = int(len(ratios) * alpha / 2)
    p_value = 2 * max(min((ratios <= 0).sum(), (ratios >= 0).sum()), 1) / len(ratios)
    return float(ratios[outside]), float(ratios[-1 - outside]), min(1.0, float(p_value))


def _ratios(sums: Integers) -> Floats:
    with np.errstate(divide="ignore", invalid="ignore"):
        return sums[:, 1] / sums[:, 0]
