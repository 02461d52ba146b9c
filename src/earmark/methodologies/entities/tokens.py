"""Cutting a text into words, digits, signs and the punctuation that parts numbers."""

from collections.abc import Callable
from functools import cache, lru_cache

import regex

from earmark.methodologies.entities.lexicon import lexicon
from earmark.methodologies.text import UNSPACED
from earmark.methodologies.v3 import characters

Token = tuple[str, str]  # canonical, and as written
PAUSES = {",", ".", "-"}
LETTERS = rf"[[\p{{L}}\p{{M}}]--[{UNSPACED}]]+"
DIGITS = regex.compile(r"([\d.][\d.,:/ -]*?)(?:[-']?(\p{L}+))?")
SPACED_THOUSANDS = r"(?<![\w.,:/-])[1-9]\d{0,2}(?:\ \d{3}){1,4}(?:[.,]\d+)?(?![\d:/]) |"
MINUS = regex.compile(r"-(?<![\w)%+-]-|[\d%] -)(?=\p{Sc}?\d)")
TOKEN = rf"""
      \p{{L}}(?:\.\p{{L}})++(?!\w) | {LETTERS}(?:'{LETTERS})*
    | \d{{4}}-\d\d-\d\d(?![\d-]) | \d\d?-\d\d?-\d{{4}}(?![\d-])
    | SPACED (?:\d+|(?<![\w.])\.\d+)(?:[.,:/]\d+)*(?:[-']?{LETTERS})?
    | -(?<=[\d%]\ ?-)(?=\ ?\p{{Sc}}?\d)
    | [,.;:!?%+−\p{{Sc}}] | [{UNSPACED}]
"""


def is_digits(word: str) -> bool:
    return word[:1].isdigit() or word[1:2].isdigit()


@cache
def tokenizer(lang: str) -> Callable[[str], list[Token]]:
    known = lexicon(lang)
    language = known.language
    spaced = "" if language and language.DECIMAL_MARK == "." else SPACED_THOUSANDS
    pattern = regex.compile(TOKEN.replace("SPACED", spaced), regex.VERBOSE | regex.V1)

    def canonical(written: str) -> str:
        word = written.lower().replace(".", "")
        return language.spelling(language.letters(word)) if language else word

    def digits(written: str, number: str, letters: str | None) -> list[Token]:
        """A suffix stays with its digits, after a `~`. Other letters are a word."""
        if not letters:
            return [(number, number)]
        suffix = canonical(letters)
        is_unit = any(suffix in table for table in (known.cents, known.currencies, known.wording.hours))
        short = number.isdigit() and len(number) < 10 and (len(suffix) < 4 or suffix == "ulea")
        if language and short and not is_unit and language.suffixed(int(number), suffix):
            return [(f"{number}~{suffix}", written)]
        return [(number, written), (suffix, "")]

    @lru_cache(maxsize=100_000)
    def read(written: str) -> list[Token]:
        if written in known.romans or written in {",", "−"}:
            return [(written, written.replace("−", "-"))]
        if written in ".;:!?":
            return [(".", written)]
        if is_digits(written) and (match := DIGITS.fullmatch(written)):
            return digits(written, match[1], match[2])
        word = canonical(written)
        if language and regex.fullmatch(language.HESITATION, word):
            return []
        parts = language.split(word) if language and word not in known.numerals else [word]
        return [(part, part) for part in parts] if len(parts) > 1 else [(word, written)]

    def tokens(text: str) -> list[Token]:
        text = characters.without_lookalikes(characters.unified(text), cyrillic=bool(language and language.CYRILLIC))
        text = MINUS.sub("−", text)
        # In a text all in capitals, capitals mark no Roman numeral.
        found = pattern.findall(text.lower() if text.isupper() else text)
        return [token for written in found for token in read(written)]

    return tokens
