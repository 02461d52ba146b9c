"""Packets lost independently of each other, and replaced by silence."""

import numpy as np
from pydantic import Field

from earmark.conditions.base import Condition, Rendered, Scene


class PacketLoss(Condition):
    loss_rate: float = Field(ge=0, le=1)
    packet_ms: int = Field(gt=0, le=1000)

    def render(self, scene: Scene) -> Rendered:
        packet = scene.rate_hz * self.packet_ms // 1000
        lost = scene.rng.random(-(-len(scene.speech) // packet)) < self.loss_rate
        return Rendered(np.where(lost.repeat(packet)[: len(scene.speech)], 0, scene.speech))
