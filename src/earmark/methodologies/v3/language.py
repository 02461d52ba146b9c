"""What v3 needs to know of a language. Tables are written in canonical spelling, as phrases with `|` between forms."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar, NamedTuple

from earmark.methodologies.v3.lattice import Lattice, Part, alt, marked


class Currency(NamedTuple):
    name: str
    cents: str


def table(text: str) -> dict[str, list[str]]:
    """Entries such as `km, k.m. = kilometer|kilometers / klicks`, parted by `;` or lines: spellings, then readings."""
    entries = (entry.split(" = ") for line in text.splitlines() for entry in line.split(";") if entry.strip())
    return {key.strip(): readings.strip().split(" / ") for keys, readings in entries for key in keys.split(",")}


def listed(text: str) -> list[list[str]]:
    """Groups of phrases that spell the same speech: `a / b`, parted by `;` or lines."""
    return [group.strip().split(" / ") for line in text.splitlines() for group in line.split(";") if group.strip()]


def spelled_out(parts: Sequence[str]) -> bool:
    return all(len(part) == 1 and part.isalpha() for part in parts)


class Language(ABC):
    CYRILLIC: ClassVar[bool] = False
    DECIMAL_MARK: ClassVar[str]
    # Whether the other mark before exactly three digits can only be grouping thousands.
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
    UNITS: ClassVar[dict[str, list[str]]]  # abbreviations that are such only after digits
    ABBREVIATIONS: ClassVar[dict[str, list[str]]]  # wherever they stand
    VARIANTS: ClassVar[list[list[str]]] = []
    COMPOUNDS: ClassVar[Sequence[str]] = ()  # written apart here, and as well written joined
    HESITATION: ClassVar[str]
    # Patterns whose punctuation or neighbours say what they are, each with the token that stands for it.
    MARKED_BY_CONTEXT: ClassVar[dict[str, str]] = {}
    CLOCK_UNIT: ClassVar[str | None] = None  # written after a time, and said inside it or not at all
    # A word after which a numeral may not be read with this word inside it.
    UNJOINED: ClassVar[dict[str, str]] = {}

    @abstractmethod
    def letters(self, word: str) -> str:
        """The word without the diacritics that change no sound."""

    def spelling(self, word: str) -> str:
        """One spelling for all that are standard."""
        return word

    def joins(self, parts: Sequence[str]) -> bool:
        """Whether these words are the same speech as the one word that they make up."""
        return False

    def split(self, word: str) -> Sequence[str]:
        """The parts of a numeral that is spelled as one word."""
        return [word]

    @abstractmethod
    def cardinal(self, number: int) -> Lattice:
        """Groups of three digits are marked with their own value, and the words between them with the number's."""

    @abstractmethod
    def ordinal(self, number: int) -> Lattice: ...

    @abstractmethod
    def bare(self, number: int, *, grouped: bool) -> Lattice:
        """Every reading of an integer with no suffix. `grouped`: it has a thousands separator, as no year has."""

    @abstractmethod
    def suffixed(self, number: int, suffix: str) -> Lattice | None:
        """The readings of `22nd` or `90-е`; None if these letters are no suffix."""

    def regnal(self, number: int) -> Lattice:
        """The readings of a Roman numeral."""
        return alt(self.cardinal(number), self.ordinal(number))

    def beside(self, number: int, reading: Lattice, before: str, after: str) -> Lattice:
        """The reading, widened where the words around it allow more."""
        return reading

    def before_scale(self, number: int) -> Part | None:
        """A further reading of the 1 in `1 million`."""
        return None

    def linked(self, number: int | None) -> Part | None:
        """What may be said between a number and the thing that it counts."""
        return None

    def decimal(self, whole: int, digits: str) -> Part | None:
        """Readings beyond "whole, point, digits"."""
        return None

    @abstractmethod
    def fraction(self, whole: int | None, above: int, below: int) -> Part: ...

    @abstractmethod
    def power(self, exponent: int) -> Part: ...

    @abstractmethod
    def clock(self, hour: int, minute: int) -> Lattice: ...

    @abstractmethod
    def date(self, day: int, month: Lattice, month_number: int, year: Lattice) -> Lattice: ...

    def pair(self, number: int) -> Lattice:
        """Two digits as said in a time or a year: "oh five", "fifteen"."""
        return marked(number, self.DIGITS[0], self.DIGITS[number]) if number < 10 else self.cardinal(number)

    def minutes(self, minute: int) -> Lattice:
        return marked(minute, alt(self.pair(minute), self.cardinal(minute)))
