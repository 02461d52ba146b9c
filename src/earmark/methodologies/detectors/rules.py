"""What differs between the versions of the detectors. A released version never changes, since bundles name theirs."""

import math
from dataclasses import dataclass

from earmark.errors import BadInput
from earmark.methodologies.detectors.sizes import Size


@dataclass(frozen=True)
class Rules:
    # Whether each place in a clip is judged and counted. Otherwise the clip is judged as a whole.
    counts_events: bool
    # A phrase that ends the hypothesis is a loop from this many copies, and a hallucination with fewer.
    closing_copies: int
    # How much longer than the reference a wrong stretch must be to count: anywhere, before or after the whole
    # reference, and in place of its last words.
    added: Size
    added_at_edge: Size
    added_over_last_words: Size
    # Past this many reference words, the end of a clip is judged like its start.
    strict_end_words: float
    # Whether the added words must outweigh what was said there, and must not repeat the words around them.
    excuses_garbled_speech: bool
    # A hypothesis with at most this many right words is compared with the reference by its letters.
    unrelated_right_words: int
    # It is unrelated if it shares less than this part of its own letters or, with no word right, of the longer text's.
    unrelated_share: float
    unrelated_share_of_longer: float
    # A reference of one or two words is compared by letters only if the word counts differ by this much.
    short_clip_difference: float
    # Whether markup is dropped, and a tag such as [inaudible] matches what was heard. v3.1 does that, and v3 does not.
    reads_markup: bool


VERSIONS = {
    1: Rules(
        counts_events=False,
        closing_copies=2,
        added=Size(3, 8),
        added_at_edge=Size(3, 8),
        added_over_last_words=Size(1, 5),
        strict_end_words=math.inf,
        excuses_garbled_speech=False,
        unrelated_right_words=0,
        unrelated_share=0.6,
        unrelated_share_of_longer=0,
        short_clip_difference=math.inf,
        reads_markup=False,
    ),
    2: Rules(
        counts_events=True,
        closing_copies=3,
        added=Size(3, 12),
        added_at_edge=Size(2, 8),
        added_over_last_words=Size(2, 5),
        strict_end_words=30,
        excuses_garbled_speech=True,
        unrelated_right_words=2,
        unrelated_share=0.4,
        unrelated_share_of_longer=1 / 3,
        short_clip_difference=1,
        reads_markup=True,
    ),
}


def of(version: int) -> Rules:
    if version not in VERSIONS:
        raise BadInput(f"This installation lacks version {version} of the detectors. Upgrade Earmark.")
    return VERSIONS[version]
