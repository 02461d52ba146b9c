"""Whether a hypothesis follows a faulty reference, or what was really said."""

from typing import NamedTuple

from earmark.methodologies import alignment
from earmark.methodologies.entities.alternatives import chosen, stretches
from earmark.methodologies.entities.finder import Parsed, parse
from earmark.methodologies.entities.lexicon import lexicon
from earmark.methodologies.entities.matching import gaps
from earmark.methodologies.entities.speech import differ
from earmark.methodologies.entities.tokens import Token, tokenizer

COLUMN = "corrected_text"


class Sides(NamedTuple):
    known_errors: int = 0
    known_errors_repeated: int = 0
    known_errors_avoided: int = 0


def sides(reference: str, corrected: str, hypothesis: str, lang: str) -> Sides:
    """Count the reference's known errors, and those repeated and avoided. Spelling differences are not errors."""
    faulty, true, heard = (
        parse(chosen(stretches(text), 0, tokenizer(lang))[0], lexicon(lang))
        for text in (reference, corrected, hypothesis)
    )
    errors = [
        (wrong, right)
        for wrong, right in gaps(faulty.keys, true.keys)
        if differ(_around(true, right), _around(faulty, wrong), lexicon(lang))
    ]
    as_faulty, as_true = _agreeing(faulty, heard), _agreeing(true, heard)
    votes = [(_within(wrong, as_faulty), _within(right, as_true)) for wrong, right in errors]
    return Sides(len(errors), votes.count((True, False)), votes.count((False, True)))


def _around(text: Parsed, items: range) -> list[Token]:
    return text.tokens_of(range(max(0, items.start - 1), min(len(text.keys), items.stop + 1)))


def _agreeing(text: Parsed, heard: Parsed) -> list[range]:
    """Return the runs of the text's items that the hypothesis has too. The text's two ends count as items."""
    blocks = alignment.align(["^", *text.keys, "$"], ["^", *heard.keys, "$"]).as_opcodes()
    return [range(block.src_start - 1, block.src_end - 1) for block in blocks if block.tag == "equal"]


def _within(items: range, runs: list[range]) -> bool:
    """Return whether a run covers the items and a word on each side, so that silence does not repeat an omission."""
    return any(items.start - 1 in run and items.stop in run for run in runs)
