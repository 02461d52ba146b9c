"""Calls to an adapter with no dispatcher around it."""

import asyncio
from contextlib import asynccontextmanager
from importlib.resources import files
from pathlib import Path

import numpy as np
import yaml

from earmark.engines.service import Call
from earmark.settings import build

PCM = np.arange(2400, dtype=np.int16)


def engine(**settings):
    return build("engines", settings, "test")


def preset(name, **changes):
    return engine(**yaml.safe_load((files("earmark") / f"presets/engines/{name}.yaml").read_text())[name] | changes)


def call(job=None, jobs=None, secrets=None):
    async def submitted(new_job):
        if jobs is not None:
            jobs.append(new_job)

    return Call(PCM, 16_000, "ru", job, submitted, set() if secrets is None else secrets)


@asynccontextmanager
async def connected(server, **settings):
    async with asyncio.timeout(15), server as served:
        adapter = engine(**served | settings)
        async with adapter.connect(Path) as ask:
            yield adapter, ask


def once(server, made=None, **settings):
    """The text and the response of one call."""

    async def run():
        async with connected(server, **settings) as (adapter, ask):
            response = await ask(made or call())
            return adapter.text(response), response

    return asyncio.run(run())
