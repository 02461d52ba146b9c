"""Asking v3 whether two stretches can spell the same speech, where their values alone would part them."""

from functools import lru_cache

from earmark.methodologies.catalogue import load
from earmark.methodologies.entities.tokens import PAUSES, Token, is_digits

LONGEST_STRETCH = 30


def same_speech(said: list[Token], heard: list[Token], lang: str) -> bool:
    first, second = ([word for word, _ in side if word not in PAUSES] for side in (said, heard))
    if not any(is_digits(word) or word.isupper() for word in first + second):
        return first == second
    if not (first and second) or max(len(said), len(heard)) > LONGEST_STRETCH:
        return False
    return _faultless(_text(said), _text(heard), lang)


def differ(said: list[Token], heard: list[Token], lang: str) -> bool:
    return not _faultless(_text(said), _text(heard), lang)


def _text(tokens: list[Token]) -> str:
    return "".join(written if word == "−" else f"{written} " for word, written in tokens)


@lru_cache(maxsize=20_000)
def _faultless(reference: str, hypothesis: str, lang: str) -> bool:
    return not load("v3", lang).count(reference, hypothesis).errors
