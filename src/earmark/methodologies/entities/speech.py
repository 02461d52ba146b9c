"""Asking v3 whether two stretches can spell the same speech, although their parsed values differ."""

from functools import lru_cache

import regex

from earmark.methodologies.catalogue import load
from earmark.methodologies.entities.lexicon import lexicon
from earmark.methodologies.entities.tokens import PAUSES, Token, is_digits

LONGEST_STRETCH = 30
NOT_DIGITS = regex.compile(r"\D")


def same_speech(said: list[Token], heard: list[Token], lang: str) -> bool:
    first, second = ([word for word, _ in side if word not in PAUSES] for side in (said, heard))
    if not any(is_digits(word) or word.isupper() for word in first + second):
        return first == second
    if not (first and second) or max(len(said), len(heard)) > LONGEST_STRETCH:
        return False
    # If both sides are in digits, they can agree only if they have the same digits, grouped differently.
    digits = [NOT_DIGITS.sub("", "".join(side)) for side in (first, second)]
    if all(digits) and digits[0] != digits[1] and lexicon(lang).numerals.keys().isdisjoint(first + second):
        return False
    return not differ(said, heard, lang)


def differ(said: list[Token], heard: list[Token], lang: str) -> bool:
    return not _faultless(_text(said), _text(heard), lang)


def _text(tokens: list[Token]) -> str:
    return "".join(written if word == "−" else f"{written} " for word, written in tokens)


@lru_cache(maxsize=20_000)
def _faultless(reference: str, hypothesis: str, lang: str) -> bool:
    return not load("v3", lang).count(reference, hypothesis).errors
