"""`earmark.load`, `score_table` and `evaluate`, and the pages that document them."""

import asyncio
import doctest
import json
import logging
import os
import pickle
import shutil
import signal
import subprocess
import sys
import threading
import time
from contextlib import closing
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from conftest import REPOSITORY, SENTENCES
from providers import KEY, Script, serving
from scripted import without_dvc
from test_money import provider
from tones import WORD_SAMPLES, WORDS

import earmark as api
from earmark.cli import money as commands
from earmark.runners.tasks import answered
from earmark.settings import build
from earmark.workspace import PRESETS

CLIPS = "calls/clips.tsv"
TABLE = """id,system,speaker,shop,seconds_taken,reference,hypothesis
1,<b>a</b>,ann,north,0.1,red cat one,red cat 1
2,<b>a</b>,bob,south,0.2,green dog,
1,org/b,ann,north,0.3,red cat one,red hat one too
2,org/b,bob,south,0.4,green dog,green dog
"""


def words_in(samples):
    pitches = np.abs(np.fft.rfft(samples.reshape(-1, WORD_SAMPLES))).argmax(axis=1) * 10
    return [WORDS[round((pitch - 500) / 200)] for pitch in pitches]


def hear(request):
    return " ".join(words_in(request.samples))


class Model:
    """With a beam of 1, it misses each clip's last word."""

    def transcribe(self, samples, rate_hz, beam_size):
        return " ".join(words_in(samples)[: -1 if beam_size == 1 else None])


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def warnings(caplog, monkeypatch):
    """What Earmark logs. Once a command has run in this process, that no longer reaches the root logger."""
    for each in map(logging.getLogger, ["earmark.notebook", "earmark.exchange"]):
        monkeypatch.setattr(each, "handlers", [caplog.handler])
    return caplog


@pytest.fixture
def outside(bench, tmp_path, monkeypatch):
    """A folder with the bench's clips, in no workspace."""
    shutil.copytree(bench.root / "calls", tmp_path / "outside/calls")
    monkeypatch.chdir(tmp_path / "outside")
    return tmp_path / "outside"


@pytest.mark.slow
@pytest.mark.parametrize("page", ["api.md", "guides/notebook.md"])
def test_the_examples_run_as_written(outside, page):
    done = doctest.testfile(str(REPOSITORY / "docs" / page), module_relative=False, globs={"model": Model()})
    assert (done.failed, done.attempted > 8) == (0, True)


@pytest.mark.slow
def test_score_loads_no_part_of_the_pipeline():
    code = "import earmark, sys; assert 'polars' not in sys.modules; earmark.score; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "earmark.api" in loaded
    assert not {"earmark.notebook", "earmark.results", "earmark.engines", "hydra"} & set(loaded)


@pytest.mark.parametrize("read", [pd.read_csv, pl.read_csv])
def test_a_frame_gets_the_commands_figures_and_a_null_is_never_guessed(earmark, tmp_path, read):
    (file := tmp_path / "t.csv").write_text(TABLE)
    printed = json.loads(earmark("score", file, "--lang", "en", "--methodology", "v2", "--json"))["systems"]
    with pytest.raises(api.BadInput, match=r"'2' is null \(1 of 4 are\).*missing=\"empty\".*missing=\"failed\""):
        api.score_table(read(file), "en", "v2")
    result = api.score_table(read(file), "en", "v2", missing="empty")
    for run in result.summary.rows(named=True):
        assert {name: run[name] for name in printed[run["engine"]]} == printed[run["engine"]]
    assert result.summary["wer"].to_list() == [0.4, 0.4]
    assert result.clips["shop"].to_list() == ["north", "south"] * 2
    assert "seconds_taken" not in result.clips
    assert result.words(1, "org/b")["error"].to_list() == [None, "substitution", None, "insertion"]
    said = ["red cat one", "green dog"]
    scores = (api.score(said, heard, "en", "v2") for heard in (["red cat 1", ""], ["red hat one too", "green dog"]))
    assert result.compare("<b>a</b>", "org/b") == api.compare(*scores)
    page = result._repr_html_()
    assert "&lt;b&gt;a&lt;/b&gt;</td>" in page
    assert "<b>" not in page
    assert "40.0 [too few clips]" in repr(result)
    assert api.score_table(read(file), "en", "v2", missing="failed").summary["failed"].to_list() == [1, 0]


def test_a_warning_names_pythons_argument_and_printed_slices_show_their_figures(warnings):
    frame = pl.DataFrame({"reference": ["red cat", "a dog"], "old": ["red hat", "a dog"], "shop": ["north", "south"]})
    result = api.score_table(frame, "en", "v1")
    assert 'columns={"hypothesis": "NAME"} chooses others' in warnings.text
    assert all(shown in repr(result.slices("shop")) for shown in ("north", "0.5"))
    assert all(shown in repr(result.ranking) for shown in ("old", "0.25"))


