"""Reading digits in context under the rule `readings`."""

from collections.abc import Iterator

import regex

from earmark.methodologies.v3 import numerals, quantities
from earmark.methodologies.v3.lattice import (
    NOTHING,
    Lattice,
    Part,
    alt,
    each_word,
    last_words,
    marked,
    not_starting,
    opt,
    seq,
)
from earmark.methodologies.v3.quantities import RANGE_GAP, Match, Quantities, groups_of, unit_of
from earmark.methodologies.v3.revised import Revised

YEAR_FIRST = regex.compile(r"(\d{4})([./-])(\d\d?)\2(\d\d?)")
DAY_AND_MONTH = regex.compile(r"(\d\d?)([./])(\d\d?)")
MONTH_AND_YEAR = regex.compile(r"(0[1-9](?=[./])|[1-9](?=/)|1[0-2](?=/))[./]((?:19|20)\d\d)")
DURATION = regex.compile(r"(\d\d?):([0-5]\d)(?::([0-5]\d))?")
DOTTED = regex.compile(r"\d+(?:\.\d+){3}")
ADJOINING_WORD = regex.compile(r"(?r)(\p{L}+)[ -]$")
AFTER_LETTER = regex.compile(r"(?<=\p{L}-?)")
YEARS = range(1900, 2100)
FEWEST_IN_PHONE, FEWEST_IN_CODE = 7, 5


class RevisedQuantities(Quantities):
    DIGITS = r"(?:19|20)\d\d-\d\d?-\d\d?(?![\d-]) | [0-3]?\d-[0-3]?\d-\d\d(?![\d-]) |" + quantities.DIGITS
    WORD_BEFORE = regex.compile(r"(?r)(\p{L}+)[\s.-]+$")
    WORD_AFTER = regex.compile(r"[\s-]+((?:of )?\p{L}+)")
    _language: Revised

    def __init__(self, language: Revised) -> None:
        super().__init__(language)
        for unit in language.SENSES.keys() & self._units.keys():
            self._units[unit] = [marked(language.SENSES[unit], alt(*self._units[unit]))]
        self._articles = last_words(language.before_scale(1))

    def _readings(self, digits: str, counted: bool) -> Lattice:
        usual = super()._readings(digits, counted)
        if counted or digits.isdigit():
            return usual
        return _either(usual, *(read(digits, self._language) for read in FURTHER), self._language.further(digits))

    def _runs(self, text: str) -> Iterator[list[Match]]:
        """Also group the parts of a phone number that has commas between them."""
        parts: list[list[Match]] = []
        for run in super()._runs(text):
            if parts and not self._follows_comma(parts[-1], run):
                yield from self._as_phone(parts)
                parts = []
            parts.append(run)
        yield from self._as_phone(parts)

    def _follows_comma(self, before: list[Match], run: list[Match]) -> bool:
        if run[0].string[self._end(before[-1]) : run[0].start()] != ", ":
            return False
        longest = max(len("".join(groups_of(each))) for each in (before, run))
        return longest < FEWEST_IN_PHONE and self._plain(*before, *run)

    def _as_phone(self, parts: list[list[Match]]) -> list[list[Match]]:
        if len(parts) < 2:
            return parts
        run = [match for part in parts for match in part]
        groups = groups_of(run)
        digits = "".join(groups)
        fewest = FEWEST_IN_CODE if digits[0] == "0" or len(digits) == len(groups) else FEWEST_IN_PHONE
        return [run] if fewest <= len(digits) <= max(numerals.PHONE_DIGITS) and not _are_amounts(groups) else parts

    def _code(self, run: list[Match]) -> Lattice | None:
        if len(run) == 2 and not run[0]["sign"]:
            first, second = groups = groups_of(run)
            hyphened = "-" in run[0].string[run[0].end("digits") : run[1].start()]
            is_short_range = hyphened and first[0] != "0" != second[0] and len(first + second) <= FEWEST_IN_CODE
            if int(first) < int(second) and (is_short_range or _are_amounts(groups)):
                return None
        return super()._code(run)

    def _linked(self, run: list[Match], gap: str, reading: Lattice) -> Lattice:
        """Leave out the readings in which two numbers run together, as `100-50` would into "one hundred fifty"."""
        language, (first, second, *more) = self._language, run
        if more or gap in self._links or not (self._plain(first) and first["digits"].isdigit()):
            return super()._linked(run, gap, reading)
        if not RANGE_GAP.fullmatch(gap):
            number, digits = int(first["digits"]), second["digits"]
            if gap == " " and number not in YEARS and not number % 10 ** len(digits):
                # Every reading of `20 5` is another number, so it can only match the same digits.
                return language.after(number, reading) or each_word(reading, needs_mark=True)
            return self._unscaled(reading) if len(first["digits"]) <= 2 else reading
        is_year = second["digits"].isdigit() and int(second["digits"]) in YEARS
        apart = language.after(int(first["digits"]), reading)
        if is_year or len(first["digits"]) == len(second["digits"]) or apart == reading:
            return super()._linked(run, gap, reading)
        return alt(seq(language.RANGE, reading), apart)

    def _unscaled(self, reading: Lattice) -> Lattice:
        """Return the readings that do not start with a bare scale, which would multiply the number before."""
        language = self._language
        return not_starting(reading, lambda form: language.split(form)[0] in language.scale_words) or reading

    def _range(self, first: Match, gap: str, second: Match) -> Lattice | None:
        unit, other = unit_of(first), unit_of(second)
        if not (unit and other) or self._units[unit] == self._units[other]:
            return super()._range(first, gap, second)
        if not (first["currency"] and (scale := self._language.MONEY_SCALES.get(other))):
            return None
        link = gap if gap in self._links else self._language.RANGE
        return seq(self._number(first), link, self._number(second), alt(*scale), alt(*self._units[unit]))

    def _suffixed(self, match: Match) -> Lattice | None:
        suffix = match["suffix"]
        if suffix and match.start("suffix") == match.end("digits") and numerals.FRACTION.fullmatch(match["digits"]):
            below = int(match["digits"].partition("/")[2])
            ending = suffix.lstrip("-'").removesuffix("s")
            if 0 < len(ending) <= 3 and self._language.suffixed(below, ending):
                return self._bare(match["digits"], True)  # 2/3rds
        return super()._suffixed(match)

    def _number(self, match: Match) -> Lattice:
        language, usual = self._language, super()._number(match)
        if not match["scale"] or match["exponent"]:
            return usual
        names = last_words(alt(*(language.SCALES | language.MONEY_SCALES)[match["scale"]]))
        powers = [power for power, forms in enumerate(language.THOUSANDS) if names & set(forms.split("|"))]
        wholes = [whole for whole, digits in numerals.values(match["digits"], language) if digits == "5"]
        halved = language.halved(wholes[0], powers[0]) if wholes and powers else None
        return alt(usual, seq(self._sign(match), halved)) if halved else usual

    def _read(self, match: Match, *, among_digits: bool) -> Lattice:
        reading = super()._read(match, among_digits=among_digits)
        if (currency := match["currency"]) and currency.isalpha():
            reading = alt(reading, seq(currency, self._number(match)))
        elif len(match["digits"]) == 2 and match["digits"].isdigit() and match.start() == match.start("digits"):
            reading = _either(reading, self._padded_day(match), self._in_code(match))
        before = ADJOINING_WORD.search(match.string, max(0, match.start() - 20), match.start())
        if before and before[1] in self._articles:
            return not_starting(reading, self._articles.__contains__) or reading
        return self._unscaled(reading) if before and before[1] in self._language.count_words else reading

    def _padded_day(self, match: Match) -> Lattice | None:
        """Return the readings of the day in `07 Nov`, where the zero is not said."""
        language, day = self._language, int(match["digits"])
        if not (0 < day < 10 and self._plain(match)):
            return None
        before, after = self._word_before(match), self._word_after(match)
        is_day = after in language.months or (language.MONTH_FIRST and before in language.months)
        return language.beside(day, language.bare(day, grouped=False), before, after) if is_day else None

    def _in_code(self, match: Match) -> Lattice | None:
        """Return two digits after a letter said one by one, as in `V75`."""
        if not AFTER_LETTER.match(match.string, match.start()):
            return None
        rest = match.string[match.end("digits") : self._end(match)].strip()
        return seq(numerals.code(match["digits"], self._language), rest) if rest.isalpha() or not rest else None


