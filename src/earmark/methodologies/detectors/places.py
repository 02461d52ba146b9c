"""Where a hypothesis differs from its reference. A stretch is a run of errors, and a place is stretches close together."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from earmark.methodologies import alignment
from earmark.methodologies.detectors.sizes import Words

WINDOW_WORDS = 2_000
# Unrelated texts match in under a tenth of their words.
IN_STEP_SHARE = 0.25
# So few right words between two stretches may have matched by chance.
CHANCE_WORDS = 2


class Stretch(NamedTuple):
    said_start: int
    said_end: int
    heard_start: int
    heard_end: int

    def words(self, said: Words, heard: Words) -> tuple[Words, Words]:
        return said[self.said_start : self.said_end], heard[self.heard_start : self.heard_end]


class Place(NamedTuple):
    stretches: list[Stretch]
    cuts: list[int]  # the indexes of the cuts that lie in it

    @property
    def whole(self) -> Stretch:
        first, last = self.stretches[0], self.stretches[-1]
        return Stretch(first.said_start, last.said_end, first.heard_start, last.heard_end)


class Match(NamedTuple):
    said_start: int
    heard_start: int
    words: int


def find(said: Words, heard: Words, cuts: Sequence[int] = (), *, windowed: bool = True) -> list[Place]:
    """`cuts` are the positions, in order, at which words were taken out of `heard`. Each lies in one of the places."""
    matches = _by_windows(said, heard) if windowed else _matches(said, heard)
    places: list[Place] = []
    for stretch, held in _stretches([*matches, Match(len(said), len(heard), 0)], cuts):
        if not places or stretch.heard_start - places[-1].stretches[-1].heard_end > CHANCE_WORDS:
            places.append(Place([], []))
        places[-1].stretches.append(stretch)
        places[-1].cuts.extend(held)
    return places


def _stretches(matches: list[Match], cuts: Sequence[int]) -> Iterator[tuple[Stretch, Sequence[int]]]:
    """Yield each gap between matches with its cuts. A cut among right words gets a stretch of no words."""
    said_at = heard_at = cut = 0
    for said_start, heard_start, words in matches:
        first = cut
        while cut < len(cuts) and cuts[cut] <= heard_start:
            cut += 1
        if said_start > said_at or heard_start > heard_at or cut > first:
            yield Stretch(said_at, said_start, heard_at, heard_start), range(first, cut)
        said_at, heard_at = said_start + words, heard_start + words
        while cut < len(cuts) and cuts[cut] < heard_at:
            there = cuts[cut] - heard_start + said_start
            yield Stretch(there, there, cuts[cut], cuts[cut]), [cut]
            cut += 1


def _matches(said: Words, heard: Words, said_at: int = 0, heard_at: int = 0) -> list[Match]:
    blocks = alignment.align(said, heard).as_matching_blocks()
    return [Match(said_at + block.a, heard_at + block.b, block.size) for block in blocks if block.size]


def _by_windows(said: Words, heard: Words) -> list[Match]:
    """Align long texts a window at a time, since aligning them whole takes quadratic time.

    Only the first half of a window's matches is kept, because its far edge distorts the rest. A window in which little
    matches is doubled until it spans the passage that one of the texts lacks.
    """
    kept: list[Match] = []
    said_at, heard_at, window = 0, 0, WINDOW_WORDS
    while min(len(said) - said_at, len(heard) - heard_at) > window:
        found = _matches(said[said_at : said_at + window], heard[heard_at : heard_at + window], said_at, heard_at)
        if sum(match.words for match in found) < IN_STEP_SHARE * window:
            window *= 2
            continue
        wanted = sum(match.words for match in found) // 2
        for match in found:
            kept.append(match._replace(words=min(match.words, wanted)))
            if not (wanted := wanted - kept[-1].words):
                break
        said_at, heard_at = kept[-1].said_start + kept[-1].words, kept[-1].heard_start + kept[-1].words
        window = WINDOW_WORDS
    return kept + _matches(said[said_at:], heard[heard_at:], said_at, heard_at)