def test_a_bad_frame_is_refused_in_pythons_terms():
    frame = pd.DataFrame({"words": ["red", None], "hypothesis": ["red", "cat"]}, pd.Index(["x", "y"], name="id"))
    chosen = {"lang": "en", "methodology": "v1", "columns": {"reference": "words"}}
    assert api.score_table(frame, **chosen, blank="silence").clips["clip_id", "errors"].rows() == [("x", 0), ("y", 1)]
    for given, settings, message in [
        (frame, chosen, 'DataFrame line 2: the reference is blank.*blank="silence"'),
        (frame, {"lang": "en"}, r'no reference column.*columns=\{"reference": "NAME"\}\.$'),
        (frame, chosen | {"missing": "fail"}, "Did you mean 'failed'"),
        (frame[:0], chosen, "has no rows"),
        ("t.csv", chosen, "not a str"),
    ]:
        with pytest.raises(api.BadInput, match=message):
            api.score_table(given, **settings)


@pytest.mark.slow
def test_a_loaded_result_is_the_commands_and_outlives_its_workspace(bench, earmark, tmp_path, monkeypatch):
    rows = [f"{n}.wav\t{text}\tspeaker-{n}\t{'ab'[n % 2]}\t{n}\n" for n, text in enumerate(SENTENCES)]
    (bench.root / CLIPS).write_text("audio\ttext\tspeaker\tshop\terrors\n" + "".join(rows))
    bench.stages()
    sides = "tones/clean", "tones/second-voice-0db"
    (printed,) = json.loads(earmark("compare", *sides, "--json"))["pairs"]
    monkeypatch.chdir(bench.root / "calls")
    result, before = api.load(), files(bench.root)
    assert (result.outdated, result.summary["wer"].to_list()) == (None, bench.table("summary")["wer"].to_list())
    assert result.clips["shop", "column errors", "errors"].row(1) == ("b", "1", 0)
    change = result.compare(*sides)
    assert (change.delta, change.low, change.verdict) == (printed["delta"], printed["delta_low"], printed["verdict"])
    with pytest.raises(api.BadInput, match="Say which condition, with condition="):
        result.compare("tones", "tones")
    # The engine writes `one` as `1`, twice in 20 words.
    assert [each.summary["wer"][0] for each in (result.rescore("v1"), result)] == [0.1, 0]
    assert files(bench.root) == before

    monkeypatch.chdir(tmp_path)
    with pytest.raises(api.BadInput, match="is no workspace"):
        api.load(bench.root / "calls")
    with pytest.raises(api.BadInput, match="git knows no revision 'nope'"):
        api.load(bench.root, revision="nope")
    bench.edit(CLIPS, "red cat one", "red cat two")
    assert repr(api.load(bench.root)).startswith("Outdated: ")
    assert Path.cwd() == tmp_path
    shutil.rmtree(bench.root)
    again = pickle.loads(pickle.dumps(result))
    assert again.clips.equals(result.clips)
    assert again.finding == result.finding != ""
    assert "second-voice-0db" in again.report("report").read_text()
    assert not bench.root.exists()


@pytest.mark.slow
def test_a_function_gets_the_pipelines_audio_and_fails_clip_by_clip(bench, outside, monkeypatch):
    requests, before = [], files(outside)

    def picky(request):
        requests.append(request)
        if request.columns["clip_id"] < "4":
            raise KeyError("too early")
        return hear(request)

    conditions = ["clean", "second-voice-0db"]
    result = api.evaluate([hear, picky], CLIPS, "en", conditions, name="calls")
    assert files(outside) == before
    assert len(requests) == 12
    first = next(each for each in requests if each.columns["clip_id"] == "0")
    assert (first.rate_hz, first.language, len(first.samples)) == (16_000, "en", 3 * WORD_SAMPLES)
    assert first.columns == {"clip_id": "0", "language": "en", "speaker": "speaker-0"}
    clean = result.summary.filter(condition="clean")
    assert clean["engine", "failed", "wer"].rows() == [("hear", 0, 0), ("picky", 4, None)]
    assert set(result.clips["error"]) == {None, "KeyError: 'too early'"}
    with pytest.raises(api.EarmarkError, match=r"mine failed on 6 of 6 clips.*ZeroDivisionError"):
        api.evaluate({"mine": lambda request: 1 / 0}, CLIPS, "en")
    monkeypatch.chdir(bench.root)
    bench.stages()
    assert set(result.clips["audio_sha256"]) == set(bench.table("clips")["audio_sha256"])


