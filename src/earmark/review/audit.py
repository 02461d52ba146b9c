"""Auditing a corpus's own references, at the places where most engines agree on other words."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

import regex

from earmark.methodologies import markup
from earmark.review import places, words
from earmark.review.clips import Clip
from earmark.review.places import Aligned, Judge, Span
from earmark.review.progress import ROUND_WINDOWS, Asked, Round
from earmark.review.records import CANNOT_TELL
from earmark.review.windows import question


def next_round(clips: Sequence[Clip], count: int | None = None) -> Round:
    """Return the open questions on that many clips that have any, in the corpus's seeded order."""
    doubted = list(islice(filter(None, (list(_questions(clip)) for clip in clips)), count or ROUND_WINDOWS))
    return Round([each[0].clip for each in doubted], [asked for each in doubted for asked in each], len(doubted))


def corrected(clip: Clip) -> str:
    """Return the reference with the audit's answers in it. Its other words, punctuation and tags stay as they are."""
    text, draft = str(clip.reference), clip.draft.words
    spans = words.read(text, clip.language, words.OF_REFERENCE).spans
    latest: list[tuple[Span, str]] = []
    for asked, answer in reversed(clip.answered):
        span = asked.start, asked.end
        if all(places.apart(span, other) for other, _ in latest):
            latest.append((span, str(answer.words)))
    for (start, end), new in sorted(latest, reverse=True):
        old = words.joined(draft[start:end])
        if new != CANNOT_TELL and not Judge(clip.scorer, draft, (start, end)).accepts(old, new):
            first = spans[start][0] if start < len(spans) else len(text)
            text = f"{text[:first]} {new} {text[spans[end - 1][1] if end > start else first :]}"
    return " ".join(text.split()) if text != clip.reference else text


def _questions(clip: Clip) -> Iterator[Asked]:
    draft, reference = clip.draft.words, str(clip.reference)
    spans = words.read(reference, clip.language, words.OF_REFERENCE).spans
    aligned = [Aligned(draft, heard) for heard in clip.heard.values()]
    asked = [(each.start, each.end) for each, _ in clip.answered]
    # A difference that only one engine has would widen the place, and is no doubt about the reference.
    for span in places.merged(_shared(aligned)):
        start, end = span
        written = reference[spans[start - 1][1] if start else 0 : spans[end][0] if end < len(spans) else None]
        if any(places.contains(each, span) for each in asked) or "{" in written or _has_gap(written, clip.language):
            continue
        judge, own = Judge(clip.scorer, draft, span), words.joined(draft[start:end])
        readings = {each: words.joined(each.reading(span)) for each in aligned}
        others = {each: reading for each, reading in readings.items() if not judge.accepts(own, reading)}
        if len(others) <= len(aligned) / 2:
            continue
        # Engines may agree against one word of a place, and still differ on the words beside it.
        parts = [span, *((at, at + 1) for at in range(start, end))]
        if any(_most_agreeing(clip, part, others, whole=part == span) > max(len(aligned) / 2, 1) for part in parts):
            yield Asked(clip, question(clip.draft, 0, span, [own, *others.values()], clip.scorer))


def _most_agreeing(clip: Clip, span: Span, texts: Iterable[Aligned], *, whole: bool) -> int:
    """Return how many of the texts at most agree on other words than the reference has in this span."""
    judge, own = Judge(clip.scorer, clip.draft.words, span), words.joined(clip.draft.words[span[0] : span[1]])
    readings = (words.joined(each.reading(span, whole, whole)) for each in texts)
    others = [reading for reading in readings if not judge.accepts(own, reading)]
    return max((sum(judge.accepts(one, other) for other in others) for one in set(others)), default=0)


def _shared(aligned: Sequence[Aligned]) -> Iterator[Span]:
    """Yield each difference from the reference at which, or right beside which, most of the engines differ from it."""
    differing = [{at for start, end in each.differences for at in range(start, end + 1)} for each in aligned]
    for each in aligned:
        for start, end in each.differences:
            engines = sum(not positions.isdisjoint(range(start, end + 1)) for positions in differing)
            if engines > len(aligned) / 2:
                yield start, end


def _has_gap(written: str, lang: str) -> bool:
    return bool(markup.withheld().search(written) or regex.search(markup.fragment(lang), written))
