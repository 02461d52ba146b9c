import copy
import gc
import os
import shutil
import socket
import subprocess
import sys
import sysconfig
import tempfile
from contextlib import contextmanager
from pathlib import Path

import polars as pl
import pytest
import soundfile
from hydra import compose
from hydra.core.global_hydra import GlobalHydra
from hypothesis import settings
from tones import speak

from earmark import cli
from earmark.config import scaffold
from earmark.io.parquet import read_table
from earmark.store.answers import with_responses
from earmark.store.mlflow_store import QUIET, Store
from earmark.workspace import Workspace

REPOSITORY = Path(__file__).parent.parent
CLEARED = ("MLFLOW_", "DVC_")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=150)
settings.load_profile("seeded")

SENTENCES = ["red cat one", "green dog two", "blue fox three", "sun red two", "cat dog fox", "one two green blue sun"]
STUDY = """# @package _global_
defaults:
  - /conditions: [clean, second-voice-0db]
  - _self_
engines:
  tones: {kind: tones, model: model.txt}
corpora:
  calls: {kind: table, path: calls/clips.tsv, language: en}
"""
PRELOADING = REPOSITORY / "tests/preloading"
# The address of the fork server, while a test runs that may use it.
fork_server_in_use = None
composed = {}


def pytest_addoption(parser):
    parser.addoption("--no-preloading", action="store_true", help="Start every command as a new Python process.")


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Keep the garbage collector off the modules that the tests import, since they live to the end."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


@pytest.fixture(scope="session")
def fork_server():
    """The server loads nothing until the first command comes."""
    # The path of a socket must be shorter than those of pytest's folders can be.
    with tempfile.TemporaryDirectory() as folder:
        with socket.create_server(address := f"{folder}/socket", family=socket.AF_UNIX) as listener:
            server = subprocess.Popen(
                [sys.executable, PRELOADING / "fork_server.py", str(listener.fileno())],
                env={name: value for name, value in os.environ.items() if not name.startswith(CLEARED)} | QUIET,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                pass_fds=[listener.fileno()],
            )
        with server:
            yield address


@pytest.fixture(autouse=True)
def choose_preloading(request, monkeypatch):
    marks = {mark.name for mark in request.node.iter_markers()}
    if "slow" in marks and "cold" not in marks and sys.platform == "linux" and not request.config.option.no_preloading:
        monkeypatch.setitem(globals(), "fork_server_in_use", request.getfixturevalue("fork_server"))


@contextmanager
def preloading():
    """Within this block, `earmark`, `dvc` and `mlflow gc` are forked from a process that has loaded the libraries."""
    with pytest.MonkeyPatch.context() as patch:
        if fork_server_in_use:
            patch.setenv("FORK_SERVER", fork_server_in_use)
            patch.setenv("PYTHONPATH", str(PRELOADING), prepend=os.pathsep)
        yield


@pytest.fixture(scope="session")
def shared():
    folder = REPOSITORY.parent / "shared/data"
    if not folder.is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("The test data in ../shared/data is absent.")
    return folder


@pytest.fixture(autouse=True)
def isolated(monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith(CLEARED)]:
        monkeypatch.delenv(name)
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "Earmark tests")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "tests@example.invalid")
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
    monkeypatch.setenv("PYTHONPATH", str(REPOSITORY / "tests/plugin"))
    monkeypatch.setenv("TONES_CALLS", str(tmp_path / "calls.log"))
    monkeypatch.setenv("DVC_SITE_CACHE_DIR", str(tmp_path / "dvc-site"))
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")


@pytest.fixture
def earmark(monkeypatch, capsys):
    """Run the command line in this process. Returns stdout, or stderr where a failure is expected."""

    def run(*arguments, status=0):
        monkeypatch.setattr(sys, "argv", ["earmark", *map(str, arguments)])
        capsys.readouterr()
        with preloading(), pytest.raises(SystemExit) as stopped:
            cli.main()
        out, err = capsys.readouterr()
        assert stopped.value.code == status, err
        return err if status else out

    return run


