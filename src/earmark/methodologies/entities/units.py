"""The units that are part of a number's value, so that "5 km" is not "5 m"."""

from collections.abc import Iterable, Sequence
from itertools import product
from typing import NamedTuple

import regex

from earmark.methodologies.entities.wording import Wording
from earmark.methodologies.v3.lattice import last_words
from earmark.methodologies.v3.revised import Revised

PREFIX = "unit "
TOKEN = regex.compile(r"\p{L}+(?:\^\d)?|\d+|[°/]")
YEARS = range(1900, 2100)


class Spelling(NamedTuple):
    words: list[set[str]]  # the forms of each word
    unit: str
    is_time: bool


class Units:
    def __init__(self, grammar: Revised, wording: Wording) -> None:
        """With no wording, every unit, scale and currency of the grammar counts, since nothing else parses them."""
        self._spellings: dict[str, list[Spelling]] = {}
        # The words that may lead to a second unit: "mg per kg", "millions de dollars".
        self._links = {"/", *(grammar.PER or "").split("|"), *last_words(grammar.linked(None))} - {""}
        table = grammar.UNITS | grammar.ABBREVIATIONS
        listed: Iterable[str] = wording.units | wording.time_units
        self._has_scales = not wording.units
        if self._has_scales:
            currencies = {sign: each.name.split(" / ") for sign, each in grammar.CURRENCIES.items()}
            listed = table = grammar.UNITS | grammar.SCALES | currencies
        for name in listed:
            readings = table.get(name, [name])
            short = [" ".join(TOKEN.findall(key)) for key in table if table[key] == readings]
            for phrase in filter(None, [*readings, *short]):
                words = [set(word.split("|")) for word in phrase.split()]
                for form in words[0]:
                    spelling = Spelling(words, PREFIX + readings[-1], name in wording.time_units)
                    self._spellings.setdefault(form, []).append(spelling)

    def after(self, value: object, words: Sequence[str], at: int) -> tuple[tuple[str, ...], int] | None:
        """Return all that the unit or the pair of units at this position can mean, and where it ends."""
        if not (first := self._longest(value, words, at)):
            return None
        units, end = first
        is_linked = words[end] in self._links
        second = self._longest(None, words, end + is_linked) if is_linked or self._has_scales else None
        return (tuple(map(" ".join, product(units, second[0]))), second[1]) if second else first

    def _longest(self, value: object, words: Sequence[str], at: int) -> tuple[tuple[str, ...], int] | None:
        found = [
            each
            for each in self._spellings.get(words[at], ())
            if all(words[at + step] in forms for step, forms in enumerate(each.words))
            and not (each.is_time and value in YEARS)  # "the 2020 second quarter"
        ]
        if not found:
            return None
        longest = max(len(each.words) for each in found)
        return tuple(sorted({each.unit for each in found if len(each.words) == longest})), at + longest
