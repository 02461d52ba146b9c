"""No fault loses an answer or yields a wrong figure, and each message says what to do."""

import errno
import hashlib
import io
import itertools
import os
import random
import shutil
import signal
import sqlite3
import subprocess
import sys
import threading
import zipfile
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import polars as pl
import psutil
import pytest
from test_money import approve, paid  # noqa: F401 (a fixture)
from test_pipeline import wait_until

from earmark.engines import model_files, whisper_weights
from earmark.errors import Absent, BadInput, EarmarkError
from earmark.io import json_files, parquet
from earmark.io.downloads import Archive
from earmark.io.processes import is_alive
from earmark.pipeline import transcribe
from earmark.results import history
from earmark.results.result import Result
from earmark.store import shards
from earmark.workspace import Workspace

STAGES = ["plan", "prepare", "transcribe", "score"]
JOURNAL = ".earmark/journal.sqlite"
# Engine, condition, clips, errors and words, counted from SENTENCES.
BEFORE = [("tones", "clean", 6, 0, 20)]
AFTER = [("tones", "clean", 5, 1, 15)]


@pytest.fixture
def quick(bench):
    bench.edit("conf/study/calls.yaml", "[clean, second-voice-0db]", "[clean]")
    return bench


@pytest.fixture
def done(quick):
    quick.stages()
    keep()
    quick.calls()
    return quick


def keep():
    """What `report` stores, without its views."""
    workspace = Workspace.find()
    history.refill(workspace)
    history.keep(workspace, Result.read(workspace.scores))
    history.share(workspace)


def figures(bench):
    return bench.table("summary").select("engine", "condition", "clips", "errors", "ref_words").rows()


def stored(bench):
    with closing(sqlite3.connect(bench.root / JOURNAL)) as connection:
        return connection.execute("SELECT count(*) FROM attempts").fetchone()[0]


def change(bench):
    """Drop a clip, correct a reference and replace a recording, so that every stage has work."""
    bench.record(["red cat one", "green dog two", "blue fox three", "sun red two", "dog dog fox"])
    bench.edit("calls/clips.tsv", "red cat one", "red cat won")


def flip(path, at):
    content = bytearray(path.read_bytes())
    content[at if isinstance(at, int) else content.index(at)] ^= 1
    path.write_bytes(content)


def scratch(folder):
    return sorted(path.name for path in folder.rglob("*.partial"))


def dead_pid():
    with subprocess.Popen([sys.executable, "-S", "-c", ""]) as process:
        return process.pid


class Killed(BaseException):
    pass


@contextmanager
def failing(step, error, pid=None):
    """Raise in place of the step-th rename. With the `pid` of a dead process, nothing is cleaned up, as in a kill."""
    steps = itertools.count()

    def counted(original):
        def move(source, target):
            if threading.current_thread() is not threading.main_thread() or step not in {next(steps), "every"}:
                return original(source, target)
            if pid:
                original(source, source.with_name(source.name.replace(f".{os.getpid()}.", f".{pid}.")))
            raise error

        return move

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Path, "replace", counted(Path.replace))
        patch.setattr(Path, "rename", counted(Path.rename))
        yield


def killed_at_each_step(bench, work, saved):
    """Yields with the workspace as a kill leaves it, once for each file that `work` puts in place."""
    folders, pid = ["data", ".earmark"], dead_pid()
    for name in folders:
        shutil.copytree(bench.root / name, saved / name)
    for step in itertools.count():
        try:
            with failing(step, Killed, pid):
                work()
        except Killed:
            yield
        else:
            assert step > 1
            return
        bench.remove(*folders)
        for name in folders:
            shutil.copytree(saved / name, bench.root / name)


def refused(bench, *command):
    """The message, or None if the command did its work."""
    try:
        bench.earmark(*command)
    except AssertionError as failure:
        return str(failure)


