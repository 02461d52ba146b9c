"""What is said of a corpus whose clips have no transcripts, before a review and after each round."""

import math
from collections.abc import Iterator
from operator import itemgetter

import polars as pl

from earmark.analysis.review import alpha, growth_to_tell
from earmark.schemas import ReviewState
from earmark.views.choice import Choice, listed
from earmark.views.terminal import counted, percent


def minutes(count: float) -> str:
    if count >= 120:
        return f"about {count / 60:.0f} hours"
    return f"about {counted(math.ceil(count) if count < 20 else 5 * round(count / 5), 'minute')}"


def with_review(chosen: Choice, runs: pl.DataFrame, state: ReviewState) -> Choice:
    """Add to the choice what a review would still tell. `runs` is the ranking under the main condition."""
    coming = f"{counted(state['round_questions'], 'question')}, {minutes(state['round_minutes'])}"
    if not runs["wer"].count() and not state["waiting"]:
        return Choice(list(_unreviewed(runs, state, coming)), None)
    sentences = list(chosen.sentences)
    if state["waiting"]:
        sentences.append(
            f"Not ranked yet: {listed(state['waiting'])}, which came after the review. "
            f"`earmark review` asks only about the new disputes: {coming}."
        )
    elif len(tied := runs.filter(tie_group=1)) > 1:
        sentences.append(_to_tell(tied, state))
    return Choice(sentences, chosen.pick)


def caveats(runs: pl.DataFrame, state: ReviewState) -> Iterator[str]:
    run = runs.sort("clips").row(-1, named=True)
    own = run["clips"] - (run["reviewed_clips"] or 0)
    if run["reviewed_clips"]:
        units = "clips" if state["windows"] == state["clips"] else "windows of some 50 words"
        most = "much more" if run["wer_shared_high"] is None else f"up to {percent(run['wer_shared_high'])}"
        others = f", and from the transcripts of {counted(own, 'other clip')}" if own else ""
        yield (
            f"The references come from a review of {state['done']:,} of {state['windows']:,} {units}{others}. "
            f"Each WER includes {percent(run['wer_shared'])} points for the errors that all engines share. That comes "
            f"from {run['checked_words']:,} words that were checked in full, and may be {most}, which widens its "
            "interval. The gaps between engines do not depend on it."
        )
        if state["untold"]:
            places = counted(state["untold"], "place")
            yield f"At {places} the reviewer could not tell. No engine is charged there, so every WER is a little low."
        if found_by := [name for name in state["methodologies"] if name != run["methodology"]]:
            yield (
                f"The review asked only about what {listed(found_by)} counts as a difference. Whatever else "
                f"{run['methodology']} counts was settled by the majority, and favours it."
            )
    if own and state["done"] < state["windows"]:
        yield (
            "The clips that have no transcript count only as far as they are reviewed. If they are the harder ones, "
            "every WER is too low."
        )


def text_changes(runs: pl.DataFrame) -> Iterator[str]:
    """Name the condition that changes an engine's text most, where there is no WER to say that."""
    changed = runs.drop_nulls("text_change")
    if len(changed) and not runs["delta"].count():
        most = max(changed.rows(named=True), key=itemgetter("text_change"))
        yield (
            f"{most['condition']} changes {most['engine']}'s own text most: by {percent(most['text_change'])}% of its "
            "words. That is no WER, since the text without it may be wrong too."
        )
    if len(looping := runs.filter(pl.col("loops") > 0, clips=0)):
        engines = looping["engine"].unique(maintain_order=True).to_list()
        yield f"Some texts of {listed(engines)} repeat themselves in a loop."


def _unreviewed(runs: pl.DataFrame, state: ReviewState, coming: str) -> Iterator[str]:
    yield "There is no WER and no pick yet, since no clip has a reference."
    if len(runs) < 2:
        yield "A review finds the best of two engines or more. Add one, and run again."
        return
    if len(apart := runs["disagreement"].drop_nulls()):
        span = " to ".join(dict.fromkeys(percent(end) for end in (min(apart), max(apart))))
        yield f"An engine differs from the others in {span}% of the words. That does not say which is right."
    yield f"`earmark review` asks you only where they differ. The first round has {coming}."


def _to_tell(tied: pl.DataFrame, state: ReviewState) -> str:
    """Say how much more review would part the first engine from the closest of those that it is tied with."""
    first, second = tied.head(2).rows(named=True)
    left, pair = state["windows"] - state["done"], f"{first['engine']} from {second['engine']}"
    if not left:
        return f"Every clip is reviewed. To tell {pair}, add recordings."
    each = state["round_minutes"] / max(state["round_windows"], 1)
    if not first["reviewed_clips"] or None in (second["behind_low"], second["behind_high"]):
        return f"`earmark review` adds more clips. Its next round takes {minutes(state['round_minutes'])}."
    level = alpha(state["looks"] + 1, complete=False)
    growth = growth_to_tell(second["behind"], second["behind_low"], second["behind_high"], level)
    needed = max(state["done"] * (growth - 1) * first["clips"] / first["reviewed_clips"], state["round_windows"])
    if needed <= left:
        return f"If the gap stays as it is, {minutes(needed * each)} more of `earmark review` would tell {pair}."
    return (
        f"Reviewing all the rest would take {minutes(left * each)} more, and would probably not tell {pair}. "
        f"{second['engine']} is at most {percent(second['behind_high'])} points behind."
    )
