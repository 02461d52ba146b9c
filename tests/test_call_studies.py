"""Studies of two-channel calls in two languages, from `earmark new` to a bundle."""

import json
import os
import re
import shlex

import numpy as np
import polars as pl
import pytest
import soundfile
from conftest import REPOSITORY
from tones import speak

from earmark.cli import studies
from earmark.config.study import load_study
from earmark.pipeline.swapped import _calls
from earmark.results.result import Result

CALLS = {
    "en/1041": ("red cat one sun", "dog fox two blue"),
    "en/1043": ("sun sun green cat", "blue three dog red"),
    "nl/1042": ("green dog one red", "fox cat blue sun"),
}


def record(folder, swapped=()):
    for name, (agent, customer) in CALLS.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        channels = [speak(agent), speak(customer)]
        soundfile.write(folder / f"{name}.wav", np.stack(channels[:: -1 if name in swapped else 1], axis=1), 16_000)
        (folder / f"{name}.agent.txt").write_text(agent)
        (folder / f"{name}.customer.txt").write_text(customer.replace("fox two", "[REDACTED]"))


def prepare(bench):
    """Put the toy engine under Whisper's name. It writes `kat` for `cat`."""
    (bench.root / "model.txt").write_text("cat kat\n")
    (bench.root / "conf/engines").mkdir(exist_ok=True)
    (bench.root / "conf/engines/whisper-small.yaml").write_text("whisper-small: {kind: tones, model: model.txt}")
    bench.edit("params.yaml", "methodology: v2", "methodology: v3.1")


def reply(texts):
    """Deepgram's reply with `multichannel`."""
    channels = [{"alternatives": [{"transcript": text, "confidence": 1, "words": []}]} for text in texts]
    return json.dumps({"metadata": {"request_id": "1", "channels": 2}, "results": {"channels": channels}})


def test_the_guide_runs_as_written(bench, tmp_path, monkeypatch):
    """In a ready workspace, with the stages in place of DVC."""
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setattr(studies, "dvc_repro", lambda root: None)
    prepare(bench), bench.remove("conf/study/calls.yaml"), record(tmp_path / "home/calls")
    (tmp_path / "home/vendor").mkdir()
    for name, texts in CALLS.items():
        (tmp_path / f"home/vendor/{name[3:]}.json").write_text(reply(text.replace("green", "grin") for text in texts))
    blocks = re.findall(r"```sh\n(.*?)```", (REPOSITORY / "docs/guides/calls.md").read_text(), re.DOTALL)
    for _, *arguments in map(shlex.split, "".join(blocks).splitlines()[2:]):
        bench.earmark(*map(os.path.expanduser, arguments))
        if arguments == ["run"]:
            bench.stages()
    assert bench.calls() == 6
    found = json.loads(bench.earmark(*arguments, "--json"))
    errors = {(each["engine"], each["value"]): each["errors"] for each in found["slices"]}
    values = ["en", "nl", "agent", "customer"]
    assert [errors["whisper-small", value] for value in values] == [2, 1, 2, 1]
    assert [errors["vendor", value] for value in values] == [1, 1, 2, 0]
    assert bench.table("clips")["hallucination"].sum() == 0
    durations = json.loads(bench.earmark("compare", "--by", "duration", "--json"))["slices"]
    assert {(each["engine"], each["value"]) for each in durations} == {
        ("whisper-small", "under 3 s"),
        ("vendor", "under 3 s"),
    }


def test_swapped_sides_stop_the_study_and_cost_no_second_answer(bench):
    prepare(bench), record(bench.root / "both", swapped=CALLS)
    bench.earmark("new", "mine", "--corpus", "both")
    bench.stages("plan", "prepare", "transcribe")
    assert "The sides of 3 of 3 calls in the corpus mine are swapped" in bench.earmark("stage", "score", status=2)
    assert not (bench.root / "data/scores/summary.parquet").exists()
    bench.edit("conf/study/mine.yaml", "    clips:", "    sides: [customer, agent]\n    clips:")
    bench.stages()
    assert (bench.calls(), bench.run()["errors"]) == (6, 3)
    record(bench.root / "both", swapped=["en/1041", "en/1043"])
    bench.stages("plan", "prepare", "transcribe")
    assert "1 of 3 calls in the corpus mine are swapped: nl/1042." in bench.earmark("stage", "score", status=2)


