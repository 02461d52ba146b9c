"""Rules that flag a clip. They read their own words, so a flag is the same under every methodology."""

from collections.abc import Iterator
from functools import cache
from itertools import groupby
from typing import NamedTuple

import numpy as np

from earmark.methodologies import alignment, cardinals, v2
from earmark.methodologies.text import tokens, without_tags

VERSION = 1
LONGEST_UNIT = 30
LOOP_COPIES = 3
LOOP_EXTRA_COPIES = 2
LOOP_EXTRA_WORDS = 8
INVENTED_WORDS = 3

Words = list[str]


class Flags(NamedTuple):
    loop: bool
    hallucination: bool
    second_voice: bool | None


def flag(reference: str, hypothesis: str, lang: str, other: str | None = None, *, overlapped: bool = False) -> Flags:
    """`other` is the text of the clip's second voice; `overlapped` says that it is in the audio."""
    reference, other_text = without_tags(reference), without_tags(other or "")
    target, heard, second = (_spoken(text, lang) for text in (reference, hypothesis, other_text))
    followed = _follows_second_voice(target, heard, second) if other is not None else None
    loop = any(_looped_units(tokens(reference), tokens(hypothesis), lang))
    invented = any(_invented_runs(target, heard, lang))
    # Two people talking account for as many words as both said, however garbled those come out.
    garbled = overlapped and len(heard) < len(target) + len(second) + INVENTED_WORDS
    return Flags(loop, invented and not loop and not garbled, followed)


def _spoken(text: str, lang: str) -> Words:
    return v2.words(text, lang) if lang in cardinals.LANGUAGES else tokens(text)


def _follows_second_voice(target: Words, heard: Words, second: Words) -> bool:
    to_target, to_second = alignment.count(target, heard), alignment.count(second, heard)
    closer = not target or to_second.errors * len(target) < to_target.errors * len(second)
    right = len(second) - to_second.substitutions - to_second.deletions
    return bool(second) and closer and 2 * right >= len(second)


def _looped_units(reference: Words, hypothesis: Words, lang: str) -> Iterator[Words]:
    """Units repeated back to back more often than the reference repeats them."""
    if len(hypothesis) - len(set(hypothesis)) < LOOP_EXTRA_WORDS:
        return
    spoken_reference = _spoken(" ".join(reference), lang)
    ids = np.unique(hypothesis, return_inverse=True)[1]
    for size in range(1, min(LONGEST_UNIT, len(ids) // LOOP_COPIES) + 1):
        edges = np.flatnonzero(np.diff(ids[size:] == ids[:-size], prepend=False, append=False))
        for start, end in edges.reshape(-1, 2).tolist():
            copies, unit = (end - start) // size + 1, hypothesis[start : start + size]
            if copies >= LOOP_COPIES and copies * size >= LOOP_EXTRA_WORDS:
                extra = copies - _most_copies(_spoken(" ".join(unit), lang), spoken_reference)
                if extra >= LOOP_EXTRA_COPIES and extra * size >= LOOP_EXTRA_WORDS:
                    yield unit


def _most_copies(unit: Words, words: Words) -> int:
    text, phrase = ("".join(f" {word} " for word in side) for side in (words, unit))
    copies = 0
    while phrase * (copies + 1) in text:
        copies += 1
    return copies


def _invented_runs(reference: Words, hypothesis: Words, lang: str) -> Iterator[Words]:
    """Stretches without a right word that are too long to be a mishearing of what was said there."""
    if hypothesis and not reference:
        yield hypothesis
    blocks = alignment.align(reference, hypothesis).as_opcodes()
    for right, group in groupby(blocks, key=lambda block: block.tag == "equal"):
        run = list(group)
        words = hypothesis[run[0].dest_start : run[-1].dest_end]
        # Another way to write a number is longer or shorter, and invents nothing.
        surplus = sum(word not in _number_words(lang) for word in words) - (run[-1].src_end - run[0].src_start)
        if not right and surplus >= INVENTED_WORDS:
            yield words


@cache
def _number_words(lang: str) -> set[str]:
    numbers = [*range(1000), 1000, 2000, 5000, 10**6] if lang in cardinals.LANGUAGES else []
    return {word for number in numbers for word in cardinals.cardinal(str(number), lang)}
