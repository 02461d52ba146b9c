"""What the rule `readings` adds to a grammar. v3's signatures cover the tables of `Language`, so new ones go here."""

from functools import cache, cached_property
from typing import ClassVar

from earmark.methodologies.v3.language import Language
from earmark.methodologies.v3.lattice import Lattice, Part, alt, last_words, not_starting, seq, words_after

# What can be added to a round number without changing its words.
ADDENDS = (*range(1, 100), *range(100, 1000, 100))
# Written forms that reach every further branch. Their lattices are hashed into the signature.
NUMERALS = """
    ; 10050; $10050; 100.50; 2,25%; 20,05; $0.5; 100-50; 20/5; 2 100; 18002345678; 555, 123, 4567; $5-10m; 5 °f; 2500;
    500000; 1,5 mln; 2007-6-18; 01-01-86; 2/22; 18.05; 05/2020; 14:10:30; 6:20; 1/7th; v75; 1.2.40; 8*7; XLVII; $3/h;
    km^2; a.b@c-d.com; https://e.org/f_g; 101e; usb
"""


class Revised(Language):
    revised = True

    # Maps a pattern in cased text to its further readings, which may name its groups. A reading with digits is read
    # as text. A pattern that holds `\d` is tried only on texts with a digit.
    NOTATIONS: ClassVar[dict[str, list[str]]] = {}
    # Maps a pattern in cased text to the readings of each abbreviation that it can match.
    CASED: ClassVar[dict[str, dict[str, list[str]]]] = {}
    # Abbreviations that count only beside a number or a month, or after one of DATE_CUES.
    BESIDE_NUMBERS: ClassVar[dict[str, list[str]]] = {}
    DATE_CUES: ClassVar[list[str]] = []
    NUMBERED: ClassVar[list[str]] = []  # words after which even a single letter is a Roman numeral
    ADDRESS_SIGNS: ClassVar[dict[str, list[str]]] = {}  # as said in web and mail addresses
    PER: ClassVar[str | None] = None  # a slash before a unit
    DURATION: ClassVar[tuple[str, ...]] = ()  # hours, minutes and seconds
    # Units that can be said alike. Against each other, they must agree in sense.
    SENSES: ClassVar[dict[str, str]] = {
        **dict.fromkeys(["°c", "° c", "°с", "° с"], "celsius"),
        **dict.fromkeys(["°f", "° f"], "fahrenheit"),
    }

    def numerals(self) -> str:
        return NUMERALS

    def further(self, written: str) -> Part | None:
        """Return the readings of a run of digits and separators that only this language has."""
        return None

    def by_letters(self, word: str) -> Part | None:
        """Return the names of the word's letters, if it may be said so and the language writes them out."""
        return None

    def is_numbered(self, before: list[str], letters: str) -> bool:
        """Return whether these letters are a Roman numeral after these lower-case words."""
        return letters != "i" and before[-1] in self.NUMBERED

    def after(self, number: int, reading: Lattice) -> Lattice | None:
        # The same words follow all the hundreds, and all the thousands.
        following = self._following(number % 10 or number % 100 or (200 if number % 1000 else min(number, 1000)))
        return not_starting(reading, lambda form: self.split(form)[0] in following)

    def after_whole(self, whole: int, above: int, fraction: Part) -> Lattice | None:
        """Return the readings of a fraction that may follow its whole with no "and". Two and a third is not 2/3."""
        names = last_words(fraction, alone=True) if above == 1 else set()
        counted = not_starting(seq(fraction), names.__contains__)
        return counted and self.after(whole, counted)

    @cache  # noqa: B019 - grammars live as long as the process
    def _following(self, last: int) -> set[str]:
        """Return the words that can follow this part of a cardinal within a larger number."""
        if not last:
            return self.scale_words
        size = max(10 ** (len(str(last)) - 1), 20)  # French has "soixante-dix-neuf", and also "quatre-vingts"
        larger = [last * 20] if last % 10 else [last + each for each in ADDENDS if each < size]
        ends = last_words(self.cardinal(last))
        return self.scale_words.union(*(words_after(alt(self.cardinal(n), self.ordinal(n)), ends) for n in larger))

    @cached_property
    def scale_words(self) -> set[str]:
        """The words that multiply the number before them. Russian «сто» is not one."""
        words: set[str] = set()
        for scale in (100, 10**3, 10**6, 10**9):
            if named := last_words(self.cardinal(3 * scale)) - last_words(self.cardinal(3 * scale), alone=True):
                words |= named | last_words(self.cardinal(scale)) | last_words(self.ordinal(scale))
        return words

    @cached_property
    def count_words(self) -> set[str]:
        """The words that end a cardinal from 2 to 99."""
        numbers = (*range(2, 20), *range(20, 100, 10))
        return set().union(*(last_words(self.cardinal(number)) for number in numbers))

    @cached_property
    def months(self) -> dict[str, int]:
        """The number of each month, by its names and abbreviations."""
        numbers = {forms: number for number, forms in enumerate(self.MONTHS, 1)}
        short = self.ABBREVIATIONS | self.BESIDE_NUMBERS
        names = {form: number for forms, number in numbers.items() for form in forms.split("|")}
        return names | {word: numbers[spoken[0]] for word, spoken in short.items() if spoken[0] in numbers}

    @cached_property
    def date_words(self) -> set[str]:
        """The words beside which BESIDE_NUMBERS count."""
        days = (last_words(self.ordinal(day)) for day in range(1, 32))
        return self.count_words.union(self.months, last_words(self.cardinal(1)), *days)
