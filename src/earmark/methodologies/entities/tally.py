"""Counting the entities and terms of one pair."""

from bisect import bisect_left, bisect_right
from collections import Counter
from functools import lru_cache
from typing import NamedTuple

from earmark.languages import language_code
from earmark.methodologies import markup
from earmark.methodologies.catalogue import load
from earmark.methodologies.entities.alternatives import chosen, stretches
from earmark.methodologies.entities.entity import Entity
from earmark.methodologies.entities.finder import Parsed, find, parse
from earmark.methodologies.entities.lexicon import Lexicon, lexicon
from earmark.methodologies.entities.matching import Verdict, match, plainly_differ
from earmark.methodologies.entities.terms import recall
from earmark.methodologies.entities.tokens import WITHHELD, tokenizer
from earmark.methodologies.entities.versions import VERSION
from earmark.methodologies.v3.gaps import MAYBE_GAP

KINDS = ("time", "price", "phone", "date", "number")


class Tally(NamedTuple):
    time_right: int = 0
    time_total: int = 0
    time_spurious: int = 0
    price_right: int = 0
    price_total: int = 0
    price_spurious: int = 0
    phone_right: int = 0
    phone_total: int = 0
    phone_spurious: int = 0
    date_right: int = 0
    date_total: int = 0
    date_spurious: int = 0
    number_right: int = 0
    number_total: int = 0
    number_spurious: int = 0
    term_right: int = 0
    term_total: int = 0


NOTHING = Tally()


def judge(reference: str, hypothesis: str, lang: str, terms: tuple[str, ...] = (), *, version: int = VERSION) -> Tally:
    lang = language_code(lang)
    right, wrong, spurious = sort_out(reference, hypothesis, lang, version)
    if not (right or wrong or spurious or terms):
        return NOTHING
    groups = {"right": right, "total": right + wrong, "spurious": spurious}
    counts = Counter(f"{entity.kind}_{name}" for name, entities in groups.items() for entity in entities)
    if terms:
        counts["term_right"], counts["term_total"] = recall(reference, hypothesis, lexicon(lang, version), terms)
    return Tally(**counts)


def holds_number(reference: str, lang: str, version: int = VERSION) -> bool:
    said, _ = _choices(reference, lexicon(language_code(lang), version))[0]
    return any(map(said.counted, said.entities))


def sort_out(
    reference: str, hypothesis: str, lang: str, version: int = VERSION
) -> tuple[list[Entity], list[Entity], list[Entity]]:
    """Return the right and the wrong entities of the reference, and the spurious ones of the hypothesis."""
    known = lexicon(lang, version)
    (said, places), *others = _choices(reference, known)
    tokens = said.tokens if hypothesis == reference and not others else tokenizer(lang, version)(hypothesis)
    found, items = find(tokens, known), set(filter(said.counted, said.entities))
    if not items and all(entity.weak for entity in found):
        return [], [], []
    verdict = match(said, heard := parse(tokens, known, found), known)
    wrong, spurious = items - verdict.right, verdict.spurious
    for other, other_places in others:
        again = match(other, heard, known)
        spurious &= again.spurious
        for place, there in zip(places, other_places, strict=True):
            if _was_heard(other, there, again):
                wrong -= set(_items(said, place))
    # If the reader finds no errors, every entity is right: it tries all parses, while the grammars here choose one.
    in_doubt = (wrong or spurious) and (others or not plainly_differ(said, heard, verdict.gaps, known))
    if in_doubt and not load(known.reader, lang).count(reference, hypothesis).errors:
        wrong, spurious = set(), set()
    return (
        [said.entities[item] for item in sorted(items - wrong)],
        [said.entities[item] for item in sorted(wrong)],
        [heard.entities[item] for item in sorted(spurious)],
    )


@lru_cache(maxsize=64)
def _choices(reference: str, known: Lexicon) -> list[tuple[Parsed, list[range]]]:
    """Parse the reference once for each choice among its alternatives. Also return the alternatives' token ranges."""
    if known.version > 1 and MAYBE_GAP.search(reference):
        reference = markup.withheld().sub(f" {WITHHELD} ", reference)
    parts, tokenize = stretches(reference), tokenizer(known.lang, known.version)
    readings = (chosen(parts, index, tokenize) for index in range(max(map(len, parts))))
    return [(parse(tokens, known), places) for tokens, places in readings]


def _items(parsed: Parsed, tokens: range) -> range:
    """Return the items that these tokens are part of. For no tokens, return an empty range at their position."""
    stop = bisect_left(parsed.starts, tokens.stop)
    return range(bisect_right(range(stop), tokens.start, key=parsed.stop), stop)


def _was_heard(parsed: Parsed, tokens: range, verdict: Verdict) -> bool:
    items = _items(parsed, tokens)
    if not items:
        before = bisect_right(verdict.gaps, items.start, key=lambda gap: gap[0].start)
        return not before or verdict.gaps[before - 1][0].stop < items.start
    return verdict.right.issuperset([item for item in items if parsed.counted(item)] or items)
