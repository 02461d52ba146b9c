"""The audio of a review's questions, cut from what the study has rendered."""

import io
import json
import threading
from collections.abc import Iterator
from functools import lru_cache

import soundfile

from earmark.audio import Pcm
from earmark.config.planned import ScorePlan
from earmark.errors import BadInput
from earmark.exchange.segments import MALFORMED, Segment
from earmark.io.parquet import Table
from earmark.review.clips import Clip
from earmark.review.progress import Asked
from earmark.review.study import reviewed_condition
from earmark.review.times import Timeline
from earmark.settings import class_of
from earmark.store import shards
from earmark.store.answers import with_responses
from earmark.workspace import Workspace

WIDER_S, MOST_WIDENINGS = 3, 8


class Player:
    def __init__(self, workspace: Workspace, plan: ScorePlan, questions: list[Asked]) -> None:
        self._questions: dict[Clip, list[Asked]] = {}
        for asked in questions:
            self._questions.setdefault(asked.clip, []).append(asked)
        self._workspace, self._plan, self._condition = workspace, plan, reviewed_condition(plan)
        rendered = Table(workspace.renders).read(["corpus", "clip_id", "recipe"], condition=self._condition)
        self._recipes = {
            (corpus, clip_id): recipe for corpus, clip_id, recipe in rendered["corpus", "clip_id", "recipe"].rows()
        }
        self._stored, self._rate_hz = shards.contents(workspace.audio), plan["study"]["rate_hz"]
        if absent := [clip for clip in self._questions if self._recipes.get(clip.source[:2]) not in self._stored]:
            raise BadInput(
                f"The audio of {len(absent)} clips, such as '{absent[0].source.clip_id}', is not in data/rendered. "
                "Run `dvc pull`, or `earmark run`."
            )
        self._pcm = lru_cache(maxsize=2)(self._read)
        self._timelines: dict[Clip, Timeline] = {}
        self._cut: dict[str, bytes] = {}
        self._lock = threading.Lock()

    def times(self, asked: Asked, widenings: int = 0) -> tuple[float, float]:
        """Return the start and the end of a question's audio. Each widening doubles what is added to both sides."""
        timeline = self._timeline(asked.clip)
        (start_s, end_s), added_s = timeline.around(asked.span), WIDER_S * (2 ** min(widenings, MOST_WIDENINGS) - 1)
        return max(start_s - added_s, 0), min(end_s + added_s, timeline.duration_s)

    def wav(self, asked: Asked, widenings: int = 0) -> bytes:
        if widenings:
            return self._wav(asked, widenings)
        with self._lock:
            if asked.question.id not in self._cut:
                # A round comes back to a long recording many times, so it is decoded once for all its questions.
                self._cut |= {each.question.id: self._wav(each, 0) for each in self._questions[asked.clip]}
        return self._cut[asked.question.id]

    def _wav(self, asked: Asked, widenings: int) -> bytes:
        start, end = (round(seconds * self._rate_hz) for seconds in self.times(asked, widenings))
        soundfile.write(file := io.BytesIO(), self._pcm(asked.clip)[start:end], self._rate_hz, format="WAV")
        return file.getvalue()

    def _read(self, clip: Clip) -> Pcm:
        recipe = self._recipes[clip.source[:2]]
        (pcm,) = shards.read(self._workspace.audio / self._stored[recipe]["shard"], [recipe])
        return pcm

    def _timeline(self, clip: Clip) -> Timeline:
        if clip not in self._timelines:
            timed = list(self._timed(clip))
            self._timelines[clip] = Timeline(clip.draft.words, timed, self._pcm(clip), self._rate_hz, clip.language)
        return self._timelines[clip]

    def _timed(self, clip: Clip) -> Iterator[list[Segment]]:
        place = {"corpus": clip.source.corpus, "clip_id": clip.source.clip_id, "condition": self._condition}
        rows = Table(self._workspace.hypotheses).read(["engine", "attempt", "cuts", "hypothesis"], **place)
        answered = with_responses(rows.drop_nulls("hypothesis"), self._workspace)
        for engine, cuts, response in answered["engine", "cuts", "response"].rows():
            try:
                kind = class_of("engines", self._plan["study"]["engines"][engine]["kind"])
                found = kind.timed(json.loads(response)) if response and not cuts else []
            except (BadInput, *MALFORMED):  # its plugin may be absent here, and the estimate will do
                continue
            if all(each.start_s is not None and each.end_s is not None for each in found):
                yield found