@pytest.mark.parametrize("stage", STAGES)
@pytest.mark.slow
def test_after_a_kill_between_any_two_files_old_and_new_are_never_mixed(done, tmp_path, stage):
    change(done)
    earlier, later = STAGES[: STAGES.index(stage)], STAGES[STAGES.index(stage) + 1 :]
    for name in earlier:
        done.stages(name)
    for _ in killed_at_each_step(done, lambda: done.stages(stage), tmp_path / "saved"):
        for name in later:
            message = refused(done, "stage", name)
            assert message is None or "`dvc repro`" in message
        if (done.root / "data/scores/clips.parquet").exists():
            assert figures(done) in (BEFORE, AFTER)
            assert len(done.table("clips")) == figures(done)[0][2]
        else:
            for command in (["compare"], ["report"], ["publish", tmp_path / "bundle"]):
                assert "`earmark run`" in refused(done, *command)
        done.stages(stage, *later)
        assert figures(done) == AFTER
        assert done.calls() <= 1
        assert not scratch(done.root)
        assert all(path.match(shards.SHARDS) for path in (done.root / "data/rendered").iterdir())


@pytest.mark.slow
def test_a_kill_while_a_result_is_kept_leaves_both_copies_whole(done, tmp_path):
    change(done)
    done.stages()
    for _ in killed_at_each_step(done, keep, tmp_path / "saved"):
        assert all(result.summary["clips"][0] == len(result.clips) for result in history.kept(Workspace.find()))
        keep()
        assert [len(result.clips) for result in history.kept(Workspace.find())] == [6, 5]
        assert len(list(done.root.glob("data/history/*/origin.json"))) == 2
        assert not scratch(done.root)


def test_the_scratch_file_of_a_living_process_is_left_alone(tmp_path):
    living = tmp_path / f".a.json.{os.getppid()}.partial"
    living.touch()
    json_files.write_json({}, tmp_path / "a.json")
    assert scratch(tmp_path) == [living.name]


def test_a_full_disk_in_any_stage_says_so_and_the_next_run_completes(done):
    """ENOSPC is injected wherever a stage puts a file in place."""
    change(done)
    for stage in [*STAGES, "report"]:
        with failing("every", OSError(errno.ENOSPC, "No space left on device")):
            assert "Free some disk space" in done.earmark("stage", stage, status=1)
        assert not scratch(done.root)
        keep() if stage == "report" else done.stages(stage)
    assert (figures(done), done.calls()) == (AFTER, 1)


def test_a_full_disk_under_the_journal_keeps_the_answers_before_it(quick, monkeypatch):
    """RLIMIT_FSIZE makes the system itself refuse SQLite's writes, from the fourth answer on."""
    resource = pytest.importorskip("resource")
    limits, execute = resource.getrlimit(resource.RLIMIT_FSIZE), transcribe.execute

    def filling(*arguments, **options):
        try:
            for count, each in enumerate(execute(*arguments, **options)):
                if count == 3:
                    resource.setrlimit(resource.RLIMIT_FSIZE, (1024, limits[1]))
                yield each
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    quick.stages("plan", "prepare")
    with monkeypatch.context() as patch:
        patch.setattr(transcribe, "execute", filling)
        try:
            message = quick.earmark("stage", "transcribe", status=1)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert "Free some disk space" in message
    assert "move it away" not in message
    quick.calls()
    quick.stages("transcribe", "score")
    assert (figures(quick), quick.calls()) == (BEFORE, 3)


def interrupted(command, ready, **options):
    """What a command says after a terminal's Ctrl-C, which reaches its whole process group."""
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True, **options) as run:
        wait_until(lambda: ready() or run.poll() is not None)
        started = psutil.Process(run.pid).children(recursive=True)
        os.killpg(run.pid, signal.SIGINT)
        run.wait()
        if command[1] == "run":  # DVC must be gone and its stage must have ended, or the next run finds them busy
            assert not started[0].is_running()
            assert not is_alive(started[1].pid)
        said = run.stderr.read()
    assert run.returncode == 1
    assert "Traceback" not in said
    return said


