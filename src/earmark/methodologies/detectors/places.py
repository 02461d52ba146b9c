"""Where a hypothesis is wrong. A stretch is a run of errors, and a place is a group of stretches close together."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from earmark.methodologies import alignment
from earmark.methodologies.detectors.sizes import Words

WINDOW_WORDS = 2_000
PACE_SPREAD = 0.1
# Unrelated texts match in under a tenth of their words.
IN_STEP_SHARE = 0.25
# Stretches with at most this many right words between them are one place, since those may match by chance.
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
        if first is last:
            return first
        return Stretch(first.said_start, last.said_end, first.heard_start, last.heard_end)


# A run of right words: its start in the reference, its start in the hypothesis, and its length.
Match = tuple[int, int, int]


def find(said: Words, heard: Words, cuts: Sequence[int] = (), *, windowed: bool = True) -> list[Place]:
    """Return the places with errors. `cuts` are the sorted positions where words were removed; each gets a place."""
    matches = _by_windows(said, heard) if windowed else _matches(said, heard)
    places: list[Place] = []
    for stretch, held in _stretches([*matches, (len(said), len(heard), 0)], cuts):
        if not places or stretch.heard_start - places[-1].stretches[-1].heard_end > CHANCE_WORDS:
            places.append(Place([stretch], list(held)))
        else:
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
    return [(said_at + block.a, heard_at + block.b, block.size) for block in blocks if block.size]


def _by_windows(said: Words, heard: Words) -> list[Match]:
    """Align long texts a window at a time, since aligning them whole takes quadratic time.

    Only the first half of a window's matches is kept, because its far edge distorts the rest. A window in which little
    matches is doubled until it spans the passage that one of the texts lacks.
    """
    kept: list[Match] = []
    said_at, heard_at, window = 0, 0, WINDOW_WORDS
    while min(len(said) - said_at, len(heard) - heard_at) > window:
        # Both windows should hold the same speech. In text that repeats, a surplus on one side could align anywhere.
        pace = min(max((len(heard) - heard_at) / (len(said) - said_at), 1 - PACE_SPREAD), 1 + PACE_SPREAD)
        spoken, output = said[said_at : said_at + window], heard[heard_at : heard_at + round(window * pace)]
        found = _matches(spoken, output, said_at, heard_at)
        right = sum(words for _, _, words in found)
        if right < IN_STEP_SHARE * window:
            window *= 2
            continue
        wanted = right // 2
        for said_start, heard_start, words in found:
            taken = min(words, wanted)
            kept.append((said_start, heard_start, taken))
            said_at, heard_at, wanted = said_start + taken, heard_start + taken, wanted - taken
            if not wanted:
                break
        window = WINDOW_WORDS
    return kept + _matches(said[said_at:], heard[heard_at:], said_at, heard_at)