def test_a_run_of_two_languages_keeps_them_apart_and_names_both(bench, tmp_path):
    rows = [f"{at}.wav\t{'red cat' if at < 2 else 'dog fox'}\ts{at}\t{('nl', 'en')[at % 2]}\n" for at in range(4)]
    bench.record(["red cat", "red cat", "dog fox", "dog fox"])
    (bench.root / "calls/clips.tsv").write_text("audio\ttext\tspeaker\tlanguage\n" + "".join(rows))
    bench.edit(
        "conf/study/calls.yaml",
        "language: en}",
        "blank: untranscribed, licence: CC0-1.0}\nconditions:\n  two: {kind: join, clips: 2}",
    )
    bench.stages()
    clips = bench.table("clips")
    assert clips.filter(condition="clean").sort("clip_id")["second_voice_id"].to_list() == ["2", "3", "0", "1"]
    joins = clips.filter(condition="two").group_by("recipe").agg(pl.col("clip_id").sort())
    assert sorted(joins["clip_id"].to_list()) == [["0", "2"], ["1", "3"]]
    assert clips.filter(condition="clean")["key"].n_unique() == 4  # the same samples, asked for in each language
    run = bench.run()
    assert run["language"] == "en+nl"
    assert re.fullmatch(r"v2:en:\w{8}\+v2:nl:\w{8}", run["signature"])
    assert Result.read(bench.root / "data/scores").definition.name == "v2"
    paired = json.loads(bench.earmark("compare", "tones/clean", "tones/two", "--by", "language", "--json"))
    assert run["signature"] in json.dumps(paired)
    bench.earmark("report", "--no-audio")
    report = (bench.root / "report-no-audio/report.md").read_text()
    assert "in the languages “en” and “nl”" in report
    assert "tones has 0.0% in en, 0.0% in nl" in report
    assert "Clips that have no transcript yet are left out" in report
    bench.earmark("publish", tmp_path / "bundle")
    assert 'language: ["en", "nl"]' in (tmp_path / "bundle/README.md").read_text()
    assert run["signature"] in bench.earmark("verify", tmp_path / "bundle")


def test_an_engine_must_take_every_language_of_the_corpus(bench, monkeypatch):
    from earmark.engines.base import Weights

    prepare(bench), record(bench.root / "both")
    bench.earmark("new", "mine", "--corpus", "both")
    monkeypatch.setattr("tones.ToneReader.weights", lambda *_, **__: Weights("0", 1, languages=["en"]))
    assert "does not take the language 'nl'" in bench.earmark("stage", "plan", status=2)


@pytest.mark.parametrize(("written", "read"), [("no", "no"), ("[sv, no]", "no+sv"), ("en, DE", "de+en")])
def test_a_hand_written_language_is_read_as_it_was_meant(tmp_path, written, read):
    (tmp_path / "study").mkdir()
    (tmp_path / "config.yaml").write_bytes((REPOSITORY / "conf/config.yaml").read_bytes())
    study = "# @package _global_\nengines: {e: {kind: pocketsphinx}}\nconditions: {clean: {kind: clean}}\n"
    (tmp_path / "study/s.yaml").write_text(
        f"{study}corpora:\n  c:\n    kind: folder\n    path: c\n    language: {written}"
    )
    assert load_study(tmp_path, "s").corpora["c"].language == read


def test_swapped_sides_are_found_where_each_has_an_id_of_its_own():
    sides = {"clip_id": ["x", "y"], "source_name": "1.wav", "columns": ['{"side": "agent"}', '{"side": "customer"}']}
    assert _calls(pl.DataFrame(sides)) == {"1.wav": ["x", "y"]}
