"""Several conditions, one after another."""

from collections import Counter
from copy import deepcopy
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from pydantic import Field, model_validator

from earmark.audio import from_pcm, to_pcm
from earmark.conditions.base import Condition, Rendered, Scene
from earmark.conditions.join import Join
from earmark.settings import build
from earmark.workspace import Locate


class Chain(Condition):
    steps: list[dict[str, Any]] = Field(min_length=1)

    @cached_property
    def _parts(self) -> list[Condition]:
        built = (build("conditions", step, f"step {number}") for number, step in enumerate(self.steps, start=1))
        return [part for step in built for part in step.parts()]

    @model_validator(mode="after")
    def _steps_are_in_order(self) -> Self:
        if any(step.CUTS for step in self._parts[:-1]):
            raise ValueError("A step that cuts the audio into pieces must come last.")
        if any(isinstance(step, Join) for step in self._parts[1:]):
            raise ValueError("A join must come first.")
        return self

    def parts(self) -> list[Condition]:
        return self._parts

    def identity(self) -> dict[str, Any]:
        return self.identity_of([step.identity() for step in self._parts])

    def identity_of(self, steps: list[dict[str, Any]]) -> dict[str, Any]:
        return {"kind": self.kind, "steps": {str(at): step for at, step in enumerate(steps, start=1)}}

    def recordings(self, locate: Locate, *, download: bool) -> dict[str, Path]:
        return {
            f"{at}:{name}": path
            for at, step in enumerate(self._parts)
            for name, path in step.recordings(locate, download=download).items()
        }

    def render(self, scene: Scene) -> Rendered:
        result = Rendered(scene.speech)
        earlier: Counter[str] = Counter()
        for at, step in enumerate(self._parts):
            # Each step gets the random numbers it would get alone, so a chain can be compared with its first steps.
            rng = deepcopy(scene.rng)
            rng = rng.spawn(earlier[step.kind])[-1] if earlier[step.kind] else rng
            earlier[step.kind] += 1
            own = {
                name.removeprefix(f"{at}:"): load
                for name, load in scene.recordings.items()
                if name.startswith(f"{at}:")
            }
            done = step.render(replace(scene, speech=result.samples, rng=rng, recordings=own))
            result = replace(
                done,
                samples=from_pcm(to_pcm(done.samples)),  # round to 16 bits, as stored audio is
                snr_db=result.snr_db if done.snr_db is None else done.snr_db,
                noise=" + ".join(filter(None, [result.noise, done.noise])) or None,
                details=result.details | done.details,
            )
        return result
