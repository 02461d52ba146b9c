"""Dated prices and exchange rates."""

import datetime
import math
from collections.abc import Mapping
from typing import Annotated, Any, NamedTuple

from pydantic import Field, StringConstraints

from earmark.errors import BadInput
from earmark.settings import Settings

Currency = Annotated[str, StringConstraints(strip_whitespace=True, to_upper=True, pattern=r"^[A-Za-z]{3}$")]
# This exceeds the rounding error of a sum of floats, and is below any price.
TOLERANCE = 1e-9


class Usage(NamedTuple):
    """The usage that a provider's reply reports for billing."""

    duration_s: float = 0
    input_tokens: float = 0
    output_tokens: float = 0


class TokenPrice(Settings):
    input: float = Field(ge=0)
    output: float = Field(ge=0)


class Price(Settings):
    amount: float = Field(gt=0)
    currency: Currency
    per_s: float = Field(gt=0)  # the seconds of audio that `amount` buys
    step_s: float = Field(default=1, gt=0)  # each call is rounded up to a multiple of this
    minimum_s: float = Field(default=0, ge=0)
    date: datetime.date
    source: str | None = None
    per_million_tokens: TokenPrice | None = None  # for the tokens that replies report
    # The settings that the price applies to, each with one value or a list. None means the engine's current ones.
    covers: dict[str, Any] | None = None

    def of(self, duration_s: float) -> float:
        """Return the cost of one call with this much audio."""
        billed_s = math.ceil(round(duration_s / self.step_s, 9)) * self.step_s
        return max(billed_s, self.minimum_s) * self.amount / self.per_s

    def of_usage(self, usage: Usage) -> float:
        """Return the cost of one call from the usage that the provider reported."""
        by_time = self.of(usage.duration_s) if usage.duration_s else 0.0
        if not (rates := self.per_million_tokens):
            return by_time
        return max(by_time, (usage.input_tokens * rates.input + usage.output_tokens * rates.output) / 1e6)


def reported(value: Any, *path: str) -> float:
    """Return the number at a path in a provider's reply, or 0 if there is none."""
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return float(value) if isinstance(value, int | float) and 0 < value < math.inf else 0.0


class Rate(Settings):
    per_usd: float = Field(gt=0)
    date: datetime.date


def exchange(source: str, target: str, rates: Mapping[str, Rate]) -> float:
    """Return what one unit of `source` is worth in `target`."""
    if source == target:
        return 1.0
    per_usd = {name: rate.per_usd for name, rate in rates.items()} | {"USD": 1.0}
    if missing := {source, target} - per_usd.keys():
        currency = min(missing)
        raise BadInput(f"There is no exchange rate for {currency}. Set rates.{currency}.per_usd and its date.")
    return per_usd[target] / per_usd[source]


def shown(amount: float, currency: str) -> str:
    """Format an amount, rounded up so that a cap of the amount shown is enough."""
    decimals = max(2, 1 - math.floor(math.log10(amount or 1)))
    return f"{math.ceil(round(amount * 10**decimals, 6)) / 10**decimals:.{decimals}f} {currency}"
