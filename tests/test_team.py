"""Sharing results through real servers on loopback: rclone's S3-compatible store, and `mlflow server`."""

import os
import re
import shutil
import socket
import subprocess
import sys
from contextlib import contextmanager, suppress

import psutil
import pytest
from conftest import Bench
from test_pipeline import wait_until

from earmark.store.mlflow_store import QUIET
from earmark.views.mlflow_server import LEAN

HOST = "127.0.0.1"


@pytest.fixture
def port(monkeypatch):
    monkeypatch.setenv("no_proxy", HOST)
    with socket.create_server((HOST, 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def serving(command, port, folder):
    def family():
        return [psutil.Process(server.pid), *psutil.Process(server.pid).children(recursive=True)]

    def listens():
        assert server.poll() is None
        with suppress(psutil.NoSuchProcess):
            return any(c.status == "LISTEN" and c.laddr == (HOST, port) for p in family() for c in p.net_connections())

    with subprocess.Popen(command, cwd=folder, env=os.environ | QUIET | LEAN) as server:
        try:
            wait_until(listens)
            yield
        finally:
            for process in family():
                with suppress(psutil.NoSuchProcess):
                    process.kill()


@pytest.fixture
def s3(tmp_path, port, monkeypatch):
    """The endpoint of a store with the bucket `team`. boto gets all it needs, and so looks nowhere else."""
    usage = shutil.which("rclone") and subprocess.run(["rclone", "serve", "s3", "--help"], capture_output=True).stdout
    if b"--auth-key" not in (usage or b""):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("rclone 1.65 or newer is not installed.")
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name, value in {
        "ACCESS_KEY_ID": "colleague",
        "SECRET_ACCESS_KEY": "made-up-for-this-test",
        "DEFAULT_REGION": "us-east-1",
        "ENDPOINT_URL": f"http://{HOST}:{port}",
        "EC2_METADATA_DISABLED": "true",
        "CONFIG_FILE": str(tmp_path / "empty"),
        "SHARED_CREDENTIALS_FILE": str(tmp_path / "empty"),
    }.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    (tmp_path / "empty").touch()
    (tmp_path / "s3/team").mkdir(parents=True)
    options = ["--addr", f"{HOST}:{port}", "--auth-key", "colleague,made-up-for-this-test", "--config", ""]
    with serving(["rclone", "serve", "s3", ".", *options, "--cache-dir", tmp_path / "rclone"], port, tmp_path / "s3"):
        yield f"http://{HOST}:{port}"


@pytest.mark.slow
def test_a_colleague_pulls_from_an_s3_store_and_rescores_without_audio_or_engine(bench, s3, tmp_path):
    bench.edit(".gitignore", "/mlruns/", "/mlruns/\n/calls/\n/model.txt")
    bench.edit("params.yaml", "overrides: []", "overrides: [compute.workers=1]")
    bench.shell("dvc", "remote", "add", "--default", "store", "s3://team/earmark")
    bench.shell("dvc", "remote", "modify", "store", "endpointurl", s3)
    bench.finish()
    bench.commit()
    bench.shell("dvc", "push")
    bench.shell("git", "clone", ".", tmp_path / "clone")
    bench.calls()

    clone = Bench(tmp_path / "clone", bench.earmark)
    clone.shell("dvc", "pull")
    assert clone.table("summary").equals(bench.table("summary"))
    said = bench.earmark("rescore", clone.root / "data/scores", "--methodology", "v1")
    assert re.search(r"clean +tones +0\.0 +10\.0", said)
    assert clone.calls() == 0


@pytest.mark.slow
def test_a_tracking_server_gets_no_audio_and_catches_up_after_it_was_down(bench, earmark, port, tmp_path, monkeypatch):
    address, folder = f"http://{HOST}:{port}", tmp_path / "server"
    folder.mkdir()
    command = [sys.executable, "-m", "mlflow", "server", "--host", HOST, "--port", str(port), "--workers", "1"]
    command += ["--backend-store-uri", "sqlite:///runs.db", "--artifacts-destination", "artifacts"]
    monkeypatch.setenv("MLFLOW_TRACKING_URI", address)
    shutil.move(bench.root / "mlflow.db", folder / "runs.db")
    bench.edit("params.yaml", "overrides: []", "overrides: [compute.workers=1]")
    bench.stages()
    assert "The scores are safe" in earmark("stage", "report", status=1)

    bench.edit("params.yaml", "methodology: v2", "methodology: v1")
    with serving(command, port, folder):
        assert "4 new runs" in bench.stages("score", "report")
        wer = {run.info.run_name: run.data.metrics["wer"] for run in bench.mlflow(address)[1]}
    assert (len(wer), wer["tones · clean · calls · v2"], wer["tones · clean · calls · v1"]) == (4, 0.0, 0.1)
    received = [file for file in folder.rglob("*") if file.is_file()]
    assert {file.name for file in received if "artifacts" in file.parts} == {
        "baseline.parquet",
        "clips.parquet",
        "report.html",
        "study.json",
        "worst_clips.json",
    }
    assert not any(mark in file.read_bytes() for file in received for mark in (b"data:audio", b"fLaC", b"WAVEfmt"))
    assert "data:audio" in (bench.root / "data/report/report.html").read_text()
    assert not (bench.root / "mlflow.db").exists()
