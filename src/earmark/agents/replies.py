"""The agent's side of one call: when it sounded, and which words go with which sound."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from functools import cached_property
from itertools import pairwise

from earmark.agents.edges import Span
from earmark.agents.phrases import Phrases, words
from earmark.agents.recording import Event, EventType, Recording

SILENT_S = 0.7  # a shorter silence is a pause between sentences
SLACK_S = 0.03


class Replies:
    def __init__(self, recording: Recording, stretches: list[Span]) -> None:
        self.stretches, self._recording = stretches, recording
        self._by_type: dict[str, list[Event]] = {}
        for event in sorted(recording.events, key=lambda event: event.at_s):
            self._by_type.setdefault(event.type, []).append(event)
        self.reply_of = {stretch: self._reply_at(stretch[0]) for stretch in stretches}
        self.source = next((kind for kind in ("heard", "said") if self.events(kind)), None)

    def events(self, kind: EventType, start: float = float("-inf"), end: float = float("inf")) -> list[Event]:
        return [event for event in self._by_type.get(kind, []) if start <= event.at_s <= end]

    def between(self, start: float, end: float) -> list[Span]:
        return [stretch for stretch in self.stretches if start <= stretch[0] < end]

    @cached_property
    def utterances(self) -> list[Span]:
        """Return the stretches of sound, joined across the pauses within one turn of the agent."""
        found = self.stretches[:1]
        for before, after in pairwise(self.stretches):
            found.append(after if self._separate(before, after) else (found.pop()[0], after[1]))
        return found

    def talking(self, at_s: float) -> Span | None:
        return next((each for each in self.utterances if each[0] < at_s < each[1]), None)

    def reply_during(self, at_s: float) -> str | None:
        return next((self.reply_of[each] for each in reversed(self.stretches) if each[0] <= at_s), None)

    def played_out(self, at_s: float) -> bool:
        """Return whether the reply playing at `at_s` had fully arrived and was never cleared, so it ended naturally."""
        return self._arrived_by(reply := self.reply_during(at_s), at_s) and not self._seconds("cleared", reply)

    def text(self, stretches: list[Span]) -> str | None:
        if self.source == "heard":
            return " ".join(filter(None, map(self._heard, stretches))) or None
        texts = [self._said(reply) for reply in dict.fromkeys(map(self.reply_of.get, stretches))]
        return " ".join(filter(None, texts)) or None

    def answer_start(self, stretches: list[Span], phrases: Phrases) -> float | None:
        """Return when the answer starts after any fillers: infinity if it never does, None if words cannot be timed."""
        if not phrases.fillers:
            return None
        pieces = list(self._pieces(stretches, phrases))
        for start, text in pieces:
            if start != pieces[-1][0] and words(text or "") in phrases.courtesies:
                continue
            if text is None:
                return None
            if not phrases.only_filler(text):
                return None if phrases.filler_words(text) else start
        return float("inf") if self.text(stretches) else None

    def unplayed_words(self, at_s: float) -> tuple[int, int] | None:
        """Return the unplayed and the total words in the last transcript of the reply that plays at `at_s`."""
        reply = self.reply_during(at_s)
        if not (said := words(self._said(reply) or "")):
            return None
        if self.played_out(at_s):
            return 0, len(said)
        if self.source == "heard":
            heard = words(self.text(self._stretches_of(reply)) or "")
            blocks = SequenceMatcher(None, said, heard, autojunk=False).get_matching_blocks()[:-1]
            if heard and 2 * sum(block.size for block in blocks) >= min(len(heard), len(said)):
                longest = max(blocks, key=lambda block: block.size)
                return max(0, len(said) - (longest.a + len(heard) - longest.b)), len(said)
        if not self._arrived_by(reply, at_s):
            return None  # the transcript may run ahead of audio that was never sent
        fullest = max(len(words(event.text or "")) for event in self.events("said") if event.reply == reply)
        played = fullest * (1 - self._seconds("cleared", reply) / self._seconds("audio", reply))
        return min(len(said), max(0, round(len(said) - played))), len(said)

    def _pieces(self, stretches: list[Span], phrases: Phrases) -> Iterator[tuple[float, str | None]]:
        """Yield start times with the words that begin there, as finely as they are known."""
        if self.source == "heard":
            # A hum has no words, and is no answer.
            yield from ((each[0], self._heard(each)) for each in stretches if words(self._heard(each)))
            return
        for reply in dict.fromkeys(map(self.reply_of.get, stretches)):
            own = [each for each in stretches if self.reply_of[each] == reply]
            text = self._said(reply)
            if not (text and words(text)) or self._stretches_of(reply)[0][0] < own[0][0]:
                yield own[0][0], None
                continue
            # A stretch was a filler if the agent had written nothing else by its end.
            rest = [each for each in own if not phrases.only_filler(self._said(reply, each[1]) or "")]
            if rest and rest[0] != own[0]:
                spent = len(words(self._said(reply, own[own.index(rest[0]) - 1][1]) or ""))
                yield rest[0][0], " ".join(words(text)[spent:]) or text
            else:
                yield own[0][0], text

    def _stretches_of(self, reply: str | None) -> list[Span]:
        return [each for each in self.stretches if self.reply_of[each] == reply]

    def _reply_at(self, at_s: float) -> str | None:
        played = self.events("played", end=at_s + SLACK_S)
        return played[-1].reply if played else None

    def _separate(self, before: Span, after: Span) -> bool:
        """Return whether two successive stretches belong to different utterances."""
        if after[0] - before[1] >= SILENT_S or self.events("cleared", before[1] - SLACK_S, after[0]):
            return True
        turns = (turn for turn in self._recording.turns if turn.purpose != "backchannel" and turn.sounds)
        if not any(before[1] <= turn.sounds[-1][1] <= after[0] for turn in turns):
            return False
        return self.reply_of[before] != self.reply_of[after] or self.reply_of[after] is None

    def _heard(self, stretch: Span) -> str:
        return " ".join(event.text or "" for event in self.events("heard", stretch[0] - SLACK_S, stretch[1])).strip()

    def _said(self, reply: str | None, by_s: float = float("inf")) -> str | None:
        texts = [event.text for event in self.events("said", end=by_s) if event.reply == reply]
        return texts[-1] if texts and reply is not None else None

    def _seconds(self, kind: EventType, reply: str | None) -> float:
        return sum(event.duration_s or 0 for event in self.events(kind) if event.reply == reply)

    def _arrived_by(self, reply: str | None, at_s: float) -> bool:
        arrivals = [event.at_s for event in self.events("audio") if event.reply == reply and event.duration_s]
        return bool(arrivals) and arrivals[-1] <= at_s
