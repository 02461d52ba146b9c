"""Engines in order of WER, in groups that the data cannot tell apart."""

import math
from collections.abc import Collection, Iterator
from itertools import combinations
from typing import Any

import polars as pl

from earmark.analysis.comparison import Comparison, Statistics, paired
from earmark.analysis.intervals import ALPHA, holm
from earmark.records import BASELINE, RUN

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
    }
)
REVERSALS = pl.Schema(
    {**dict.fromkeys(["condition", "corpus", "ahead", "other_corpus", "other_ahead"], pl.String), "clear": pl.Boolean}
)


def main_condition(runs: pl.DataFrame) -> str:
    """The condition by which engines are chosen."""
    scored = runs.drop_nulls("wer")["condition"].to_list() or runs["condition"].to_list()
    return str(BASELINE if BASELINE in scored else scored[0])


def repeats(study: dict[str, Any]) -> set[str]:
    return {name for name, identity in study.get("engines", {}).items() if "take" in identity}


def ranking(
    summary: pl.DataFrame, clips: pl.DataFrame, statistics: Statistics, unranked: Collection[str] = ()
) -> pl.DataFrame:
    """The summary, best first within each corpus and condition, with the columns of RANKS.

    A run that was set apart has no rank. Nor has a later take, so that repeating an engine cannot buy it a place.
    """
    counts = clips.select(*RUN, "clip_id", "errors", "ref_words", "speaker").filter(clips["in_base"]).sort("clip_id")
    runs = counts.partition_by(RUN, as_dict=True)
    tables = []
    for (corpus, condition), rows in summary.group_by(PLACE, maintain_order=True):
        ranked = rows.filter(pl.col("wer").is_not_null() & ~pl.col("engine").is_in(list(unranked))).sort(
            "wer", "engine"
        )
        found = _ranks({name: runs[name, condition, corpus] for name in ranked["engine"]}, statistics)
        ranks = pl.DataFrame([row | {"corpus": corpus, "condition": condition} for row in found], schema=RANKS)
        tables.append(rows.join(ranks, on=RUN, how="left").sort("rank", "wer", "engine", nulls_last=True))
    return pl.concat(tables)


def with_failures(clips: pl.DataFrame, statistics: Statistics) -> list[dict[str, Any]]:
    """The ranks and WERs of one corpus and condition on all its clips, with each unanswered one counted as deleted."""
    every = clips.group_by("clip_id").agg(pl.max("ref_words", "speaker")).sort("clip_id")
    runs = {
        str(engine): every.join(run.select("clip_id", "errors"), "clip_id", "left", maintain_order="left").with_columns(
            pl.coalesce("errors", "ref_words")
        )
        for (engine,), run in clips.group_by("engine")
    }
    wers = {name: int(run["errors"].sum()) / int(every["ref_words"].sum()) for name, run in runs.items()}
    ranks = _ranks({name: runs[name] for name in sorted(runs, key=lambda name: (wers[name], name))}, statistics)
    return [dict.fromkeys(RANKS) | row | {"wer": wers[row["engine"]]} for row in ranks]


def _ranks(runs: dict[str, pl.DataFrame], statistics: Statistics) -> list[dict[str, Any]]:
    """`runs` are in order of WER. A tie group reaches from its first engine to the last that is not shown to be worse.

    The tests against a group's first engine are corrected for their number, by Holm's method.
    """

    def behind(leader: str, name: str, alpha: float = ALPHA) -> Comparison:
        extra, run = runs[name]["errors"] - runs[leader]["errors"], runs[name]
        return paired(extra.to_numpy(), run["ref_words"].to_numpy(), run["speaker"].to_list(), statistics, alpha)

    errors = [int(run["errors"].sum()) for run in runs.values()]
    rows = {name: {"engine": name, "rank": errors.index(count) + 1} for name, count in zip(runs, errors, strict=True)}
    left, group = list(runs), 0
    while left:
        (leader, *others), group = left, group + 1
        gaps = [behind(leader, name) for name in others]
        corrected = holm([gap.p_value for gap in gaps])
        size = max((at for at, p_holm in enumerate(corrected, 2) if p_holm and p_holm > ALPHA), default=1)
        for name in left[:size]:
            rows[name]["tie_group"] = group
        left = left[size:]
        if group == 1:
            for name, gap, p_holm in zip(others, gaps, corrected, strict=True):
                at_most = behind(leader, name, ALPHA / len(others)).high
                ends = {"behind_low": gap.low, "behind_high": gap.high, "behind_at_most": at_most}
                rows[name] |= {end: value for end, value in ends.items() if math.isfinite(value)}
                rows[name] |= {"behind": gap.delta, "behind_verdict": gap.verdict}
                rows[name] |= {"behind_p_value": gap.p_value, "behind_p_holm": p_holm}
    return list(rows.values())


def reversals(ranked: pl.DataFrame) -> pl.DataFrame:
    """Pairs of engines that change places between corpora. `clear` where tie groups part them in both."""

    def found(condition: object, runs: pl.DataFrame) -> Iterator[tuple[object, ...]]:
        places = {
            corpus: rows.select("engine", "rank", "tie_group").rows_by_key("engine", unique=True)
            for (corpus,), rows in runs.group_by("corpus", maintain_order=True)
        }
        for (corpus, here), (other, there) in combinations(places.items(), 2):
            for ahead, behind in combinations([name for name in here if name in there], 2):
                if here[ahead][0] < here[behind][0] and there[ahead][0] > there[behind][0]:
                    clear = here[ahead][1] < here[behind][1] and there[ahead][1] > there[behind][1]
                    yield condition, corpus, ahead, other, behind, clear

    groups = ranked.drop_nulls("rank").group_by("condition", maintain_order=True)
    rows = [row for (condition,), runs in groups for row in found(condition, runs)]
    return pl.DataFrame(rows, schema=REVERSALS, orient="row").sort("clear", descending=True, maintain_order=True)


def on_frontier(runs: pl.DataFrame, price: str) -> pl.Series:
    """For each run, whether no other is as good in both WER and `price` and better in one."""
    points = runs.select(price, "wer").rows()
    known = [point for point in points if None not in point]
    return pl.Series(
        "on_frontier",
        [p in known and not any(q != p and q[0] <= p[0] and q[1] <= p[1] for q in known) for p in points],
        dtype=pl.Boolean,
    )
