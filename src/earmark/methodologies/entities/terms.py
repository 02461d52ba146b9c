"""Finding a user's terms in a reference, and at the same place in a hypothesis."""

from bisect import bisect_right
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import NamedTuple

from earmark.methodologies import v2
from earmark.methodologies.entities.alternatives import stretches, version
from earmark.methodologies.entities.matching import Gap, gaps
from earmark.methodologies.recipe import RULES
from earmark.methodologies.v3.languages import LANGUAGES
from earmark.methodologies.v3.lattice import Lattice, Slot, Span, Word, alt, joined, phrase
from earmark.methodologies.v3.reader import Reader


class Occurrence(NamedTuple):
    place: range
    readings: Lattice  # the term's own, and those that the reference's alternatives allow


@cache
def _reader(lang: str) -> Reader:
    return Reader(LANGUAGES.get(lang), frozenset(RULES["v3"]), [list(pair) for pair in v2.ALIASES.items()])


def recall(reference: str, hypothesis: str, lang: str, terms: tuple[str, ...]) -> tuple[int, int]:
    """How many occurrences are right, and how many there are."""
    said, occurrences = _occurrences(reference, lang, terms)
    if not occurrences:
        return 0, 0
    reader = _reader(lang)
    heard = reader.hypothesis(hypothesis)
    between = gaps(_written(said), _written(heard))
    heard = reader.opened(heard, _terms(lang, terms)[0])
    taken: set[tuple[Lattice, int]] = set()
    for place, readings in occurrences:
        window = range(_across(between, place.start)[0], _across(between, place.stop - 1)[1])
        for start in window:
            if (readings, start) not in taken and _end(readings, heard, start):
                taken.add((readings, start))
                break
    return len(taken), len(occurrences)


def _written(slots: Sequence[Slot]) -> list[str]:
    return [slot if isinstance(slot, str) else slot.written for slot in slots]


def _across(between: list[Gap], row: int) -> tuple[int, int]:
    """The stretch of the hypothesis that stands for this slot of the reference."""
    index = bisect_right(between, row, key=lambda gap: gap[0].start)
    rows, columns = between[index - 1] if index else (range(0), range(0))
    if row in rows:
        return columns.start, columns.stop
    return columns.stop + row - rows.stop, columns.stop + row - rows.stop + 1


@lru_cache(maxsize=8)
def _terms(lang: str, terms: tuple[str, ...]) -> tuple[list[Slot], dict[str, list[Lattice]]]:
    """The slots of all the terms, and their readings by each word that can begin one."""
    reader = _reader(lang)
    every: list[Slot] = []
    by_first: dict[str, list[Lattice]] = {}
    for slots in {tuple(_written(slots)): slots for slots in map(reader.hypothesis, terms) if slots}.values():
        every += [*slots, "."]
        together = "".join(_written(slots))
        joins = reader.opened([together], slots) != [together]
        readings = alt(joined(slots), together if joins else None)
        for word in _first_words(readings):
            by_first.setdefault(word, []).append(readings)
    return every, by_first


def _first_words(lattice: Lattice) -> set[str]:
    starts = {node for node, _ in _reached(lattice, phrase(""), {(0, 0)})}
    return {form for source, _, word in lattice.arcs if word and source in starts for form in word.forms}


@lru_cache(maxsize=16)
def _occurrences(reference: str, lang: str, terms: tuple[str, ...]) -> tuple[list[Slot], list[Occurrence]]:
    reader, parts = _reader(lang), stretches(reference)
    every, by_first = _terms(lang, terms)
    said, places = version(parts, 0, reader.hypothesis)
    choices = [alt(*(joined(reader.hypothesis(choice)) for choice in part)) for part in parts if len(part) > 1]
    opened = reader.opened(said, every)
    found: dict[range, Lattice] = {}
    reached: dict[Lattice, int] = {}
    for start, slot in enumerate(opened):
        for word in [slot] if isinstance(slot, str) else sorted(_first_words(slot.lattice)):
            for readings in by_first.get(word, ()):
                # Two spellings of one term are one occurrence, and a term does not overlap itself.
                if reached.get(readings, 0) <= start and (end := _end(readings, opened, start)):
                    found.setdefault(range(start, end), readings)
                    reached[readings] = end
    return said, [
        Occurrence(place, _widened(readings, place, said, list(zip(places, choices, strict=True))))
        for place, readings in found.items()
    ]


def _widened(readings: Lattice, place: range, said: list[Slot], choices: list[tuple[range, Lattice]]) -> Lattice:
    slots: list[Slot] = []
    done = place.start
    for where, lattice in choices:
        if where.start < place.stop and place.start < where.stop:
            slots += [*said[done : where.start], Span("", lattice)]
            done = where.stop
    return alt(readings, joined(slots + said[done : place.stop])) if slots else readings


def _agree(first: Word, second: Word) -> bool:
    return not first.forms.isdisjoint(second.forms) and (first.mark == second.mark or not (first.mark and second.mark))


def _reached(term: Lattice, text: Lattice, states: set[tuple[int, int]]) -> set[tuple[int, int]]:
    """The pairs of nodes that can be reached without a word, or with the same words on both sides."""
    todo = list(states)
    while todo:
        here, there = todo.pop()
        ours = [(target, word) for source, target, word in term.arcs if source == here]
        theirs = [(target, word) for source, target, word in text.arcs if source == there]
        steps = {(target, there) for target, word in ours if not word}
        steps |= {(here, target) for target, word in theirs if not word}
        steps |= {(a, b) for a, first in ours if first for b, second in theirs if second and _agree(first, second)}
        todo += steps - states
        states |= steps
    return states


def _end(term: Lattice, slots: Sequence[Slot], start: int) -> int | None:
    """Where the term ends, if it begins at this slot."""
    nodes = {0}
    for at in range(start, len(slots)):
        slot = slots[at]
        text = phrase(slot) if isinstance(slot, str) else slot.lattice
        nodes = {node for node, there in _reached(term, text, {(node, 0) for node in nodes}) if there == text.end}
        if term.end in nodes:
            return at + 1
        if not nodes - {0}:
            break
    return None
