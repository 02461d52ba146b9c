"""Rendering on Dask workers. This machine decodes the sources, and sends a noise recording when a worker asks."""

import json
import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache, partial
from typing import Any

from joblib import cpu_count

from earmark import environment
from earmark.audio import Samples
from earmark.conditions.base import Condition, Scene, Unrenderable
from earmark.config.execution import Execution
from earmark.errors import EarmarkError
from earmark.pipeline.render import KEPT_RECORDINGS, Renderer, rendered
from earmark.programs import Declared
from earmark.runners.cluster import started
from earmark.runners.process import Died, Hung
from earmark.runners.workers import Workers
from earmark.schemas import Values
from earmark.settings import build
from earmark.store import shards

log = logging.getLogger(__name__)

# Each batch's results are put back in order, so that the shards equal those of a single process.
BATCH_CLIPS, BATCH_SAMPLES = 512, 64 << 20


@dataclass(frozen=True)
class RenderTask:
    recipe: str
    settings: Values  # the condition's settings
    identity: Values
    scene: Scene  # without its recordings
    checksums: dict[str, str]  # the checksum of each recording, by name
    enclosed: dict[str, Samples] = field(default_factory=dict)  # the recordings that the worker asked for, by checksum


class Lacking(Exception):
    """The worker does not hold the recording of this name."""


class ClusterRenderer:
    """Renders on a cluster. A clip that fails there is rendered locally, so errors are the same as with no cluster."""

    def __init__(self, renderer: Renderer, execution: Execution, stack: ExitStack) -> None:
        self._renderer, self._execution, self._stack = renderer, execution, stack
        self._warned: set[str] = set()

    def members(self, wanted: Iterable[tuple[str, bool]]) -> Iterator[shards.Member | None]:
        """Yield a shard member for each (recipe, download), in order, or None if the caller must render it."""
        pending = iter(wanted)
        while batch := self._batch(pending):
            yield from self._rendered(batch)

    @cached_property
    def _cluster(self) -> Workers:
        workers = self._execution.workers or cpu_count()
        return self._stack.enter_context(started(self._execution, workers, _role))

    def _batch(self, pending: Iterator[tuple[str, bool]]) -> dict[str, Scene | None]:
        batch: dict[str, Scene | None] = {}
        size = 0
        for recipe, download in pending:
            batch[recipe] = None
            steps = self._renderer.condition(recipe).parts()
            if not any(step.NEEDS_WORKSPACE or (isinstance(step, Declared) and step.files) for step in steps):
                with suppress(EarmarkError):
                    scene = batch[recipe] = self._renderer.scene(recipe, download=download)
                    size += len(scene.speech)
            if len(batch) >= BATCH_CLIPS or size >= BATCH_SAMPLES:
                break
        return batch

    def _rendered(self, batch: dict[str, Scene | None]) -> list[shards.Member | None]:
        scenes = {recipe: scene for recipe, scene in batch.items() if scene}
        members: dict[str, shards.Member | None] = dict.fromkeys(batch)
        if not scenes:  # so no cluster is started
            return list(members.values())

        def enclose(task: RenderTask, reply: Any) -> bool:
            if isinstance(reply, Lacking):
                with suppress(EarmarkError):
                    name = reply.args[0]
                    task.enclosed[task.checksums[name]] = scenes[task.recipe].recordings[name]()
                    return True
            return False

        tasks = (self._task(recipe, scene) for recipe, scene in scenes.items())
        for task, reply, *_ in self._cluster.map(tasks, enclose):
            if isinstance(reply, tuple):
                members[task.recipe] = reply
            elif (kind := task.settings["kind"]) not in self._warned and isinstance(reply, str | Died | Hung):
                self._warned.add(kind)
                reason = environment.hidden().in_message(str(reply)) or type(reply).__name__
                log.warning("A worker could not render a clip under %s (%s). Such clips are tried here.", kind, reason)
        return list(members.values())

    def _task(self, recipe: str, scene: Scene) -> tuple[RenderTask, float]:
        condition, checksums = self._renderer.condition(recipe), self._renderer.checksums(recipe)
        task = RenderTask(
            recipe, condition.model_dump(mode="json"), condition.identity(), replace(scene, recordings={}), checksums
        )
        return task, self._execution.allowed_s([len(scene.speech) / scene.rate_hz])


def _role(threads: int) -> tuple[None, Callable[[RenderTask], shards.Member | Exception | str]]:
    return None, partial(_render, {})


@lru_cache(maxsize=1)
def _condition(settings: str) -> Condition:
    """Build the condition once, since it may hold a model."""
    condition: Condition = build("conditions", json.loads(settings), "the condition")
    return condition


def _render(kept: dict[str, Samples], task: RenderTask) -> shards.Member | Exception | str:
    def recording(name: str) -> Samples:
        checksum = task.checksums[name]
        if checksum not in kept and checksum not in task.enclosed:
            raise Lacking(name)
        samples = kept[checksum] = kept.pop(checksum) if checksum in kept else task.enclosed[checksum]
        if len(kept) > KEPT_RECORDINGS:
            del kept[next(iter(kept))]
        return samples

    scene = replace(task.scene, recordings={name: partial(recording, name) for name in task.checksums})
    try:
        condition = _condition(json.dumps(task.settings))
        if condition.identity() != task.identity:
            return "it has another revision of the condition"
        return shards.member(task.recipe, scene.rate_hz, *rendered(condition, scene))
    except (Lacking, Unrenderable) as reason:
        return reason
    except Exception as error:  # the client renders the clip again, and raises if the error recurs
        return str(error)
