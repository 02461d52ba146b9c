"""The length of some words, measured alike in every script."""

from typing import NamedTuple

import regex

from earmark.methodologies.text import UNSPACED

Words = list[str]

LETTERS_PER_WORD = 4
UNSPACED_LETTER = regex.compile(f"[{UNSPACED}]")
SYLLABLE = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}]")


class Size(NamedTuple):
    words: float
    letters: int


def size(words: Words) -> Size:
    """Count words and letters. v3 splits unspaced scripts into characters, so their words are estimated."""
    text = "".join(words)
    if text.isascii():
        return Size(len(words), len(text))
    unspaced = [word for word in words if UNSPACED_LETTER.match(word)]
    estimated = _letters("".join(unspaced)) / LETTERS_PER_WORD
    return Size(len(words) - len(unspaced) + estimated, _letters(text))


def _letters(text: str) -> int:
    return len(text) + len(SYLLABLE.findall(text))
