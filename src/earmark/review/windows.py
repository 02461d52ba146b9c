"""A window is what is reviewed as one: a short clip, or some fifty words of a long one."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from earmark.io.digests import digest
from earmark.methodologies import Methodology
from earmark.review.places import Aligned, Judge, Span, apart, contains, merged, replaced
from earmark.review.records import CANNOT_TELL, Answer, Draft, Question
from earmark.review.words import joined, read


class Settled(NamedTuple):
    span: Span
    words: str
    offered: list[str]
    certain: list[tuple[Span, list[str]]]  # these words or, after "cannot tell", the earlier answers within the span


class Window:
    def __init__(
        self,
        draft: Draft,
        number: int,
        texts: Mapping[str, Sequence[str]],
        answered: Iterable[tuple[Question, Answer]],
        scorer: Methodology,
    ) -> None:
        """`texts` holds each engine's words in this window, and `answered` its questions, the latest answer last."""
        self._draft, self._number, self._scorer = draft, number, scorer
        self.words = draft.words[draft.cuts[number] : draft.cuts[number + 1]]
        self._aligned = {engine: Aligned(self.words, words) for engine, words in texts.items()}
        self.checked: str | None = None  # the answer to a check in full
        self.sittings: set[str] = set()
        self._settled: list[Settled] = []
        for question, answer in answered:
            self.sittings.add(answer.sitting)
            span = question.start, question.end
            if question.full:
                self.checked = answer.words
            # A wider place replaces those that it touches. Of two equal ones, the later counts.
            elif not any(contains(each.span, span) and each.span != span for each in self._settled):
                others = [each for each in self._settled if apart(each.span, span)]
                said = str(answer.words)
                certain = self._certain(span) if said == CANNOT_TELL else [(span, [said])]
                self._settled = sorted([*others, Settled(span, said, question.readings, certain)])

    @property
    def is_lone(self) -> bool:
        """Whether it has no two texts that could disagree, so that only a check in full gives it a reference."""
        return len(self._aligned) < 2 and len(self._draft.texts) < 2

    @cached_property
    def unjudged(self) -> dict[str, list[Span]]:
        """The places where an engine wrote something that the reviewer was never offered, for each engine with any."""
        if self.checked is not None:
            return {}
        found = {engine: self._unjudged(aligned, self._settled) for engine, aligned in self._aligned.items()}
        return {engine: spans for engine, spans in found.items() if spans}

    def full_check(self) -> Question:
        return Question(self._draft.id, self._number, 0, len(self.words), [joined(self.words)], [], full=True)

    def questions(self) -> list[Question]:
        found, unjudged = [], [span for spans in self.unjudged.values() for span in spans]
        for span in self._places(self._aligned, self._settled):
            if any(contains(span, each) for each in unjudged):
                # What the reviewer chose here before is one more reading, and is not marked.
                so_far = replaced(self.words, self._certain(span), span)
                readings = [joined(so_far), *(joined(each.reading(span)) for each in self._aligned.values())]
                found.append(question(self._draft, self._number, span, readings, self._scorer))
        return found

    def reference(self, engines: Collection[str]) -> str:
        """Return the words as settled. Where the reviewer could not tell, each of these engines' readings is right.

        An answer counts only where one of them disputes the draft. Elsewhere an error is one that they all share, and
        `without_the_check` already estimates those.
        """
        if self.checked is not None:
            return self._either((0, len(self.words)), engines) if self.checked == CANNOT_TELL else self.checked
        changes: list[tuple[Span, list[str]]] = []
        disputed = self._disputed(engines) if self._settled else []
        for span, said, _, certain in self._settled:
            if not all(apart(span, each) for each in disputed):
                changes += self._left_open(span, certain, engines) if said == CANNOT_TELL else certain
        return joined(replaced(self.words, changes))

    @property
    def untold(self) -> int:
        """The number of places at which the reviewer could not tell."""
        answers = [each.words for each in self._settled] if self.checked is None else [self.checked]
        return answers.count(CANNOT_TELL)

    def without_the_check(self, engines: Collection[str]) -> str:
        """Return the reference that a window which was checked would have had from these engines' disputes alone."""
        truth = Aligned(self.words, read(self.checked or "", self._scorer.lang).words)
        disputed = self._disputed(engines)
        places = (span for span in self._places(engines, []) if any(contains(span, each) for each in disputed))
        return joined(replaced(self.words, ((span, truth.reading(span)) for span in places)))

    def _certain(self, span: Span) -> list[tuple[Span, list[str]]]:
        return [change for each in self._settled for change in each.certain if contains(span, change[0])]

    def _left_open(
        self, span: Span, certain: list[tuple[Span, list[str]]], engines: Collection[str]
    ) -> Iterator[tuple[Span, list[str]]]:
        """Yield the certain answers within a place that could not be told, and every engine's reading around them."""
        # The readings take in a word on each side, which a number may need, as in "$5 million".
        start, end = max(span[0] - 1, 0), min(span[1] + 1, len(self.words))
        for at, change in enumerate(certain):
            before = start, change[0][0]
            yield before, [self._either(before, engines, with_first=not at, with_last=False)]
            yield change
            start = change[0][1]
        yield (start, end), [self._either((start, end), engines, with_first=not certain)]

    def _disputed(self, engines: Collection[str]) -> list[Span]:
        return [span for engine in self._aligned.keys() & engines for span in self._unjudged(self._aligned[engine], [])]

    def _places(self, engines: Collection[str], settled: list[Settled]) -> list[Span]:
        differences = (span for engine in self._aligned.keys() & engines for span in self._aligned[engine].differences)
        return merged([*differences, *(each.span for each in settled)])

    def _unjudged(self, aligned: Aligned, settled: list[Settled]) -> list[Span]:
        found = []
        for span in merged([*aligned.differences, *(each.span for each in settled)]):
            judge, reading = Judge(self._scorer, self.words, span), joined(aligned.reading(span))
            inside = [each for each in settled if contains(span, each.span)]
            if inside and inside[0].span == span:
                known = [reading] if inside[0].words == CANNOT_TELL else [inside[0].words, *inside[0].offered]
            else:
                offered = ((each.span, [_any_of([each.words, *each.offered])]) for each in inside)
                known = [joined(replaced(self.words, offered, span))]
            if reading not in known and not any(judge.accepts(each, reading) for each in known):
                found.append(span)
        return found

    def _either(self, span: Span, engines: Collection[str], **ends: bool) -> str:
        return _any_of(
            [joined(self._aligned[engine].reading(span, **ends)) for engine in self._aligned.keys() & engines]
        )


def question(draft: Draft, window: int, span: Span, readings: Collection[str], scorer: Methodology) -> Question:
    """Return the question that offers each distinct reading once, in an order that has nothing to do with engines."""
    judge = Judge(scorer, draft.words[draft.cuts[window] : draft.cuts[window + 1]], span)
    choices = set(judge.in_one_spelling(judge.distinct(readings)))
    shuffled = sorted(choices, key=lambda text: digest(draft.id, span, text))
    return Question(draft.id, window, *span, shuffled, sorted(set(readings)))


def _any_of(readings: Iterable[str]) -> str:
    # Among choices "@" means nothing, so the spoken sign is written in its wide form.
    choices = {"＠" if each == "@" else each or "@" for each in readings} - {CANNOT_TELL}
    return "{ " + " / ".join(sorted(choices)) + " }" if len(choices) > 1 else "".join(choices - {"@"})
