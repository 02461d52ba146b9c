"""Packets lost in bursts, by Gilbert's two-state model, and replaced by silence or concealed."""

from typing import Self

import numpy as np
from pydantic import Field, model_validator

from earmark.audio import Samples
from earmark.conditions.base import Condition, Rendered, Scene

# Concealment repeats a pitch period of 5 to 15 ms, at full level for 10 ms and fading to nothing at 60 ms.
PERIOD_S = (0.005, 0.015)
MATCH_S = 0.02
FADE_S = (0.01, 0.06)


class BurstLoss(Condition):
    loss_rate: float = Field(ge=0, lt=1)
    burst_packets: float = Field(ge=1, le=1000)  # the mean length of a burst
    packet_ms: int = Field(default=20, gt=0, le=1000)
    conceal: bool = False

    @model_validator(mode="after")
    def _bursts_leave_room_between_them(self) -> Self:
        if self.loss_rate > (most := self.burst_packets / (self.burst_packets + 1)):
            raise ValueError(f"Bursts this short lose at most {most:.3g}. Lower loss_rate, or raise burst_packets.")
        return self

    def render(self, scene: Scene) -> Rendered:
        packet = scene.rate_hz * self.packet_ms // 1000
        lost = self._lost(scene.rng.random(-(-len(scene.speech) // packet)))
        heard = scene.speech.copy()
        for start, end in np.flatnonzero(np.diff(lost, prepend=False, append=False)).reshape(-1, 2) * packet:
            gap = heard[start:end]
            gap[:] = _continued(heard[:start], len(gap), scene.rate_hz) if self.conceal else 0
        return Rendered(heard, details={"lost_share": round(float(np.mean(lost)), 4)})

    def _lost(self, draws: Samples) -> list[bool]:
        after_lost = 1 - 1 / self.burst_packets
        after_received = self.loss_rate / (1 - self.loss_rate) / self.burst_packets
        lost, chance = [], self.loss_rate
        for draw in draws.tolist():
            lost.append(draw < chance)
            chance = after_lost if lost[-1] else after_received
        return lost


def _continued(past: Samples, length: int, rate_hz: int) -> Samples:
    shortest, longest, match = (round(seconds * rate_hz) for seconds in (*PERIOD_S, MATCH_S))
    recent = np.concatenate([np.zeros(longest + match), past[-longest - match :]])[-longest - match :]
    earlier = np.lib.stride_tricks.sliding_window_view(recent[:-shortest], match)
    period = longest - int(np.square(earlier - recent[-match:]).sum(axis=1).argmin())
    return np.resize(recent[-period:], length) * np.interp(np.arange(length) / rate_hz, FADE_S, (1, 0))
