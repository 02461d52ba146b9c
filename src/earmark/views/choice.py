"""The sentences that recommend an engine."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import polars as pl

from earmark.analysis.comparison import Statistics
from earmark.analysis.ranking import with_failures
from earmark.schemas import BASELINE, Row
from earmark.views.terminal import hourly, percent, with_interval

NAMED = 4
HOURLY = "cost_per_audio_hour"


class Choice(NamedTuple):
    sentences: list[str]
    pick: str | None


def listed(names: Sequence[str]) -> str:
    shown = [*names[: NAMED - 1], f"{len(names) - NAMED + 1} others"] if len(names) > NAMED else list(names)
    return " and ".join(filter(None, [", ".join(shown[:-1]), shown[-1]]))


def stated(run: Row, name: str = "wer") -> str:
    """Format a figure with its unit and its interval."""
    figure, _, interval = with_interval(run, name).partition(" ")
    return f"{figure}{'%' if name == 'wer' else ' points'} {interval}"


def choice(runs: pl.DataFrame, clips: pl.DataFrame, statistics: Statistics, unranked: Collection[str]) -> Choice:
    """Recommend an engine from `runs`, the ranking of one corpus under one condition. `clips` holds their rows."""
    places = runs.drop_nulls("rank").rows(named=True)
    if not places:
        return Choice(["No engine has a WER: no clip with words was answered."], None)
    first, pick = places[0], _pick(places, statistics.clear_change)
    rivals = runs.filter(pl.col("errors_own").is_not_null(), ~pl.col("engine").is_in(list(unranked)))
    if len(rivals) < 2 or first["wer_high"] is None:
        return Choice([_accuracy(places)], None)
    counted = _with_failures(rivals, clips, statistics) if (rivals["coverage"] < 1).any() else places
    other = _pick(counted, statistics.clear_change)
    if counted[0]["engine"] not in _names(_tied(places)):
        return _no_pick(places, counted, first["engine"], counted[0]["engine"])
    if len(places) == 1:
        if not other or other["engine"] != first["engine"]:
            return Choice([_accuracy(places)], None)
        leads = f"Pick {first['engine']}: it also leads once unanswered clips count as deleted."
        return Choice([_accuracy(places), leads], first["engine"])
    if pick and not (other and other["engine"] == pick["engine"]):
        rival = other or next(run for run in counted if run["engine"] != pick["engine"])
        return _no_pick(places, counted, pick["engine"], rival["engine"])
    advice = _prices(places, counted, pick, statistics.clear_change)
    return Choice([_accuracy(places), *advice], pick["engine"] if pick else None)


def _with_failures(rivals: pl.DataFrame, clips: pl.DataFrame, statistics: Statistics) -> list[Row]:
    """Rank again with unanswered clips counted as deleted. A run that was set apart is included only if it is close."""
    wer, ranked = pl.col("wer_failures_as_deletions"), pl.col("rank").is_not_null()
    rivals = rivals.filter(ranked | (wer < wer.filter(ranked).min() + statistics.clear_change))
    prices = dict(rivals.select("engine", HOURLY).rows())
    counted = with_failures(clips, list(prices), statistics)
    return [run | {HOURLY: prices[run["engine"]]} for run in counted]


def _no_pick(places: list[Row], counted: list[Row], favoured: str, rival: str) -> Choice:
    wers = {run["engine"]: f"{run['engine']} has {percent(run['wer'])}%" for run in counted}
    ranked = "The ranking favours" if len(places) > 1 else "The only engine that is ranked is"
    reason = (
        f"{ranked} {favoured}, but with every unanswered clip counted as deleted, {wers[favoured]} and "
        f"{wers[rival]}. Get the missing answers, or decide what a failed clip costs you."
    )
    return Choice(["No pick: the choice depends on the clips that went unanswered.", reason], None)


def _names(runs: list[Row]) -> list[str]:
    return [run["engine"] for run in runs]


def _tied(places: list[Row]) -> list[Row]:
    """Return the first engine, and each one that is not shown to be worse."""
    return [run for run in places if not run["shown_worse"]]


def _apart(run: Row) -> bool:
    """Return whether the run's interval puts it behind the first engine, before Holm's correction."""
    return bool(run["behind_low"] and run["behind_low"] > 0)


def _close(places: list[Row], clear_change: float) -> list[Row]:
    """Return the priced engines that are shown to be close to the first, cheapest first. A tie alone is not enough."""
    first, *others = places
    close = [run for run in others if run["behind_at_most"] is not None and run["behind_at_most"] < clear_change]
    return _cheapest_first([first, *close])


def _cheapest_first(runs: list[Row]) -> list[Row]:
    return sorted((run for run in runs if run[HOURLY] is not None), key=lambda run: run[HOURLY])


def _pick(places: list[Row], clear_change: float) -> Row | None:
    """Return the clear winner, or else the cheapest engine that is tied with the first and shown to be close to it."""
    tied = _tied(places)
    return places[0] if len(tied) == 1 else next((run for run in _close(places, clear_change) if run in tied), None)


def _accuracy(places: list[Row]) -> str:
    first, *others = places
    tied = _tied(places)[1:]
    only = ", for these speakers only" if first["unit"] == "clip" else ""
    under = f" under {first['condition']}" if first["condition"] != BASELINE else ""
    shared = "shares" if others and others[0]["rank"] == 1 else "has"
    lowest = f"{first['engine']} {shared} the lowest WER{under}, {stated(first)}"
    if not others:
        return f"{first['engine']} has a WER of {stated(first)}{under}."
    if first["wer_high"] is None:
        return f"{first['clips']} clips are too few to rank engines. {lowest}."
    if tied:
        level, behind = ([run["engine"] for run in tied if _apart(run) == apart] for apart in (False, True))
        sentences = [f"{lowest}, but the data cannot tell it from {listed(level)}{only}." if level else f"{lowest}."]
        if behind:
            sentences.append(
                f"With {len(places)} engines compared, the data cannot confirm its lead over {listed(behind)}."
            )
        return " ".join(sentences)
    return (
        f"{first['engine']} is the most accurate{under}{only}, with a WER of {stated(first)}. "
        f"The next, {others[0]['engine']}, is {stated(others[0], 'behind')} behind."
    )


def _prices(places: list[Row], counted: list[Row], pick: Row | None, clear_change: float) -> Iterator[str]:
    """Yield the advice on prices. An engine must also qualify in `counted`, where its failures count as deletions."""

    def offer(run: Row) -> str:
        return f"{run['engine']}, at {hourly(run)} an audio hour"

    if not _cheapest_first(places):
        return
    first, tied = places[0], _tied(places)
    close = [
        run
        for run in _close(places, clear_change)
        if run is pick or run["engine"] in _names(_close(counted, clear_change))
    ]
    level = [run["engine"] for run in _tied(counted) if not _apart(run)]
    doubtful = next(
        (run for run in _cheapest_first(tied) if run is pick or (run["engine"] in level and not _apart(run))), None
    )
    pick = pick if pick in close else None  # the most accurate engine may have no price
    if pick and pick is not first:
        known = " with a price" if any(run[HOURLY] is None for run in tied) else ""
        among = "the cheapest of those" if pick is _cheapest_first(tied)[0] else "the cheapest that is surely close"
        risk = f"It may be up to {percent(pick['behind_at_most'])} points worse than {first['engine']}."
        yield f"Pick {offer(pick)}: {among}{known}. {risk}"
    elif pick:
        alone = len(tied) == len(_tied(counted)) == 1
        yield f"Pick {offer(pick)}{': nothing else here is as accurate' if alone else ''}."
    if doubtful and doubtful is not pick:
        gap = doubtful["behind_at_most"]
        worse = "much worse" if gap is None else f"up to {percent(gap)} points worse"
        yield f"{offer(doubtful)}, may be as good, or {worse}: `earmark power` says how much data would tell."
    if close and close[0] is not pick:
        lead = "To pay less" if pick else "Of those with a price"
        yield f"{lead}, take {offer(close[0])}. It is {stated(close[0], 'behind')} behind the first."
    if unpriced := [run["engine"] for run in places if run[HOURLY] is None]:
        yield f"No cost is known for {listed(unpriced)}."
