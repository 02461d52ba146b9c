"""The executors. Schedulers and workers are real processes on loopback, each in a folder of its own."""

import json
import os
import shutil
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import pytest
import soundfile
from conftest import SENTENCES
from test_pipeline import wait_until

from earmark.config.execution import Dask
from earmark.pipeline import render
from earmark.runners import cluster
from earmark.runners.cluster import connected

LOOPBACK = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"]
OF_THE_MACHINE = ["machine", "compute_s", "rtf", "run_key", "answered_from", "answered_to"]


class Team:
    def __init__(self, folder):
        self.folder, self.processes = folder, []
        self.scheduler = self._start("scheduler", "scheduler", "--port", "0", "--scheduler-file", "address.json")
        wait_until(self._read_address)

    def _read_address(self):
        with suppress(OSError, ValueError):
            self.address = json.loads((self.folder / "scheduler/address.json").read_text())["address"]
            return True

    def _start(self, name, *arguments):
        (self.folder / name).mkdir(parents=True, exist_ok=True)
        environment = os.environ | {"TONES_MACHINE": name, "EARMARK_CACHE": str(self.folder / name / "cache")}
        with (self.folder / name / "log").open("w") as log:
            command = ["dask", *arguments, *LOOPBACK]
            self.processes.append(subprocess.Popen(command, cwd=self.folder / name, env=environment, stderr=log))
        return self.processes[-1]

    def worker(self, name, model="one 1\n", *, stall=False, nanny=False):
        (self.folder / name).mkdir()
        if model:
            (self.folder / name / "model.txt").write_text(model)
        if stall:
            (self.folder / name / "stall").touch()
        options = ["--nthreads", "4", "--local-directory", "scratch", "--nanny" if nanny else "--no-nanny"]
        worker = self._start(name, "worker", self.address, *options)
        wait_until(lambda: "Registered to" in (self.folder / name / "log").read_text())
        return worker

    def wait_for_stall(self, name):
        wait_until((self.folder / name / "stalled").exists)

    def close(self):
        for process in self.processes:
            with suppress(psutil.NoSuchProcess):
                for each in [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]:
                    each.kill()
            process.wait()


@pytest.fixture
def bench(bench):
    bench.edit("conf/study/calls.yaml", "kind: tones", "kind: troubled-tones")
    bench.edit("conf/config.yaml", "executor: inline", "executor: pool")
    return bench


