"""Rules that flag a clip. They normalize the text themselves, so a flag is the same under every methodology."""

from functools import cache
from typing import NamedTuple

from earmark.methodologies import alignment, cardinals, markup, v2
from earmark.methodologies.catalogue import load
from earmark.methodologies.detectors import inventions, places, repetitions, rules
from earmark.methodologies.detectors.rules import Rules
from earmark.methodologies.detectors.sizes import Words, size
from earmark.methodologies.methodology import Methodology
from earmark.methodologies.text import tokens, without_tags

VERSION = 2

GUESS_LETTERS = 2
OVERLAP_SLACK_WORDS = 3


class Flags(NamedTuple):
    loop: bool
    hallucination: bool
    second_voice: bool | None


class Events(NamedTuple):
    """The number of places in a clip where each flag's rule fires. Version 1 does not count them."""

    loop_events: int | None
    hallucination_events: int | None


def flag(reference: str, hypothesis: str, lang: str, other: str | None = None, *, overlapped: bool = False) -> Flags:
    """Return the clip's flags. `other` is the second voice's text, and `overlapped` says that it is in the audio."""
    return detect(reference, hypothesis, lang, other, overlapped=overlapped)[0]


def detect(
    reference: str,
    hypothesis: str,
    lang: str,
    other: str | None = None,
    *,
    overlapped: bool = False,
    version: int = VERSION,
) -> tuple[Flags, Events]:
    """Return the same flags as `flag` and their event counts, under this version of the rules."""
    in_force = rules.of(version)
    loops, invented = _events(reference, hypothesis, lang, in_force)
    followed = None
    if other is not None or overlapped:
        texts = [without_tags(reference), hypothesis, without_tags(other or "")]
        if in_force.reads_markup:
            texts = [markup.without_markup(text, lang) for text in texts]
        target, mixed, second = (_spoken(text, lang) for text in texts)
        # With two people talking, as many words as both said are no hallucination, however garbled they are.
        if overlapped and len(mixed) < len(target) + len(second) + OVERLAP_SLACK_WORDS:
            invented = 0
        if other is not None:
            followed = _follows_second_voice(target, mixed, second)
    events = Events(loops, invented) if in_force.counts_events else Events(None, None)
    return Flags(loops > 0, invented > 0, followed), events


def _events(reference: str, hypothesis: str, lang: str, rules: Rules) -> tuple[int, int]:
    """Return the number of loops and the number of hallucinations."""
    reader, unwritten = _reader("v3.1" if rules.reads_markup else "v3", lang), False
    if rules.reads_markup:
        hypothesis = hypothesis.replace("<unk>", " unk ")  # engines loop on this tag, so it is kept as a word
    said, heard = reader.normalized(reference, hypothesis)
    if rules.reads_markup:
        unwritten = not said and bool(markup.withheld().search(reference))
        reference, hypothesis = markup.without_markup(reference, lang), markup.without_markup(hypothesis, lang)
    output = tokens(hypothesis)
    loops, invented = _count(said, heard, rules)
    # v3 drops hesitations, so look for loops on them in the unnormalized words.
    if len(output) - len(heard) >= repetitions.LOOP_EXTRA_WORDS:
        loops += _written_loops(tokens(without_tags(reference)), output, reader, rules)
    if said or (not unwritten and tokens(without_tags(reference))):
        return loops, invented if rules.counts_events or not loops else 0
    # A hesitation or one short sound is a fair guess at speech that nobody could make out.
    return loops, int(size(heard).letters > GUESS_LETTERS if unwritten else bool(output))


def _count(said: Words, heard: Words, rules: Rules) -> tuple[int, int]:
    """Count the loops and the hallucinations. Repetitions are cut out first, so that the rest aligns."""
    if said == heard:
        return 0, 0
    if not (repeated := repetitions.unsaid(said, heard, rules)):
        rest = inventions.without_stutters(heard)
        found = places.find(said, rest, windowed=rules.counts_events)
        return 0, sum([inventions.is_invented(said, rest, place, rules) for place in found])
    cut = repetitions.cut_out(heard, repeated)
    rest, cuts = cut.joined(inventions.without_stutters)
    loops = invented = 0
    for place in places.find(said, rest, cuts, windowed=rules.counts_events):
        if place.cuts and any(each.copies >= rules.closing_copies for each in cut.within(place)):
            loops += 1
        elif place.cuts or inventions.is_invented(said, rest, place, rules):
            invented += 1
    return loops, invented


def _written_loops(written: Words, output: Words, reader: Methodology, rules: Rules) -> int:
    found = [each for each in repetitions.unsaid(written, output, rules) if each.copies >= rules.closing_copies]
    if rules.counts_events:
        # A loop on any word that v3 keeps has been counted already.
        found = [each for each in found if not reader.normalized("", " ".join(each.unit))[1]]
    return len(repetitions.cut_out(output, found).between)


@cache
def _reader(name: str, lang: str) -> Methodology:
    return load(name, lang)


def _spoken(text: str, lang: str) -> Words:
    return v2.words(text, lang) if lang in cardinals.LANGUAGES else tokens(text)


def _follows_second_voice(target: Words, heard: Words, second: Words) -> bool:
    to_target, to_second = alignment.count(target, heard), alignment.count(second, heard)
    closer = not target or to_second.errors * len(target) < to_target.errors * len(second)
    right = len(second) - to_second.substitutions - to_second.deletions
    return bool(second) and closer and 2 * right >= len(second)
