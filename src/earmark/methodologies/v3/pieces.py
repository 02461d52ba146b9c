"""Aligning two texts' slots. Long texts are cut where they plainly agree, so that the cost stays near linear."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple, cast

from rapidfuzz.distance import Levenshtein

from earmark.methodologies import alignment
from earmark.methodologies.alignment import Pair
from earmark.methodologies.v3.lattice import Slot, Span, as_written, joined
from earmark.methodologies.v3.search import closest

# Sizes are the product of the two sides' arcs.
WHOLE_UP_TO = 40_000
LARGEST_PIECE = 1_000_000
ANCHOR_SLOTS = 4
# A combining accent with no letter becomes an empty word, which counts. It is shown as this, since "" means no word.
LONE_MARK = "◌"

Slots = Sequence[Slot]


class Aligned(NamedTuple):
    reference: list[str]  # the closest readings
    hypothesis: list[str]
    substitutions: int
    deletions: int
    insertions: int


def align(reference: list[Slot], hypothesis: list[Slot]) -> Aligned:
    if len(reference) * len(hypothesis) <= WHOLE_UP_TO and Span not in {*map(type, reference), *map(type, hypothesis)}:
        return _align_plain(cast(list[str], reference), cast(list[str], hypothesis))
    parts = [_align_piece(*piece) for piece in _pieces(reference, hypothesis)]
    if len(parts) == 1:
        return parts[0]
    said, heard, substitutions, deletions, insertions = zip(*parts, strict=True)
    words = ([word for part in side for word in part] for side in (said, heard))
    return Aligned(next(words), next(words), sum(substitutions), sum(deletions), sum(insertions))


def pairs(reference: list[Slot], hypothesis: list[Slot]) -> list[Pair]:
    """Return the aligned word pairs whose errors `align` counts."""
    return [pair for piece in _pieces(reference, hypothesis) for pair in _pair_piece(*piece)]


def _size(slot: Slot) -> int:
    return 1 if isinstance(slot, str) else len(slot.lattice.arcs)


def _pieces(reference: Slots, hypothesis: Slots) -> Iterator[tuple[Slots, Slots]]:
    if sum(map(_size, reference)) * sum(map(_size, hypothesis)) <= WHOLE_UP_TO:
        yield reference, hypothesis
        return
    row = column = 0
    for next_row, next_column in _cuts(reference, hypothesis):
        yield reference[row:next_row], hypothesis[column:next_column]
        row, column = next_row, next_column
    yield reference[row:], hypothesis[column:]


def _cuts(reference: Slots, hypothesis: Slots) -> Iterator[tuple[int, int]]:
    """Yield (row, column) points to cut at: inside each long run of equal slots, and where a piece grows too large."""
    height = width = 0
    for block in alignment.align(as_written(reference), as_written(hypothesis)).as_opcodes():
        row, column = block.src_start, block.dest_start
        rows, columns = range(row, block.src_end), range(column, block.dest_end)
        if block.tag == "equal" and len(rows) >= ANCHOR_SLOTS:
            # Each neighbour keeps a margin, since a reading may reach into the run.
            margin = min(len(rows) // 2, ANCHOR_SLOTS)
            yield row + margin, column + margin
            yield rows.stop - margin, columns.stop - margin
            height = width = 0
            continue
        for step in range(max(len(rows), len(columns))):
            height += _size(reference[rows[step]]) if rows else 0
            width += _size(hypothesis[columns[step]]) if columns else 0
            if height * width > LARGEST_PIECE:
                yield rows[step] + 1 if rows else row, columns[step] + 1 if columns else column
                height = width = 0


def _align_piece(reference: Slots, hypothesis: Slots) -> Aligned:
    said, heard = ([slot for slot in side if isinstance(slot, str)] for side in (reference, hypothesis))
    if len(said) == len(reference) and len(heard) == len(hypothesis):
        return _align_plain(said, heard)
    if reference == hypothesis:
        usual = [word for slot in reference for word in _shortest_reading(slot)]
        return Aligned(usual, usual, 0, 0, 0)
    before, found, after = _search(reference, hypothesis)
    said, heard = [word for word, _ in found if word], [word for _, word in found if word]
    return Aligned(before + said + after, before + heard + after, *_edits(found))


def _pair_piece(reference: Slots, hypothesis: Slots) -> list[Pair]:
    if reference == hypothesis:
        return [(word, word) for slot in reference for word in _shortest_reading(slot)]
    if Span not in {*map(type, reference), *map(type, hypothesis)}:
        # For plain words, use rapidfuzz's faster pairs if their counts equal those of `_align_plain`, as most do.
        said, heard = ([word or LONE_MARK for word in as_written(side)] for side in (reference, hypothesis))
        if _edits(quick := alignment.pairs(said, heard)) == _align_plain(said, heard)[2:]:
            return quick
        reference, hypothesis = said, heard
    before, found, after = _search(reference, hypothesis)
    return [*zip(before, before, strict=True), *found, *zip(after, after, strict=True)]


def _search(reference: Slots, hypothesis: Slots) -> tuple[list[str], list[Pair], list[str]]:
    """Return the plain words that both sides begin with, the aligned pairs after them, and the shared last words."""
    head, tail = _shared_plain_ends(reference, hypothesis)
    said, heard = reference[head : len(reference) - tail], hypothesis[head : len(hypothesis) - tail]
    # A run of slots that are written alike is never cut, so it can be of any length.
    found = closest(joined(said), joined(heard), alike=as_written(said) == as_written(heard))
    return as_written(reference[:head]), found, as_written(reference[len(reference) - tail :])


def _edits(found: list[Pair]) -> tuple[int, int, int]:
    """Substitutions, deletions and insertions."""
    wrong = [pair for pair in found if pair[0] != pair[1]]
    deletions, insertions = sum(not heard for _, heard in wrong), sum(not said for said, _ in wrong)
    return len(wrong) - deletions - insertions, deletions, insertions


@lru_cache(maxsize=10_000)
def _shortest_reading(slot: Slot) -> list[str]:
    return [slot] if isinstance(slot, str) else [word for word, _ in closest(slot.lattice, joined([])) if word]


def _shared_plain_ends(reference: Slots, hypothesis: Slots) -> tuple[int, int]:
    most = min(len(reference), len(hypothesis))
    head = tail = 0
    while head < most and isinstance(reference[head], str) and reference[head] == hypothesis[head]:
        head += 1
    while head + tail < most and isinstance(reference[~tail], str) and reference[~tail] == hypothesis[~tail]:
        tail += 1
    return head, tail


def _align_plain(said: list[str], heard: list[str]) -> Aligned:
    """Count the fewest edits between plain words. Ties go to the fewest substitutions, and so the most matches."""
    if said == heard:
        return Aligned(said, heard, 0, 0, 0)
    error = len(said) + len(heard) + 1
    errors, substitutions = divmod(Levenshtein.distance(said, heard, weights=(error, error, error + 1)), error)
    deletions = (errors - substitutions + len(said) - len(heard)) // 2
    return Aligned(said, heard, substitutions, deletions, errors - substitutions - deletions)
