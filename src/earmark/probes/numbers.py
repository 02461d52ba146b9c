"""Which written words of a text are its numbers."""

from bisect import bisect_left
from typing import NamedTuple

from earmark.methodologies.entities.entity import Entity
from earmark.methodologies.entities.finder import parse
from earmark.methodologies.entities.lexicon import lexicon
from earmark.methodologies.entities.tally import sort_out
from earmark.methodologies.entities.tokens import is_digits, tokenizer

# The version of the entities that decides what is muted. Another would change the audio, and so every stored answer.
ENTITIES = 1


class NotProbed(Exception):
    """Says why a clip is left unmuted. Clips are counted by this message, so it must not quote them."""


class TimedWord(NamedTuple):
    word: str
    start_s: float
    end_s: float


class Number(NamedTuple):
    entity: Entity
    words: range  # from its first numeral to its last: the "ten" of "ten dollars"


def numbers(words: list[str], lang: str) -> list[Number]:
    """Return the entities that scoring counts, each with the words that hold its numerals."""

    def tokens(count: int) -> list[str]:
        return [token.lower() for token, _ in tokenizer(lang, ENTITIES)(" ".join(words[:count]))]

    known, whole = lexicon(lang, ENTITIES), tokens(len(words))
    tables = (known.numerals, known.multipliers, known.fractions, known.half_hours, known.romans, known.repeats)
    parsed = parse(tokenizer(lang, ENTITIES)(" ".join(words)), known)
    found = []
    for entity in parsed.entities.values():
        if entity.weak:
            continue
        span = range(entity.start, entity.end)
        at = [i for i in span if is_digits(whole[i]) or any(whole[i] in each for each in (*tables, known.digits))]
        first, end = (at or span)[0], (at or span)[-1] + 1
        # A word can be several tokens ("twenty-one") and a token several words ("1 500").
        counts = range(len(words))
        start = bisect_left(counts, True, key=lambda count: len(tokens(count + 1)) > first)
        stop = bisect_left(counts, True, key=lambda count: tokens(count)[:end] == whole[:end])
        found.append(Number(entity, range(start, stop)))
    return found


def timed_numbers(reference: str, timed: list[TimedWord], lang: str) -> list[TimedWord]:
    """Return the times of the reference's numbers, taken from the matching numbers in `timed`."""
    words = [each.word for each in timed]
    right, wrong, _ = sort_out(reference, " ".join(words), lang, ENTITIES)
    agreeing = sort_out(" ".join(words), reference, lang, ENTITIES)[0]
    spans = [number.words for number in numbers(words, lang) if number.entity in agreeing]
    if wrong or len(spans) != len(right):
        raise NotProbed("the timed words lack a number of the reference")
    return [TimedWord(" ".join(words[at.start : at.stop]), timed[at[0]].start_s, timed[at[-1]].end_s) for at in spans]


def holds(text: str, number: str, lang: str) -> bool:
    """Return whether the number's value occurs anywhere in the text."""

    def values(words: str) -> list[set[str]]:
        return [
            set(entity.values)
            for entity in parse(tokenizer(lang, ENTITIES)(words), lexicon(lang, ENTITIES)).entities.values()
        ]

    heard = set().union(*values(text))
    return any(wanted & heard for wanted in values(number))
