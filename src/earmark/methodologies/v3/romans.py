"""Roman numerals."""

import re
from collections.abc import Iterator

import regex

from earmark.methodologies.v3.language import Language
from earmark.methodologies.v3.lattice import Span, alt, seq
from earmark.methodologies.v3.revised import Revised

Found = tuple[int, int, Span]  # where a span starts and stops in the text

UP_TO_39 = {
    "X" * (number // 10) + ("", "I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX")[number % 10]: number
    for number in range(1, 40)
}
VALUES = {"i": 1, "v": 5, "x": 10, "l": 50, "c": 100, "d": 500, "m": 1000}
# A single letter is a numeral only among Cyrillic words or before an ordinal's ending.
SMALL = regex.compile(
    r"\b(?=[IVX]{2}|(?<=\p{Cyrillic} )[IVX]\b|[IVX](?: \p{Cyrillic}|-(?:a|lea)\b))"
    r"X{0,3}(?:IX|IV|V?I{0,3})\b(?:-[a-zа-я]+\b)?"
)
MAYBE_SMALL = re.compile(r"[IVX](?:[IVX-]| [^\0-\x7f]|(?<=[^\0-\x7f] .))")  # far quicker to rule out
GOES_ON = re.compile(r"'\w\w")  # XI'AN
LETTERS = re.compile(r"[IVXLCDMivx](?<!\w.)(?:[IVXLCDM]*|(?<=[ivx])[ivxl]*)(?![\w']|-\d|\.\w)")  # not "Di"
WELL_FORMED = re.compile(r"(?![LCDM]$)M{0,3}(?:CM|CD|D?C{0,3})(?:XC|XL|L?X{0,3})(?:IX|IV|V?I{0,3})")
# Shorter ones are mostly words or initials, such as XL, CD and MIX.
UNMISTAKABLE = re.compile(r"[IVXL]{3,}|[IVXLCDM]{5,}")
CONTEXT_CHARACTERS = 30


def small(text: str, language: Language) -> Iterator[Found]:
    """Yield the capital numerals up to XXXIX."""
    if not MAYBE_SMALL.search(text):
        return
    for match in SMALL.finditer(text):
        if match[0] and not (language.revised and GOES_ON.match(text, match.end())):
            yield match.start(), match.end(), _span(match[0].lower(), language)


def further(text: str, language: Revised) -> Iterator[Found]:
    """Yield the numerals that their length or the words before them mark, as in "Chapter XL" and "Charles I"."""
    for match in LETTERS.finditer(text):
        letters, start = match[0], match.start()
        before = text[max(0, start - CONTEXT_CHARACTERS) : start].lower().split()
        marked = (before and language.is_numbered(before, letters)) or UNMISTAKABLE.fullmatch(letters)
        if marked and WELL_FORMED.fullmatch(letters.upper()):
            yield start, match.end(), _span(letters.lower(), language)


def _span(written: str, language: Language) -> Span:
    letters, _, suffix = written.partition("-")
    values = [VALUES[letter] for letter in letters]
    number = sum(-value if value < after else value for value, after in zip(values, [*values[1:], 0], strict=True))
    spoken = seq(language.regnal(number), suffix)
    return Span(written, alt(language.suffixed(number, suffix) if suffix else None, spoken, seq(letters, suffix)))
