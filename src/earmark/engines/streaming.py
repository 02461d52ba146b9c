"""Derives a streaming engine's transcript and timing from its stored events, with pure functions."""

from abc import abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from pydantic import Field

from earmark.audio import RATE_HZ, resample, to_pcm
from earmark.engines.base import Engine, Local, Request
from earmark.engines.faults import Transient
from earmark.engines.live import Live

LONG_PARTIAL = 500  # characters


class Draft(NamedTuple):
    """The whole transcript as a reader would see it at one moment."""

    final: str
    partial: str = ""  # the words that follow `final`, and may still change


class Timing(NamedTuple):
    """Times count from the first sample, and are None where no text came."""

    first_text_ms: float | None
    final_text_ms: float | None
    updates: int  # changes to a text that was already shown
    revisions: int  # updates that changed or removed earlier letters


class Streaming(Engine):
    """An engine that takes audio in real time. Its response comes from `Live.response`."""

    chunk_ms: int = Field(default=40, ge=20, le=100)

    COLLECTOR = 3
    MODE = "streaming"

    @classmethod
    @abstractmethod
    def drafts(cls, messages: Iterable[Any]) -> Iterator[Draft]:
        """Yield exactly one draft for each message, whether or not it changes the text."""

    @classmethod
    def last_draft(cls, messages: Iterable[Any]) -> Draft:
        return next(iter(deque(cls.drafts(messages), maxlen=1)), Draft(""))

    @classmethod
    def text(cls, response: Any) -> str:
        return cls.last_draft(event["message"] for event in response["events"]).final.strip()

    @classmethod
    def text_at(cls, response: Any, at_ms: float) -> str:
        """Return all that a reader saw at this time, final or not."""
        messages = (event["message"] for event in response["events"] if event["at_ms"] <= at_ms)
        return " ".join(cls.last_draft(messages)).strip()

    @classmethod
    def check_ended(cls, response: Any) -> None:
        """Raise if the last words never became final, since the transcript would silently lack them."""
        if cls.last_draft(event["message"] for event in response["events"]).partial:
            raise Transient("The stream ended on a partial that never became final.")

    @classmethod
    def timing(cls, response: Any) -> Timing:
        first = last = before = None
        final, shown, letters, updates, revisions = "", "", 0, 0, 0
        events = response["events"]
        for event, draft in zip(events, cls.drafts(event["message"] for event in events), strict=True):
            # Some providers acknowledge every chunk, so most messages change nothing.
            if draft == before:
                continue
            before = draft
            text = draft.final + draft.partial
            # Only the end changes, and reading the whole text each time would be slow for a long stream.
            kept = _shared_start(shown, text)
            old, new = _letters(shown[kept:]), _letters(text[kept:])
            if letters and new != old:
                updates, revisions = updates + 1, revisions + (not new.startswith(old))
            letters += len(new) - len(old)
            if letters and first is None:
                first = event["at_ms"]
            if draft.final.strip() != final:
                last = event["at_ms"]
            final, shown = draft.final.strip(), text
        return Timing(first, last if final else None, updates, revisions)


def _letters(text: str) -> str:
    """Drop case and punctuation, since a change of these does not count as a revision."""
    return "".join(filter(str.isalnum, text.casefold()))


def _shared_start(old: str, new: str) -> int:
    """Return the length of a start that both texts share. It may fall short of the longest."""
    length, step = min(len(old), len(new)), 16
    while not new.startswith(old[:length]):
        length, step = max(0, length - step), 2 * step
    return length


class LocalStreaming(Streaming, Local):
    def _stream(self, request: Request, feed: Callable[[bytes], str], finish: Callable[[], str]) -> Any:
        """Return the response. `feed` takes a chunk at RATE_HZ and returns the text so far; `finish` the final text."""
        live, shown = Live(to_pcm(resample(request.samples, request.rate_hz, RATE_HZ)), RATE_HZ), ""
        for chunk in live.blocking_chunks(self.chunk_ms):
            if (partial := feed(chunk)) != shown:
                # Each partial repeats the text so far, which would fill the memory and the journal in a long stream.
                kept = _shared_start(shown, partial) if len(partial) > LONG_PARTIAL else 0
                live.record({"partial": partial[kept:]} | ({"kept": kept} if kept else {}))
                shown = partial
        live.record({"final": finish()})
        return live.response()

    @classmethod
    def drafts(cls, messages: Iterable[Any]) -> Iterator[Draft]:
        shown = ""
        for message in messages:
            if "final" in message:
                yield Draft(message["final"])
            else:
                yield Draft("", shown := shown[: message.get("kept", 0)] + message["partial"])
