"""What a review stores: drafts, questions and answers.

Each is a row of the journal that never changes, so reviews are versioned, merged and erased as engines' answers are.
"""

import json
from collections.abc import Iterable
from dataclasses import asdict, astuple, dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

from earmark.io.digests import digest
from earmark.schemas import ANSWERED, now
from earmark.store.forgotten import Source
from earmark.store.journal import Attempt, Journal, Use

CANNOT_TELL = "?"
# Every other key of the journal is hexadecimal, so one query finds all that starts with this.
KEY_START = "r"


@dataclass(frozen=True)
class Draft:
    """A clip's words before anyone has listened. Questions refer to positions in it, so it is made only once."""

    audio: str  # the clip's checksum, so that two recordings of one phrase get questions of their own
    words: list[str]
    cuts: list[int]  # the edges of its windows
    texts: list[str]  # a digest of each engine's text that it was made from
    methodology: dict[str, Any]  # by which two readings are the same speech
    audit_of: str | None = None  # in an audit, a digest of the reference whose words these are

    @cached_property
    def id(self) -> str:
        return digest(self.audio, self.words, self.cuts, self.texts, self.methodology, self.audit_of)[:16]


@dataclass(frozen=True)
class Question:
    draft: str
    window: int
    start: int  # counted from the window's first word
    end: int
    choices: list[str]  # in the order shown
    readings: list[str]  # all that the choices stand for, in every spelling
    full: bool = False  # whether the whole window is checked, from the draft alone

    @cached_property
    def id(self) -> str:
        return f"q{digest(astuple(self))[:12]}"  # the letter stops a spreadsheet from reading it as a number


@dataclass(frozen=True)
class Answer:
    question: str
    words: str | None  # "" for nothing, CANNOT_TELL, or None to take an earlier answer back
    sitting: str  # one opening of the page, or one imported sheet
    time: str


Record = Draft | Question | Answer
# By the checksum of each clip, its records with the times at which they were stored, in order.
Stored = dict[str, list[tuple[str, Record]]]


class Records(NamedTuple):
    """One clip's drafts, the earliest first, and its answered questions in the order of their answers."""

    drafts: list[Draft]
    answered: list[tuple[Question, Answer]]

    def stored(self) -> str:
        return json.dumps(self, default=astuple, ensure_ascii=False)

    @classmethod
    def restored(cls, stored: str | None) -> Self:
        drafts, answered = json.loads(stored) if stored else ([], [])
        return cls([Draft(*each) for each in drafts], [(Question(*q), Answer(*a)) for q, a in answered])


def prefix(sha256: str) -> str:
    """Return the start of the keys of a clip's records. They belong to its audio, in whichever study."""
    return KEY_START + digest("review", sha256)[:15]


def keep(journal: Journal, study: str, records: Iterable[tuple[Source, Record]]) -> None:
    time, attempts, uses = now(), [], []
    for clip, record in records:
        content = {"kind": type(record).__name__, **asdict(record)}
        key = prefix(str(clip.sha256)) + digest(content)[:16]
        attempts.append(Attempt(key, key, ANSWERED, json.dumps(content), None, None, None, None, None, "", "", time))
        uses.append(Use(study, key, json.dumps([clip], ensure_ascii=False), time))
    journal.add(attempts, uses)


def read(journal: Journal, checksums: Iterable[str]) -> Stored:
    """Return the records of each of these clips that has any."""
    kinds: dict[str, type[Record]] = {kind.__name__: kind for kind in (Draft, Question, Answer)}
    stored = sorted((each.finished_at, each.key, str(each.response)) for each in journal.starting_with(KEY_START))
    clips = {prefix(sha256): sha256 for sha256 in checksums} if stored else {}
    found: Stored = {}
    for time, key, response in stored:
        if sha256 := clips.get(key[:16]):
            content = json.loads(response)
            found.setdefault(sha256, []).append((time, kinds[content.pop("kind")](**content)))
    return found


def standing(found: Stored, *, answered_only: bool = False) -> dict[str, Records]:
    """Return the drafts and answers of each clip that has a draft. The latest answer to a question counts.

    `answered_only` leaves out drafts made since the last answer, so that exporting a sheet outdates no scores.
    """
    times = [time for records in found.values() for time, record in records if isinstance(record, Answer)]
    clips, last = {}, max(times, default="")
    for sha256, records in found.items():
        drafts = [each for time, each in records if isinstance(each, Draft) and (time <= last or not answered_only)]
        questions = {each.id: each for _, each in records if isinstance(each, Question)}
        latest = {each.question: each for _, each in records if isinstance(each, Answer)}
        answers = sorted(latest.values(), key=lambda answer: (answer.time, answer.question))
        answered = [(questions[a.question], a) for a in answers if a.words is not None and a.question in questions]
        if drafts:
            clips[sha256] = Records(drafts, answered)
    return clips
