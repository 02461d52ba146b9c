"""Errors in words: cpWER, and the WER split into overlapped and single-speaker speech."""

from functools import cache
from itertools import accumulate
from typing import NamedTuple

# meeteval's public cpWER needs normalized words, but v3 normalizes a pair of texts, never one side alone.
from meeteval.wer.wer.cp import _minimum_permutation_assignment

from earmark.meetings.truth import Truth, overlaps, timed_words
from earmark.methodologies import Methodology, alignment
from earmark.methodologies.text import tokens
from earmark.turns import Turn, in_order, text_of


class Attributed(NamedTuple):
    cp_errors: int
    cp_words: int


class Parted(NamedTuple):
    overlap_errors: int
    overlap_words: int
    alone_errors: int
    alone_words: int


def attributed(said: list[Turn], heard: list[Turn], scorer: Methodology) -> Attributed:
    count = cache(scorer.count)
    reference, hypothesis = _by_speaker(said), _by_speaker(heard)
    _, errors, _ = _minimum_permutation_assignment(reference, hypothesis, lambda *pair: count(*pair).errors, missing="")
    return Attributed(errors, sum(count(text, "").ref_words for text in reference.values()))


def _by_speaker(turns: list[Turn]) -> dict[str, str]:
    speakers = sorted({turn.speaker for turn in turns})
    return {speaker: text_of(turn for turn in turns if turn.speaker == speaker) for speaker in speakers}


def parted(truth: Truth, hypothesis: str, scorer: Methodology) -> Parted:
    """Split the errors by whether their reference word is in overlap. An insertion goes to the word before it."""
    spans, turns = overlaps(truth.speech), in_order(truth.words or [])
    written = [
        (token, any(start_s <= middle_s < end_s for start_s, end_s in spans))
        for turn in turns
        for word, middle_s in timed_words(turn)
        for token in tokens(word)
    ]
    reference = text_of(turns)
    # Words are counted on the reference normalized alone, since v3's normalization depends on the hypothesis.
    counted = _marks(scorer.normalized(reference, "")[0], written)
    pairs = scorer.aligned(reference, hypothesis)
    marks = _marks([said for said, _ in pairs if said], written) or [False]
    words_so_far = accumulate(bool(said) for said, _ in pairs)
    errors = [marks[max(0, at - 1)] for at, (said, heard) in zip(words_so_far, pairs, strict=True) if said != heard]
    return Parted(sum(errors), sum(counted), errors.count(False), counted.count(False))


def _marks(normalized: list[str], written: list[tuple[str, bool]]) -> list[bool]:
    """Return, for each normalized word, whether the written word that it came from is in overlap."""
    if not written:
        return [False] * len(normalized)
    marks = []
    for block in alignment.align([word.lower() for word in normalized], [word for word, _ in written]).as_opcodes():
        for step in range(block.src_end - block.src_start):
            at = block.dest_start + (0 if block.tag == "delete" else step)
            marks.append(written[min(at, len(written) - 1)][1])
    return marks
