"""Putting v3 together for one language."""

from collections.abc import Sequence
from functools import lru_cache

from earmark.methodologies.alignment import Counts, Pair
from earmark.methodologies.methodology import Methodology
from earmark.methodologies.v3 import pieces
from earmark.methodologies.v3.language import Language
from earmark.methodologies.v3.languages import LANGUAGES
from earmark.methodologies.v3.lattice import Slot, shortest
from earmark.methodologies.v3.reader import Reader

# Written forms that reach every branch of the grammars. Their lattices are hashed into the signature.
NUMERALS = """
    0; 1; 2; 8; 12; 14; 21; 40; 80; 100; 101; 342; 700; 1000; 1500; 1984; 2005; 2026; 21000; 1000001; 22000000; 007;
    1,250; 1.250; 12 500; 0.5; 1,5; 2.25; 3,75; 4.99; 1/2; 2/3; 1 3/4; 10^2; 2^5; -5; +7; 5-10; $5-10; $4.50; €1,05;
    1 million; 5%; 20 °c; 3 m; 7:00; 7:05; 7:15; 7:30; 7:45; 19:35; 3/4/2026; 12.03.26; 2026-03-12; 555-0142; 22nd; 90s;
    2-х; 5-летний; 2-lea; 3-a; 8ste; june 9; al 2; XIV; colour centre travelled organize remov'd; tweeëntwintig
"""


def build(name: str, lang: str, rules: frozenset[str], aliases: Sequence[Sequence[str]]) -> Methodology:
    language = LANGUAGES.get(lang)
    reader = Reader(language, rules, aliases)

    @lru_cache(maxsize=16)
    def read_reference(text: str) -> tuple[list[Slot], int]:
        slots = reader.reference(text)
        return slots, sum(map(shortest, slots))

    # Cache the last pairs, since callers ask for a pair's counts and then for its readings.
    @lru_cache(maxsize=2)
    def align(reference: str, hypothesis: str) -> pieces.Aligned:
        return align_slots(reference, tuple(reader.hypothesis(hypothesis)))

    # Cache by slots too, since engines often differ only in case and punctuation.
    @lru_cache(maxsize=32)
    def align_slots(reference: str, slots: tuple[Slot, ...]) -> pieces.Aligned:
        return pieces.align(*opened(reference, list(slots)))

    def opened(reference: str, heard: list[Slot]) -> tuple[list[Slot], list[Slot]]:
        said = read_reference(reference)[0]
        return (said, heard) if said == heard else (reader.opened(said, heard), reader.opened(heard, said))

    def aligned(reference: str, hypothesis: str) -> list[Pair]:
        return pieces.pairs(*opened(reference, reader.hypothesis(hypothesis)))

    def count(reference: str, hypothesis: str) -> Counts:
        edits = align(reference, hypothesis)[2:]
        return Counts(sum(edits), read_reference(reference)[1], *edits)

    def describe() -> object:
        return sorted(rules), aliases, _tables(language), list(map(_plain, reader.hypothesis(NUMERALS)))

    note = (
        f"v3 has no grammar for '{lang}', so only its language-neutral steps apply: digits do not match number words."
    )
    return Methodology(name, lang, describe, count, lambda *pair: align(*pair)[:2], aligned, None if language else note)


def _tables(language: Language | None) -> object:
    return language and {name: getattr(language, name) for name in dir(language) if name.isupper()}


def _plain(slot: Slot) -> object:
    if isinstance(slot, str):
        return slot
    return [
        (source, target, word and (word.usual, sorted(word.forms), word.mark))
        for source, target, word in slot.lattice.arcs
    ]
