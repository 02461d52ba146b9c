"""Reading digits in context: with a sign, a suffix, a scale or a unit, and in ranges and phone numbers."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import pairwise

import regex

from earmark.methodologies.v3 import numerals
from earmark.methodologies.v3.language import Language
from earmark.methodologies.v3.lattice import Lattice, Part, Span, alt, marked, opt, seq

Match = regex.Match[str]

# Longer strings of digits are read as several codes, which keeps a numeral's lattice small.
DIGITS = r"""
    \d{4}-\d\d-\d\d(?![\d-]) | \d\d?-\d\d?-\d{4}(?![\d-])
  | [1-9]\d{0,2}(?:\ \d{3}){1,4}(?:[.,]\d{1,20})?(?![\d:/]|[.,]\d)
  | \d{1,6}\ [1-9]/[1-9]\d?(?![\d/])
  | \d{1,20}(?:[.,:/]\d{1,20}){0,5}
  | (?<![\w.])\.\d{1,20}
"""
PHONE_GAP = regex.compile(r"[ ()-]{1,3}")
RANGE_GAP = regex.compile(r" ?- ?")
NOT_DIGIT = regex.compile(r"\D")
PLAIN = regex.compile(r"\+?[\d -]+")
CONTEXT_CHARACTERS = 20


def any_of(spellings: Iterable[str]) -> str:
    return "|".join(regex.escape(spelling) for spelling in sorted(spellings, key=len, reverse=True))


def unit_of(match: Match) -> str | None:
    return match["currency"] or match["unit"]


def groups_of(run: list[Match]) -> list[str]:
    return [NOT_DIGIT.sub("", match["digits"]) for match in run]


class Quantities:
    DIGITS = DIGITS
    WORD_BEFORE = regex.compile(r"(?r)(\p{L}+)\.?\s+$")
    WORD_AFTER = regex.compile(r"\s+((?:of )?\p{L}+)")

    def __init__(self, language: Language) -> None:
        self._language = language
        names = {sign: currency.name.split(" / ") for sign, currency in language.CURRENCIES.items()}
        self._units: dict[str, Sequence[Part]] = {**language.UNITS, **names}
        prefixes = any_of(
            sign for sign in language.CURRENCIES if not sign.isalpha() or (sign.isascii() and len(sign) == 3)
        )
        scales, money_scales = any_of(language.SCALES), any_of(language.MONEY_SCALES) or "(?!)"
        self._pattern = regex.compile(
            rf"""
            (?P<sign>(?<![\w)%°+-])[-+±])?
            (?:(?<!\p{{L}}|\d\ ?(?=\W\ ))(?P<currency>{prefixes})\ ?(?P<sign>-)?)?  # not the sign of "5 € 10 €"
            (?P<digits>{self.DIGITS})
            (?:\^(?P<exponent>\d{{1,2}})(?!\d))?
            (?:\ ?(?P<scale>{scales}|(?(currency)(?:{money_scales})|(?!)))(?![\w']))?
            (?(currency)|(?:
                (?:\ de)?[\ -]?(?P<unit>{any_of(self._units)})
                (?![\w'^] | (?<!\w)\d | (?<=\b\p{{L}})\.\p{{L}}\b)  # not a word's start, a next price's sign, or p.m.
            )?)
            (?P<suffix>[-']?\p{{L}}+)?
            """,
            regex.VERBOSE,
        )
        self._bare = lru_cache(maxsize=4096)(self._readings)
        self._links = {f" {word} " for word in [*language.RANGE.split("|"), *language.SYMBOLS["&"][0].split("|")]}

    def split(self, text: str) -> Iterator[str | Span]:
        """Split lower-case text into stretches without digits, and the quantities between them."""
        for part in self._language.own_spans(text):
            yield from self._split(part) if isinstance(part, str) else [part]

    def _split(self, text: str) -> Iterator[str | Span]:
        done = 0
        for run in self._runs(text):
            yield text[done : run[0].start()]
            yield from self._spans(run)
            done = self._end(run[-1])
        yield text[done:]

    def _readings(self, digits: str, counted: bool) -> Lattice:
        return numerals.readings(digits, self._language, counted=counted)

    def _runs(self, text: str) -> Iterator[list[Match]]:
        """Yield the quantities in groups. Neighbours share a group if they can be one phone number or a range."""
        run: list[Match] = []
        while match := self._pattern.search(text, self._end(run[-1]) if run else 0):
            if run and not self._continues(run, match):
                yield run
                run = []
            run.append(match)
        if run:
            yield run

    def _continues(self, run: list[Match], match: Match) -> bool:
        gap = match.string[self._end(run[-1]) : match.start()]
        if gap in self._links:
            return len(run) == 1 and unit_of(match) is not None and unit_of(match) == unit_of(run[0])
        return bool(RANGE_GAP.fullmatch(gap) or (PHONE_GAP.fullmatch(gap) and self._plain(run[-1], match)))

    def _plain(self, *matches: Match) -> bool:
        return all(PLAIN.fullmatch(match.string[match.start() : self._end(match)]) for match in matches)

    def _end(self, match: Match) -> int:
        """Return where the quantity ends, leaving out trailing letters that are not a suffix."""
        return match.start("suffix") if match["suffix"] and not self._suffixed(match) else match.end()

    def _suffixed(self, match: Match) -> Lattice | None:
        suffix = match["suffix"] or match["unit"]
        if not suffix or match.start("suffix" if match["suffix"] else "unit") > match.end("digits") + (
            not match["suffix"]
        ):
            return None
        number = numerals.integer(match["digits"], self._language)
        attached = match.string[match.end("digits")] != " "
        if number is None or not attached:
            return None
        return self._language.suffixed(number, self._language.letters(suffix.lstrip("-'")))

    def _spans(self, run: list[Match]) -> Iterator[Span]:
        text = run[0].string
        parts = [self._read(run[0], among_digits=len(run) > 1)]
        gaps = [text[self._end(before) : match.start()] for before, match in pairwise(run)]
        for gap, match in zip(gaps, run[1:], strict=True):
            parts.append(self._linked(run, gap, self._read(match, among_digits=True)))
        others = [self._code(run), self._range(run[0], gaps[0], run[1]) if len(run) == 2 else None]
        if any(others):
            yield Span(text[run[0].start() : self._end(run[-1])], alt(seq(*parts), *others))
        else:
            yield from (Span(text[m.start() : self._end(m)], part) for m, part in zip(run, parts, strict=True))

    def _linked(self, run: list[Match], gap: str, reading: Lattice) -> Lattice:
        """Return a later quantity of the run, with what may be said for the gap before it."""
        link = gap if gap in self._links else opt(self._language.RANGE) if RANGE_GAP.fullmatch(gap) else None
        return seq(link, reading)

    def _code(self, run: list[Match]) -> Lattice | None:
        """Return the readings of the run as one string of digits, if it can be one."""
        digits = "".join(groups_of(run))
        is_code = len(digits) in numerals.PHONE_DIGITS or (
            2 < len(digits) < 5 and (digits[0] == "0" or len(digits) == len(run))
        )
        if is_code and self._plain(*run) and (len(run) > 1 or not run[0]["digits"].isdigit()):
            return seq(self._sign(run[0]), numerals.code(digits, self._language))
        return None

    def _range(self, first: Match, gap: str, second: Match) -> Lattice | None:
        """Return `$5-10` or `5% to 10%` as said with the unit once, at the end."""
        if not (unit := unit_of(first)) or first["suffix"]:
            return None
        link = gap if gap in self._links else self._language.RANGE
        return seq(self._number(first), link, self._number(second), alt(*self._units[unit]))

    def _sign(self, match: Match) -> Lattice | None:
        return alt(*self._language.SYMBOLS[match["sign"]]) if match["sign"] else None

    def _number(self, match: Match) -> Lattice:
        """Return the readings of the signed number with its exponent and scale, but without its unit."""
        language = self._language
        number = numerals.integer(match["digits"], language)
        digits = self._bare(match["digits"], bool(match["scale"]) or unit_of(match) not in {None, language.CLOCK_UNIT})
        power = language.power(int(match["exponent"])) if match["exponent"] else None
        if not match["scale"]:
            return seq(self._sign(match), digits, power)
        count = alt(digits, None if number is None else language.before_scale(number))
        return seq(
            self._sign(match),
            count,
            power,
            language.linked(number),
            alt(*(language.SCALES | language.MONEY_SCALES)[match["scale"]]),
        )

    def _read(self, match: Match, *, among_digits: bool) -> Lattice:
        language = self._language
        number = numerals.integer(match["digits"], language)
        suffixed = self._suffixed(match)
        after = self._word_after(match)
        if match["currency"] and after in language.CURRENCIES[match["currency"]].name.split("|"):
            return self._number(match)  # "$5 dollars" names the currency twice, and says it once
        if (unit := unit_of(match)) and not (suffixed and number and number >= 1000 and unit == "s"):
            return alt(suffixed, self._measured(match, unit, number))
        reading = seq(self._sign(match), suffixed) if suffixed else self._number(match)
        if among_digits and match["digits"] == "0":
            return alt(reading, marked(0, language.DIGITS[0]))
        if number is not None and not (match["sign"] or match["scale"]):
            reading = language.beside(number, reading, self._word_before(match), after)
        counts_something = after not in {"", "de"} and not suffixed
        return seq(reading, language.linked(None if match["scale"] else number) if counts_something else None)

    def _word_before(self, match: Match) -> str:
        word = self.WORD_BEFORE.search(match.string, max(0, match.start() - CONTEXT_CHARACTERS), match.start())
        return word[1] if word else ""

    def _word_after(self, match: Match) -> str:
        word = self.WORD_AFTER.match(match.string, self._end(match))
        return word[1] if word else ""

    def _measured(self, match: Match, unit: str, number: int | None) -> Lattice:
        language = self._language
        amount = alt(
            self._number(match),
            language.before_scale(1) if match["digits"] == "1" and not (match["scale"] or match["sign"]) else None,
        )
        spelled = " ".join(regex.findall(r"\p{L}+", unit)) if regex.fullmatch(r"[\p{L}. /]+", unit) else None
        plain = seq(amount, language.linked(None if match["scale"] else number), alt(*self._units[unit], spelled))
        currency = None if match["scale"] else language.CURRENCIES.get(unit)
        price = numerals.price(match["digits"], currency, language) if currency else None
        if unit == language.CLOCK_UNIT and numerals.CLOCK.fullmatch(match["digits"]):
            return alt(plain, self._number(match))
        return alt(plain, seq(self._sign(match), price) if price else None)
