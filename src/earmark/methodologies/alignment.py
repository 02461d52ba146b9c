"""Word-level Levenshtein alignment at unit costs, with the tie-break of rapidfuzz and jiwer."""

from collections import Counter
from collections.abc import Sequence

from rapidfuzz.distance import Editops, Levenshtein

from earmark.methodologies.methodology import Counts


def as_ids(reference: Sequence[str], hypothesis: Sequence[str]) -> tuple[list[int], list[int]]:
    """rapidfuzz compares the hashes of words; small integers cannot collide."""
    ids: dict[str, int] = {}
    first, second = ([ids.setdefault(word, len(ids)) for word in side] for side in (reference, hypothesis))
    return first, second


def align(reference: Sequence[str], hypothesis: Sequence[str]) -> Editops:
    return Levenshtein.editops(*as_ids(reference, hypothesis))


def count(reference: Sequence[str], hypothesis: Sequence[str]) -> Counts:
    if reference == hypothesis:
        return Counts(0, len(reference), 0, 0, 0)
    edits = Counter(edit[0] for edit in align(reference, hypothesis).as_list())
    return Counts(edits.total(), len(reference), edits["replace"], edits["delete"], edits["insert"])
