"""A language's numerals as CLDR spells them, both as written and in their smallest parts."""

from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

import regex
from unicode_rbnf import FormatPurpose, RbnfEngine
from unicode_rbnf.engine import RbnfError

from earmark.methodologies import letters
from earmark.methodologies.cardinals import MAX_DIGITS
from earmark.methodologies.v3 import characters
from earmark.methodologies.v3.languages.cldr.notation import forms
from earmark.methodologies.v3.lattice import Lattice, alt, marked, opt, seq
from earmark.methodologies.v3.reader import TOKEN

CARDINAL, ORDINAL, YEAR = FormatPurpose.CARDINAL, FormatPurpose.ORDINAL, FormatPurpose.YEAR
CLDR_CODES = {"nb": "no", "cmn": "zh", "tl": "fil", "iw": "he", "in": "id"}
# CLDR puts a soft hyphen between the parts of a numeral that is written as one word.
JOINT = "\xad"
# Between them, the readings of these hold every part of a numeral.
SMALL = [
    *range(33),
    *(tens + unit for tens in range(40, 100, 10) for unit in (0, 1, 8)),
    *range(100, 1000, 100),
    101,
    180,
]
LARGE = [count * 10**power for power in range(3, 13) for count in (1, 2, 5)]


class Corrections(NamedTuple):
    """How a language's numerals differ from those that the library gives."""

    variants: str = ""  # words, each with all its forms
    respellings: Sequence[tuple[str, str]] = ()  # patterns that edit each reading once it is in parts
    unused: tuple[str, ...] = ()  # the endings of the names of rule sets that are no readings
    largest: int = 10**MAX_DIGITS - 1  # a larger number stays in digits


def locales(lang: str) -> list[str]:
    """Return CLDR's names for the language and its regions, such as `fr`, `fr_BE` and `fr_CH`."""
    code = CLDR_CODES.get(lang, lang)
    return [locale for locale in RbnfEngine.get_supported_languages() if locale.partition("_")[0] == code]


class Spellout:
    def __init__(self, lang: str, corrections: Corrections) -> None:
        self._lang, self._corrections = lang, corrections
        self._engines = list(map(RbnfEngine.for_language, locales(lang)))
        self._variants = {form: group for group in map(forms, corrections.variants.split()) for form in group}
        self._respellings = [(regex.compile(pattern), new) for pattern, new in corrections.respellings]
        self._spelled = lru_cache(maxsize=4096)(self._spell)
        self.read = lru_cache(maxsize=4096)(self._read)

    def apart(self, number: int, purpose: FormatPurpose = CARDINAL) -> list[list[str]]:
        """Return each reading in parts. A part has `|` between its forms, and ends in `?` if it is optional."""
        readings = []
        for text in self._spelled(number, purpose):
            text = " ".join(self._tokens(text.replace(JOINT, " ")))
            for pattern, new in self._respellings:
                text = pattern.sub(new, text)
            readings.append(tuple(map(self._with_variants, text.split())))
        return list(map(list, dict.fromkeys(readings)))

    def parts(self, numbers: Sequence[int], purpose: FormatPurpose = CARDINAL) -> set[str]:
        """Return every form of every part of these numbers."""
        words = {word for number in numbers for reading in self.apart(number, purpose) for word in reading}
        return {form for word in words for form in word.removesuffix("?").split("|")}

    def _read(self, number: int, purpose: FormatPurpose = CARDINAL) -> Lattice | None:
        joined = [self._tokens(text) for text in self._spelled(number, purpose)]
        apart = self.apart(number, purpose)
        # Readings that differ only in their last word share the words before it.
        last_words: dict[str, list[str]] = {}
        for *head, last in (words for words in joined if all(len(words) < len(each) for each in apart)):
            last_words.setdefault(" ".join(head), []).append(last)
        written = [marked(number, head, "|".join(last)) for head, last in last_words.items()]
        return alt(*written, *(self._marked(words, number) for words in apart)) if apart else None

    def _marked(self, words: list[str], number: int) -> Lattice:
        """Mark each scale word with the number and its count with the count, so that `3 million` matches `3000000`."""
        scales = [self._scales.get(word, 0) for word in words]
        scale = max(scales)
        if not 0 < scale <= number:
            return marked(number, *(opt(word[:-1]) if word.endswith("?") else word for word in words))
        at = scales.index(scale)
        count = self._marked(words[:at], number // scale) if at else None
        rest = self._marked(words[at + 1 :], number % scale) if words[at + 1 :] else None
        return seq(count, marked(number, words[at]), rest)

    @cached_property
    def _scales(self) -> dict[str, int]:
        """The value of each word for a thousand or more."""
        small = {
            word for number in (1, 2, 5, 10, 20, 50, 100, 200, 500) for each in self.apart(number) for word in each
        }
        large = ((number, reading[-1]) for number in reversed(LARGE) for reading in self.apart(number))
        return {word: 10 ** (len(str(number)) - 1) for number, word in large if word not in small}

    def _spell(self, number: int, purpose: FormatPurpose) -> list[str]:
        if number > self._corrections.largest:
            return []
        found, unused = [], self._corrections.unused
        for engine in self._engines:
            for name, rules in engine.rulesets.items():
                if rules.is_private or FormatPurpose.from_ruleset_name(name) != purpose or name.endswith(unused):
                    continue
                try:
                    found.append("".join(engine.iter_format_number(number, name)))
                except RbnfError:
                    continue  # the rule set writes so large a number in digits
        return [text for text in dict.fromkeys(found) if self._tokens(text)]

    def _tokens(self, text: str) -> list[str]:
        """Return the words of CLDR's text, spelled as the reader spells those of a transcript."""
        return TOKEN.findall(characters.unified(letters.folded(text, self._lang)).lower())

    def _with_variants(self, word: str) -> str:
        if word.endswith("?"):
            return self._with_variants(word[:-1]) + "?"
        return "|".join(self._variants.get(word, [word]))


def splitter(parts: set[str]) -> Callable[[str], tuple[str, ...]]:
    """Return a function that cuts a word into these parts, the longest first. It returns none if that is impossible."""
    longest = max(map(len, parts))

    @lru_cache(maxsize=4096)
    def split(word: str) -> tuple[str, ...]:
        if word in parts:
            return (word,)
        for size in range(min(longest, len(word) - 1), 0, -1):
            if word[:size] in parts and (rest := split(word[size:])):
                return word[:size], *rest
        return ()

    return split
