"""Words that the hypothesis repeats back to back, and that the speaker did not."""

from collections.abc import Callable, Iterator
from functools import cache
from itertools import pairwise
from operator import eq
from typing import NamedTuple

import numpy as np

from earmark.methodologies.detectors import places
from earmark.methodologies.detectors.rules import Rules
from earmark.methodologies.detectors.sizes import LETTERS_PER_WORD, UNSPACED_LETTER, Words, size

LONGEST_UNIT_WORDS = 30
LOOP_EXTRA_COPIES = 2
LOOP_EXTRA_WORDS = 8
CLOSING_EXTRA_WORDS = 2
STUTTER_COPIES = 3
# How far to each side of a place the reference is searched for a repetition of its own.
NEARBY_WORDS = 30


class Repetition(NamedTuple):
    start: int
    end: int
    unit: Words
    closing: bool

    @property
    def copies(self) -> int:
        return (self.end - self.start) // len(self.unit)


class Cut(NamedTuple):
    """The parts of a hypothesis that lie around its repetitions, and the repetitions between each two parts."""

    parts: list[Words]
    between: list[list[Repetition]]

    def joined(self, clean: Callable[[Words], Words] = list) -> tuple[Words, list[int]]:
        """Return the remaining words, and the position of each cut among them."""
        words: Words = []
        ends = []
        for part in self.parts:
            words += clean(part)
            ends.append(len(words))
        return words, ends[:-1]

    def within(self, place: places.Place) -> list[Repetition]:
        return [repetition for index in place.cuts for repetition in self.between[index]]


def cut_out(heard: Words, repetitions: list[Repetition]) -> Cut:
    cut, at = Cut([], []), 0
    for repetition in sorted(repetitions):
        if repetition.start > at or not cut.parts:
            cut.parts.append(heard[at : repetition.start])
            cut.between.append([])
        cut.between[-1].append(repetition)
        at = max(at, repetition.end)
    cut.parts.append(heard[at:])
    return cut


def unsaid(said: Words, heard: Words, rules: Rules) -> list[Repetition]:
    """Return the repetitions that the reference does not account for."""
    if said == heard or not (suspects := list(_suspects(heard))):
        return []
    if not rules.counts_events:
        return _excessive(suspects, said, size(heard).words - size(said).words)
    cut = cut_out(heard, suspects)
    rest, cuts = cut.joined()
    found = []
    for place in places.find(said, rest, cuts):
        if here := cut.within(place):
            whole = place.whole
            spoken, output = whole.words(said, rest)
            repeated = heard[here[0].start : max(repetition.end for repetition in here)]
            nearby = said[max(whole.said_start - NEARBY_WORDS, 0) : whole.said_end + NEARBY_WORDS]
            found += _excessive(here, nearby, size(output + repeated).words - size(spoken).words)
    return found


def _excessive(suspects: list[Repetition], said: Words, surplus_words: float) -> list[Repetition]:
    ids = _ids(said)

    @cache
    def spoken_copies(length: int) -> int:
        # Any unit of the reference counts: "gus gus gus" for "gas gas gas" is a mishearing.
        return max(((end - start) // length for start, end in _runs(ids, length)), default=1)

    return [each for each in suspects if _is_excessive(each, spoken_copies(len(each.unit)), surplus_words)]


def _is_excessive(repetition: Repetition, spoken_copies: int, surplus_words: float) -> bool:
    words, extra = size(repetition.unit).words, repetition.copies - spoken_copies
    if extra >= LOOP_EXTRA_COPIES and extra * words >= LOOP_EXTRA_WORDS:
        return True
    stutter = words <= 1 and repetition.copies <= STUTTER_COPIES
    return repetition.closing and not stutter and min(extra * words, surplus_words) >= CLOSING_EXTRA_WORDS


def _suspects(heard: Words) -> Iterator[Repetition]:
    """Yield the repetitions that would be excessive if the speaker had repeated nothing."""
    if len(heard) - len(set(heard)) < CLOSING_EXTRA_WORDS:
        return
    # Exit early: any repetition has a word twice in a row, or else a pair of words that occurs twice.
    pairs = list(pairwise(heard))
    if len(set(pairs)) == len(pairs) and not any(map(eq, heard, heard[1:])):
        return
    ids = _ids(heard)
    longest = LONGEST_UNIT_WORDS * (LETTERS_PER_WORD if UNSPACED_LETTER.search("".join(heard)) else 1)
    for length in range(1, min(longest, len(heard) // 2) + 1):
        for start, end in _runs(ids, length):
            unit = heard[start : start + length]
            repetition = Repetition(start, end, unit, closing=end == len(heard))
            if not _is_excessive(repetition, 1, CLOSING_EXTRA_WORDS):
                continue
            if size(unit).words <= LONGEST_UNIT_WORDS and not _repeats_itself(unit):
                yield repetition


def _ids(words: Words) -> np.ndarray:
    return np.array(list(map(hash, words)), dtype=np.int64)


def _runs(ids: np.ndarray, length: int) -> Iterator[tuple[int, int]]:
    """Return the spans in which a unit of this length occurs twice or more in a row."""
    same = ids[length:] == ids[:-length]
    if np.count_nonzero(same) < length:
        return iter(())
    edges = np.flatnonzero(np.diff(same, prepend=False, append=False))
    return ((start, end + length) for start, end in edges.reshape(-1, 2).tolist() if end - start >= length)


def _repeats_itself(unit: Words) -> bool:
    return any(unit[step:] + unit[:step] == unit for step in range(1, len(unit)))
