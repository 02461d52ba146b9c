"""Punctuation and capitals. They are judged only on words that were recognized, so that they do not repeat the WER."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import regex

from earmark.methodologies import alignment, letters
from earmark.methodologies.markup import withheld, without_markup
from earmark.methodologies.text import UNSPACED, without_tags

# A word or number, and all that follows it up to the next. The dots inside 4.50 and example.com are part of the word.
WORD = regex.compile(
    rf"([{UNSPACED}]\p{{M}}*|(?:[\w--[{UNSPACED}]]++(?:['’.,:](?=[\w--[{UNSPACED}]]))?)++)(\W*+)", regex.V1
)
# The first of these kinds that stands between two words is their mark.
MARKS = {"?": set("?？؟"), ".": set(".!…。！।۔"), ",": set(",;:，、；：،؛")}
ANY_MARK = re.compile(f"[{''.join(sorted(set().union(*MARKS.values())))}]")


class Writing(NamedTuple):
    """A total is None if the reference has no punctuation, or is all in one case."""

    punctuation_right: int | None
    punctuation_total: int | None
    case_right: int | None
    case_total: int | None


UNJUDGED = Writing(None, None, None, None)


class _Text(NamedTuple):
    words: list[str]
    folded: list[str]
    marks: list[str]  # the mark after each word, or ""


def judge(reference: str, hypothesis: str, lang: str) -> Writing:
    if not (_is_cased(reference) or ANY_MARK.search(reference)):
        return UNJUDGED
    said, is_cased = _reference(reference, lang)
    if not (is_cased or any(said.marks)):
        return UNJUDGED
    heard = _read(hypothesis, lang)
    marks: list[tuple[str, str]] = []
    words: list[tuple[str, str]] = []
    for start, heard_start, size in alignment.align(said.folded, heard.folded).as_matching_blocks():
        words += zip(said.words[start : start + size], heard.words[heard_start : heard_start + size], strict=True)
        # A mark counts if the words on both of its sides are right, or if it ends both texts.
        if size and (start + size, heard_start + size) != (len(said.words), len(heard.words)):
            size -= 1
        marks += zip(said.marks[start : start + size], heard.marks[heard_start : heard_start + size], strict=True)
    marks = [pair for pair in marks if pair != ("", "")]
    cased = [(_capitals(one), _capitals(other)) for one, other in words if one + other != (one + other).lower()]
    return Writing(*_tally(marks if any(said.marks) else None), *_tally(cased if is_cased else None))


def _capitals(word: str) -> list[int]:
    return [at for at, letter in enumerate(word) if letter.isupper()]


def _tally(pairs: Sequence[tuple[object, object]] | None) -> tuple[int | None, int | None]:
    return (None, None) if pairs is None else (sum(one == other for one, other in pairs), len(pairs))


@lru_cache(maxsize=8)
def _reference(text: str, lang: str) -> tuple[_Text, bool]:
    said = _read(withheld().sub(" ", without_tags(text)), lang)
    return said, _is_cased("".join(said.words))


def _is_cased(text: str) -> bool:
    return text.lower() != text != text.upper()


def _read(text: str, lang: str) -> _Text:
    text = without_markup(text, lang).replace("’", "'")
    found = WORD.findall(text.replace(";", "?") if lang == "el" else text)  # the Greek question mark
    words = [word for word, _ in found]
    return _Text(words, [_folded(word, lang) for word in words], [_mark(after) for _, after in found])


@lru_cache(maxsize=50_000)
def _folded(word: str, lang: str) -> str:
    return letters.folded(word, lang).casefold()


@lru_cache(maxsize=1_000)
def _mark(between: str) -> str:
    return next((kind for kind, signs in MARKS.items() if not signs.isdisjoint(between)), "")