@pytest.mark.slow
def test_only_text_is_scored_and_never_the_repr_of_what_a_function_returns(outside):
    async def remote(request):
        return hear(request)

    def mixed(request):
        text = asyncio.run(remote(request))
        wrong = [SimpleNamespace(text=text), {"text": text.encode()}, [text]]
        wrong.append({"segments": [{"speaker": "a", "start": 0, "end": 1, "text": text.encode()}]})
        return [*wrong, {"text": text, "score": np.float32(1)}, text][int(request.columns["clip_id"])]

    with pytest.raises(api.BadInput, match="remote is async"):
        api.evaluate([remote], CLIPS, "en")
    clips = api.evaluate([mixed], CLIPS, "en", methodology="v1").clips
    assert clips["hypothesis"].to_list() == [None] * 4 + SENTENCES[4:]
    assert all("Return a str" in error for error in clips["error"][:3])
    assert "namespace(text='red cat one')" in clips["error"][0]


@pytest.mark.parametrize(
    ("diarize", "response"),
    [(False, {"segments": iter([])}), (True, {"text": "red", "segments": iter([])})],
)
def test_segments_that_cannot_be_stored_are_a_failure_and_no_answer(diarize, response):
    settings = {"kind": "command", "command": ["asr", "{input}"], "revision": "a", "diarize": diarize}
    assert "holds no transcript" in (answered(build("engines", settings, "x"), response, 0).error or "")


@pytest.mark.slow
def test_answers_are_kept_by_name_and_revision_and_the_last_run_stays(bench, warnings):
    asked = []

    def mine(request):
        asked.append(request)
        return None if request.columns["clip_id"] == "0" else hear(request)

    def calls(engines=(mine,), **settings):
        asked.clear()
        api.evaluate(engines, CLIPS, "en", workspace=".", **settings)
        return len(asked)

    bench.stages()
    before = files(bench.root / "data/scores"), (bench.root / "params.yaml").read_text()
    with pytest.raises(api.BadInput, match="give revision="):
        calls()
    with pytest.raises(api.BadInput, match="has a study calls of its own"):
        calls(revision="1", name="calls")
    assert calls(revision="1") == 6
    assert "retry_failed=True" in warnings.text
    assert before == (files(bench.root / "data/scores"), (bench.root / "params.yaml").read_text())
    bench.stages("plan")
    assert list(bench.root.glob("data/answers/notebook/*.dvc"))
    assert calls({"mine": mine, "other": mine}, revision="1") == 6
    assert calls(revision="1", retry_failed=True) == 1
    assert calls(revision={"mine": "${2}"}) == 6
    assert "EARMARK_RETRY_FAILED" not in os.environ
    # The stages can score the kept answers without the function, but cannot get new ones.
    bench.edit("params.yaml", "study: calls", "study: notebook")
    bench.stages()
    assert (bench.run()["engine"], bench.run()["failed"]) == ("mine", 1)
    bench.edit("conf/study/notebook.yaml", "name: mine", "name: new")
    bench.stages("plan", "prepare")
    assert "Run this study with earmark.evaluate" in bench.earmark("stage", "transcribe", status=2)


@pytest.mark.slow
def test_a_paid_preset_runs_only_under_an_approval_and_inside_jupyter(bench, earmark, monkeypatch, request):
    async def cell(**settings):
        engines = {"mine": hear, "cloud": "openai-whisper-1"}
        return api.evaluate(engines, CLIPS, "en", revision="1", **settings)

    def interrupt():
        while not script.calls:
            time.sleep(0.01)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    # A shell that starts tests in the background makes them ignore Ctrl-C.
    request.addfinalizer(
        partial(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.default_int_handler))
    )
    preset = (PRESETS / "engines/openai-whisper-1.yaml").read_text()
    (bench.root / "conf/engines").mkdir()
    (bench.root / "conf/engines/openai-whisper-1.yaml").write_text(f"{preset}  concurrency: 2\n")
    monkeypatch.setattr(commands, "dvc_repro_here", without_dvc)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with serving(provider(script := Script(), 0.4)) as url:
        monkeypatch.setenv("OPENAI_BASE_URL", url)
        with pytest.raises(api.BadInput, match="needs an approval"):
            asyncio.run(cell())
        with pytest.raises(api.EarmarkError, match=r"(?s)Nobody has approved.*earmark plan study=notebook"):
            asyncio.run(cell(workspace="."))
        assert not script.calls
        earmark("plan", "study=notebook")
        earmark("approve", "--max-cost", 1, "--yes")
        # Ctrl-C keeps the calls in flight, and the next call resumes under the same approval.
        threading.Thread(target=interrupt, daemon=True).start()
        with closing(asyncio.new_event_loop()) as loop, pytest.raises(KeyboardInterrupt):
            loop.run_until_complete(cell(workspace="."))
        assert len(script.calls) < 6
        assert asyncio.run(cell(workspace=".")).summary["engine", "coverage"].rows() == [("mine", 1), ("cloud", 1)]
        with pytest.raises(api.EarmarkError, match="has been used"):
            asyncio.run(cell(workspace=".", conditions=["quiet"]))
    assert len(script.calls) == 6
