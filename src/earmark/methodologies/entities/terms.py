"""Finding a user's terms in a reference, and at the same place in a hypothesis."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache, partial
from itertools import islice
from typing import NamedTuple

from earmark.methodologies import letters, markup, v2
from earmark.methodologies.definition import RULES
from earmark.methodologies.entities.alternatives import chosen, stretches
from earmark.methodologies.entities.lexicon import Lexicon
from earmark.methodologies.entities.matching import Gap, gaps
from earmark.methodologies.v3.lattice import NOTHING, Lattice, Slot, Span, Word, alt, as_written, joined, phrase
from earmark.methodologies.v3.reader import LONGEST_JOIN, Reader
from earmark.methodologies.v3.spaces import Spaces


class Occurrence(NamedTuple):
    place: range
    term: list[Slot]
    otherwise: Lattice | None  # what the reference's alternatives allow in its place


@cache
def _reader(known: Lexicon) -> Reader:
    return Reader(known.grammar, frozenset(RULES[known.reader]), [list(pair) for pair in v2.ALIASES.items()])


@cache
def _spaces(known: Lexicon) -> Spaces:
    return Spaces(known.lang, known.grammar)


def _read(known: Lexicon, text: str) -> list[Slot]:
    if known.version > 1:
        text = letters.folded(markup.without_markup(text, known.lang), known.lang)
    return _reader(known).hypothesis(text)


def recall(reference: str, hypothesis: str, known: Lexicon, terms: tuple[str, ...]) -> tuple[int, int]:
    """Return the number of term occurrences that are right, and their total."""
    said, occurrences = _occurrences(reference, known, terms)
    if not occurrences:
        return 0, 0
    reader, heard = _reader(known), _read(known, hypothesis)
    if known.version > 1:
        heard = _spaces(known).opened(heard, said)
    between = gaps(as_written(said), as_written(heard))

    # Occurrences in one gap (a loop leaves a long one) share a search, which resumes where it last stopped.
    @cache
    def search(term: tuple[Slot, ...], otherwise: Lattice | None, first: int, last: int, length: int) -> Iterator[int]:
        nearby = heard[first : last + length + LONGEST_JOIN]
        readings = alt(joined(reader.opened(list(term), nearby)), otherwise)
        nearby = reader.opened(nearby, list(term))
        return (start for start in range(first, last) if _end(readings, nearby, start - first))

    taken: set[tuple[str, int]] = set()
    for place, term, otherwise in occurrences:
        first, last = _aligned_span(between, place.start)[0], _aligned_span(between, place.stop - 1)[1]
        name = " ".join(as_written(term))
        for start in search(tuple(term), otherwise, first, last, len(place)):
            if (name, start) not in taken:
                taken.add((name, start))
                break
    return len(taken), len(occurrences)


def _aligned_span(between: list[Gap], row: int) -> tuple[int, int]:
    """Return the span of the hypothesis that is aligned with this slot of the reference."""
    index = bisect_right(between, row, key=lambda gap: gap[0].start)
    rows, columns = between[index - 1] if index else (range(0), range(0))
    if row in rows:
        return columns.start, columns.stop
    return columns.stop + row - rows.stop, columns.stop + row - rows.stop + 1


@lru_cache(maxsize=8)
def _terms(known: Lexicon, terms: tuple[str, ...]) -> tuple[list[list[Slot]], list[Slot]]:
    """Return the distinct terms, and all their slots in one list."""
    distinct = {tuple(as_written(slots)): slots for slots in map(partial(_read, known), terms) if slots}
    return list(distinct.values()), [slot for term in distinct.values() for slot in (*term, ".")]


def _first_words(slot: Slot) -> set[str]:
    if isinstance(slot, str):
        return {slot}
    starts = {node for node, _ in _reached(slot.lattice, NOTHING, {(0, 0)})}
    return {form for source, _, word in slot.lattice.arcs if word and source in starts for form in word.forms}


@lru_cache(maxsize=16)
def _occurrences(reference: str, known: Lexicon, terms: tuple[str, ...]) -> tuple[list[Slot], list[Occurrence]]:
    reader, read, parts = _reader(known), partial(_read, known), stretches(reference)
    said, places = chosen(parts, 0, read)
    choices = [alt(*(joined(read(choice)) for choice in part)) for part in parts if len(part) > 1]
    distinct, in_a_row = _terms(known, terms)
    text, opened = reader.opened(said, in_a_row), iter(reader.opened(in_a_row, said))
    starts: dict[str, list[int]] = {}
    for start, slot in enumerate(text):
        for word in _first_words(slot):
            starts.setdefault(word, []).append(start)
    # Key by position, so that two spellings of one term are one occurrence.
    found: dict[range, list[Slot]] = {}
    for term in distinct:
        *slots, _ = islice(opened, len(term) + 1)
        done = 0
        for start in sorted({start for word in _first_words(slots[0]) for start in starts.get(word, ())}):
            if start >= done and (end := _end(joined(slots), text, start)):
                found[range(start, end)], done = term, end
    alternatives = list(zip(places, choices, strict=True))
    return said, [Occurrence(place, term, _otherwise(place, said, alternatives)) for place, term in found.items()]


def _otherwise(place: range, said: list[Slot], alternatives: list[tuple[range, Lattice]]) -> Lattice | None:
    slots: list[Slot] = []
    done = place.start
    first = bisect_right(alternatives, place.start, key=lambda each: each[0].stop)
    last = bisect_left(alternatives, place.stop, key=lambda each: each[0].start)
    for where, lattice in alternatives[first:last]:
        slots += [*said[done : where.start], Span("", lattice)]
        done = where.stop
    return joined(slots + said[done : place.stop]) if slots else None


def _agree(first: Word, second: Word) -> bool:
    return not first.forms.isdisjoint(second.forms) and (first.mark == second.mark or not (first.mark and second.mark))


def _reached(term: Lattice, text: Lattice, states: set[tuple[int, int]]) -> set[tuple[int, int]]:
    """Return the pairs of nodes that can be reached without a word, or with the same words on both sides."""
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
    """Return where the term ends if it begins at this slot, or else None."""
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