def _either(usual: Lattice, *further: Part | None) -> Lattice:
    return alt(usual, *further) if any(further) else usual


def _are_amounts(groups: list[str]) -> bool:
    """Return whether the groups are all round or all years, and so a list or a range rather than a phone number."""
    return all(each[0] != "0" == each[-1] for each in groups) or all(int(each) in YEARS for each in groups)


def _year_first(written: str, language: Revised) -> Lattice | None:
    match = YEAR_FIRST.fullmatch(written)
    if not match or numerals.ISO_DATE.fullmatch(written):
        return None
    return numerals.date(f"{match[1]}-{match[3]:0>2}-{match[4]:0>2}", language)


def _day_and_month(written: str, language: Revised) -> Lattice | None:
    if not (match := DAY_AND_MONTH.fullmatch(written)):
        return None
    day, month = int(match[1]), int(match[3])
    if language.MONTH_FIRST:
        is_date = match[2] == "/"
        day, month = (month, day) if day <= 12 else (day, month)
    else:
        # `2.5` is a decimal, and `2/3` a fraction.
        is_date = len(match[3]) == 2 if match[2] == "." else day > month or "0" in (match[1][0], match[3][0])
    if not (is_date and 1 <= day <= 31 and 1 <= month <= 12):
        return None
    return language.date(day, seq(language.MONTHS[month - 1]), month, NOTHING)


def _month_and_year(written: str, language: Revised) -> Lattice | None:
    match = MONTH_AND_YEAR.fullmatch(written)
    return seq(language.MONTHS[int(match[1]) - 1], language.bare(int(match[2]), grouped=False)) if match else None


def _duration(written: str, language: Revised) -> Lattice | None:
    """Return `1:10:30` as hours, minutes and seconds, and `3:45` as either pair of them."""
    if not (language.DURATION and (match := DURATION.fullmatch(written))):
        return None
    numbers = [int(each) for each in match.groups() if each]

    def spoken(names: tuple[str, ...]) -> Lattice:
        counts = (seq(language.cardinal(number), language.linked(number)) for number in numbers)
        *parts, last = map(seq, counts, names)
        said = [part if number else opt(part) for number, part in zip(numbers, parts, strict=False)]
        last = seq(opt(language.SYMBOLS["&"][0]), last)
        return seq(*said, last if numbers[-1] or not any(numbers) else opt(last))

    if len(numbers) == 2:
        return alt(spoken(language.DURATION[:2]), spoken(language.DURATION[1:])) if numbers[1] else None
    hour, minute, second = numbers
    return alt(spoken(language.DURATION), language.clock(hour, minute) if hour <= 24 and not second else None)


def _network_address(written: str, language: Revised) -> Lattice | None:
    if not DOTTED.fullmatch(written):
        return None
    groups = (alt(numerals.readings(each, language), numerals.code(each, language)) for each in written.split("."))
    dot = alt(*language.SYMBOLS["."])
    return seq(*[part for group in groups for part in (dot, group)][1:])


FURTHER = (_year_first, _day_and_month, _month_and_year, _duration, _network_address)
