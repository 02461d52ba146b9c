"""Asking a methodology whether two stretches can spell the same speech, although their parsed values differ."""

from collections.abc import Collection
from functools import lru_cache

import regex

from earmark.methodologies.catalogue import load
from earmark.methodologies.entities.lexicon import Lexicon
from earmark.methodologies.entities.tokens import PAUSES, WITHHELD, Token, is_digits

LONGEST_STRETCH = 30
TIGHT = regex.compile(r" (?=/)|(?<=/) |(?<=\b[A-Z]{1,2}) (?=\$)")  # spaces between tokens that were written together
NOT_DIGITS = regex.compile(r"\D")


def same_speech(said: list[Token], heard: list[Token], known: Lexicon) -> bool:
    first, second = ([word for word, _ in side if word not in PAUSES] for side in (said, heard))
    if not any(is_digits(word) or word.isupper() for word in first + second):
        return first == second
    return _may_agree(said, heard, known) and not differ(said, heard, known)


def differ(said: list[Token], heard: list[Token], known: Lexicon) -> bool:
    return not _faultless(_text(said), _text(heard), known)


def differ_only_in(words: Collection[str], said: list[Token], heard: list[Token], known: Lexicon) -> bool:
    """Return whether every error between the stretches is in one of these words, and none of those is a numeral."""
    if not _may_agree(said, heard, known):
        return False
    pairs = load(known.reader, known.lang).aligned(*(TIGHT.sub("", _text(side)) for side in (said, heard)))
    wrong = (word for pair in pairs if pair[0] != pair[1] for word in pair if word)
    return all(word in words and not known.is_numeral(word) for word in wrong)


def _may_agree(said: list[Token], heard: list[Token], known: Lexicon) -> bool:
    first, second = ([word for word, _ in side if word not in PAUSES] for side in (said, heard))
    if not (first and second) or max(len(said), len(heard)) > LONGEST_STRETCH:
        return False
    if first == [WITHHELD]:  # only the whole reference tells whether a span with no words around it matches
        return False
    if WITHHELD in first or (known.grammar and not known.language):
        return True
    # If both sides are in digits, they can agree only if they have the same digits, grouped differently.
    digits = [NOT_DIGITS.sub("", "".join(side)) for side in (first, second)]
    return not (all(digits) and digits[0] != digits[1] and known.numerals.keys().isdisjoint(first + second))


def _text(tokens: list[Token]) -> str:
    return "".join(written if word == "−" else f"{written} " for word, written in tokens)


@lru_cache(maxsize=20_000)
def _faultless(reference: str, hypothesis: str, known: Lexicon) -> bool:
    return not load(known.reader, known.lang).count(reference, hypothesis).errors
