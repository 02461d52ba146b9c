"""The spoken readings of a stretch of text, as an acyclic graph of words."""

from collections.abc import Callable, Iterable
from functools import lru_cache
from itertools import groupby
from typing import Any, NamedTuple


class Word(NamedTuple):
    usual: str
    forms: frozenset[str]  # any of these may have been said here
    # What the spelling states beyond the sound: the value of digits, or a marked stress.
    mark: str | None = None
    needs_mark: bool = False  # whether a word with no mark clashes with it too


Arc = tuple[int, int, Word | None]  # from, to, and the word, or None for saying nothing


class Lattice(NamedTuple):
    arcs: tuple[Arc, ...]  # ordered by where they end; nodes are numbered from 0 in reading order
    end: int


class Span(NamedTuple):
    """Text with more than one reading."""

    written: str
    lattice: Lattice


# A text is read into slots. Most are plain words.
Slot = str | Span
# In grammars, a string is a phrase in which `|` separates the forms of one word: "two|2nd of may".
Part = Lattice | str

NOTHING = Lattice(((0, 1, None),), 1)


@lru_cache(maxsize=50_000)
def phrase(text: str) -> Lattice:
    words = [Word(forms[0], frozenset(forms)) for forms in (word.split("|") for word in text.split())]
    return Lattice(tuple((at, at + 1, word) for at, word in enumerate(words)), len(words)) if words else NOTHING


def spanning(parts: Iterable[tuple[int, int, Part]]) -> Lattice:
    """Build a lattice from (start, stop, part) triples, each of which leads from one position to a later one."""
    arcs: list[Arc] = []
    node_at, last = {0: 0}, 0
    for stop, group in groupby(sorted(parts, key=lambda part: part[1]), key=lambda part: part[1]):
        arriving = []
        for start, _, part in group:
            inner = phrase(part) if isinstance(part, str) else part
            for source, target, word in inner.arcs:
                node = last + source if source else node_at[start]
                if target == inner.end:
                    arriving.append((node, word))
                else:
                    arcs.append((node, last + target, word))
            last += inner.end - 1
        node_at[stop] = last = last + 1
        arcs += [(node, last, word) for node, word in arriving]
    return Lattice(tuple(arcs), last)


def seq(*parts: Part | None) -> Lattice:
    present = [phrase(part) if isinstance(part, str) else part for part in parts if part]
    if len(present) < 2:
        return present[0] if present else NOTHING
    arcs: list[Arc] = []
    end = 0
    for part in present:
        for source, target, word in part.arcs:
            arcs.append((end + source, end + target, word))
        end += part.end
    return Lattice(tuple(arcs), end)


def alt(*parts: Part | None) -> Lattice:
    """Return a choice among the parts, the usual one first. Those that are None or empty are left out."""
    present = [part for part in parts if part]
    return seq(*present) if len(present) == 1 else spanning((0, 1, part) for part in dict.fromkeys(present))


def opt(part: Part) -> Lattice:
    return alt(part, NOTHING)


def marked(mark: object, *parts: Part | None) -> Lattice:
    """Return the parts in sequence, with every word marked as coming from this written value."""
    return each_word(seq(*parts), mark=str(mark))


def each_word(lattice: Lattice, **fields: Any) -> Lattice:
    """Return the lattice with these fields set in every word."""
    return Lattice(tuple((a, b, word and word._replace(**fields)) for a, b, word in lattice.arcs), lattice.end)


def reworded(lattice: Lattice, change: Callable[[str], str | None]) -> Lattice:
    """Apply `change` to the last word of each reading. Forms for which it returns None are dropped."""
    arcs = [arc for arc in lattice.arcs if arc[1] != lattice.end]
    for source, target, word in lattice.arcs[len(arcs) :]:
        if word and (forms := list(filter(None, map(change, [word.usual, *sorted(word.forms)])))):
            arcs.append((source, target, Word(forms[0], frozenset(forms), word.mark)))
    return Lattice(tuple(arcs), lattice.end)


def ending(lattice: Lattice, suffix: str) -> Lattice | None:
    """Return only the readings whose last word ends in this suffix, or None if there are none."""
    narrowed = reworded(lattice, lambda form: form if form.endswith(suffix) else None)
    return narrowed if narrowed.arcs and narrowed.arcs[-1][1] == narrowed.end else None


def without(lattice: Lattice, word: str) -> Lattice:
    """Return only the readings that do not hold this word."""
    return lattice._replace(arcs=tuple(arc for arc in lattice.arcs if not (arc[2] and arc[2].usual == word)))


def _starts(lattice: Lattice) -> set[int]:
    """Return the nodes that can be reached without a word."""
    starts = {0}
    for source, target, word in lattice.arcs:
        if not word and source in starts:
            starts.add(target)
    return starts


def not_starting(lattice: Lattice, is_barred: Callable[[str], bool]) -> Lattice | None:
    """Return only the readings whose first word is not barred, or None if there are none."""
    starts = _starts(lattice)
    if not any(is_barred(form) for source, _, word in lattice.arcs if word and source in starts for form in word.forms):
        return lattice
    arcs: list[Arc] = []
    reached: set[int] = set()
    for source, target, word in lattice.arcs:
        kept = [(source, target, word)] if source in reached else []
        if word and source in starts and (forms := [f for f in (word.usual, *sorted(word.forms)) if not is_barred(f)]):
            kept.append((0, target, Word(forms[0], frozenset(forms), word.mark)))
        if kept:
            arcs += kept
            reached.add(target)
    return Lattice(tuple(arcs), lattice.end) if lattice.end in reached else None


def last_words(part: Part | None, *, alone: bool = False) -> set[str]:
    """Return the words that can end a reading or, with `alone`, those that are a whole reading."""
    lattice = seq(part)
    starts, ends = _starts(lattice), {lattice.end}
    for source, target, word in reversed(lattice.arcs):
        if not word and target in ends:
            ends.add(source)
    arcs = (word for source, target, word in lattice.arcs if target in ends and (source in starts or not alone))
    return {form for word in arcs if word for form in word.forms}


def words_after(lattice: Lattice, words: set[str]) -> set[str]:
    """Return the words that come right after one of these in some reading."""
    nodes: set[int] = set()
    found: set[str] = set()
    for source, target, word in lattice.arcs:
        if word and source in nodes:
            found |= word.forms
        if (word and not words.isdisjoint(word.forms)) or (not word and source in nodes):
            nodes.add(target)
    return found


def as_written(slots: Iterable[Slot]) -> list[str]:
    return [slot if isinstance(slot, str) else slot.written for slot in slots]


def joined(slots: Iterable[Slot]) -> Lattice:
    return seq(*(_literal(slot) if isinstance(slot, str) else slot.lattice for slot in slots))


def _literal(word: str) -> Part:
    """A `|` in a word of the user's text separates no forms."""
    return Lattice(((0, 1, Word(word, frozenset([word]))),), 1) if "|" in word else word


def shortest(slot: Slot) -> int:
    """Return the number of words in the slot's shortest reading."""
    if isinstance(slot, str):
        return 1
    fewest = [0] + [len(slot.lattice.arcs) + 1] * slot.lattice.end
    for source, target, word in slot.lattice.arcs:
        fewest[target] = min(fewest[target], fewest[source] + bool(word))
    return fewest[-1]
