"""v3's tables inverted, so that they map a word to what it means."""

from collections.abc import Iterable
from fractions import Fraction
from functools import cache, cached_property
from typing import Literal

from earmark.methodologies.definition import RULES
from earmark.methodologies.entities.units import Units
from earmark.methodologies.entities.versions import VERSION, reader_of
from earmark.methodologies.entities.wording import WORDINGS, Wording
from earmark.methodologies.v3.language import Language
from earmark.methodologies.v3.languages import LANGUAGES, grammar
from earmark.methodologies.v3.lattice import Lattice, Part, last_words
from earmark.methodologies.v3.revised import Revised
from earmark.methodologies.v3.romans import UP_TO_39

Form = Literal["cardinal", "ordinal", "plural", "digits"]
SCALES = (10**3, 10**6, 10**9, 10**12)


def _forms(phrases: Iterable[str]) -> set[str]:
    return {form for phrase in phrases for form in last_words(phrase, alone=True)}


class Lexicon:
    def __init__(self, lang: str, version: int) -> None:
        """The tables come from v3's four grammars. In any other language they stay empty."""
        self.lang, self.version, self.reader = lang, version, reader_of(version)
        self.language = LANGUAGES.get(lang)
        self.grammar = grammar(lang, RULES[self.reader])  # the reader's, which may know more languages
        self.wording = WORDINGS.get(lang, Wording())
        self.units = Units(self.grammar, self.wording) if isinstance(self.grammar, Revised) else None
        self.numerals: dict[str, tuple[int, Form]] = {}
        self.multipliers: dict[str, tuple[int, Form]] = {}
        self.short_scales: dict[str, int] = {}  # only after digits
        self.money_scales: dict[str, int] = {}
        self.fractions: dict[str, Fraction] = {}  # fractions in one word: "half", "anderhalf"
        self.denominators: dict[str, int] = {}
        self.digits: dict[str, str] = {}
        self.repeats: dict[str, int] = {}
        self.months: dict[str, int] = {}
        self.short_months: set[str] = set()
        self.half_hours: dict[str, int] = {}  # "полвосьмого"
        self.combining: dict[str, int] = {}  # the "пяти" of "пятилетний"
        self.romans: dict[str, int] = {}
        self.currencies: dict[str, str] = {}
        self.cents: dict[str, list[str]] = {}
        self.percent: dict[str, list[str]] = {"%": []}  # the first word, and the rest
        self.point: set[str] = set()
        self.minus, self.plus, self.range = {"−"}, {"+"}, {"-"}
        if self.language:
            self._learn_numerals(self.language)
            self._learn_affixes(self.language)
            self._learn_fractions(self.language)
            self._learn_money(self.language)
            self._learn_others(self.language)
        wording = self.wording
        tables = (self.numerals, self.multipliers, self.fractions, self.digits, self.repeats, self.months, self.romans)
        self.openers = {word for table in tables for word in table}.union(
            self.half_hours, self.currencies, self.point, self.minus, self.plus
        ).union(wording.articles, wording.lacking, wording.noon, wording.midnight)
        self.bare_articles = wording.articles - self.numerals.keys()  # the articles that are no numerals

    def is_numeral(self, word: str) -> bool:
        """Return whether the reader's grammar can use the word in a number."""
        parts = self.grammar.split(word) if self.grammar else [word]
        return all(part in self._spoken for part in parts)

    @cached_property
    def _spoken(self) -> set[str]:
        if not (language := self.grammar):
            return set()
        numbers = (*range(100), *range(100, 1000, 100), *SCALES, *(2 * scale for scale in SCALES))
        signs = (reading for sign in "-%" for reading in language.SYMBOLS.get(sign, ()))
        parts: list[Part] = [*map(language.cardinal, numbers), *map(language.ordinal, range(1, 32)), *signs]
        if not language.only_cardinals:
            parts += [language.fraction(2, 1, below) for below in (2, 4)]
        return set().union(*map(last_words, parts), _forms([language.POINT]), self.multipliers)

    def _learn_numerals(self, language: Language) -> None:
        def simple(words: set[str]) -> set[str]:
            return {word for word in words if len(language.split(word)) == 1}

        # Where 300 is one word of its own, as in Russian, a hundred multiplies nothing.
        scales = SCALES if simple(last_words(language.cardinal(300), alone=True)) else (100, *SCALES)
        for scale in scales:
            several = language.ordinal(3 * scale)
            for word in simple(
                last_words(language.ordinal(scale)) | (last_words(several) - last_words(several, alone=True))
            ):
                self.multipliers[word] = scale, "ordinal"
            for word in simple(last_words(language.cardinal(scale)) | last_words(language.cardinal(3 * scale))):
                self.multipliers[word] = scale, "cardinal"
        for number in (*range(100), *range(100, 1000, 100), *range(2000, 10_000, 1000)):
            plural = language.suffixed(number, "s") if 20 <= number < 100 and not number % 10 else None
            readings: dict[Form, Lattice | None] = {
                "plural": plural,
                "ordinal": language.ordinal(number),
                "cardinal": language.cardinal(number),
            }
            for form, reading in readings.items():
                words = last_words(reading, alone=True) - self.multipliers.keys()
                self.numerals |= dict.fromkeys(words if number < 100 else simple(words), (number, form))
        # Romanian has one word for "first" and another for the end of "twenty-first".
        for word in last_words(language.ordinal(21)) - self.numerals.keys():
            self.numerals[word] = 1, "ordinal"

    def _learn_affixes(self, language: Language) -> None:
        # A number has the same form before every stem, so one stem is enough to learn it.
        if stem := min(self.wording.counted_stems, default=None):
            for number in (*range(2, 100), *range(100, 1001, 50)):
                compounds = last_words(language.suffixed(number, stem), alone=True)
                self.combining |= {word.removesuffix(stem): number for word in compounds}
        for table, learned in ((language.SCALES, self.short_scales), (language.MONEY_SCALES, self.money_scales)):
            for written, spoken in table.items():
                for word in _forms(spoken) & self.multipliers.keys():
                    learned |= dict.fromkeys({written} | _forms(spoken), self.multipliers[word][0])

    def _learn_fractions(self, language: Language) -> None:
        for below in range(2, 11):
            for above in range(1, below):
                reading = language.fraction(None, above, below)
                alone = last_words(reading, alone=True)
                self.fractions |= dict.fromkeys(alone, Fraction(above, below))
                names = last_words(reading) - self.wording.articles - (alone if above > 1 else set())
                self.denominators |= dict.fromkeys(names, below)
        self.fractions |= dict.fromkeys(last_words(language.fraction(1, 1, 2), alone=True), Fraction(3, 2))
        self.fractions |= dict.fromkeys(self.wording.halves, Fraction(1, 2))

    def _learn_money(self, language: Language) -> None:
        for sign, currency in language.CURRENCIES.items():
            name = currency.name.split("|")[0]
            self.currencies |= dict.fromkeys({sign} | _forms([currency.name]), name)
            short = (
                word for word, spoken in (language.UNITS | language.ABBREVIATIONS).items() if currency.cents in spoken
            )
            for word in _forms([currency.cents, *short]):
                self.cents[word] = sorted({name, *self.cents.get(word, ())})

    def _learn_others(self, language: Language) -> None:
        self.digits = {word: str(digit) for digit, forms in enumerate(language.DIGITS) for word in _forms([forms])}
        self.repeats = {word: times for times, forms in language.REPEATS.items() for word in _forms([forms])}
        self.months = {word: month for month, forms in enumerate(language.MONTHS, 1) for word in _forms([forms])}
        for short, spoken in language.ABBREVIATIONS.items():
            if spoken[0] in self.months:
                self.months[short] = self.months[spoken[0]]
        if isinstance(self.grammar, Revised):
            self.months |= self.grammar.months
        self.short_months = self.months.keys() - _forms(language.MONTHS)
        self.half_hours = {
            word: hour for hour in range(12) for word in last_words(language.clock(hour, 30), alone=True)
        }
        self.romans = {letters: number for letters, number in UP_TO_39.items() if len(letters) > 1 or language.CYRILLIC}
        self.romans |= {letters.lower(): number for letters, number in self.romans.items()}
        for first, *rest in map(str.split, language.UNITS["%"]):
            self.percent |= dict.fromkeys(first.split("|"), rest)
        self.point = _forms([language.POINT])
        self.minus |= _forms(language.SYMBOLS["-"])
        self.plus |= _forms(language.SYMBOLS["+"])
        self.range |= _forms([language.RANGE]) | self.wording.plus | self.wording.either


_lexicon = cache(Lexicon)


def lexicon(lang: str, version: int = VERSION) -> Lexicon:
    return _lexicon(lang, version)
