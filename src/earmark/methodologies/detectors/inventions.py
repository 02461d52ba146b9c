"""Whether the wrong words in a place were made up, rather than misheard or stammered."""

from itertools import pairwise

import regex
from rapidfuzz.distance import LCSseq

from earmark.methodologies.detectors.places import Place, Stretch
from earmark.methodologies.detectors.rules import Rules
from earmark.methodologies.detectors.sizes import Size, Words, size

# Engines invent most after the speech has ended, so the threshold is lower there.
ADDED_AT_END = Size(1, 5)
ADDED_TO_NOTHING_RIGHT = Size(2, 5)
# A stretch that adds this much is judged separately from the errors beside it.
ADDED_AMONG_ERRORS = Size(4, 16)
SHORT_CLIP_WORDS = 2
# Compare at most this many letters, since it takes quadratic time.
COMPARED_LETTERS = 5_000
STUTTER_WORDS = 3
# A speaker who starts again repeats words from within this distance.
RESTART_WORDS = 6

DIGIT = regex.compile(r"\d")
# The most words and letters that one digit takes to say. It applies where v3 has no grammar to read digits.
SPOKEN_DIGIT = Size(2, 10)


def is_invented(said: Words, heard: Words, place: Place, rules: Rules) -> bool:
    spoken, output = place.whole.words(said, heard)
    right = len(heard) - sum([stretch.heard_end - stretch.heard_start for stretch in place.stretches])
    if not right:
        return _adds(said, heard, ADDED_TO_NOTHING_RIGHT) or _is_unrelated(said, heard, right, rules)
    if right <= rules.unrelated_right_words and _is_unrelated(said, heard, right, rules):
        return True
    # Most places are one word misheard as another, and the remaining rules need more words than were said.
    if len(place.stretches) == 1 and len(output) <= len(spoken) and "".join(spoken + output).isascii():
        return False
    return _adds_at_edge(said, heard, place, rules) or _adds_anywhere(said, heard, place, rules)


def _adds_at_edge(said: Words, heard: Words, place: Place, rules: Rules) -> bool:
    first, last = place.stretches[0], place.stretches[-1]
    if first.said_end == 0 and _adds(*first.words(said, heard), rules.added_at_edge):
        return True
    if last.heard_end < len(heard):
        return False
    spoken, output = last.words(said, heard)
    if size(said).words > rules.strict_end_words:
        return not spoken and _adds(spoken, output, rules.added_at_edge)
    return _adds(spoken, output, rules.added_over_last_words if spoken else ADDED_AT_END)


def _adds_anywhere(said: Words, heard: Words, place: Place, rules: Rules) -> bool:
    if not rules.excuses_garbled_speech:
        return any(_adds(*stretch.words(said, heard), rules.added) for stretch in place.stretches)
    # Words that are added in one stretch and missing in the next were only misaligned.
    if not _adds(*place.whole.words(said, heard), rules.added):
        return False
    long = [stretch for stretch in place.stretches if _adds(*stretch.words(said, heard), ADDED_AMONG_ERRORS)]
    return any(_is_new(said, heard, stretch) for stretch in (place.whole, *long))


def without_stutters(words: Words) -> Words:
    """Remove stutters: both "I want I want to" and "I wa- want to" become "I want to"."""
    if not any(map(str.startswith, words[1:], words)) and len(set(pairwise(words))) == len(words) - 1:
        return words
    kept: Words = []
    for word in words:
        if kept and word.startswith(kept[-1]):
            kept.pop()
        kept.append(word)
        if word in kept[-2 * STUTTER_WORDS : -1]:
            for length in range(2, STUTTER_WORDS + 1):
                if kept[-length:] == kept[-2 * length : -length]:
                    del kept[-length:]
    return kept


def _adds(said: Words, heard: Words, least: Size) -> bool:
    """Return whether `heard` adds enough words and letters. A split compound adds only words, a mishearing letters."""
    spoken, output = "".join(said), "".join(heard)
    if output.isascii() and len(output) - len(spoken) < least.letters:
        return False
    before, after, digits = size(said), size(heard), len(DIGIT.findall(spoken))
    return (
        after.words - before.words - digits * SPOKEN_DIGIT.words >= least.words
        and after.letters - before.letters - digits * SPOKEN_DIGIT.letters >= least.letters
    )


def _is_new(said: Words, heard: Words, stretch: Stretch) -> bool:
    """Return whether the stretch is new text: much longer than what was said, and no repeat of the words around it."""
    spoken, output = stretch.words(said, heard)
    if size(output).letters < 2 * size(spoken).letters:
        return False
    around = set(said[max(stretch.said_start - RESTART_WORDS, 0) : stretch.said_end + RESTART_WORDS])
    return 2 * sum(word not in around for word in output) > len(output)


def _is_unrelated(said: Words, heard: Words, right_words: int, rules: Rules) -> bool:
    """Return whether the texts share too few letters for a mishearing. It is used when hardly a word is right."""
    spoken, output = "".join(said), "".join(heard)
    if len(output) < (ADDED_AT_END.letters if right_words else 1) or DIGIT.search(spoken + output):
        return False
    if rules.counts_events:
        spoken, output = spoken[:COMPARED_LETTERS], output[:COMPARED_LETTERS]
    shared = LCSseq.similarity(spoken, output)
    of_longer = 0 if right_words else rules.unrelated_share_of_longer * max(len(spoken), len(output))
    if shared >= max(rules.unrelated_share * len(output), of_longer):
        return False
    words = size(without_stutters(said)).words
    return words > SHORT_CLIP_WORDS or abs(size(heard).words - words) >= rules.short_clip_difference
