"""The chart and table of cost against WER."""

from functools import partial
from operator import itemgetter

from earmark.analysis.ranking import on_frontier
from earmark.schemas import Prices, Row
from earmark.views.report.corpus import Context, Corpus
from earmark.views.report.plots import frontier
from earmark.views.report.tables import table
from earmark.views.terminal import WER, fields, hourly


def context(corpus: Corpus) -> Context | None:
    ranked = corpus.main.drop_nulls("rank")
    priced = ranked.drop_nulls("cost_per_audio_hour")
    if priced.is_empty():
        return None
    runs = priced.with_columns(on_frontier(priced, "cost_per_audio_hour")).with_row_index("point", 1).rows(named=True)
    prices = corpus.study.get("prices") or Prices(hourly_rate=None, currency="", rates={}, engines={})
    columns = fields("engine") | WER
    columns |= {"per audio hour": hourly, "price": partial(_price_source, prices=prices)}
    charts = []
    if len(runs) > 1:
        axis = f"Cost of an audio hour, {runs[0]['currency']}"
        charts = [frontier([corpus.name, "cost"], runs, "cost_per_audio_hour", axis)]
        columns = fields("point") | columns | {"frontier": lambda run: "◆ yes" if run["on_frontier"] else ""}
    foreign = {price["currency"] for price in prices["engines"].values() if price} | {runs[0]["currency"]}
    return {
        "charts": charts,
        "table": table(runs, columns),
        "frontier": [run for run in sorted(runs, key=itemgetter("cost_per_audio_hour")) if run["on_frontier"]],
        "unpriced": len(ranked) - len(priced),
        "unrounded": any(run["audio_s"] is None for run in runs),
        "rates": {name: rate for name, rate in prices["rates"].items() if name in foreign and len(foreign) > 1},
    }


def _price_source(run: Row, prices: Prices) -> str | None:
    if price := prices["engines"].get(run["engine"]):
        return f"as of {price['date']}" + (f"; {price['source']}" if price.get("source") else "")
    rate = prices.get("hourly_rate")
    return None if rate is None else f"machine time at {rate:g} {run['currency']} an hour"
