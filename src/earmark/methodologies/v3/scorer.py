"""Putting v3 or v3.1 together for one language. They are the same code, and v3.1 has more rules switched on."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from earmark.methodologies import letters, markup
from earmark.methodologies.alignment import Counts, Pair
from earmark.methodologies.definition import OF_V3
from earmark.methodologies.methodology import Methodology
from earmark.methodologies.text import within_limit
from earmark.methodologies.v3 import gaps, pieces, spaces
from earmark.methodologies.v3.languages import grammar
from earmark.methodologies.v3.lattice import Slot, shortest
from earmark.methodologies.v3.reader import Reader

# Written forms that reach every branch of the grammars. Their lattices are hashed into the signature.
NUMERALS = """
    0; 1; 2; 8; 12; 14; 21; 40; 80; 100; 101; 342; 700; 1000; 1500; 1984; 2005; 2026; 21000; 1000001; 22000000; 007;
    1,250; 1.250; 12 500; 0.5; 1,5; 2.25; 3,75; 4.99; 1/2; 2/3; 1 3/4; 10^2; 2^5; -5; +7; 5-10; $5-10; $4.50; €1,05;
    1 million; 5%; 20 °c; 3 m; 7:00; 7:05; 7:15; 7:30; 7:45; 19:35; 3/4/2026; 12.03.26; 2026-03-12; 555-0142; 22nd; 90s;
    2-х; 5-летний; 2-lea; 3-a; 8ste; june 9; al 2; XIV; colour centre travelled organize remov'd; tweeëntwintig
"""

# Pairs that touch each further rule of v3.1. Editing them would change its signatures.
PROBE = [
    ("it 's <COMMA> sh- (-ing) [NAME_1] then <unk> any more", "<|en|>it's should Ann Lee then anymore %HESITATION"),
    ("IŞIK Straße كتابي فَتَحَ שָׁלוֹם 這輛車著 l' eau of ten", "ışık strasse کتابی فتح שלום 这辆车着 l'eau often"),
    ("a [inaudible] b", "a " + "go on " * 9 + "b"),
]


def build(name: str, lang: str, rules: frozenset[str], aliases: Sequence[Sequence[str]]) -> Methodology:
    scorer, note = _Scorer(lang, rules, aliases), None
    if not scorer.language:
        note = (
            f"{'v3' if rules.issubset(OF_V3) else 'v3.1'} has no grammar for '{lang}', so only its language-neutral "
            "steps apply: digits do not match number words."
        )
    elif scorer.language.only_cardinals:
        note = (
            f"In '{lang}', v3.1 reads only whole numbers: ordinals, decimals, dates and times do not match their words."
        )
    return Methodology(name, lang, scorer.describe, scorer.count, scorer.normalized, scorer.aligned, note)


class _Reference(NamedTuple):
    slots: list[Slot]
    words: int
    has_gaps: bool


class _Scorer:
    def __init__(self, lang: str, rules: frozenset[str], aliases: Sequence[Sequence[str]]) -> None:
        self._lang, self._rules, self._aliases = lang, rules, aliases
        self.language = language = grammar(lang, rules)
        self._reader = Reader(language, rules, [list(map(self._cleaned, group)) for group in aliases])
        self._gaps, self._spaces = gaps.Gaps(rules, lang, language), spaces.Spaces(lang, language)
        self._reference = lru_cache(maxsize=16)(self._read_reference)
        # Cache the last pairs, since callers ask for a pair's counts and then for its readings.
        self._align = lru_cache(maxsize=2)(self._align_texts)
        # Cache by slots too, since engines often differ only in case and punctuation.
        self._align_cached = lru_cache(maxsize=32)(self._align_slots)

    def count(self, reference: str, hypothesis: str) -> Counts:
        edits = self._align(reference, hypothesis)[2:]
        return Counts(sum(edits), self._reference(reference).words, *edits)

    def normalized(self, reference: str, hypothesis: str) -> tuple[list[str], list[str]]:
        return self._align(reference, hypothesis)[:2]

    def aligned(self, reference: str, hypothesis: str) -> list[Pair]:
        return pieces.pairs(*self._opened(reference, self._reader.hypothesis(self._cleaned(hypothesis))))

    def describe(self) -> object:
        language, lang = self.language, self._lang
        numerals = self._reader.hypothesis(NUMERALS + (language.numerals() if language else ""))
        of_v3 = sorted(self._rules), self._aliases, language and language.tables(), list(map(_plain, numerals))
        if self._rules.issubset(OF_V3):
            return of_v3
        tables = markup.tables(lang), letters.FOLDED.get(lang), gaps.MOST_WORDS, spaces.tables(lang)
        return of_v3, tables, [self.aligned(*pair) for pair in PROBE]

    def _cleaned(self, text: str) -> str:
        within_limit(text)
        text = markup.without_markup(text, self._lang) if "markup" in self._rules else text
        return letters.folded(text, self._lang) if "letters" in self._rules else text

    def _read_reference(self, text: str) -> _Reference:
        within_limit(text)
        slots = self._gaps.read(text, lambda part: self._reader.reference(self._cleaned(part)))
        return _Reference(slots, sum(map(shortest, slots)), any(map(gaps.is_gap, slots)))

    def _align_texts(self, reference: str, hypothesis: str) -> pieces.Aligned:
        return self._align_cached(reference, tuple(self._reader.hypothesis(self._cleaned(hypothesis))))

    def _align_slots(self, reference: str, heard: tuple[Slot, ...]) -> pieces.Aligned:
        return pieces.align(*self._opened(reference, list(heard)))

    def _opened(self, reference: str, heard: list[Slot]) -> tuple[list[Slot], list[Slot]]:
        """Return both texts, each with the readings that depend on the other."""
        said, _, has_gaps = self._reference(reference)
        if said == heard:
            return said, heard
        wider_said, wider_heard = self._reader.opened(said, heard), self._reader.opened(heard, said)
        return (
            self._gaps.filled(wider_said, heard) if has_gaps else wider_said,
            self._spaces.opened(wider_heard, said) if "spaces" in self._rules else wider_heard,
        )


def _plain(slot: Slot) -> object:
    if isinstance(slot, str):
        return slot
    return [
        (source, target, word and (word.usual, sorted(word.forms), word.mark))
        for source, target, word in slot.lattice.arcs
    ]
