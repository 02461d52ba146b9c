"""What the caller does in one call. Times are seconds in the call's clip: its turns end to end, and then room tone."""

from pydantic import Field

from earmark.agents.recording import Purpose
from earmark.settings import Settings

OPENING_S = 0.5  # of room tone, before the first turn
TAIL_S = 0.5  # after each turn in the clip, so that its echo is played with it
# A call gets this much extra time, for rounding to chunks and for a client that falls behind.
SPARE_S = 2.0


class Patience(Settings):
    answer_s: float = Field(default=10, gt=0, le=600)  # the longest wait for the agent's first sound
    reply_s: float = Field(default=30, gt=0, le=600)  # the longest reply, from first sound to last
    quiet_s: float = Field(default=2, gt=0, le=60)  # this much silence ends a reply
    after_filler_s: float = Field(default=5, gt=0, le=60)  # the same, while the reply is as short as a filler
    filler_s: float = Field(default=3, ge=0, le=60)  # the most sound that a filler has

    @property
    def longest_s(self) -> float:
        return self.answer_s + self.reply_s + max(self.quiet_s, self.after_filler_s)


class Line(Settings):
    purpose: Purpose
    sounds: list[tuple[float, float]]
    text: str
    speaker: str | None
    after_s: float | None  # from the agent's first sound; None waits for its reply to end

    @property
    def start_s(self) -> float:
        return self.sounds[0][0]

    @property
    def end_s(self) -> float:
        return self.sounds[-1][1]


class Script(Settings):
    lines: list[Line]
    room_tone: tuple[float, float]
    greeting: bool
    patience: Patience
    repeat: int  # gives repeats of one call different keys

    @property
    def longest_s(self) -> float:
        """Return the longest that the call can last, whatever the agent does."""
        spoken_s = sum(line.end_s - line.start_s for line in self.lines)
        return OPENING_S + spoken_s + (len(self.lines) + self.greeting) * self.patience.longest_s + SPARE_S
