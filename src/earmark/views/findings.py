"""A study's findings as sentences. Every figure in them comes from the summary, the ranking or the clips."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import polars as pl

from earmark.analysis.intervals import ALPHA, FEWEST_SPEAKERS
from earmark.analysis.outliers import outliers
from earmark.analysis.ranking import Reversal, main_condition, repeats, reversals
from earmark.results.result import Result
from earmark.schemas import RUN, Description
from earmark.views import review, takes
from earmark.views.choice import NAMED, choice, listed, stated
from earmark.views.terminal import percent

NEEDED = [*RUN, "clip_id", "speaker", "language", "in_base", "errors", "ref_words", "wer", "loop", "review_alpha"]


class Findings(NamedTuple):
    """The findings on one corpus."""

    corpus: str
    condition: str  # the condition under which the engines are ranked
    choice: list[str]  # sentences on which engine to use
    breaks: list[str]  # sentences on failures, and on conditions that raise the WER
    caveats: list[str]  # sentences on the limits of the evidence
    pick: str | None  # the recommended engine, if the data supports one


def findings(result: Result) -> list[Findings]:
    study, ranked, statistics = result.study, result.ranked, result.statistics
    found = []
    for runs in ranked.partition_by("corpus"):
        corpus, condition = runs["corpus"][0], main_condition(runs)
        place = {"corpus": corpus, "condition": condition}
        main = runs.filter(**place)
        clips = result.scored(NEEDED, condition=condition)
        counts = clips.filter(corpus=corpus)
        chosen = choice(main, counts, statistics, repeats(study))
        if state := study.get("review", {}).get(corpus):
            chosen = review.with_review(chosen, main, state)
        leading = main.filter(tie_group=1)["engine"].to_list()
        # The engine that is picked is always described.
        described = list(dict.fromkeys(filter(None, [*leading[:2], chosen.pick])))
        breaks = [
            *_failures(runs, described),
            *(sentence for engine in described for sentence in _changes(runs.filter(engine=engine))),
            *(review.text_changes(runs) if state else ()),
        ]
        if leading:
            breaks += _beaten(runs.filter(pl.col("condition") != condition), leading[0])
        swaps = reversals(ranked.filter(condition=condition), clips, statistics)
        caveats = [
            *(review.caveats(main, state) if state else ()),
            *_sample(study, corpus, main),
            *_languages(counts, described),
            *_outliers(counts),
            *(_reversal(swap) for swap in swaps if swap.corpus == corpus),
        ]
        sentences = [*chosen.sentences, *takes.disagreements(result, corpus, condition, chosen.pick)]
        found.append(Findings(corpus, condition, sentences, breaks, caveats, chosen.pick))
    return found


def _failures(runs: pl.DataFrame, described: list[str]) -> Iterator[str]:
    """Name every engine that left clips unanswered, under whichever condition."""
    lacking = runs.filter(pl.col("coverage") < 1).sort("coverage", maintain_order=True)
    engines = sorted(lacking["engine"].unique(maintain_order=True), key=lambda engine: engine not in described)
    for engine in engines[:NAMED]:
        shares = [
            f"{percent(1 - run['coverage'])}% of the clips under {run['condition']}"
            for run in lacking.filter(engine=engine).iter_rows(named=True)
        ]
        yield f"{engine} failed on, or has no answer for, {listed(shares)}."
    if engines[NAMED:]:
        yield f"Clips also went unanswered by {', '.join(engines[NAMED:])}."


def _changes(runs: pl.DataFrame) -> Iterator[str]:
    """Say where one engine breaks. A condition is named only if its verdict survives Holm's correction."""
    engine, changed = runs["engine"][0], runs.drop_nulls("delta").sort("delta", descending=True)
    worse = changed.filter(pl.col("p_holm") <= ALPHA, verdict="clearly worse")
    if len(worse):
        worst, rest = worse.row(0, named=True), worse["condition"][1:].to_list()
        others = f" It is also clearly worse under {listed(rest)}." if rest else ""
        yield f"{engine} breaks most under {worst['condition']}: its WER rises by {stated(worst, 'delta')}.{others}"
    elif len(changed) and not (changed["delta_high"].has_nulls() or (runs["coverage"] < 1).any()):
        most = f"the intervals allow a rise of {percent(max(changed['delta_high']))} points"
        if "clearly worse" in changed["verdict"]:
            yield (
                f"Among this many changes, the data cannot show that any one condition makes {engine} clearly worse, "
                f"but {most}. More speakers would settle the rows that are marked “may be chance”."
            )
        else:
            yield f"No condition makes {engine} clearly worse, though {most}."


