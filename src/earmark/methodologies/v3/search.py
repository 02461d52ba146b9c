"""The closest pair of readings of two lattices."""

from collections.abc import Sequence
from heapq import heappop, heappush
from itertools import groupby

from earmark.methodologies import alignment
from earmark.methodologies.v3.lattice import Arc, Lattice, Word

# One integer cost ranks alignments by fewest errors, then fewest mismatched marks, most matches, shortest readings.
STEP = 1 << 14
ERROR, CLASH, MATCH = STEP**4, STEP**3 * 2, -(STEP**2)
SUBSTITUTION, DELETION, INSERTION = ERROR + STEP, ERROR, ERROR + 1
UNREACHED = ERROR << 33  # more errors than any pair of texts can have

Pair = tuple[Word | None, Word | None]


class SparseRow(dict[int, int]):
    """A row of costs by hypothesis node, which stores only the few nodes under the cost limit."""

    def __missing__(self, node: int) -> int:
        return UNREACHED


def closest(reference: Lattice, hypothesis: Lattice, *, alike: bool = False) -> list[alignment.Pair]:
    """Return the aligned words of the closest pair of readings. A match has the same word on both sides.

    `alike` says that few errors are expected. It selects a search that is linear in that case, with the same result.
    """
    into, into_hypothesis = _incoming(reference), _incoming(hypothesis)
    table = _low_costs(into, hypothesis) if alike else _costs(into, hypothesis)
    pairs: list[Pair] = []
    node = (reference.end, hypothesis.end)
    while node != (0, 0):
        node, pair = _step_back(table, into[node[0]], into_hypothesis[node[1]], node)
        if pair != (None, None):
            pairs.append(pair)
    return _words(pairs[::-1])


def _incoming(lattice: Lattice) -> list[list[Arc]]:
    arcs: list[list[Arc]] = [[] for _ in range(lattice.end + 1)]
    for arc in lattice.arcs:
        arcs[arc[1]].append(arc)
    return arcs


def _cost(said: Word, heard: Word) -> int:
    if said.forms.isdisjoint(heard.forms):
        return SUBSTITUTION
    if said.mark == heard.mark:
        return MATCH
    return CLASH if (said.mark and heard.mark) or said.needs_mark or heard.needs_mark else MATCH


def _costs(into: list[list[Arc]], hypothesis: Lattice) -> list[list[int]]:
    """Return the least cost of reaching each pair of nodes."""
    words = [(source, target, word.forms, word) for source, target, word in hypothesis.arcs if word]
    steps = [(source, target, INSERTION if word else 0) for source, target, word in hypothesis.arcs]
    table: list[list[int]] = []
    for arcs in into:
        row = [] if arcs else [UNREACHED if table else 0] + [UNREACHED] * hypothesis.end
        for origin, _, said in arcs:
            above, skip = table[origin], DELETION if said else 0
            skipped = [cost + skip for cost in above]
            row = list(map(min, row, skipped)) if row else skipped
            if said:
                differs = said.forms.isdisjoint
                for source, target, forms, heard in words:
                    if (cost := above[source] + (SUBSTITUTION if differs(forms) else _cost(said, heard))) < row[target]:
                        row[target] = cost
        for source, target, step in steps:
            if (cost := row[source] + step) < row[target]:
                row[target] = cost
        table.append(row)
    return table


def _low_costs(into: list[list[Arc]], hypothesis: Lattice) -> list[SparseRow]:
    """Return `_costs` only up to a limit, which doubles until every cheapest alignment stays under it."""
    out_of: list[list[Arc]] = [[] for _ in range(hypothesis.end + 1)]
    for arc in hypothesis.arcs:
        out_of[arc[0]].append(arc)
    limit = ERROR // 2
    while True:
        table = _costs_up_to(limit, into, out_of)
        # Only matches lower a cost, so no part of an alignment costs more than the whole without its matches.
        if table[-1][hypothesis.end] - MATCH * len(into) <= limit or limit > UNREACHED:
            return table
        limit = 2 * limit + ERROR // 2


def _costs_up_to(limit: int, into: list[list[Arc]], out_of: list[list[Arc]]) -> list[SparseRow]:
    table: list[SparseRow] = []
    for arcs in into:
        arrivals = [] if table else [(0, 0)]
        for origin, _, said in arcs:
            for source, cost in table[origin].items():
                heappush(arrivals, (source, cost + (DELETION if said else 0)))
                for _, target, heard in out_of[source]:
                    if said and heard:
                        heappush(arrivals, (target, cost + _cost(said, heard)))
        row = SparseRow()
        # Nodes come off the heap in reading order, each with its lowest cost first.
        while arrivals:
            node, cost = heappop(arrivals)
            if cost <= limit and node not in row:
                row[node] = cost
                for _, target, heard in out_of[node]:
                    heappush(arrivals, (target, cost + (INSERTION if heard else 0)))
        table.append(row)
    return table


def _step_back(
    table: Sequence[list[int] | SparseRow], said_arcs: list[Arc], heard_arcs: list[Arc], node: tuple[int, int]
) -> tuple[tuple[int, int], Pair]:
    row, column = node
    here = table[row][column]
    for origin, _, said in said_arcs:
        for source, _, heard in heard_arcs:
            if said and heard and table[origin][source] + _cost(said, heard) == here:
                return (origin, source), (said, heard)
        if table[origin][column] + (DELETION if said else 0) == here:
            return (origin, column), (said, None)
    for source, _, heard in heard_arcs:
        if table[row][source] + (INSERTION if heard else 0) == here:
            return (row, source), (None, heard)
    raise AssertionError("A lattice has no reading from its start to its end.")


def _words(pairs: list[Pair]) -> list[alignment.Pair]:
    """Return the pairs as text. A numeral whose words match but whose marks differ gets one substitution.

    `5-10` and `510` can both be read "five ten", but differ in value. A numeral that has an error gets no further one.
    """

    def cost(pair: Pair) -> int:
        return _cost(pair[0], pair[1]) if pair[0] and pair[1] else ERROR

    marks = [False, *(any(word and word.mark for word in pair) for pair in pairs), False]

    def in_numeral(at: int) -> bool:
        """Return whether the pair is in a numeral, counting an unmarked "and" or "point" between marked words."""
        return marks[at + 1] or (marks[at] and marks[at + 2] and cost(pairs[at]) == MATCH)

    aligned: list[alignment.Pair] = []
    for _, group in groupby(range(len(pairs)), key=in_numeral):
        stretch = [pairs[at] for at in group]
        uncounted_clash = max(map(cost, stretch)) == CLASH
        for said, heard in stretch:
            if said and heard and (shared := said.forms & heard.forms):
                word = said.usual if said.usual in shared else min(shared)
                aligned.append((word, f"{word}*" if uncounted_clash else word))
                uncounted_clash = False
            else:
                aligned.append((said.usual if said else "", heard.usual if heard else ""))
    return aligned
