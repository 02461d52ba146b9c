"""What each hypothesis costs at the study's prices, and what was really spent on it."""

import json

import polars as pl

from earmark.money import Price, Rate, exchange
from earmark.schemas import ANSWERED, Prices

NEEDED = ["engine", "status", "duration_s", "cuts", "bill", "key", "compute_s"]
ADDED = ["cost", "spent", "possibly_spent", "currency", "price_per_hour"]


def with_costs(rows: pl.DataFrame, plan: Prices, rate_hz: int) -> pl.DataFrame:
    """Add the columns of ADDED. An unknown cost is null."""
    currency, rates = plan["currency"], {name: Rate.parse(rate, "rates") for name, rate in plan["rates"].items()}
    prices = {name: Price.parse(price, name) for name, price in plan["engines"].items()}

    def listed(engine: str, status: str, duration_s: float | None, cuts: str | None) -> float | None:
        if not (price := prices.get(engine)) or status != ANSWERED or duration_s is None:
            return None
        calls_s = [(end - start) / rate_hz for start, end in json.loads(cuts)] if cuts else [duration_s]
        return sum(map(price.of, calls_s)) * exchange(price.currency, currency, rates)

    def spent(bill: str, part: int) -> float:
        return float(
            sum(sums[part] * exchange(name, currency, rates) for name, sums in json.loads(bill).items() if sums[0])
        )

    # The hourly price is used where durations are unknown, unless coarse rounding could make it far too low.
    hourly = {
        name: price.of(3600) * exchange(price.currency, currency, rates)
        for name, price in prices.items()
        if max(price.step_s, price.minimum_s) <= 1
    }
    paid = pl.col("engine").is_in(list(prices))
    costs = pl.Series(
        [listed(*row) for row in rows.select("engine", "status", "duration_s", "cuts").iter_rows()], dtype=pl.Float64
    )
    bills = rows["bill"]
    # Count an answer's bill once, even if several rows share it, as two conditions with the same audio do.
    once = pl.col("key").is_first_distinct()
    rows = rows.with_columns(
        cost=pl.when(paid).then(costs).otherwise(pl.col("compute_s") / 3600 * pl.lit(plan["hourly_rate"], pl.Float64)),
        spent=once * pl.Series([bill and spent(bill, 0) for bill in bills], dtype=pl.Float64),
        possibly_spent=once * pl.Series([bill and spent(bill, 1) for bill in bills], dtype=pl.Float64),
        currency=pl.lit(currency),
        price_per_hour=pl.col("engine").replace_strict(hourly, default=None, return_dtype=pl.Float64),
    )
    return rows.with_columns(
        pl.when(paid | (pl.col("spent").sum().over("engine") > 0)).then(pl.col("spent", "possibly_spent"))
    )
