"""Where texts differ from a draft, and how a draft is made from all of them."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

from rapidfuzz.distance import Levenshtein

from earmark.io.digests import digest
from earmark.methodologies import Methodology, alignment
from earmark.review.words import joined

# A run of the draft's words, from a position up to another. It is empty where words were only inserted.
Span = tuple[int, int]

# One agreed word between two differences may match by chance, so it takes this many to part two places.
ANCHOR_WORDS = 2


class Aligned:
    """One text, aligned to a draft."""

    def __init__(self, draft: Sequence[str], words: Sequence[str]) -> None:
        self.words, self.differences = words, list[Span]()
        # For each position of the draft: the position in the text before, and after, any words inserted there.
        self.before, self.after = [0] * (len(draft) + 1), [0] * (len(draft) + 1)
        for block in alignment.align(draft, words).as_opcodes():
            start, end, own_start, own_end = block.src_start, block.src_end, block.dest_start, block.dest_end
            if block.tag != "equal":
                self.differences.append((start, end))
            for step in range(1, end - start + 1):
                self.before[start + step] = self.after[start + step] = min(own_start + step, own_end)
            self.after[end] = own_end

    def reading(self, span: Span, with_first: bool = True, with_last: bool = True) -> list[str]:
        """Return the text's words there. The flags say whether words inserted at the span's two ends belong to it."""
        start = (self.before if with_first else self.after)[span[0]]
        end = (self.after if with_last else self.before)[span[1]]
        return list(self.words[start:end])


def merged(spans: Iterable[Span]) -> list[Span]:
    places: list[Span] = []
    for start, end in sorted(spans):
        if places and not apart(places[-1], (start, end)):
            places[-1] = places[-1][0], max(end, places[-1][1])
        else:
            places.append((start, end))
    return places


def apart(one: Span, other: Span) -> bool:
    """Return whether two spans are far enough from each other to be two places."""
    return max(one[0], other[0]) - min(one[1], other[1]) >= ANCHOR_WORDS


def contains(outer: Span, inner: Span) -> bool:
    return outer[0] <= inner[0] and inner[1] <= outer[1]


def replaced(
    draft: Sequence[str], changes: Iterable[tuple[Span, Sequence[str]]], within: Span | None = None
) -> list[str]:
    """Return the draft, or a span of it, with other words at some places. The places must be in order."""
    words: list[str] = []
    done, stop = within or (0, len(draft))
    for (start, end), new in changes:
        words += [*draft[done:start], *new]
        done = end
    return [*words, *draft[done:stop]]


class Judge:
    """Says whether two readings of a place are the same speech, by the methodology."""

    def __init__(self, scorer: Methodology, draft: Sequence[str], span: Span) -> None:
        # The neighbours matter: the 9 of "june 9" may be "ninth".
        self._scorer, self._around = scorer, (draft[max(span[0] - 1, 0) : span[0]], draft[span[1] : span[1] + 1])

    def accepts(self, reference: str, reading: str) -> bool:
        before, after = self._around
        pair = (joined([*before, text, *after]) for text in (reference, reading))
        return reference == reading or not self._scorer.count(*pair).errors

    def distinct(self, readings: Iterable[str]) -> list[str]:
        """Keep one of each set of readings that are the same speech. Prefer words, which are more exact than digits."""
        kept: list[str] = []
        for reading in sorted(set(readings), key=lambda text: (_has_digits(text), digest(text))):
            if not any(self.accepts(other, reading) for other in kept):
                kept.append(reading)
        return kept

    def in_one_spelling(self, readings: Sequence[str]) -> list[str]:
        """Where some readings spell their numbers out, spell them out in all, so that style gives no engine away."""
        model = next((text for text in readings if text and not _has_digits(text)), None)
        if model is None:
            return list(readings)
        spelled = (joined(self._scorer.normalized(model, text)[1]) if _has_digits(text) else text for text in readings)
        # A word with a star has the model's sound and another value, and only the digits show that.
        return [
            new if "*" not in new and self.accepts(new, old) else old
            for new, old in zip(spelled, readings, strict=True)
        ]


def consensus(texts: Sequence[Sequence[str]], scorer: Methodology, seed: str) -> list[str]:
    """Return the texts' common words and, at each place where they differ, the reading that is closest to all."""
    if not texts:
        return []
    pivot = _central(texts, seed)
    aligned = [Aligned(pivot, words) for words in texts]
    changes = []
    for span in merged(span for each in aligned for span in each.differences):
        readings = [each.reading(span) for each in aligned]
        best = _central(readings, f"{seed} {span}")
        if _has_digits(text := joined(best)):
            # "2" accepts both «два» and «двух», so it would hide that two other engines disagree.
            judge, spelled = Judge(scorer, pivot, span), (each for each in readings if not _has_digits(joined(each)))
            best = next((each for each in sorted(spelled, key=digest) if judge.accepts(joined(each), text)), best)
        changes.append((span, best))
    return replaced(pivot, changes)


def cuts(draft: Sequence[str], texts: Sequence[Sequence[str]], windows: int) -> list[int]:
    """Return the edges of that many windows of about equal length. An edge is among agreed words, if any are near."""
    if windows == 1:
        return [0, len(draft)]
    places = merged(span for words in texts for span in Aligned(draft, words).differences)
    free = {at for (_, end), (start, _) in pairwise([(0, 0), *places, (len(draft), 0)]) for at in range(end + 1, start)}
    edges, reach = [0], len(draft) // windows // 3
    for even in (len(draft) * number // windows for number in range(1, windows)):
        near = free.intersection(range(even - reach, even + reach + 1))
        edges.append(min(sorted(near), key=lambda at: abs(at - even), default=even))
    return [*edges, len(draft)]


def _central(texts: Sequence[Sequence[str]], seed: str) -> Sequence[str]:
    """Return the text with the least distance to all. A hash breaks ties, so that they favour no engine."""
    distances = {tuple(text): sum(Levenshtein.distance(text, other) for other in texts) for text in texts}
    closest = [text for text, distance in distances.items() if distance == min(distances.values())]
    return closest[0] if len(closest) == 1 else min(closest, key=lambda text: digest(seed, text))


def _has_digits(text: str) -> bool:
    return any(map(str.isdigit, text))
