"""One call as the caller heard it. Times are seconds on the client's clock, from the first sample of both channels."""

import base64
import io
from dataclasses import asdict, dataclass
from typing import Any, Literal, Self

import numpy as np
import soundfile

from earmark.audio import Pcm

# What a caller's turn tests.
Purpose = Literal["speech", "interruption", "backchannel", "unintelligible", "read-back"]
EventType = Literal[
    "audio",  # `duration_s` of a reply's audio arrived
    "played",  # `duration_s` of a reply's audio began to sound
    "cleared",  # the playback buffer was emptied, and `duration_s` of the reply's audio was never played
    "said",  # `text` is the agent's own transcript of a reply, so far; a later one replaces it
    "end-of-turn",  # the agent reports having decided that the caller has finished
    "heard",  # a recognizer wrote `text` for the `duration_s` of the agent's channel that start here
    "message",  # anything else from the agent, with `text` as its JSON
]
Ending = Literal["done", "never-answered", "never-stopped"]


@dataclass(frozen=True)
class Turn:
    purpose: Purpose
    # The start and end of each stretch of speech, found before noise was added. The gaps are mid-turn pauses.
    sounds: list[tuple[float, float]]
    text: str = ""
    speaker: str | None = None
    step: int | None = None  # its place in the scenario, by which two agents' calls are paired


@dataclass(frozen=True)
class Event:
    at_s: float
    type: EventType
    reply: str | None = None  # which of the agent's replies it is about
    duration_s: float | None = None
    text: str | None = None


@dataclass(frozen=True)
class Recording:
    rate_hz: int
    caller: Pcm  # as sent, with any noise
    agent: Pcm  # as played, behind the playback buffer; as long as `caller`
    turns: list[Turn]
    events: list[Event]
    ending: Ending = "done"

    def response(self) -> dict[str, Any]:
        """Return the call as the JSON value that the journal stores."""
        flac = io.BytesIO()
        soundfile.write(flac, np.column_stack([self.caller, self.agent]), self.rate_hz, format="FLAC")
        parts = {"turns": list(map(asdict, self.turns)), "events": list(map(asdict, self.events))}
        return parts | {"ending": self.ending, "flac": base64.b64encode(flac.getvalue()).decode()}

    @classmethod
    def of(cls, response: dict[str, Any]) -> Self:
        channels, rate_hz = soundfile.read(io.BytesIO(base64.b64decode(response["flac"])), dtype="int16")
        turns = [Turn(**turn | {"sounds": list(map(tuple, turn["sounds"]))}) for turn in response["turns"]]
        events = [Event(**event) for event in response["events"]]
        return cls(rate_hz, channels[:, 0], channels[:, 1], turns, events, response["ending"])
