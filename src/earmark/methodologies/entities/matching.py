"""Pairing the entities of a reference with those at their place in a hypothesis."""

from bisect import bisect_left
from collections.abc import Iterator
from itertools import groupby, islice
from typing import NamedTuple

from earmark.methodologies import alignment
from earmark.methodologies.entities.finder import Parsed
from earmark.methodologies.entities.lexicon import Lexicon
from earmark.methodologies.entities.speech import differ, differ_only_in, same_speech
from earmark.methodologies.entities.tokens import WITHHELD, Token
from earmark.methodologies.v3.gaps import MOST_WORDS

# The items of the reference and of the hypothesis that lie between two matching words.
Gap = tuple[range, range]
REACH = 4
CONTEXT, PROOFS = 4, 5
NEIGHBOURS = 2


class Verdict(NamedTuple):
    right: set[int]  # items of the reference, including plain words
    spurious: set[int]  # items of the hypothesis
    gaps: list[Gap]


def gaps(reference: list[str], hypothesis: list[str]) -> list[Gap]:
    found = []
    for equal, group in groupby(alignment.align(reference, hypothesis).as_opcodes(), key=lambda op: op.tag == "equal"):
        if not equal:
            ops = list(group)
            found.append((range(ops[0].src_start, ops[-1].src_end), range(ops[0].dest_start, ops[-1].dest_end)))
    return found


def match(said: Parsed, heard: Parsed, known: Lexicon) -> Verdict:
    verdict = Verdict(set(range(len(said.keys))), set(), gaps(said.keys, heard.keys))
    for gap in verdict.gaps:
        rows, columns = gap
        if not (any(map(said.counted, rows)) or any(map(heard.counted, columns))):
            verdict.right.difference_update(rows)
            continue
        for rest in _unmatched(said, heard, gap, known):
            verdict.right.difference_update(rest[0])
            _count_extras(said, heard, rest, verdict)
    if known.version > 1:
        _reconsider(said, heard, verdict, known)
    return verdict


def _reconsider(said: Parsed, heard: Parsed, verdict: Verdict, known: Lexicon) -> None:
    """Clear the entities of each stretch in which the methodology finds errors only in plain words.

    It reads numbers by the words around them, as in "World War I", and in languages that have no lexicon here.
    """
    for rows, columns in _joined(verdict.gaps):
        wrong = [row for row in rows if said.counted(row) and row not in verdict.right]
        if not wrong and verdict.spurious.isdisjoint(columns):
            continue
        before, after = min(NEIGHBOURS, rows.start), min(NEIGHBOURS, len(said.keys) - rows.stop)
        ours, theirs = (range(items.start - before, items.stop + after) for items in (rows, columns))
        sides = (said, ours), (heard, theirs)
        plain = {side.keys[item] for side, items in sides for item in items if item not in side.entities}
        if differ_only_in(plain, said.tokens_of(ours), heard.tokens_of(theirs), known):
            verdict.right.update(wrong)
            verdict.spurious.difference_update(columns)


def _joined(found: list[Gap]) -> list[Gap]:
    """Join the gaps that have too few matching items between them to give each its neighbours."""
    joined: list[Gap] = []
    for rows, columns in found:
        first = joined.pop() if joined and rows.start - joined[-1][0].stop < NEIGHBOURS else (rows, columns)
        joined.append((range(first[0].start, rows.stop), range(first[1].start, columns.stop)))
    return joined


def plainly_differ(said: Parsed, heard: Parsed, found: list[Gap], known: Lexicon) -> bool:
    """Return whether the reader rejects several isolated substitutions. It need not then read the whole text."""

    def around(side: Parsed, items: range) -> list[Token]:
        return side.tokens_of(range(items.start - CONTEXT, items.stop + CONTEXT))

    faults = (
        rows
        for (before, _), (rows, columns), (after, _) in zip(found, found[1:], found[2:], strict=False)
        if len(rows) == len(columns) == 1
        and min(rows.start - before.stop, after.start - rows.stop) > CONTEXT
        and said.keys[rows.start].isalpha()
        and heard.keys[columns.start].isalpha()
        and differ(around(said, rows), around(heard, columns), known)
    )
    return len(list(islice(faults, PROOFS))) == PROOFS