@pytest.fixture
def deaf():
    """An address that this test holds, and at which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"tcp://127.0.0.1:{held.getsockname()[1]}"


@pytest.fixture
def team(tmp_path):
    team = Team(tmp_path / "team")
    yield team
    team.close()


def choose(bench, *overrides):
    lines = (bench.root / "params.yaml").read_text().splitlines()
    line = next(line for line in lines if line.startswith("overrides:"))
    bench.edit("params.yaml", line, f"overrides: {json.dumps(overrides)}")


def prepared_for(bench, team, *overrides):
    choose(bench, "conditions=[clean]")
    bench.stages("plan", "prepare")
    choose(bench, "conditions=[clean]", "executor=dask", f"dask.scheduler={team.address}", *overrides)
    bench.stages("plan")


def results(bench):
    clips = bench.table("clips").select("condition", "clip_id", "audio_sha256", "key", "hypothesis", "status", "errors")
    shards = sorted(shard.name for shard in (bench.root / "data/rendered").iterdir())
    return clips.rows(), bench.table("summary").drop(OF_THE_MACHINE).rows(), shards


def failures(bench):
    return dict(bench.table("clips").filter(status="failed").select("clip_id", "error").rows())


def loads():
    return Path(f"{os.environ['TONES_CALLS']}.loads").read_text().splitlines()


@pytest.mark.slow
def test_a_cluster_that_loses_a_worker_and_gains_one_gives_the_pools_results(bench, team, monkeypatch):
    (bench.root / "street").mkdir()
    for index in range(3):
        soundfile.write(bench.root / f"street/{index}.wav", np.random.default_rng(index).normal(0, 0.1, 9_000), 16_000)
    study = ["conditions=[clean,second-voice-0db,street-0db,halves]", "noise.street=street", "compute.workers=1"]
    choose(bench, *study)
    bench.stages()
    expected, asked = results(bench), bench.calls()
    bench.remove("data", ".earmark")

    doomed = team.worker("doomed", stall=True)
    choose(bench, *study, "executor=dask", f"dask.scheduler={team.address}")
    with monkeypatch.context() as patch:
        patch.setattr(render.Renderer, "render", lambda *_, **__: pytest.fail("The client rendered a clip."))
        bench.stages("plan", "prepare")
    with ThreadPoolExecutor() as background:
        run = background.submit(bench.stages, "transcribe")
        try:
            team.wait_for_stall("doomed")
            (child,) = psutil.Process(doomed.pid).children()
        finally:
            doomed.kill()
        late = team.worker("late")
        run.result()
    bench.stages("score")

    assert results(bench) == expected
    assert bench.calls() == asked + 1
    assert loads() == ["the client", "doomed", "late"]
    assert {machine.rpartition("; ")[2] for machine in bench.table("clips")["machine"]} == {"late"}
    assert psutil.Process(late.pid).children() == []
    assert not child.is_running() or child.status() == psutil.STATUS_ZOMBIE


@pytest.mark.slow
def test_on_a_cluster_a_clip_that_crashes_hangs_or_kills_workers_fails_alone(bench, team):
    bench.record(["red crash", "sun sun", "fox fox", *SENTENCES[:3]])
    team.worker("restarted", nanny=True)
    prepared_for(bench, team, "compute.max_rtf=0.1")
    bench.stages("transcribe", "score")
    assert failures(bench) == {
        "0": "The engine's process died on this clip.",
        "1": "The engine gave no answer in 3 s. If it is only slow, raise compute.max_rtf.",
        "2": "The engine's process died on this clip.",
    }
    assert (bench.run()["clips"], bench.run()["errors"]) == (3, 0)


@pytest.mark.slow
def test_in_the_pool_a_clip_that_hangs_fails_alone_and_its_worker_is_replaced(bench):
    bench.record([SENTENCES[0], "sun sun", *SENTENCES[1:3]])
    choose(bench, "conditions=[clean]", "compute.workers=1", "compute.max_rtf=0.1")
    before = psutil.Process().children()
    bench.stages()
    assert failures(bench) == {"1": "The engine gave no answer in 3 s. If it is only slow, raise compute.max_rtf."}
    assert (bench.run()["clips"], bench.calls(), len(loads())) == (3, 4, 2)
    assert psutil.Process().children() == before


@pytest.mark.slow
def test_unfit_workers_are_refused_and_answer_nothing(bench, team, earmark, monkeypatch):
    prepared_for(bench, team, "dask.wait_s=2")
    assert f"Start one with `dask worker {team.address}`" in earmark("stage", "transcribe", status=1)

    prepared_for(bench, team)
    team.worker("other", model="cat kat\n")
    assert "Its weights are not those of the study. Copy" in earmark("stage", "transcribe", status=1)
    with monkeypatch.context() as patch:
        patch.setattr(cluster, "software", lambda: {"earmark": "9.9"})
        assert "not 9.9. Install the client's versions" in earmark("stage", "transcribe", status=1)
    (team.folder / "other/model.txt").unlink()
    assert "starts at the worker's working directory" in earmark("stage", "transcribe", status=1)
    assert bench.calls() == 0

    team.worker("fit")
    bench.stages("transcribe", "score")
    assert (bench.run()["clips"], bench.run()["errors"], loads()) == (6, 0, ["fit"])


@pytest.mark.slow
def test_a_worker_with_a_broken_set_up_is_refused_and_its_clips_go_to_another(bench, team, earmark):
    team.worker("broken")
    (team.folder / "broken/broken").write_text("raises")
    prepared_for(bench, team)
    assert "libcublas.so.12" in earmark("stage", "transcribe", status=1)

    (team.folder / "broken/broken").write_text("dies")
    team.worker("fit")
    bench.stages("transcribe", "score")
    assert (bench.run()["clips"], bench.run()["failed"], bench.calls()) == (6, 0, 6)


@pytest.mark.slow
def test_a_lost_scheduler_stops_the_run_and_the_pool_asks_only_for_the_rest(bench, team, earmark, monkeypatch):
    monkeypatch.setenv("TONES_DELAY_S", "0.5")
    team.worker("only")
    prepared_for(bench, team, "dask.wait_s=10")
    log = Path(os.environ["TONES_CALLS"])
    with ThreadPoolExecutor() as background:
        run = background.submit(earmark, "stage", "transcribe", status=1)
        wait_until(lambda: run.done() or (log.exists() and len(log.read_text().split()) >= 3))
        team.scheduler.kill()
        assert "Lost the Dask scheduler" in run.result()
    asked = bench.calls()

    monkeypatch.delenv("TONES_DELAY_S")
    choose(bench, "conditions=[clean]", "compute.workers=1")
    bench.stages()
    assert asked + bench.calls() in {6, 7}
    assert (bench.run()["clips"], bench.run()["failed"]) == (6, 0)


@pytest.mark.slow
def test_a_local_cluster_runs_a_study_and_switching_back_reruns_no_stage(bench, deaf):
    def inputs():
        return [(bench.root / f"data/plan/{stage}.json").read_text() for stage in ("prepare", "transcribe", "score")]

    choose(bench, "compute.workers=1", "executor=dask")
    bench.stages()
    assert (bench.run()["clips"], bench.run()["errors"], bench.calls()) == (6, 0, 12)
    before = inputs()
    choose(bench, "compute.workers=1", "compute.max_rtf=5", f"dask.scheduler={deaf}")
    bench.stages()
    assert (inputs(), bench.calls()) == (before, 0)


@pytest.mark.slow
def test_a_local_cluster_listens_on_loopback_alone():
    with connected(Dask(scheduler=None, wait_s=120), 1):
        family = [psutil.Process(), *psutil.Process().children(recursive=True)]
        assert {c.laddr.ip for p in family for c in p.net_connections() if c.status == "LISTEN"} == {"127.0.0.1"}


def test_a_condition_that_runs_the_workspaces_program_needs_no_cluster(bench, deaf):
    command = [shutil.which("cp"), "{input}", "{output}"]
    own = f"conditions:\n  copied: {json.dumps({'kind': 'command', 'revision': '1', 'command': command})}\nengines:"
    bench.edit("conf/study/calls.yaml", "engines:", own)
    choose(bench, "conditions=[copied]", "executor=dask", f"dask.scheduler={deaf}", "dask.wait_s=0.1")
    bench.stages("plan", "prepare")
    assert len(list((bench.root / "data/rendered").iterdir())) == 1


@pytest.mark.slow
def test_an_unreachable_scheduler_a_bad_address_and_a_missing_extra_name_a_remedy(bench, deaf, earmark, monkeypatch):
    choose(bench, "executor=dask", f"dask.scheduler={deaf}", "dask.wait_s=0.5")
    bench.stages("plan")
    assert "Start it, correct dask.scheduler, or set executor=pool." in earmark("stage", "prepare", status=1)
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert "pip install 'earmark[dask]'" in earmark("stage", "prepare", status=2)
    assert "tcp://HOST:PORT" in earmark("run", "dask.scheduler=inproc://cluster", status=2)
