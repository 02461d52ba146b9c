"""What `earmark plan` prints."""

import datetime
import math
from collections import Counter
from collections.abc import Iterator, Mapping

import polars as pl
from rich.console import RenderableType

from earmark import money
from earmark.billing.forecast import Forecast
from earmark.billing.quote import EngineQuote, Quote
from earmark.config.consent import Program
from earmark.engines.service import Notice, Service, price_of
from earmark.views.terminal import fields, line, table


def access_lines(
    programs: list[Program], lacking: list[Program], variables: dict[str, str]
) -> Iterator[RenderableType]:
    if programs:
        yield line("Programs, which run with your rights and see every environment variable:", "bold")
    for program in programs:
        state = "not approved" if program in lacking else "run or approved here"
        # Escape line breaks, so that an argument cannot look like the end of the command.
        command = program.shown.replace("\n", r"\n")
        yield line(f"  {program.role} {program.name} ({state}): {command}")
    if variables:
        yield line("Environment variables:", "bold")
    for name, use in variables.items():
        yield line(f"  {name}: {use}")
    if programs or variables:
        yield line("")


def reason_lines(reasons: dict[str, Counter[str]]) -> Iterator[RenderableType]:
    for name, counts in reasons.items():
        parts = "; ".join(f"{count} for {reason}" for reason, count in counts.most_common())
        yield line(f"Why {name} is asked: {parts}.")


def unrendered_lines(unrendered: dict[str, int]) -> Iterator[RenderableType]:
    for name, count in unrendered.items():
        yield line(
            f"Not rendered, and so not in the estimate: {count} clips under {name}, whose program is not approved.",
            "bold",
        )


def quote_tables(
    quote: Quote, spent: list[tuple[str, float, float]], forecast: Forecast, notices: Mapping[str, Notice]
) -> Iterator[RenderableType]:
    def cost(part: EngineQuote, rows: pl.DataFrame) -> str | None:
        return money.shown(float(rows["cost"].sum()), quote.currency) if price_of(part.engine) else "no bill"

    rows = [
        {
            "engine": part.name,
            "mode": part.engine.MODE,
            "cached": part.cached,
            "left": len(part.left),
            "audio min": f"{part.left['duration_s'].sum() / 60:.1f}",
            "cost": cost(part, part.left),
            "failed": len(part.failed),
            "cost to retry": cost(part, part.failed) if len(part.failed) else None,
        }
        for part in quote.engines
    ]
    if rows:
        yield table(rows, fields(*rows[0]))
    yield line(f"\nEstimate: {money.shown(quote.estimate(retry_failed=False), quote.currency)}.", "bold")
    if any(len(part.failed) for part in quote.engines):
        yield line(f"With `--retry-failed`: {money.shown(quote.estimate(retry_failed=True), quote.currency)}.")
    yield from _needs(forecast)
    for part in quote.engines:
        if isinstance(part.engine, Service) and len(part.wanted(retry_failed=True)):
            yield from service_lines(part.name, part.engine, notices.get(part.name, Notice()))
    for currency, rate in quote.rates.items():
        yield line(f"1 USD = {rate.per_usd:g} {currency}, as of {rate.date}.")
    for currency, total, possibly in spent:
        doubt = f", of which {money.shown(possibly, currency)} is only possibly billed" if possibly else ""
        yield line(f"This workspace has spent {money.shown(total, currency)}{doubt}.")


def _needs(forecast: Forecast) -> Iterator[RenderableType]:
    labelled = forecast.engines | ({"In all": forecast.total} if len(forecast.engines) > 1 else {})
    if len(labelled) > 1 and all(need.time_s is need.disk_bytes is None for need in labelled.values()):
        yield line("The time and the disk space are unknown until an engine has answered some clips.")
    else:
        for name, need in labelled.items():
            yield line(f"{name}: time {_time(need.time_s)}, disk space {_size(need.disk_bytes)}.")
    if labelled:
        yield line(f"The rendered audio already takes {_size(forecast.audio_bytes)}, and as much in DVC's cache.")


def _time(seconds: float | None) -> str:
    if seconds is None:
        return "unknown"
    if seconds < 90:
        return f"about {math.ceil(seconds)} s"
    return f"about {seconds / 60:.0f} min" if seconds < 90 * 60 else f"about {seconds / 3600:.1f} h"


def _size(size_bytes: float | None) -> str:
    if size_bytes is None:
        return "unknown"
    return f"{math.ceil(size_bytes / 1e6)} MB" if size_bytes < 1e9 else f"{size_bytes / 1e9:.1f} GB"


def service_lines(name: str, engine: Service, notice: Notice) -> Iterator[RenderableType]:
    if endpoints := engine.endpoints():
        yield line(f"{name} sends to {', '.join(endpoints)}")
    if notice.also_heard_by:
        yield line(f"The audio for {name} is also heard by {notice.also_heard_by.rstrip('.')}.", "bold")
    if price := price_of(engine):
        if engine.CONVERSES:
            yield line(f"Each call to {name} is estimated at its longest, and counted at its real length once it ends.")
        least = f", at least {price.minimum_s:g} s" if price.minimum_s else ""
        yield line(
            f"{name} costs {price.amount:g} {price.currency} per {price.per_s:g} s, each call rounded up to "
            f"{price.step_s:g} s{least}, as of {price.date}" + (f" ({price.source})." if price.source else ".")
        )
    if notice.retires and notice.retires < datetime.date.today():
        yield line(
            f"{name} was reported to retire on {notice.retires}. That date has passed, so its calls may fail. "
            "Choose another model, or leave it out.",
            "bold",
        )
    elif notice.retires:
        yield line(f"{name} is reported to retire on {notice.retires}.")
    if notice.terms:
        yield line(f"The terms of {name}, at second hand and not legal advice: {notice.terms}", "bold")