@pytest.mark.slow
def test_ctrl_c_with_a_local_engine_keeps_its_answers(quick):
    quick.edit("params.yaml", "overrides: []", "overrides: [compute.workers=1]")
    quick.stages("plan", "prepare")

    slow = os.environ | {"TONES_DELAY_S": "1"}
    said = interrupted(["earmark", "stage", "transcribe"], lambda: stored(quick), env=slow)
    assert "Run again to resume" in said
    quick.calls()
    left = 6 - stored(quick)
    quick.stages("transcribe", "score")
    assert 0 < left == quick.calls() < 6
    assert figures(quick) == BEFORE


def test_no_flipped_bit_or_cut_makes_a_table_or_record_read_as_something_else(tmp_path):
    table, record = pl.DataFrame({"text": ["red cat", "один"], "errors": [3, 4]}), {"wer": 0.25, "text": "кот"}
    parquet.write_table(table, tmp_path / "a.parquet")
    json_files.write_json(record, tmp_path / "a.json")
    for path, same in (
        (tmp_path / "a.parquet", lambda path: parquet.read_table(path).equals(table)),
        (tmp_path / "a.json", lambda path: json_files.read_json(path).items() >= record.items()),
    ):
        whole, rng = path.read_bytes(), random.Random(0)
        assert same(path)
        for at in range(len(whole)):
            for content in (whole[:at], whole[:at] + bytes([whole[at] ^ 1 << rng.randrange(8)]) + whole[at + 1 :]):
                path.write_bytes(content)
                try:
                    assert same(path)
                except BadInput:
                    continue