class Bench:
    """A workspace with six clips by six speakers, and an engine that writes `one` as `1`."""

    def __init__(self, root, earmark):
        self.root, self.earmark = root, earmark

    def record(self, sentences):
        (self.root / "calls").mkdir(exist_ok=True)
        for index, text in enumerate(sentences):
            soundfile.write(self.root / f"calls/{index}.wav", speak(text), 16_000)
        rows = [f"{index}.wav\t{text}\tspeaker-{index}\n" for index, text in enumerate(sentences)]
        (self.root / "calls/clips.tsv").write_text("audio\ttext\tspeaker\n" + "".join(rows))

    def edit(self, name, old, new):
        text = (self.root / name).read_text()
        assert old in text
        (self.root / name).write_text(text.replace(old, new))

    def remove(self, *names):
        for path in (self.root / name for name in names):
            shutil.rmtree(path) if path.is_dir() else path.unlink()

    def shell(self, *command, status=0):
        with preloading():
            done = subprocess.run(command, cwd=self.root, capture_output=True, text=True, check=False)
        assert done.returncode == status, done.stdout + done.stderr
        assert "Traceback" not in done.stderr
        return done.stdout + done.stderr

    def commit(self):
        self.shell("git", "add", "--all")
        self.shell("git", "commit", "--message", "Record the study")

    def stages(self, *names):
        """The stages without DVC around them, which is several times quicker."""
        return "".join(self.earmark("stage", name) for name in names or ("plan", "prepare", "transcribe", "score"))

    def finish(self):
        """Leave the workspace as `dvc repro` would, where that run is not what is tested."""
        self.stages("plan", "prepare", "transcribe", "score", "report")
        self.shell("dvc", "commit", "--force")

    def calls(self):
        """How often the engine was asked since this was last called."""
        log = Path(os.environ["TONES_CALLS"])
        count = len(log.read_text().split()) if log.exists() else 0
        log.unlink(missing_ok=True)
        return count

    def run(self, condition="clean"):
        return self.table("summary").row(by_predicate=pl.col("condition") == condition, named=True)

    def table(self, name):
        return pl.read_parquet((self.root / f"data/scores/{name}.parquet").read_bytes())

    def with_responses(self, name="scores/clips"):
        return with_responses(read_table(self.root / f"data/{name}.parquet"), Workspace(self.root, self.root))

    def mlflow(self, uri=None):
        from mlflow import MlflowClient

        client = MlflowClient(uri or f"sqlite:///{self.root}/mlflow.db")
        return client, client.search_runs([client.get_experiment_by_name("calls").experiment_id])


@pytest.fixture(scope="session")
def empty_store(tmp_path_factory):
    """Making MLflow's tables takes seconds, and copying them none."""
    folder = tmp_path_factory.mktemp("mlflow")
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("MLFLOW_TRACKING_URI", raising=False)
        return Store(folder).database


def compose_once(name, overrides):
    """Hydra's result depends only on the files and the overrides, and most tests plan the same study many times."""
    sources = GlobalHydra.instance().config_loader().get_sources()
    (conf,) = (Path(source.path) for source in sources if source.provider == "main")
    files = frozenset((path.relative_to(conf), path.read_bytes()) for path in conf.rglob("*.yaml") if path.is_file())
    if any(b"${" in content for _, content in files):  # a defaults list can read a variable
        return compose(name, overrides)
    if (key := (name, *overrides, files)) not in composed:
        composed[key] = compose(name, overrides)
    return copy.deepcopy(composed[key])


@pytest.fixture
def bench(tmp_path, monkeypatch, earmark, empty_store):
    monkeypatch.setattr("earmark.config.study.compose", compose_once)
    bench = Bench(tmp_path / "work space [1]", earmark)
    scaffold.init(bench.root)
    shutil.copy(empty_store, bench.root)
    with (bench.root / "conf/config.yaml").open("a") as config:
        config.write("executor: inline\n")  # starting a worker takes longer than most tests
    bench.record(SENTENCES)
    (bench.root / "model.txt").write_text("one 1\n")
    (bench.root / "conf/study/calls.yaml").write_text(STUDY)
    bench.edit("params.yaml", "study: demo", "study: calls")
    bench.edit("params.yaml", "methodology: v3.1", "methodology: v2")
    monkeypatch.chdir(bench.root)
    return bench
