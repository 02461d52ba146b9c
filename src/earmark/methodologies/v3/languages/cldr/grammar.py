"""The one grammar of the CLDR languages. A language is a subclass that holds only tables: see `notation`."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, lru_cache
from typing import ClassVar

import regex

from earmark.methodologies.v3.language import Language
from earmark.methodologies.v3.languages.cldr.notation import filled, forms
from earmark.methodologies.v3.languages.cldr.spellout import (
    LARGE,
    ORDINAL,
    SMALL,
    YEAR,
    Corrections,
    Spellout,
    splitter,
)
from earmark.methodologies.v3.lattice import (
    NOTHING,
    Lattice,
    Part,
    Span,
    Word,
    alt,
    marked,
    opt,
    reworded,
    seq,
    spanning,
)

YEARS = range(1100, 2100)
LONGEST_NUMERAL = 200  # letters; a longer word is not split
ELIDED = ("d", "l", "all")  # before a unit


class Cldr(Language):
    DECIMAL_MARK = ","
    CORRECTIONS: ClassVar[Corrections] = Corrections()
    SPOKEN_DIGITS: ClassVar[dict[int, str]] = {}  # further words for a digit that is said on its own
    # In these two, the first pattern that matches a numeral's last word gives it its new ending.
    ORDINAL_ENDINGS: ClassVar[dict[str, str]] = {}  # of a cardinal over ten, in place of CLDR's ordinal
    PART_ENDINGS: ClassVar[dict[str, str]] = {}  # of a cardinal or an ordinal, to name the part in a fraction
    # Maps a pattern for what is written after an ordinal's digits to a pattern for how its last word then ends.
    SUFFIXES: ClassVar[dict[str, str]] = {}
    COMPOUND: ClassVar[str] = "(?!)"  # what forms one word with the cardinal before it
    LINK: ClassVar[str | None] = None  # the "of" in "a million of euros"
    # The rest are templates.
    REGNAL: ClassVar[str] = "{count} / {nth}"
    PARTS: ClassVar[dict[int, str]]  # the irregular names of fractions' parts
    FRACTION: ClassVar[str] = "{above} {part}"
    MIXED: ClassVar[str]
    HALVED: ClassVar[str] = ""  # "a million and a half"
    POWERS: ClassVar[dict[str, list[str]]]  # by exponent; `*` is any
    HOURS: ClassVar[str]
    HOUR_NAMES: ClassVar[dict[int, str]]
    # By minute; `*` is any but 0, `late` any over 30, and `seconds` is for a time with seconds.
    CLOCK: ClassVar[dict[str, list[str]]]
    AFTERNOON: ClassVar[str]
    DAY: ClassVar[str] = "{count} / {first}"
    DATE: ClassVar[str] = "{day} {month}"
    YEAR: ClassVar[str] = "{year}"
    most_decimals = 20

    def __init__(self, lang: str) -> None:
        self._spellout = Spellout(lang, self.CORRECTIONS)
        self._own_span = lru_cache(maxsize=4096)(self._read_own)
        # Other languages list this table in their class. Here it comes from CLDR.
        vars(self).update(DIGITS=list(map(self._digit, range(10))))

    def tables(self) -> object:
        return super().tables(), sorted(self._parts), self._own.pattern

    def letters(self, word: str) -> str:
        return word

    def split(self, word: str) -> Sequence[str]:
        if len(word) > LONGEST_NUMERAL:
            return [word]
        head, apostrophe, tail = word.partition("'")
        if not apostrophe:
            return self._split(word) or [word]
        # Digits cannot show an elision: "d'euros", "l'otto", "vent'anni".
        before, after = self._split(head), self._split(tail)
        if self.LINK and (before or after or (head in ELIDED and tail in self._counted)):
            return [*(before or [head]), *(after or [tail])]
        return [word]

    def own_spans(self, text: str) -> Iterator[str | Span]:
        done = 0
        for match in self._own.finditer(text):
            parts = tuple((name, part) for name, part in match.groupdict().items() if part is not None)
            yield text[done : match.start()]
            yield Span(match[0].strip(), self._own_span(parts))
            done = match.end()
        yield text[done:]

    def cardinal(self, number: int) -> Lattice:
        return self._spellout.read(number) or marked(number, str(number))

    def ordinal(self, number: int) -> Lattice:
        if self.ORDINAL_ENDINGS and number > 10:
            return _with_endings(self.cardinal(number), self.ORDINAL_ENDINGS) or self.cardinal(number)
        return self._spellout.read(number, ORDINAL) or self.cardinal(number)

    def bare(self, number: int, *, grouped: bool) -> Lattice:
        if number not in YEARS:
            return self.cardinal(number)
        head, rest = divmod(number, 100)
        pairs = marked(number, self.cardinal(head), self.cardinal(rest)) if rest >= 10 and not grouped else None
        return alt(self.cardinal(number), self._spellout.read(number, YEAR), pairs)

    def suffixed(self, number: int, suffix: str) -> Lattice | None:
        for written, said in self.SUFFIXES.items():
            if regex.fullmatch(written, suffix):
                return _with_endings(self.ordinal(number), {rf"({said})$": r"\1"})
        if not regex.fullmatch(self.COMPOUND, suffix):
            return None
        count = self.bare(number, grouped=False)
        return alt(reworded(count, lambda word: word + suffix), seq(count, suffix))

    def regnal(self, number: int) -> Lattice:
        return filled(self.REGNAL, count=self.cardinal(number), nth=self.ordinal(number))

    def linked(self, number: int | None) -> Part | None:
        return opt(self.LINK) if self.LINK and (number is None or (number and not number % 10**6)) else None

    def decimal(self, whole: int, digits: str) -> Part | None:
        """Add the digits in groups of two or three. A group that ends in 0 could run into the next: 20 4 is not 24."""
        groups: list[tuple[int, int, Part]] = [(at, at + 1, self.DIGITS[int(each)]) for at, each in enumerate(digits)]
        for start, stop in ((at, at + size) for at in range(len(digits)) for size in (2, 3)):
            if stop <= len(digits) and digits[start] != "0" and (digits[stop - 1] != "0" or digits[stop:][:1] in "0"):
                groups.append((start, stop, self.cardinal(int(digits[start:stop]))))
        if 3 < len(digits) <= 6 and digits[0] != "0":
            groups.append((0, len(digits), self.cardinal(int(digits))))
        grouped = seq(self.cardinal(whole), self.POINT, marked(digits, spanning(groups))) if len(digits) > 2 else None
        return grouped or super().decimal(whole, digits)

    def fraction(self, whole: int | None, above: int, below: int) -> Part:
        if below in self.PARTS:
            name = filled(self.PARTS[below])
        else:
            name = alt(*(_with_endings(each(below), self.PART_ENDINGS) for each in (self.ordinal, self.cardinal)))
        part = filled(self.FRACTION, above=self.cardinal(above), below=self.cardinal(below), part=name)
        part = alt(part, name if above == 1 and below in {2, 4} else None)
        if not whole:
            return part
        one_and_a_half = NOTHING if (whole, above, below) == (1, 1, 2) else None
        return filled(self.MIXED, whole=self.cardinal(whole), fraction=part, if_one_and_a_half=one_and_a_half)

    def halved(self, whole: int, power: int) -> Part | None:
        if not (self.HALVED and whole and power > 1):
            return None
        count, scale = self.cardinal(whole), self.THOUSANDS[power]
        halved = filled(self.HALVED, whole=count, scale=scale, if_one=NOTHING if whole == 1 else None)
        return marked(f"{whole}.5", halved)

    def power(self, exponent: int) -> Part:
        return _by_key(self.POWERS, [str(exponent), "*"], count=self.cardinal(exponent), nth=self.ordinal(exponent))

    def clock(self, hour: int, minute: int) -> Lattice:
        # The caller also asks for 12:00 as a reading of `24.00`, which is not noon.
        return self._time(hour, minute, named=(hour, minute) != (12, 0))

    def date(self, day: int, month: Lattice, month_number: int, year: Lattice) -> Lattice:
        said = filled(
            self.DATE,
            day=self._day(day),
            month=month,
            count=self.cardinal(month_number),
            nth=self.ordinal(month_number),
        )
        return said if year == NOTHING else seq(said, filled(self.YEAR, year=year))

    def _day(self, day: int) -> Lattice:
        nth = self.ordinal(day)
        return filled(self.DAY, count=self.cardinal(day), nth=nth, first=nth if day == 1 else None)

    def _time(self, hour: int, minute: int, second: int | None = None, *, named: bool = True) -> Lattice:
        """Return the readings of a time. Each hour is marked with its 24-hour value, so `14:30` is not `2:30`."""
        keys = [str(minute), *(["*"] if minute else []), *(["late"] if minute > 30 else [])]
        minutes = {"m": self.minutes(minute), "left": self.cardinal(60 - minute), "s": self.minutes(second or 0)}

        def on_clock(hours: Callable[[int], Lattice]) -> Lattice:
            wanted = keys if second is None else ["seconds"]
            return _by_key(self.CLOCK, wanted, h=hours(hour), next=hours(hour + 1), **minutes)

        def of_twelve(hour: int) -> Lattice:
            return filled(self.HOURS, count=self.cardinal(hour % 12 or 12))

        def of_any(hour: int) -> Lattice:
            count = alt(self.cardinal(hour), self.cardinal(hour % 12 or 12), self.pair(hour))
            name = self.HOUR_NAMES.get(hour % 24) if named else None
            return marked(hour, alt(filled(self.HOURS, count=count), name and filled(name)))

        return alt(on_clock(of_any), seq(on_clock(of_twelve), filled(self.AFTERNOON)) if 12 < hour < 24 else None)

    @property
    @abstractmethod
    def _own(self) -> regex.Pattern[str]:
        """The pattern of the written forms that `own_spans` finds."""

    @abstractmethod
    def _read_own(self, groups: tuple[tuple[str, str], ...]) -> Lattice:
        """Return the readings of one of those forms, from the names and texts of the groups that matched."""

    @cached_property
    def _parts(self) -> set[str]:
        """Every word that can be part of a numeral that is written as one word."""
        parts = self._spellout.parts([*SMALL, *LARGE]) | self._spellout.parts([*SMALL, 1000, 10**6], ORDINAL)
        named = {form for name in self.PARTS.values() for word in name.split() for form in forms(word)}
        return parts | named | {form for part in parts for form in _ended(part, self.PART_ENDINGS)}

    @cached_property
    def _split(self) -> Callable[[str], tuple[str, ...]]:
        return splitter(self._parts)

    @cached_property
    def _counted(self) -> set[str]:
        """The words in the names of units and currencies."""
        names = [*(name for each in self.UNITS.values() for name in each), *(c.name for c in self.CURRENCIES.values())]
        return set(regex.findall(r"\p{L}+", " ".join(names)))

    def _digit(self, digit: int) -> str:
        words = [reading[0] for reading in self._spellout.apart(digit) if len(reading) == 1]
        found = "|".join([*words, *self.SPOKEN_DIGITS.get(digit, "").split()]) or str(digit)
        return "|".join(dict.fromkeys(found.split("|")))


def _by_key(templates: dict[str, list[str]], keys: Sequence[str], **parts: Part | None) -> Lattice:
    return filled(" / ".join(reading for key in keys for reading in templates.get(key, [])), **parts)


def _ended(word: str, endings: dict[str, str]) -> list[str]:
    changed = (regex.subn(pattern, ending, word, count=1) for pattern, ending in endings.items())
    return next((forms(new) for new, count in changed if count), [])


def _with_endings(lattice: Lattice, endings: dict[str, str]) -> Lattice | None:
    """Return the readings whose last word one of the patterns matches, with that word changed."""
    arcs = [arc for arc in lattice.arcs if arc[1] != lattice.end]
    for source, target, word in lattice.arcs[len(arcs) :]:
        if word and (new := [each for form in [word.usual, *sorted(word.forms)] for each in _ended(form, endings)]):
            arcs.append((source, target, Word(new[0], frozenset(new), word.mark)))
    return Lattice(tuple(arcs), lattice.end) if arcs and arcs[-1][1] == lattice.end else None
