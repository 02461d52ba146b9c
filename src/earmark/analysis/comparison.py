"""The paired change between two sets of counts on the same clips, and its verdict."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from pydantic import Field

from earmark.analysis.intervals import ALPHA, FIRST, Choice, Integers, Unit, ratio_interval, unseen
from earmark.settings import Settings

# The version of the rules for the common base, intervals and verdicts. The summary's `statistics` column records it.
VERSION = 2
TOO_FEW = "too few clips"


class Statistics(Settings):
    interval: Choice = "sign-flip"
    clear_change: float = Field(default=0.02, ge=0, lt=1)

    @property
    def version(self) -> int:
        return 1 if self.interval.endswith(FIRST) else VERSION

    def at_version(self, version: int) -> Self:
        """Return these settings under that version's rules, to verify a bundle of that version."""
        return self.model_copy(update={"interval": self.interval + FIRST}) if version == 1 else self


@dataclass(frozen=True)
class Comparison:
    """The candidate's errors minus the baseline's, as a fraction of the reference words."""

    delta: float
    low: float
    high: float
    p_value: float
    verdict: str
    unit: Unit


def paired(
    extra_errors: Integers,
    words: Integers,
    speakers: Sequence[str | None],
    statistics: Statistics,
    alpha: float = ALPHA,
) -> Comparison:
    delta = int(extra_errors.sum()) / int(words.sum())
    low, high, p_value, unit = ratio_interval(extra_errors, words, speakers, statistics.interval, alpha)
    # Widen a nearly empty interval: the same change on every clip does not prove that change on the next.
    least = unseen(int(words.sum()))
    too_narrow = high - low < least / 2 if statistics.version > 1 else low == high == 0
    if too_narrow:
        low, high = low - least, high + least
    if low > 0 or high < 0:
        size = "clearly" if abs(delta) >= statistics.clear_change else "slightly"
        verdict = f"{size} {'worse' if low > 0 else 'better'}"
    elif math.isinf(high - low) and statistics.version > 1:
        verdict = TOO_FEW
    else:
        verdict = "no clear difference"
    return Comparison(delta, low, high, p_value, verdict, unit)


def qualified(verdict: str, unit: str) -> str:
    """Return the verdict for display, with a caveat if clips were resampled instead of speakers."""
    return verdict if unit == "speaker" or verdict == TOO_FEW else f"{verdict}, for these speakers only"


def shown_verdict(run: Mapping[str, Any]) -> str | None:
    """Return the verdict of a summary row with all its caveats."""
    if not run["verdict"]:
        return None
    limits = ["may be chance"] if run.get("may_be_chance") else []
    if left_out := run.get("delta_left_out"):
        limits.append(f"without {left_out} unanswered clip{'s' if left_out > 1 else ''}")
    return qualified(run["verdict"], run.get("delta_unit") or run["unit"]) + "".join(f" ({each})" for each in limits)
