"""Engines in order of WER, in groups that the data cannot tell apart."""

import math
from collections.abc import Collection, Iterator, Sequence
from itertools import combinations
from typing import Any, NamedTuple

import polars as pl

from earmark.analysis.comparison import Comparison, Statistics, paired
from earmark.analysis.intervals import ALPHA, holm
from earmark.schemas import BASELINE, RUN, Description

PLACE = ["corpus", "condition"]
# `behind` is the paired difference from the first engine. `behind_at_most` is the upper end of its interval after
# Bonferroni's correction, so that it holds for whichever engine is picked.
RANKS = pl.Schema(
    {
        **dict.fromkeys(RUN, pl.String),
        **dict.fromkeys(["rank", "tie_group"], pl.Int64),
        **dict.fromkeys(["behind", "behind_low", "behind_high", "behind_p_value", "behind_p_holm"], pl.Float64),
        "behind_at_most": pl.Float64,
        "behind_verdict": pl.String,
        "shown_worse": pl.Boolean,  # than the first, with the number of engines allowed for
    }
)
TESTED_SWAPS = 10


class Reversal(NamedTuple):
    corpus: str
    other_corpus: str
    ahead: str  # on `corpus`
    other_ahead: str
    clear: bool  # whether both gaps survive Bonferroni's correction for all pairs of engines and of corpora
    pairs: int  # how many pairs change places


def main_condition(runs: pl.DataFrame) -> str:
    """Return the condition by which engines are chosen."""
    scored = runs.drop_nulls("wer")["condition"].to_list() or runs["condition"].to_list()
    return str(BASELINE if BASELINE in scored else scored[0])


def repeats(study: Description) -> set[str]:
    """Return the engines that are later takes of another."""
    return {name for name, identity in study.get("engines", {}).items() if "take" in identity}


def ranking(
    summary: pl.DataFrame, clips: pl.DataFrame, statistics: Statistics, unranked: Collection[str] = ()
) -> pl.DataFrame:
    """Return the summary, best first within each corpus and condition, with the columns of RANKS.

    A run outside the common base has no rank. Nor has a later take, which would give its engine a second chance.
    """
    counts = clips.select(*RUN, "clip_id", "errors", "ref_words", "speaker").filter(clips["in_base"]).sort("clip_id")
    runs = counts.partition_by(RUN, as_dict=True)
    # Of two engines with the same WER, the cheaper is the one that the others are compared with.
    order = [name for name in ("wer", "cost_per_audio_hour", "engine") if name in summary.columns]
    tables = []
    for (corpus, condition), rows in summary.group_by(PLACE, maintain_order=True):
        rows = rows.sort(order, nulls_last=True)
        ranked = rows.filter(pl.col("wer").is_not_null() & ~pl.col("engine").is_in(list(unranked)))
        found = _ranks({name: runs[name, condition, corpus] for name in ranked["engine"]}, statistics, alpha_of(ranked))
        ranks = pl.DataFrame([row | {"corpus": corpus, "condition": condition} for row in found], schema=RANKS)
        tables.append(rows.join(ranks, on=RUN, how="left").sort("rank", *order, nulls_last=True))
    return pl.concat(tables)


def alpha_of(rows: pl.DataFrame) -> float:
    """Return the level at which one of these runs is shown to be worse than another. A review lowers it."""
    return min([ALPHA, *rows.get_column("review_alpha", default=pl.Series()).drop_nulls()])


def with_failures(clips: pl.DataFrame, engines: Sequence[str], statistics: Statistics) -> list[dict[str, Any]]:
    """Rank these engines on all clips of one corpus and condition, with each unanswered one counted as deleted."""
    every = clips.group_by("clip_id").agg(pl.max("ref_words", "speaker")).sort("clip_id")
    runs = {
        name: every.join(
            clips.filter(engine=name).select("clip_id", "errors"), "clip_id", "left", maintain_order="left"
        ).with_columns(pl.coalesce("errors", "ref_words"))
        for name in engines
    }
    wers = {name: int(run["errors"].sum()) / int(every["ref_words"].sum()) for name, run in runs.items()}
    ranks = _ranks({name: runs[name] for name in sorted(runs, key=wers.__getitem__)}, statistics, alpha_of(clips))
    return [dict.fromkeys(RANKS) | row | {"wer": wers[row["engine"]]} for row in ranks]


