"""How far the review of a corpus has come, and what it asks next.

Windows are reviewed in one seeded order, and only a finished start of that order counts. That start is a random
sample, so the usual statistics hold.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from earmark.io.digests import digest
from earmark.review import words
from earmark.review.clips import Clip
from earmark.review.records import CANNOT_TELL, Question
from earmark.review.windows import Window

ROUND_WINDOWS = 60
# The fifth window is checked in full, and every tenth after it.
CHECK_EVERY, FIRST_CHECK = 10, 4
CONTEXT_WORDS = 2
# These paces are assumed, not measured on people. The page goes by the reviewer's own pace once it knows that.
WORD_S, CHOICE_S, CHECKED_WORD_S = 0.4, 4, 1.2


class Unit(NamedTuple):
    clip: Clip
    number: int

    @property
    def window(self) -> Window:
        return self.clip.window(self.number)


class Asked(NamedTuple):
    clip: Clip
    question: Question

    @property
    def seconds(self) -> float:
        """Estimate how long a reviewer takes."""
        length = self.question.end - self.question.start
        if self.question.full:
            return CHOICE_S + CHECKED_WORD_S * length
        return CHOICE_S + WORD_S * (length + 2 * CONTEXT_WORDS)

    def around(self, count: int) -> tuple[str, str]:
        """Return that many words of the draft before the place, and after it."""
        draft, (start, end) = self.clip.draft.words, self.span
        return words.joined(draft[max(start - count, 0) : start]), words.joined(draft[end : end + count])

    @property
    def span(self) -> tuple[int, int]:
        """The place in the whole draft."""
        first = self.clip.draft.cuts[self.question.window]
        return first + self.question.start, first + self.question.end


class Round(NamedTuple):
    clips: list[Clip]  # whose drafts must be stored, whether or not anything is asked about them
    questions: list[Asked]
    windows: int


class Progress:
    def __init__(self, clips: Sequence[Clip]) -> None:
        """`clips` are those of one corpus that have no reference of their own, in its seeded order."""
        keyed = []
        for rank, clip in enumerate(clips):
            # A long clip's windows are spread over the whole order, so that every word is as likely to be drawn.
            numbers = sorted(range(clip.window_count), key=lambda number: digest(clip.source.sha256, number))
            share = (rank + 0.5) / len(clips)
            keyed += [((turn + share) / len(numbers), Unit(clip, number)) for turn, number in enumerate(numbers)]
        self.order = [unit for _, unit in sorted(keyed, key=lambda pair: pair[0])]

    @property
    def done(self) -> list[Unit]:
        """The windows that count."""
        return self._state[0]

    @property
    def waiting(self) -> set[str]:
        """The engines that came after some of those windows were reviewed, and whose own disputes there are open."""
        return self._state[1]

    @property
    def looks(self) -> int:
        """How often the result may have been looked at: once after each sitting."""
        return len({sitting for unit in self.done for sitting in unit.window.sittings})

    def next_round(self, windows: int | None = None) -> Round:
        """Return the waiting engines' disputes, if there are any, or else the questions on that many more windows."""
        done = len(self.done)
        # By default, a round that was broken off is taken up to the end that it had.
        end = done if self.waiting else max(done + (windows or ROUND_WINDOWS - done % ROUND_WINDOWS), FIRST_CHECK + 1)
        units, questions = self.order[:end], []
        for unit, check in self._with_checks(units):
            asked = [unit.window.full_check()] if check else unit.window.questions()
            questions += [Asked(unit.clip, question) for question in asked]
        return Round(list(dict.fromkeys(unit.clip for unit in units)), questions, max(len(units) - done, 0))

    def _with_checks(self, units: Sequence[Unit]) -> Iterator[tuple[Unit, bool]]:
        """Yield each window with whether it still needs a check in full.

        Checks that were made count towards the quota, so that a growing corpus does not move them all.
        """
        first, checks = min(FIRST_CHECK, len(self.order) - 1), 0
        for position, unit in enumerate(units):
            window = unit.window
            due = checks * CHECK_EVERY <= position - first
            checks += (due or window.checked is not None) and not window.is_lone
            yield unit, (due or window.is_lone) and window.checked is None

    @cached_property
    def _state(self) -> tuple[list[Unit], set[str]]:
        begun = next((at for at, unit in enumerate(self.order) if not unit.clip.is_begun), len(self.order))
        done: list[Unit] = []
        first_open: dict[str, int] = {}
        for unit, check in self._with_checks(self.order[:begun]):
            # A check can fall due on a settled window when clips are added or erased. That holds nothing back.
            if (check and unit.window.is_lone) or unit.clip.drafted_from & unit.window.unjudged.keys():
                break
            first_open = dict.fromkeys(unit.window.unjudged, len(done)) | first_open
            done.append(unit)
        # An engine waits only if the review went on without it. Otherwise the review just ends before its dispute.
        last = max((at for at, unit in enumerate(done) if unit.window.sittings), default=-1)
        done = done[: min((at for at in first_open.values() if at > last), default=len(done))]
        if not any(unit.window.checked is not None for unit in done):
            return [], set()
        return done, {engine for engine, at in first_open.items() if at <= last}


class Reviewed(NamedTuple):
    """What the review says of one clip."""

    numbers: list[int]  # its windows that count
    reference: str
    # The windows that were checked in full: as the reviewer has them, and as their disputes alone would have left them.
    checked: str | None
    unchecked: str | None


def reviewed(progress: Progress) -> dict[Clip, Reviewed]:
    numbers: dict[Clip, list[int]] = {}
    for unit in progress.done:
        numbers.setdefault(unit.clip, []).append(unit.number)
    found = {}
    for clip, own in numbers.items():
        engines, windows = clip.texts.keys() - progress.waiting, list(map(clip.window, sorted(own)))
        checks = [each for each in windows if each.checked not in {None, CANNOT_TELL} and not each.is_lone]
        found[clip] = Reviewed(
            sorted(own),
            words.joined(each.reference(engines) for each in windows),
            words.joined(str(each.checked) for each in checks) if checks else None,
            words.joined(each.without_the_check(engines) for each in checks) if checks else None,
        )
    return found
