"""Noise suppression by RNNoise, with its lag removed."""

import ctypes
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from earmark.audio import FULL_SCALE, resample
from earmark.conditions.base import Condition, Rendered, Scene
from earmark.conditions.mixing import fitted
from earmark.errors import Absent
from earmark.workspace import Locate

MODEL_HZ = 48_000
FRAME = 480
LAG_FRAMES = 2


class Rnnoise(Condition):
    def recordings(self, locate: Locate, *, download: bool) -> dict[str, Path]:
        if find_spec("pyrnnoise") is None:
            raise Absent("The condition rnnoise needs a library. Run `pip install 'earmark[rnnoise]'`.")
        return {}

    def render(self, scene: Scene) -> Rendered:
        from pyrnnoise import rnnoise

        noisy = resample(scene.speech, scene.rate_hz, MODEL_HZ) * FULL_SCALE
        frames = fitted(noisy, (len(noisy) // FRAME + 1 + LAG_FRAMES) * FRAME).astype(np.float32).reshape(-1, FRAME)
        state = rnnoise.create()
        try:
            for frame in frames:
                # The C function is called directly, since the package's wrapper casts to 16 bits and overflows.
                in_place = frame.ctypes.data_as(ctypes.POINTER(ctypes.c_float))
                rnnoise.lib.rnnoise_process_frame(state, in_place, in_place)
        finally:
            rnnoise.destroy(state)
        enhanced = resample(frames[LAG_FRAMES:].ravel() / FULL_SCALE, MODEL_HZ, scene.rate_hz)
        return Rendered(fitted(enhanced, len(scene.speech)))
