"""Estimating from a pilot study how many speakers or clips it takes to detect a given WER gap."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from earmark.analysis.intervals import ALPHA, FEWEST_SPEAKERS, Integers, Unit, unit_sums
from earmark.errors import BadInput

POWER = 0.8
# The confidence level of the range of sizes, which reflects that the pilot's spread is only an estimate.
RANGE = 0.8


@dataclass(frozen=True)
class Size:
    """The size that a new study needs, if its clips and its clips per speaker resemble the pilot's."""

    unit: Unit
    units: int
    units_low: int
    units_high: int
    clips: int
    pilot_units: int


def size(extra_errors: Integers, words: Integers, speakers: Sequence[str | None], gap: float) -> Size:
    from scipy import stats

    sums, unit = unit_sums(extra_errors, words, speakers)
    if len(sums) < FEWEST_SPEAKERS or not words.sum():
        raise BadInput(f"A pilot needs at least {FEWEST_SPEAKERS} clips with words. Run a larger one.")
    residuals = sums[:, 1] - extra_errors.sum() / words.sum() * sums[:, 0]
    spread, freedom = float(np.std(residuals, ddof=1) / sums[:, 0].mean()), len(sums) - 1
    if spread < 1e-12:
        raise BadInput("The two differ by the same amount everywhere, so the pilot shows no spread. Run a larger one.")

    def needed(spread: float, pilot_freedom: float) -> int:
        """Return the number of units needed. The noncentral t allows for the uncertainty of the pilot's spread."""

        def enough(count: int) -> bool:
            critical = stats.t.isf(ALPHA / 2, count - 1)
            return bool(math.sqrt(count) * gap >= spread * stats.nct.ppf(POWER, pilot_freedom, critical))

        count = math.floor((spread * stats.nct.ppf(POWER, pilot_freedom, stats.norm.isf(ALPHA / 2)) / gap) ** 2)
        count = max(count, FEWEST_SPEAKERS)
        while not enough(count):
            count += 1
        return count

    count = needed(spread, freedom)
    ends = stats.chi2.isf([(1 - RANGE) / 2, (1 + RANGE) / 2], freedom)
    low, high = (needed(spread * math.sqrt(freedom / end), 10_000) for end in ends)
    return Size(unit, count, low, max(high, count), math.ceil(count * len(words) / len(sums)), len(sums))
