"""Silencing the numbers of the reference, and checking that they are gone."""

import json
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from earmark.audio import Samples
from earmark.conditions.base import Condition, Rendered, Scene
from earmark.engines.base import Local, Recognizer, Request
from earmark.methodologies import entities
from earmark.methodologies.entities.alternatives import stretches
from earmark.methodologies.text import without_tags
from earmark.probes import alignment
from earmark.probes.numbers import ENTITIES, NotProbed, TimedWord, holds, numbers, timed_numbers
from earmark.settings import build
from earmark.workspace import Workspace

# The audio kept around a muted number for the check: enough for a word's remains, too little to guess the sentence.
SURROUNDINGS_S = 0.5
NOT_THERE = "the check did not hear the number before muting"
STILL_THERE = "the check still heard a number after muting"


class MuteNumbers(Condition):
    times: Literal["alignment", "column", "hypothesis"] = "alignment"
    column: str = "words"
    check: Literal["alignment", "listener"] | None = None
    listener: dict[str, Any] = Field(default={"kind": "faster-whisper", "model": "openai/whisper-base"})
    margin_ms: int = Field(default=50, ge=0, le=500)

    READS_REFERENCE = True
    KEEPS_TIME = False
    NEEDS_WORKSPACE = True

    @property
    def _checked_by(self) -> str:
        return self.check or ("alignment" if self.times == "alignment" else "listener")

    @model_validator(mode="after")
    def _listener_is_usable(self) -> Self:
        if self.times == "hypothesis" and self.listener.get("kind") != "faster-whisper":
            raise ValueError("`times: hypothesis` needs word times. Give a listener of kind faster-whisper.")
        if (self.times == "hypothesis" or self._checked_by == "listener") and not isinstance(self._engine, Local):
            raise ValueError("The listener must take audio. Give the settings of a local engine.")
        return self

    @cached_property
    def _engine(self) -> Any:
        settings = self.listener
        if self.times == "hypothesis":
            settings = settings | {"options": settings.get("options", {}) | {"word_timestamps": True}}
        return build("engines", settings, "listener")

    @cached_property
    def _recognizer(self) -> Recognizer:
        engine: Local = self._engine
        locate = Workspace.find().locate
        engine.weights(locate, download=True)
        return engine.load(locate, 1)

    def identity(self) -> dict[str, Any]:
        return super().identity() | {"entities": str(ENTITIES)}

    def render(self, scene: Scene) -> Rendered:
        try:
            return self._muted(scene)
        except NotProbed as reason:
            return Rendered(scene.speech, details={"not_probed": str(reason)})

    def _muted(self, scene: Scene) -> Rendered:
        if not entities.holds_number(scene.reference, scene.language, ENTITIES):
            raise NotProbed("no number in the reference")
        if any(len(choices) > 1 for choices in stretches(scene.reference)):
            # An engine could be right by an alternative that leaves the number out.
            raise NotProbed("the reference has alternatives")
        if scene.language != "en" and "alignment" in (self.times, self._checked_by):
            raise NotProbed("alignment is for English only (set times: hypothesis)")
        words = without_tags(scene.reference).split()
        duration_s, margin_s = len(scene.speech) / scene.rate_hz, self.margin_ms / 1000
        spans, samples = [], scene.speech.copy()
        for text, start_s, end_s in timed_numbers(" ".join(words), self._timed(words, scene), scene.language):
            if not 0 <= start_s < min(end_s, duration_s):
                raise NotProbed("a number's times are empty or outside the clip")
            span = TimedWord(text, round(max(0, start_s - margin_s), 3), round(min(duration_s, end_s + margin_s), 3))
            samples[_part(span, scene.rate_hz)] = 0
            spans.append(span)
        if self._checked_by == "alignment":
            _check_by_alignment(words, scene, samples)
        else:
            self._check_by_listener(spans, scene, samples)
        return Rendered(samples, details={"muted": [span._asdict() for span in spans]})

    def _timed(self, words: list[str], scene: Scene) -> list[TimedWord]:
        if self.times == "alignment":
            return alignment.word_times(words, scene.speech, scene.rate_hz)
        if self.times == "hypothesis":
            segments = self._recognizer(Request(scene.speech, scene.rate_hz, scene.language, 0))["segments"]
            return _whole_words([word for segment in segments for word in segment["words"]])
        if not (cell := scene.columns.get(self.column)):
            raise NotProbed(f"no word times in the column '{self.column}'")
        try:
            rows = (
                (row["word"], row["start"], row["end"]) if isinstance(row, dict) else row for row in json.loads(cell)
            )
            return [TimedWord(str(word), float(start), float(end)) for word, start, end in rows]
        except (ValueError, TypeError, KeyError):
            raise NotProbed(f"the column '{self.column}' is no JSON list of [word, start, end]") from None

    def _check_by_listener(self, spans: list[TimedWord], scene: Scene, muted: Samples) -> None:
        """Check each number in a short excerpt. Given the sentence, the listener could guess, and bias the sample."""

        def hears(piece: Samples, number: str) -> bool:
            padded = np.pad(piece, (scene.rate_hz // 5, scene.rate_hz // 5))
            response = self._recognizer(Request(padded, scene.rate_hz, scene.language, 0))
            return holds(self._engine.text(response), number, scene.language)

        for span in spans:
            if not hears(scene.speech[_part(span, scene.rate_hz)], span.word):
                raise NotProbed(NOT_THERE)
            if hears(muted[_part(span, scene.rate_hz, SURROUNDINGS_S)], span.word):
                raise NotProbed(STILL_THERE)


def _check_by_alignment(words: list[str], scene: Scene, muted: Samples) -> None:
    doubted = {at for number in numbers(words, scene.language) for at in number.words}
    if alignment.share_heard(words, doubted, scene.speech, scene.rate_hz) < 1:
        raise NotProbed(NOT_THERE)
    if alignment.share_heard(words, doubted, muted, scene.rate_hz) > 0:
        raise NotProbed(STILL_THERE)


def _part(span: TimedWord, rate_hz: int, around_s: float = 0) -> slice:
    return slice(max(0, round((span.start_s - around_s) * rate_hz)), round((span.end_s + around_s) * rate_hz))


def _whole_words(pieces: list[dict[str, Any]]) -> list[TimedWord]:
    """Merge Whisper's timed pieces into words. It times "1,500" as " 1" and ",500"."""
    words: list[TimedWord] = []
    for piece in pieces:
        if words and not piece["word"].startswith(" "):
            words[-1] = TimedWord(words[-1].word + piece["word"], words[-1].start_s, float(piece["end"]))
        else:
            words.append(TimedWord(piece["word"].strip(), float(piece["start"]), float(piece["end"])))
    return words
