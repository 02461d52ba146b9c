"""Percentiles and shares over turns, with intervals that allow for unknown values and correlation within calls."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from earmark.agents.edges import RESOLUTION_MS, UNCERTAIN_MS
from earmark.analysis.intervals import exact_interval, quantile_interval
from earmark.analysis.latency import PERCENTILES
from earmark.schemas import Row

# These exceed any real time. They replace infinity, which cannot be interpolated.
NEVER_MS, LONGEST_MS = 1e15, 1e9


class Value(NamedTuple):
    """One turn's measure, with its lower and upper bounds."""

    call: str
    known: float | None
    low: float
    high: float


def times(name: str, values: Sequence[Value]) -> Row:
    """Return the percentiles. One is None if it falls among the failures, or if unknown times could move it far."""
    known = [value.known for value in values if value.known is not None]
    found: Row = {f"{name}_n": len(known)}
    if not known:
        return found
    lows, highs = np.array([value[2:] for value in values]).T
    soonest = [value.low if value.known is None else value.known for value in values]
    latest = [value.high if value.known is None else value.known for value in values]
    count, withheld = _independent(values, lows <= np.median(lows)), []
    # Reduce the bounds to `count` quantiles, so that the interval reflects the effective sample size.
    lows, highs = (np.quantile(ends, np.linspace(0, 1, count), method="nearest") for ends in (lows, highs))
    for label, share in PERCENTILES.items():
        middle, least, most = (min(float(np.quantile(each, share)), LONGEST_MS) for each in (known, soonest, latest))
        low, high = quantile_interval(lows, share)[0], quantile_interval(highs, share)[1]
        if low == high:
            low, high = low - RESOLUTION_MS, high + RESOLUTION_MS
        if max(middle - least, most - middle) > UNCERTAIN_MS:
            withheld.append(label)
            middle = math.inf
        else:
            low, high = min(low, middle), max(high, middle)
        ends = {"": middle, "_low": low, "_high": high}
        found |= {f"{name}_{label}{end}": ms if abs(ms) < LONGEST_MS else None for end, ms in ends.items()}
    return found | {f"{name}_withheld": ", ".join(withheld) or None}


def share(name: str, values: Sequence[Value]) -> Row:
    """Return the share among the known outcomes, with an interval that holds whatever the unknown ones were."""
    known = [int(value.known) for value in values if value.known is not None]
    found: Row = {f"{name}_count": sum(known) if known else None, f"{name}_n": len(known)}
    if not known:
        return found
    lows, highs = np.array([value[2:] for value in values], float).T
    fewest, most = (_independent(values, ends) for ends in (lows, highs))
    return found | {
        f"{name}_share": sum(known) / len(known),
        f"{name}_share_low": exact_interval(int(lows.sum()) * fewest // len(values), fewest)[0],
        f"{name}_share_high": exact_interval(math.ceil(highs.sum() * most / len(values)), most)[1],
    }


def _independent(values: Sequence[Value], outcomes: Any) -> int:
    """Return the effective sample size: the number of turns over the design effect of their calls."""
    calls, call_of = np.unique([value.call for value in values], return_inverse=True)
    if len(calls) == 1:
        return len(values)
    residuals = outcomes - np.mean(outcomes)
    if not residuals.any():
        return len(calls)
    effect = np.square(np.bincount(call_of, residuals)).sum() / np.square(residuals).sum()
    return max(len(calls), round(len(values) / max(1, float(effect))))