def _ranks(runs: dict[str, pl.DataFrame], statistics: Statistics, alpha: float) -> list[dict[str, Any]]:
    """`runs` are in order of WER. A tie group reaches from its first engine to the last not shown to be worse."""
    errors = [int(run["errors"].sum()) for run in runs.values()]
    rows = {name: {"engine": name, "rank": errors.index(count) + 1} for name, count in zip(runs, errors, strict=True)}
    left, group = list(runs), 0
    while left:
        (leader, *others), group = left, group + 1
        gaps = [_behind(runs[leader], runs[name], statistics) for name in others]
        corrected = holm([gap.p_value for gap in gaps])
        # To beat every other engine is one claim, and needs no correction. To beat some of them is a choice among many.
        alone = all(gap.p_value <= alpha for gap in gaps)
        worse = [alone or (p_holm or 0) <= alpha for p_holm in corrected]
        size = max((at for at, shown in enumerate(worse, 2) if not shown), default=1)
        for name in left[:size]:
            rows[name]["tie_group"] = group
        left = left[size:]
        if group == 1:
            for name, gap, p_holm, shown in zip(others, gaps, corrected, worse, strict=True):
                at_most = _behind(runs[leader], runs[name], statistics, alpha / len(others)).high
                ends = {"behind_low": gap.low, "behind_high": gap.high, "behind_at_most": at_most}
                rows[name] |= {end: value for end, value in ends.items() if math.isfinite(value)}
                rows[name] |= {"behind": gap.delta, "behind_verdict": gap.verdict, "shown_worse": shown}
                rows[name] |= {"behind_p_value": gap.p_value, "behind_p_holm": p_holm}
    return list(rows.values())


def _behind(leader: pl.DataFrame, run: pl.DataFrame, statistics: Statistics, alpha: float = ALPHA) -> Comparison:
    extra = run["errors"] - leader["errors"]
    return paired(extra.to_numpy(), run["ref_words"].to_numpy(), run["speaker"].to_list(), statistics, alpha)


def reversals(ranked: pl.DataFrame, clips: pl.DataFrame, statistics: Statistics) -> Iterator[Reversal]:
    """For each two corpora, yield a pair of engines that clearly change places, or else the widest such pair."""
    wers = {
        str(corpus): dict(rows.select("engine", "wer").rows())
        for (corpus,), rows in ranked.drop_nulls("rank").group_by("corpus", maintain_order=True)
    }

    def p_value(corpus: str, ahead: str, behind: str) -> float:
        place = clips.filter("in_base", corpus=corpus, condition=ranked["condition"][0])
        leader, run = (place.filter(engine=name).sort("clip_id") for name in (ahead, behind))
        return _behind(leader, run, statistics).p_value

    for (corpus, here), (other, there) in combinations(wers.items(), 2):
        pairs = list(combinations([name for name in here if name in there], 2))
        gaps = {(a, b): min(here[b] - here[a], there[a] - there[b]) for a, b in pairs}
        if swapped := sorted((pair for pair in pairs if gaps[pair] > 0), key=lambda pair: -gaps[pair]):
            alpha = ALPHA / (len(pairs) * math.comb(len(wers), 2))
            clear = (
                (a, b)
                for a, b in swapped[:TESTED_SWAPS]
                if p_value(corpus, a, b) <= alpha and p_value(other, b, a) <= alpha
            )
            found = next(clear, None)
            yield Reversal(corpus, other, *(found or swapped[0]), clear=found is not None, pairs=len(swapped))


def on_frontier(runs: pl.DataFrame, price: str) -> pl.Series:
    """Mark the runs that no other beats in WER or `price` without being worse in the other."""
    points = runs.select(price, "wer").rows()
    known = [point for point in points if None not in point]
    return pl.Series(
        "on_frontier",
        [p in known and not any(q != p and q[0] <= p[0] and q[1] <= p[1] for q in known) for p in points],
        dtype=pl.Boolean,
    )
