"""The neutral spelling in which a reviewer sees every engine's words: lower case, with no punctuation."""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

import regex

from earmark.methodologies import letters, markup
from earmark.methodologies.detectors.sizes import UNSPACED_LETTER
from earmark.methodologies.text import UNSPACED, written_out

# Sentence punctuation is left off a word's ends. Signs that are spoken stay, and so does all that is inside a word.
SEPARATOR = rf"\s\p{{C}}\[\]{{}}<>|—…，。、！？；：{UNSPACED}"
EDGE = rf"[[^{SEPARATOR}\p{{P}}][%‰&@§]]"
WORD = rf"(?=[{UNSPACED}])\X|(?:(?<!\S)(?:[-#.]|-\.)(?=\d))?{EDGE}(?:[^{SEPARATOR}]*{EDGE})?"
SKIP = "(*SKIP)(*FAIL)"
OF_ENGINE = regex.compile(rf"(?:{markup.UNSPOKEN.pattern}){SKIP}|{WORD}", regex.V1)
OF_REFERENCE = regex.compile(rf"(?:\[[^\[\]]*\]|\{{[^{{}}]*\}}|{markup.UNSPOKEN.pattern}){SKIP}|{WORD}", regex.V1)
ROMAN = regex.compile(r"[IVX]{2,}")
UNCLEAR = "[inaudible]"


class Words(NamedTuple):
    words: list[str]
    spans: list[tuple[int, int]]  # where each word is in the text


def read(text: str, lang: str, pattern: regex.Pattern[str] = OF_ENGINE) -> Words:
    found = list(pattern.finditer(text))
    # The dot makes a German number an ordinal.
    dots = [lang == "de" and match[0].isdigit() and text.startswith(". ", match.end()) for match in found]
    words = [_neutral(match[0], lang) + "." * dot for match, dot in zip(found, dots, strict=True)]
    return Words(words, [match.span() for match in found])


def joined(words: Iterable[str]) -> str:
    return written_out([word for word in words if word])


def typed(text: str, lang: str) -> str:
    """Return what a reviewer typed in the neutral spelling. A lone `?` or a tag such as [inaudible] is a gap."""
    parts = regex.split(r"(?<!\S)\?+(?!\S)", markup.withheld().sub(" ? ", text))
    return " ".join(f" {UNCLEAR} ".join(joined(read(part, lang, OF_REFERENCE).words) for part in parts).split())


def count(text: str) -> int:
    """Estimate the words in a text quickly. Two characters of a script without spaces count as one."""
    return len(text.split()) + (0 if text.isascii() else len(UNSPACED_LETTER.findall(text)) // 2)


@lru_cache(maxsize=100_000)
def _neutral(word: str, lang: str) -> str:
    return word if ROMAN.fullmatch(word) else letters.folded(word, lang).lower().replace("’", "'")
