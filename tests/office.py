"""A team with a git remote, a DVC remote, and a paid provider on loopback that counts its calls.

Each person speaks on a tone of their own, so the provider can write who is in a recording, and a test can hear it too.
"""

import asyncio
import io
import threading
import zipfile
from contextlib import asynccontextmanager

import numpy as np
import polars as pl
import pytest
import soundfile
from aiohttp import web
from conftest import Bench
from providers import KEY, serving
from providers.sockets import http_port
from scripted import without_dvc

from earmark.cli import money

PEOPLE = ["Adaeze", "Bronwen", "Casimir", "Dagny", "Evander", "Fiorella", "Gwilym", "Hypatia"]
ENGINE = """  NAME:
    {kind: openai-compatible, url: "URL", model: NAME, revision: "1", key_variable: OFFICE_KEY, concurrency: 1,
     price: {amount: 60, per_s: 60, step_s: 1, currency: USD, date: 2026-01-01}}
"""


def voices(samples):
    spectrum = np.abs(np.fft.rfft(samples, 16_000 * (1 + len(samples) // 16_000)))
    power = [spectrum[(600 + 300 * at) * (1 + len(samples) // 16_000)] for at in range(len(PEOPLE))]
    return [name for name, each in zip(PEOPLE, power, strict=True) if each > 0.1 * spectrum.max()]


class Provider:
    def __init__(self):
        self.heard, self.limit, self.stalls, self.stalled = [], None, False, threading.Event()

    async def answer(self, request):
        form = await request.post()
        if self.limit is not None and len(self.heard) >= self.limit:
            if self.stalls:
                self.stalled.set()
                await asyncio.Event().wait()
            return web.json_response({"error": {"message": "Bad key", "code": "invalid_api_key"}}, status=401)
        self.heard.append(names := voices(soundfile.read(form["file"].file)[0]))
        return web.json_response({"text": " ".join(f"heard{name}" for name in names), "extra": "whole-response"})

    @asynccontextmanager
    async def serve(self):
        async with http_port([web.post("/v1/audio/transcriptions", self.answer)]) as url:
            yield f"{url}/v1"

    def calls(self):
        """Return who was heard in each call since this was last called."""
        heard, self.heard = self.heard, []
        return heard


class Clone(Bench):
    """One colleague's workspace."""

    def corpus(self, folder, people):
        (self.root / folder).mkdir(exist_ok=True)
        rows = ["audio\ttext\tspeaker\temail"]
        for name in people:
            at = PEOPLE.index(name)
            tone = 0.2 * np.sin(2 * np.pi * (600 + 300 * at) * np.arange(6_400) / 16_000)
            soundfile.write(self.root / folder / f"clip{at}x.wav", tone, 16_000)
            rows.append(f"clip{at}x.wav\tsaid{name}\t{name}\t{name}@mail.invalid")
        (self.root / folder / "clips.tsv").write_text("\n".join(rows) + "\n")

    def study(self, name, engines=("paid",), conditions="clean", folder="../audio", more=""):
        listed = "".join(ENGINE.replace("NAME", each).replace("URL", self.url) for each in engines)
        (self.root / f"conf/study/{name}.yaml").write_text(
            f"# @package _global_\ndefaults:\n  - /conditions: [{conditions}]\n  - _self_\nengines:\n{listed}"
            f"corpora:\n  calls: {{kind: table, path: {folder}/clips.tsv, language: en}}\n{more}"
        )

    def buy(self, *choices, status=0):
        """Approve and run the study, as a user does."""
        if choices:
            self.earmark("plan", *choices)
        self.earmark("approve", "--max-cost", 100, "--yes")
        return self.earmark("run", status=status)

    def bought(self, *choices):
        """Leave the workspace as `buy` would, several times sooner."""
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(money, "dvc_repro_here", without_dvc)
            if choices:
                self.earmark("plan", *choices)
            self.earmark("approve", "--max-cost", 100, "--yes")
        self.finish()

    def share(self):
        self.commit()
        self.shell("git", "push", "--quiet", "origin", "HEAD")
        self.shell("dvc", "push")

    def clone(self, name):
        self.shell("git", "clone", "--quiet", str(self.root.parent / "git-remote"), str(self.root.parent / name))
        other = Clone(self.root.parent / name, self.earmark)
        other.url, other.provider = self.url, self.provider
        return other


@pytest.fixture(name="office")
def office_fixture(bench, tmp_path, monkeypatch):
    office = Clone(bench.root, bench.earmark)
    office.provider = Provider()
    monkeypatch.setenv("OFFICE_KEY", KEY)
    office.remove("calls")
    office.corpus("../audio", PEOPLE[:6])
    office.shell("git", "init", "--quiet", "--bare", "--initial-branch", "main", str(tmp_path / "git-remote"))
    office.shell("git", "branch", "--move", "main")
    office.shell("git", "remote", "add", "origin", str(tmp_path / "git-remote"))
    with (office.root / ".dvc/config").open("a") as config:
        config.write(f"    remote = store\n['remote \"store\"']\n    url = {tmp_path / 'dvc-remote'}\n")
    with serving(office.provider.serve()) as office.url:
        office.study("calls")
        yield office


def holding(folder, *texts, voice=None):
    """Return the files under a folder that hold one of the texts, or that voice, however they are packed."""
    found = []
    for path in (path for path in folder.rglob("*") if path.is_file()):
        content = path.read_bytes()
        if content.startswith(b"PAR1"):
            content += pl.read_parquet(content).write_ndjson().encode()
        elif content.startswith(b"PK") and voice:
            with zipfile.ZipFile(path) as shard:
                sounds = [soundfile.read(io.BytesIO(shard.read(name)))[0] for name in shard.namelist()]
            content += b" ".join(texts[0].encode() for sound in sounds if voice in voices(sound))
        if any(text.lower().encode() in content.lower() for text in texts):
            found.append(path.relative_to(folder).as_posix())
    return sorted(found)
