"""One clip under review: its draft, its windows, and the engines' texts cut to them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from statistics import median_low

from earmark import methodologies
from earmark.io.digests import digest
from earmark.methodologies import Definition, Methodology
from earmark.review import places, words
from earmark.review.places import Aligned
from earmark.review.records import Answer, Draft, Question, Records
from earmark.review.windows import Window
from earmark.store.forgotten import Source

WINDOW_WORDS, LONGEST_WHOLE_WORDS = 50, 100


@dataclass(eq=False)
class Clip:
    source: Source
    language: str
    reference: str | None  # the corpus's own
    texts: Mapping[str, str]  # by engine
    records: Records
    definition: Definition  # for a draft that is yet to be made

    def __post_init__(self) -> None:
        audit_of = None if self.reference is None else digest(self.reference)[:16]
        self._audit_of, self._drafts = audit_of, [each for each in self.records.drafts if each.audit_of == audit_of]
        self._windows: dict[int, Window] = {}
        self._cuts: dict[str, list[int]] = {}  # where the windows begin in each text that has been cut

    @property
    def is_begun(self) -> bool:
        return bool(self._drafts)

    @cached_property
    def window_count(self) -> int:
        if self._drafts:
            return len(self.draft.cuts) - 1
        length = median_low([*map(words.count, self.texts.values())] or [0])
        return 1 if length <= LONGEST_WHOLE_WORDS or self._audit_of else round(length / WINDOW_WORDS)

    @cached_property
    def draft(self) -> Draft:
        """The earliest stored draft, or else a new one: the corpus's reference, or the consensus of the engines."""
        if self._drafts:
            return self._drafts[0]
        if self.reference is not None:
            said = words.read(self.reference, self.language, words.OF_REFERENCE).words
            return Draft(str(self.source.sha256), said, [0, len(said)], [], self.definition.stored(), self._audit_of)
        texts, scorer = list(self.heard.values()), methodologies.load(self.definition, self.language)
        agreed = places.consensus(texts, scorer, str(self.source.sha256))
        cuts = places.cuts(agreed, texts, self.window_count)
        return Draft(str(self.source.sha256), agreed, cuts, sorted(map(_digest, texts)), self.definition.stored())

    @cached_property
    def scorer(self) -> Methodology:
        return methodologies.load(Definition.restored(self.draft.methodology), self.language)

    @cached_property
    def heard(self) -> dict[str, list[str]]:
        return {engine: words.read(text, self.language).words for engine, text in self.texts.items()}

    @cached_property
    def drafted_from(self) -> set[str]:
        """The engines whose texts the draft was made from."""
        return {engine for engine, heard in self.heard.items() if _digest(heard) in self.draft.texts}

    @cached_property
    def answered(self) -> list[tuple[Question, Answer]]:
        """The answered questions, as they stand in this draft. A colleague with other engines may have made another."""
        others = {draft.id: (draft, Aligned(draft.words, self.draft.words)) for draft in self._drafts[1:]}
        found = []
        for question, answer in self.records.answered:
            if question.draft in others:
                found += [(moved, answer) for moved in self._moved(question, *others[question.draft])]
            elif self._drafts and question.draft == self.draft.id:
                found.append((question, answer))
        return found

    def window(self, number: int) -> Window:
        if number not in self._windows:
            texts = {engine: self.heard[engine][at[number] : at[number + 1]] for engine, at in self._edges.items()}
            answered = (each for each in self.answered if each[0].window == number)
            self._windows[number] = Window(self.draft, number, texts, answered, self.scorer)
        return self._windows[number]

    def cut(self, text: str, numbers: Sequence[int]) -> str:
        """Return the parts of an engine's text that lie in these windows, as it wrote them."""
        if len(numbers) == self.window_count:
            return text
        if text not in self._cuts:
            heard, spans = words.read(text, self.language)
            starts = [0, *(start for start, _ in spans[1:]), len(text)]
            self._cuts[text] = [starts[edge] for edge in self._edges_of(heard)]
        at = self._cuts[text]
        return " ".join(text[at[number] : at[number + 1]].strip() for number in numbers).strip()

    @cached_property
    def _edges(self) -> dict[str, list[int]]:
        return {engine: self._edges_of(heard) for engine, heard in self.heard.items()}

    def _edges_of(self, heard: list[str]) -> list[int]:
        if self.window_count == 1:
            return [0, len(heard)]
        after = Aligned(self.draft.words, heard).after
        return [0, *(after[cut] for cut in self.draft.cuts[1:-1]), len(heard)]

    def _moved(self, question: Question, other: Draft, aligned: Aligned) -> Iterator[Question]:
        """Yield the same question about this draft, unless it has no one place here."""
        first = other.cuts[question.window]
        span = first + question.start, first + question.end
        near = (each for each in aligned.differences if each[0] <= span[1] and span[0] <= each[1])
        if not all(places.contains(span, each) for each in near):
            return
        start, end, cuts = aligned.before[span[0]], aligned.after[span[1]], self.draft.cuts
        for number, window in enumerate(pairwise(cuts)):
            if window == (start, end) or (places.contains(window, (start, end)) and not question.full):
                yield replace(
                    question, draft=self.draft.id, window=number, start=start - window[0], end=end - window[0]
                )
                return


def _digest(heard: Sequence[str]) -> str:
    return digest(heard)[:12]
