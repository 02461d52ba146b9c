"""Stopping a study in which the sides of a call are on each other's channels."""

import json
import re
from collections import defaultdict
from typing import NamedTuple

import polars as pl
import regex
from rapidfuzz.distance import LCSseq

from earmark.config.planned import ScorePlan
from earmark.corpora.sides import COLUMN
from earmark.errors import BadInput
from earmark.io.parquet import Table
from earmark.methodologies.text import without_tags
from earmark.schemas import BASELINE

WORD = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]|\w+")
SIDE_ID = re.compile(r"(.+)_([12])(_\d+\.\d{3})?")
# Texts are swapped if they share this many times as many words with the other side, and some more, and those are a
# real part of what was said. Unrelated long texts share about a sixth of their words.
FACTOR, SPARE_WORDS, LEAST_SHARE = 1.5, 3, 0.25


class Fit(NamedTuple):
    """How many of the words of a call's references an engine wrote: on their own channel, and on the other."""

    own: int
    other: int
    words: int

    @property
    def swapped(self) -> bool:
        return self.other > FACTOR * self.own + SPARE_WORDS and self.other >= LEAST_SHARE * self.words


def check_sides(hypotheses: Table, clips: pl.DataFrame, plan: ScorePlan) -> None:
    """Raise BadInput if an engine's texts for the two channels of a call fit the opposite references far better."""
    usable = [
        name
        for name, traits in plan["conditions"].items()
        if not (traits["joined"] or traits["speechless"] or traits["overlapped"])
    ]
    for (corpus,), own in clips.partition_by("corpus", as_dict=True).items():
        if not (usable and (calls := _calls(own))):
            continue
        references = {clip_id: _words(text) for clip_id, text in own.select("clip_id", "reference").rows()}
        condition = BASELINE if BASELINE in usable else usable[0]
        rows = hypotheses.read(["engine", "clip_id", "hypothesis"], corpus=corpus, condition=condition)
        swapped: dict[str, list[str]] = {}
        for (engine,), run in rows.drop_nulls("hypothesis").partition_by("engine", as_dict=True).items():
            heard = dict(run.select("clip_id", "hypothesis").rows())
            fits = {call: _fit(pair, references, heard) for call, pair in calls.items()}
            # Calls that are each too short to show it can still show it together.
            together = Fit(*map(sum, zip(*fits.values(), strict=True))).swapped
            swapped[engine] = [c for c, fit in fits.items() if fit.swapped or (together and fit.other > fit.own)]
        if any(swapped.values()):
            raise BadInput(_refusal(str(corpus), swapped, len(calls), plan))


def _calls(clips: pl.DataFrame) -> dict[str, list[str]]:
    """Return the ids of the two sides of each recording of which both are planned."""
    sides = defaultdict(list)
    for clip_id, file, columns in clips.select("clip_id", "source_name", "columns").drop_nulls().rows():
        if side := SIDE_ID.fullmatch(clip_id):
            sides[side[1] + (side[3] or ""), file].append(clip_id)
        elif COLUMN in json.loads(columns):  # a table can give each side an id of its own
            sides[file, file].append(clip_id)
    return {call: pair for (call, _), pair in sides.items() if len(pair) == 2}


def _words(text: str | None) -> list[str]:
    return WORD.findall(without_tags(text or "").casefold())


def _fit(pair: list[str], references: dict[str, list[str]], heard: dict[str, str]) -> Fit:
    own = other = words = 0
    for clip_id, opposite in (pair, pair[::-1]):
        if clip_id in heard:
            written = _words(heard[clip_id])
            own += LCSseq.similarity(written, references[clip_id])
            other += LCSseq.similarity(written, references[opposite])
            words += len(references[opposite])
    return Fit(own, other, words)


def _refusal(corpus: str, swapped: dict[str, list[str]], total: int, plan: ScorePlan) -> str:
    imported = {name for name, identity in plan["study"]["engines"].items() if identity.get("kind") == "imported"}
    engine = min((name for name in swapped if swapped[name]), key=lambda name: name in imported)
    calls = swapped[engine]
    found = (
        f"The sides of {len(calls)} of {total} calls in the corpus {corpus} are swapped: {', '.join(calls[:10])}"
        f"{', …' * (len(calls) > 10)}. What {engine} wrote for each channel fits the other side's text far better."
    )
    if engine in imported and not all(swapped.values()):
        return f"{found} Other engines fit, so correct the channels in its files, and import them with --replace."
    return (
        f"{found}\nIf all calls are like that, give the corpus's `sides` in the other order, left first, as in "
        f"`earmark run 'corpora.{corpus}.sides=[customer,agent]'`. If only some are, give the corpus a sheet with "
        "the columns `agent_channel` and `customer_channel`, or name transcripts `CALL.left.txt` and `CALL.right.txt`. "
        "The answers are kept, so no engine is asked again for the same audio."
    )
