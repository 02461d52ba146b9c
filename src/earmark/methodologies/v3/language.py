"""What v3 needs to know of a language. Tables are written in canonical spelling, as phrases with `|` between forms."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import ClassVar, NamedTuple

from earmark.methodologies.v3.lattice import Lattice, Part, Span, alt, marked


class Currency(NamedTuple):
    name: str  # " / " separates the phrases of a name that has several
    cents: str


def table(text: str) -> dict[str, list[str]]:
    """Parse entries such as `km, k.m. = kilometer|kilometers / klicks`, separated by `;` or lines, into readings."""
    entries = (entry.split(" = ") for line in text.splitlines() for entry in line.split(";") if entry.strip())
    return {key.strip(): readings.strip().split(" / ") for keys, readings in entries for key in keys.split(",")}


def listed(text: str) -> list[list[str]]:
    """Parse groups of phrases that spell the same speech, written `a / b` and separated by `;` or lines."""
    return [group.strip().split(" / ") for line in text.splitlines() for group in line.split(";") if group.strip()]


def spelled_out(parts: Sequence[str]) -> bool:
    return all(len(part) == 1 and part.isalpha() for part in parts)


class Language(ABC):
    CYRILLIC: ClassVar[bool] = False
    DECIMAL_MARK: ClassVar[str]
    # Whether the other mark (point or comma) always groups thousands when exactly three digits follow it.
    GROUPS_BY_MARK: ClassVar[bool] = True
    POINT: ClassVar[str]
    RANGE: ClassVar[str]
    DIGITS: ClassVar[Sequence[str]]  # as said one by one
    REPEATS: ClassVar[dict[int, str]] = {}  # "double five"
    MONTHS: ClassVar[Sequence[str]]
    MONTH_FIRST: ClassVar[bool] = False
    THOUSANDS: ClassVar[Sequence[str]]  # the word for each power of a thousand
    SCALES: ClassVar[dict[str, list[str]]]  # as written after digits
    MONEY_SCALES: ClassVar[dict[str, list[str]]] = {}  # those that are scales only after a currency sign
    CURRENCIES: ClassVar[dict[str, Currency]]
    SYMBOLS: ClassVar[dict[str, list[str]]]
    UNITS: ClassVar[dict[str, list[str]]]  # abbreviations that count only after digits
    ABBREVIATIONS: ClassVar[dict[str, list[str]]]  # abbreviations that count anywhere
    VARIANTS: ClassVar[list[list[str]]] = []
    COMPOUNDS: ClassVar[Sequence[str]] = ()  # listed with spaces; the joined spelling is accepted too
    HESITATION: ClassVar[str]
    # Maps a pattern that depends on punctuation or neighbouring words to the token that replaces it.
    MARKED_BY_CONTEXT: ClassVar[dict[str, str]] = {}
    CLOCK_UNIT: ClassVar[str | None] = None  # written after a time, and said inside it or not at all
    # Maps a word to another that must not occur inside a numeral right after it.
    UNJOINED: ClassVar[dict[str, str]] = {}

    # These are in lower case so that `tables` leaves them out, which keeps v3's signatures.
    most_decimals: ClassVar[int] = 6  # the longest run of digits that `decimal` is asked about
    only_cardinals: ClassVar[bool] = False
    revised: ClassVar[bool] = False  # whether the rule `readings` applies

    def tables(self) -> object:
        """Return what a signature covers of the grammar, as a JSON value."""
        return {name: getattr(self, name) for name in dir(self) if name.isupper()}

    def numerals(self) -> str:
        """Return further written forms whose readings a signature covers."""
        return ""

    @abstractmethod
    def letters(self, word: str) -> str:
        """Return the word without the diacritics that change no sound."""

    def spelling(self, word: str) -> str:
        """Return one canonical spelling for all standard spellings of the word."""
        return word

    def joins(self, parts: Sequence[str]) -> bool:
        """Return whether these words are the same speech as the one word that they make up."""
        return len(parts) > 2 and spelled_out(parts)

    def split(self, word: str) -> Sequence[str]:
        """Return the parts of a numeral that is spelled as one word."""
        return [word]

    def own_spans(self, text: str) -> Iterator[str | Span]:
        """Split lower-case text at the forms with digits that the language reads itself, such as `8 h 30`."""
        yield text

    @abstractmethod
    def cardinal(self, number: int) -> Lattice:
        """Return the cardinal. Each three-digit group is marked with its value, and scale words with the number."""

    @abstractmethod
    def ordinal(self, number: int) -> Lattice: ...

    @abstractmethod
    def bare(self, number: int, *, grouped: bool) -> Lattice:
        """Return the readings of an integer with no suffix. `grouped` means a thousands separator, so it is no year."""

    @abstractmethod
    def suffixed(self, number: int, suffix: str) -> Lattice | None:
        """Return the readings of `22nd` or `90-е`, or None if the letters are not a suffix."""

    def regnal(self, number: int) -> Lattice:
        """Return the readings of a Roman numeral."""
        return alt(self.cardinal(number), self.ordinal(number))

    def beside(self, number: int, reading: Lattice, before: str, after: str) -> Lattice:
        """Return the reading, plus any others that the words around the number allow."""
        return reading

    def before_scale(self, number: int) -> Part | None:
        """Return a further reading of the 1 in `1 million`, such as "a"."""
        return None

    def after(self, number: int, reading: Lattice) -> Lattice | None:
        """Return the readings that may follow the number with no word between, or None if there are none.

        v3 allows all of them, and so reads 100 and then 50 as "one hundred fifty".
        """
        return reading

    def halved(self, whole: int, power: int) -> Part | None:
        """Return readings of `whole` and a half times a power of a thousand, such as "a million and a half"."""
        return None

    def linked(self, number: int | None) -> Part | None:
        """Return the words that may be said between a number and the thing that it counts."""
        return None

    def decimal(self, whole: int, digits: str) -> Part | None:
        """Return the readings of a decimal other than "whole, point, digits", such as "two and a half"."""
        return marked(f"{whole}.5", self.fraction(whole or None, 1, 2)) if digits == "5" else None

    @abstractmethod
    def fraction(self, whole: int | None, above: int, below: int) -> Part: ...

    @abstractmethod
    def power(self, exponent: int) -> Part: ...

    @abstractmethod
    def clock(self, hour: int, minute: int) -> Lattice: ...

    @abstractmethod
    def date(self, day: int, month: Lattice, month_number: int, year: Lattice) -> Lattice: ...

    def pair(self, number: int) -> Lattice:
        """Return two digits as they are said in a time or a year, such as "oh five" or "fifteen"."""
        return marked(number, self.DIGITS[0], self.DIGITS[number]) if number < 10 else self.cardinal(number)

    def short_year(self, year: int) -> Lattice:
        """Return the two digits of a year in a numeric date."""
        return self.pair(year)

    def minutes(self, minute: int) -> Lattice:
        return marked(minute, alt(self.pair(minute), self.cardinal(minute)))