def _beaten(runs: pl.DataFrame, first: str) -> Iterator[str]:
    """Name the conditions under which another engine leads, corrected for the numbers of conditions and engines."""
    own = runs.filter(engine=first).drop_nulls("rank")
    for run in own.filter(pl.col("behind_p_holm") * len(own) <= ALPHA).head(2).iter_rows(named=True):
        leader = runs.filter(condition=run["condition"], rank=1)["engine"][0]
        yield f"Under {run['condition']}, {leader} is ahead of {first}, by {stated(run, 'behind')}."


def _sample(study: Description, corpus: str, runs: pl.DataFrame) -> Iterator[str]:
    if study["corpora"][corpus].get("synthetic"):
        yield "The speech is synthetic: this is a demonstration, and no evidence about real voices."
    if study["corpora"][corpus].get("blank") == "untranscribed" and corpus not in study.get("review", {}):
        yield "Clips that have no transcript yet are left out. If they are the harder ones, every WER is too low."
    if "clip" in runs["unit"]:
        bootstrap = runs["interval"][0] == "clip-bootstrap"
        why = "The intervals resample clips" if bootstrap else f"Under {FEWEST_SPEAKERS} speakers are known"
        yield f"{why}, so all this holds for these speakers only."
    if trained := runs.filter("trained_on")["engine"].to_list():
        yield f"Trained on this data set, by their makers' word: {listed(trained)}. Expect worse on other audio."
    if len(apart := runs.filter(pl.col("errors_own").is_not_null() | pl.col("untranscribed").is_null(), clips=0)):
        yield f"Not ranked, because of unanswered clips: {listed(apart['engine'].to_list())}."
    for run in runs.filter(pl.col("coverage") < 1).drop_nulls("errors_own").head(NAMED).iter_rows(named=True):
        if run["wer_own"] is not None:
            yield (
                f"{run['engine']} has a WER of {percent(run['wer_own'])}% on its own answers, and of "
                f"{percent(run['wer_failures_as_deletions'])}% with its unanswered clips counted as deleted."
            )
    if len(partial := runs.filter(pl.col("clips") > 0, pl.col("coverage") < 1)):
        yield f"Clips that {listed(partial['engine'].to_list())} did not answer are left out for every engine."
    if len(modes := runs.drop_nulls("rank")["mode"].drop_nulls().unique().sort()) > 1:
        yield f"The engines ran in different modes ({listed(modes.to_list())}); a stream cannot hear ahead."


def _languages(clips: pl.DataFrame, engines: list[str]) -> Iterator[str]:
    """One WER over several languages can hide that an engine is good in only one."""
    sums = clips.filter("in_base").group_by("engine", "language").agg(pl.sum("errors", "ref_words")).sort("language")
    rates = []
    for engine in engines:
        own = sums.filter(pl.col("ref_words") > 0, engine=engine).drop("engine").rows()
        if len(own) > 1:
            each = ", ".join(f"{percent(errors / words)}% in {language}" for language, errors, words in own)
            rates.append(f"{engine} has {each}.")
    if rates:
        languages = sums.filter(pl.col("ref_words") > 0)["language"].n_unique()
        yield " ".join([f"The WER counts the words of {languages} languages together.", *rates])


def _outliers(clips: pl.DataFrame) -> Iterator[str]:
    for run in islice(outliers(clips), NAMED):
        loops = f", {run['loops']} with a loop" if run["loops"] else ""
        ids = f"{'clips' if len(run['few']) > 1 else 'clip'} {listed([f'“{name}”' for name in run['few']])}"
        yield (
            f"A few clips make the WER of {run['engine']}: it is {percent(run['wer'])}%, and "
            f"{percent(run['wer_without'])}% without {len(run['few'])} of its {run['clips']} clips "
            f"({ids}{loops}). Its median is {percent(run['wer_median'])}%."
        )


def _reversal(swap: Reversal) -> str:
    more = f" In all, {swap.pairs} pairs change places." if swap.pairs > 1 else ""
    carries, doubt = ("does not", "") if swap.clear else ("may not", ", which may be chance")
    return (
        f"The ranking {carries} carry over: {swap.ahead} is ahead of {swap.other_ahead} on {swap.corpus} "
        f"and behind it on {swap.other_corpus}{doubt}.{more}"
    )
