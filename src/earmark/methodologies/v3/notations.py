"""Signs and short forms that the text around them gives a reading: addresses, slashes, `No. 5`, `Chapter XL`."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache

import regex

from earmark.methodologies.v3 import romans
from earmark.methodologies.v3.lattice import Lattice, Part, Slot, Span, alt, as_written, joined, opt, seq
from earmark.methodologies.v3.revised import Revised
from earmark.methodologies.v3.romans import Found

DOMAINS = "com|org|net|edu|gov|info|biz|app|dev|io|ai|co|eu|uk|us|ca|au|de|fr|es|it|pt|br|nl|be|ro|md|ru|рф|tv|me"
ADDRESS = regex.compile(
    rf"""(?<![\w.@/+-])
    (?: [a-z]{{3,5}}:// | www\. | [\w.+-]{{1,64}}@(?=[\w-]+\.\w) | (?=[\w.-]{{1,100}}\.(?:{DOMAINS})\b) )
    [\w./:@+~%?=&\#-]{{0,200}}[\w/]""",
    regex.VERBOSE,
)
MAYBE_ADDRESS = re.compile(r"[.:](?:[a-zр]\w|//)")
ADDRESS_SIGN = re.compile(r"[./:_-]")
# A slash between digits belongs to the number, and one between single letters to the initials: N/A.
SLASH = regex.compile(
    r"/(?<=[\w%)\p{Sc}]\.? ?/)(?<!\d/(?=\d)|(?<!\d ?)\b\p{L}/(?=\p{L}\b))(?= ?(?P<unit>\p{L}+(?:\^\d)?)| ?[\d\p{Sc}])"
)
AFTER_AMOUNT = regex.compile(r"(?r)\d[^\d/]{0,12}$")
POWER = regex.compile(r"(?<![\w/]|\d[ -]?)(\p{L}{1,3})\^(\d)(?!\d)")
TIMES = regex.compile(r"\*(?<=\d ?\*)(?= ?\d)")
# A hyphen between numbers is a minus if an equals sign follows.
MINUS = regex.compile(r"-(?<=\d ?-)(?= ?\d[\d .,+*/×-]{0,30}=)")
DIGIT = re.compile(r"\d")


class Notations:
    def __init__(self, language: Revised, rules: frozenset[str], read: Callable[[str], list[Slot]]) -> None:
        """`read` reads a text without looking for notations."""
        self._language, self._read = language, read
        listed = language.NOTATIONS | language.CASED if "abbreviations" in rules else {}
        self._listed = [(regex.compile(pattern), readings) for pattern, readings in listed.items()]
        self._without_digits = [each for each in self._listed if r"\d" not in each[0].pattern]
        self._beside = language.BESIDE_NUMBERS if "abbreviations" in rules else {}
        self._whole = [written for written in language.UNITS | language.ABBREVIATIONS if "/" in written]
        self._span = lru_cache(maxsize=1024)(self._read_span)

    def keep_whole(self, spellings: Iterable[str]) -> None:
        """Leave these spellings alone, since aliases are found only in text that has not been split."""
        self._whole += [written.lower() for written in spellings if self.found(written)]
        self._span.cache_clear()  # its spans were read before the aliases were known

    def found(self, text: str) -> list[Found]:
        """Return the notations of a cased text. They may overlap."""
        found = list(romans.further(text, self._language))
        if MAYBE_ADDRESS.search(text):
            found += self._addresses(text)
        if "/" in text:
            found += self._slashes(text)
        if has_digits := DIGIT.search(text):
            found += self._operators(text)
        for pattern, readings in self._listed if has_digits else self._without_digits:
            for match in pattern.finditer(text):
                spoken = readings[match[0]] if isinstance(readings, dict) else map(match.expand, readings)
                found.append((match.start(), match.end(), self._span(match[0], *spoken)))
        return found and [each for each in found if not self._is_in_whole(text, *each[:2])]

    def beside_numbers(self, slots: list[Slot]) -> list[Slot]:
        """Give their full words to the abbreviations that are names or words elsewhere, such as "Jan"."""
        language = self._language
        if self._beside.keys().isdisjoint(slots):
            return slots
        for at in [at for at, slot in enumerate(slots) if isinstance(slot, str) and slot in self._beside]:
            before, (word, *after) = as_written(slots[max(at - 1, 0) : at]), as_written(slots[at : at + 2])
            counted = any(each in language.date_words or DIGIT.search(each) for each in before + after)
            if counted or any(each in language.DATE_CUES for each in before):
                slots[at] = Span(word, alt(word, *self._beside[word]))
        return slots

    def _is_in_whole(self, text: str, start: int, stop: int) -> bool:
        return any(each in text[max(0, start - len(each) + 1) : stop + len(each) - 1].lower() for each in self._whole)

    def _read_span(self, written: str, *further: Part) -> Span:
        """Return a span with the readings that the text has anyway, and these. For a bare sign that is silence."""

        def reading(part: Part) -> Lattice:
            if isinstance(part, Lattice):
                return part
            return joined(self._read(part)) if DIGIT.search(part) else seq(self._language.letters(part.lower()))

        return Span(written.lower(), alt(joined(self._read(written)), *map(reading, further)))

    def _addresses(self, text: str) -> Iterator[Found]:
        spoken = self._language.SYMBOLS | self._language.ADDRESS_SIGNS
        for address in ADDRESS.finditer(text):
            for sign in ADDRESS_SIGN.finditer(text, *address.span()):
                yield sign.start(), sign.end(), self._span(sign[0], *spoken.get(sign[0], ()))

    def _slashes(self, text: str) -> Iterator[Found]:
        language = self._language
        for match in SLASH.finditer(text):
            start, word = match.start(), (match["unit"] or "").lower()
            said = language.ADDRESS_SIGNS.get("/", [])
            if language.PER and word in language.UNITS:
                unit = seq(opt(alt(language.PER, *said)), alt(*language.UNITS[word], joined(self._read(word))))
                yield start, match.end("unit"), self._span(f"/{word}", unit)
                continue
            if word and (word in language.ABBREVIATIONS or AFTER_AMOUNT.search(text, max(0, start - 20), start)):
                said = [*said, language.PER] if language.PER else said
            elif not word:
                said = language.SYMBOLS.get("/", [])
            yield start, match.end(), self._span("/", *said)

    def _operators(self, text: str) -> Iterator[Found]:
        language = self._language
        for pattern, sign in ((TIMES, "×"), (MINUS, "-")):
            for match in pattern.finditer(text):
                yield match.start(), match.end(), self._span(match[0], *language.SYMBOLS.get(sign, ()))
        if "^" not in text:
            return
        for match in POWER.finditer(text):
            unit = language.UNITS.get(match[0].lower())
            power = seq(match[1].lower(), language.power(int(match[2])))
            spoken = seq(language.linked(None), alt(*unit)) if unit else power
            yield match.start(), match.end(), self._span(match[0], spoken)
