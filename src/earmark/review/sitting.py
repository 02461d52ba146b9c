"""One sitting of a reviewer: the questions of a round, and their answers, each stored as it is given."""

import threading
import uuid
from collections.abc import Iterable, Sequence

from earmark.review import records, words
from earmark.review.progress import Asked, Round
from earmark.review.records import CANNOT_TELL, Answer, Question, Record
from earmark.schemas import now
from earmark.store.forgotten import Source
from earmark.store.journal import open_journal
from earmark.workspace import Workspace

CONTEXT_WORDS = 6
LONGEST_ANSWER = 20_000


class Sitting:
    def __init__(self, workspace: Workspace, study: str, rounds: Iterable[Round] = ()) -> None:
        """Store the rounds' drafts and questions, so that their answers can come later, or from a colleague."""
        self._workspace, self._study, self._id = workspace, study, uuid.uuid4().hex[:12]
        self._lock = threading.Lock()
        self.questions: dict[str, Asked] = {}
        self.answers: dict[str, str] = {}  # by question, the latest last
        self.stored = 0  # how many answers have been stored, those that take one back included
        for each in rounds:
            self.questions |= {asked.question.id: asked for asked in each.questions}
            drafts = [(clip.source, clip.draft) for clip in each.clips]
            self._keep([*drafts, *((asked.clip.source, asked.question) for asked in each.questions)])
            if each.clips and not each.questions:
                # Drafts count once an answer follows them, and this round will have none.
                self._keep([(each.clips[0].source, Answer("", None, self._id, now()))])

    def answer(self, item: str, said: str | None) -> None:
        """Store what was said at a question's place, or take its answer back with None."""
        clip, question = self.questions[item]
        with self._lock:
            self.keep([(clip.source, question, said and as_stored(said, question, clip.language))])
            self.answers.pop(item, None)
            if said is not None:
                self.answers[item] = said

    def keep(self, answers: Sequence[tuple[Source, Question, str | None]]) -> None:
        self._keep([(clip, Answer(question.id, said, self._id, now())) for clip, question, said in answers])
        self.stored += len(answers)

    def _keep(self, new: list[tuple[Source, Record]]) -> None:
        with open_journal(self._workspace.state) as journal:
            records.keep(journal, self._study, new)


def as_stored(said: str, question: Question, lang: str) -> str:
    """Return a choice as it is, and typed words in the neutral spelling."""
    if said in {*question.choices, CANNOT_TELL}:
        return said
    typed = words.typed(said, lang)
    return CANNOT_TELL if typed == words.UNCLEAR else typed