def _runs(side: Parsed, items: range) -> list[range]:
    """Return the runs of adjoining entities among these items."""
    runs: list[range] = []
    for item in filter(side.entities.__contains__, items):
        joins = runs and runs[-1].stop == item and side.adjoins(item - 1)
        runs.append(range(runs.pop().start if joins else item, item + 1))
    return runs


def _unmatched(said: Parsed, heard: Parsed, gap: Gap, known: Lexicon) -> Iterator[Gap]:
    """Yield what remains of a gap after removing the entities that match, by value or else by pronunciation."""
    for rows, columns in _without(gap, _by_value(said, heard, gap)):
        if not (any(map(said.counted, rows)) or any(map(heard.counted, columns))):
            yield rows, columns
        elif not same_speech(said.tokens_of(rows), heard.tokens_of(columns), known):
            yield from _without((rows, columns), _by_speech(said, heard, (rows, columns), known))


def _near(gap: Gap, row: int) -> range:
    """Return the columns that an alignment of the gap could pair with this row at little extra cost."""
    rows, columns = gap
    opposite, slack = columns.start + row - rows.start, len(columns) - len(rows)
    return range(opposite + min(slack, 0) - REACH, opposite + max(slack, 0) + REACH + 1)


def _by_value(said: Parsed, heard: Parsed, gap: Gap) -> Iterator[Gap]:
    """Pair each entity with the first nearby one that shares a value and follows the previous pair."""
    places: dict[str, list[int]] = {}
    for column in filter(heard.entities.__contains__, gap[1]):
        for value in heard.entities[column].values:
            places.setdefault(value, []).append(column)
    free = gap[1].start
    for row in filter(said.entities.__contains__, gap[0]):
        near = _near(gap, row)
        sharing = (places.get(value, []) for value in said.entities[row].values)
        firsts = [each[at] for each in sharing if (at := bisect_left(each, max(free, near.start))) < len(each)]
        if firsts and (column := min(firsts)) in near:
            yield range(row, row + 1), range(column, column + 1)
            free = column + 1


def _by_speech(said: Parsed, heard: Parsed, gap: Gap, known: Lexicon) -> Iterator[Gap]:
    runs, others = _runs(said, gap[0]), _runs(heard, gap[1])
    if runs and others and len(runs) != len(others):
        # One side may have a word inside its number: "1700 and 14".
        rows, columns = (range(each[0].start, each[-1].stop) for each in (runs, others))
        if same_speech(said.tokens_of(rows), heard.tokens_of(columns), known):
            yield rows, columns
            return
    for run in runs:
        for index, other in enumerate(others[:REACH]):
            if other.start in _near(gap, run.start) and same_speech(said.tokens_of(run), heard.tokens_of(other), known):
                yield run, other
                del others[: index + 1]
                break


def _without(gap: Gap, pairs: Iterator[Gap]) -> Iterator[Gap]:
    row, column = gap[0].start, gap[1].start
    for rows, columns in pairs:
        yield range(row, rows.start), range(column, columns.start)
        row, column = rows.stop, columns.stop
    yield range(row, gap[0].stop), range(column, gap[1].stop)


def _count_extras(said: Parsed, heard: Parsed, gap: Gap, verdict: Verdict) -> None:
    """Count extra entities in the hypothesis: each makes a neighbour wrong, replaces a wrong one, or is spurious."""
    rows, columns = gap
    if len(said.keys) > 1 and len(columns) <= MOST_WORDS and WITHHELD in said.keys[rows.start : rows.stop]:
        return
    wrong = sum(map(said.counted, rows))
    for run in _runs(heard, columns):
        extra = list(filter(heard.counted, run))
        spoiled = set()
        if extra and not rows:
            if extra[0] == columns.start and heard.adjoins(columns.start - 1):
                spoiled.add(rows.start - 1)
            if extra[-1] == columns.stop - 1 and heard.adjoins(columns.stop - 1):
                spoiled.add(rows.start)
        if spoiled := set(filter(said.counted, spoiled)):
            verdict.right.difference_update(spoiled)
        elif extra and wrong:
            wrong -= min(wrong, len(extra))
        else:
            verdict.spurious.update(extra)