@pytest.mark.slow
def test_each_damaged_file_in_data_is_made_again_or_refused_with_a_remedy_that_works(done):
    for path in sorted((done.root / "data").glob("*/*.*")):
        if path.is_file():
            flip(path, path.stat().st_size // 2)
            for stage in STAGES:
                if message := refused(done, "stage", stage):
                    assert f"{path} is damaged" in message
                    assert "delete it" in message
                    path.unlink()
                    done.stages()
                    break
            assert (figures(done), done.calls()) == (BEFORE, 0)


def test_damage_inside_a_shard_reaches_no_engine_and_is_rendered_again(quick):
    quick.stages("plan", "prepare")
    (shard,) = (quick.root / "data/rendered").iterdir()
    whole = shard.read_bytes()
    for at in (200, len(whole) - 40):  # in the first member's samples, and in the last one's measures
        flip(shard, at)
        if at == 200:
            assert "Delete it and run `dvc repro`" in quick.earmark("stage", "transcribe", status=2)
        else:
            with pytest.raises(BadInput, match="is damaged"):
                shards.contents(shard.parent)
        quick.stages("prepare")
        assert (shard.read_bytes(), quick.calls()) == (whole, 0)


@pytest.mark.parametrize("name", ["clips.parquet", "origin.json"])
@pytest.mark.slow
def test_a_damaged_copy_of_a_kept_result_is_mended_from_the_other(done, name):
    for place in (".earmark/results", "data/history"):
        (path,) = (done.root / place).glob(f"*/{name}")
        whole = path.read_bytes()
        flip(path, len(whole) // 2)
        done.stages("plan")
        assert path.read_bytes() == whole


@pytest.mark.slow
def test_a_damaged_journal_is_never_scored_and_data_refills_it(done):
    path = done.root / JOURNAL
    path.write_bytes(path.read_bytes().replace(b'"green", "dog"', b'"green", "fog"'))
    assert "run again" in (refused(done, "stage", "plan") or refused(done, "stage", "transcribe"))
    done.stages()
    assert (figures(done), done.calls()) == (BEFORE, 0)

    path.write_bytes(path.read_bytes()[:5000])
    assert "move it away" in done.earmark("stage", "plan", status=1)
    path.unlink()
    done.stages()
    assert (figures(done), done.calls()) == (BEFORE, 0)


@pytest.mark.slow
def test_a_newer_format_is_refused_and_left_as_it_is_in_each_kind_of_store(done, monkeypatch):
    def newer(path):
        with monkeypatch.context() as patch:
            patch.setattr(json_files, "FORMAT_VERSION", 99)
            patch.setitem(parquet.METADATA, "earmark_format", "99")
            if path.suffix == ".json":
                json_files.write_json(json_files.read_json(path), path)
            elif path.suffix == ".parquet":
                parquet.write_table(parquet.read_table(path), path)
            elif path.suffix == ".zip":
                with zipfile.ZipFile(path, "a") as shard:
                    shard.comment = b"99"
                return path.rename(path.with_stem(f"shard-{hashlib.sha256(path.read_bytes()).hexdigest()[:16]}"))
            else:
                with closing(sqlite3.connect(path)) as connection:
                    connection.execute("PRAGMA user_version = 99")
        return path

    for pattern, command in {
        JOURNAL: "stage plan",
        "data/manifest/checksums.json": "stage plan",
        "data/hypotheses/hypotheses.parquet": "stage plan",
        "data/history/*/clips.parquet": "stage plan",
        ".earmark/results/*/origin.json": "stage plan",
        "data/renders/known.parquet": "stage prepare",
        "data/plan/score.json": "stage score",
        "data/scores/study.json": "compare",
        "data/rendered/*.zip": "stage prepare",
    }.items():
        (path,) = done.root.glob(pattern)
        whole = path.read_bytes()
        path = newer(path)
        written = path.read_bytes()
        assert "Upgrade Earmark" in str(refused(done, *command.split())), pattern
        assert path.read_bytes() == written
        path.write_bytes(whole)


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("EARMARK_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def site():
    """An archive on a loopback server, and the share of it that each next request gets."""
    packed, shares = io.BytesIO(), []
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("a/text.txt", "red cat")
    content = packed.getvalue()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content[: int(shares.pop(0) * len(content))])

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/noise.zip"
        yield Archive(url, f"sha256:{hashlib.sha256(content).hexdigest()}", "Or name a folder."), shares
        server.shutdown()


def test_an_interrupted_download_leaves_nothing_and_the_next_one_clears_a_killed_one(cache, site):
    archive, shares = site
    shares += [0.5, 1]
    with pytest.raises(EarmarkError, match="Try again"):
        archive.unpacked(download=True)
    assert not [path for path in cache.glob("archives/*") if path.suffix != ".lock"]
    (cache / f"archives/.noise.{dead_pid()}.partial/content").mkdir(parents=True)
    assert (archive.unpacked(download=True) / "a/text.txt").read_text() == "red cat"
    assert not scratch(cache)


@pytest.mark.parametrize("damage", [lambda path: flip(path, 0), Path.unlink], ids=["changed", "gone"])
def test_a_damaged_unpacked_archive_is_absent_until_it_is_fetched_again(cache, site, damage):
    archive, shares = site
    shares += [1, 1]
    damage(archive.unpacked(download=True) / "a/text.txt")
    with pytest.raises(Absent):
        archive.unpacked(download=False)
    assert (archive.unpacked(download=True) / "a/text.txt").read_text() == "red cat"


@pytest.fixture
def hub(tmp_path, cache, monkeypatch):
    """A snapshot as the hub's client lays it out, of a model that needs no conversion."""
    weights, tokenizer = b"weights", b'{"added_tokens": []}'
    blobs = {
        "model.bin": (hashlib.sha256(weights).hexdigest(), weights),
        "tokenizer.json": (hashlib.sha1(b"blob 20\0" + tokenizer).hexdigest(), tokenizer),
    }
    for folder in ("blobs", "snapshot"):
        (tmp_path / folder).mkdir()
    for name, (blob, content) in blobs.items():
        (tmp_path / "blobs" / blob).write_bytes(content)
        (tmp_path / "snapshot" / name).symlink_to(tmp_path / "blobs" / blob)
    for module in (whisper_weights, model_files):
        monkeypatch.setattr(module, "fetch", lambda *_: tmp_path / "snapshot")
    return tmp_path / "snapshot"


@pytest.mark.parametrize("name", ["model.bin", "earmark.json"])
def test_a_damaged_converted_model_never_stands_under_its_checksum(hub, name):
    folder, weights = whisper_weights.converted("someone/model", "main", Path, download=True)
    whole, state = (folder / name).read_bytes(), (folder / name).stat()
    flip(folder / name, 3)
    os.utime(folder / name, ns=(state.st_atime_ns, state.st_mtime_ns))
    with pytest.raises(Absent):
        whisper_weights.converted("someone/model", "main", Path, download=False)
    assert whisper_weights.converted("someone/model", "main", Path, download=True) == (folder, weights)
    assert (folder / name).read_bytes() == whole


class Published(model_files.FromFiles):
    def load(self, locate, threads): ...

    @classmethod
    def text(cls, response): ...

    def required(self):
        return ["model.bin", "tokenizer.json"]

    def optional(self):
        return []


@pytest.mark.parametrize("name", ["model.bin", "tokenizer.json"])
def test_a_damaged_hub_snapshot_is_refused_and_a_damaged_note_of_it_is_written_again(hub, cache, name):
    engine = Published(kind="published", model="someone/model", languages=["en"])
    weights = engine.weights(Path, download=True)
    (note,) = (path for path in cache.glob("snapshots/*") if not path.suffix)
    note.write_text("[")
    assert engine.weights(Path, download=True) == weights
    flip(hub / name, 3)
    with pytest.raises(EarmarkError, match=r"is damaged\. Delete .*blobs"):
        engine.weights(Path, download=False)
    with pytest.raises(EarmarkError, match="is damaged"):
        whisper_weights.converted("someone/model", "main", Path, download=True)


@pytest.mark.slow
def test_a_paid_study_outlasts_ctrl_c_a_second_run_a_checkout_gc_and_a_move(bench, paid, tmp_path, monkeypatch):  # noqa: F811
    """All through real DVC, in one test because each of its runs is slow."""

    def move(name):
        bench.root = bench.root.rename(tmp_path / name)
        monkeypatch.chdir(bench.root)

    move("мои звонки")
    server = paid(delay_s=0.5)
    approve(bench.earmark, 6)
    assert "Run again to resume" in interrupted(["earmark", "run"], lambda: server.calls)
    assert stored(bench) == len(server.calls) < 6
    bench.commit()

    # The second run takes its turn before it changes params.yaml, where the first would find another methodology.
    monkeypatch.setattr("earmark.cli.studies.dvc_repro", lambda root: turns.append(bench.run()["methodology"]))
    turns, before = [], len(server.calls)
    with subprocess.Popen(["earmark", "run"], stdout=subprocess.DEVNULL) as first:
        wait_until(lambda: len(server.calls) > before or first.poll() is not None)
        bench.earmark("run", "methodology=v1")
    assert (first.returncode, turns, len(server.calls)) == (0, ["v2"], 6)
    paid_for = figures(bench)

    (bench.root / f"data/history/.result.{dead_pid()}.partial").mkdir()
    (bench.root / f"data/.metrics.json.{dead_pid()}.partial").touch()
    bench.commit()
    assert ".partial" not in bench.shell("git", "ls-files")
    bench.shell("git", "checkout", "HEAD~")
    bench.shell("dvc", "checkout", "--force", "--allow-missing")
    bench.shell("dvc", "gc", "--workspace", "--force")
    assert not list(bench.root.glob("data/hypotheses/*"))
    assert not any(b"hypotheses" in listing.read_bytes() for listing in (bench.root / ".dvc/cache").rglob("*.dir"))

    move("архив за год")
    (left := bench.root / f"data/rendered/.shard.{os.getpid()}.partial").parent.mkdir(exist_ok=True)
    left.write_text("half a shard")
    bench.remove("data/renders")
    bench.shell("dvc", "repro", "score")
    assert (figures(bench), bench.run()["spent"], len(server.calls)) == (paid_for, 6, 6)
    assert not any(b".partial" in listing.read_bytes() for listing in (bench.root / ".dvc/cache").rglob("*.dir"))
