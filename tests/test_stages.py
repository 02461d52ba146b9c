"""What the stages keep, reuse and refuse."""

import subprocess
import zipfile

import numpy as np
import polars as pl
import pytest
import soundfile
from conftest import SENTENCES
from tones import speak

from earmark.errors import BadInput
from earmark.io.parquet import read_table


def audio_checksums(bench):
    return set(
        read_table(bench.root / "data/renders/current.parquet").select("condition", "clip_id", "audio_sha256").rows()
    )


def test_scores_have_the_public_columns(bench):
    bench.stages()
    summary = """engine condition corpus methodology clips failed coverage errors ref_words wer wer_low wer_high
        wer_median wer_mean wer_raw delta delta_low delta_high verdict loops hallucinations second_voice
        cost currency"""
    clips = """engine condition corpus clip_id reference hypothesis errors ref_words substitutions deletions insertions
        loop hallucination"""
    assert set(summary.split()) <= set(bench.table("summary").columns)
    assert set(clips.split()) <= set(bench.table("clips").columns)
    assert bench.table("clips").filter(condition="clean", clip_id="0")["hypothesis"].item() == "red cat 1"


@pytest.mark.slow
def test_new_clips_and_a_small_trial_change_no_other_clips_audio(bench):
    bench.stages("plan", "prepare")
    before = audio_checksums(bench)
    bench.record(SENTENCES + [f"{a} {b} fox" for a in ("red", "blue", "sun") for b in ("cat", "dog", "one", "two")])
    bench.edit("params.yaml", "overrides: []", "overrides: [corpora.calls.clips=1]")
    bench.stages("plan")
    bench.edit("params.yaml", "corpora.calls.clips=1", "")
    bench.remove("data/rendered", "data/renders")
    bench.stages("plan", "prepare")
    assert before < audio_checksums(bench)


@pytest.mark.slow
def test_the_same_samples_in_another_file_are_not_asked_for_again(bench):
    bench.stages()
    bench.calls()
    soundfile.write(bench.root / "calls/0.flac", *soundfile.read(bench.root / "calls/0.wav", dtype="int16"))
    bench.edit("calls/clips.tsv", "0.wav", "0.flac")
    bench.edit("params.yaml", "overrides: []", "overrides: [compute.workers=1, compute.hourly_rate=3]")
    bench.stages()
    assert bench.calls() == 0


@pytest.mark.slow
def test_new_weights_under_the_same_name_are_asked_afresh(bench):
    bench.stages()
    bench.calls()
    (bench.root / "model.txt").write_text("cat kat\n")
    bench.stages()
    assert (bench.calls(), bench.run()["errors"]) == (12, 2)


@pytest.mark.slow
def test_the_journal_answers_after_every_output_is_deleted(bench):
    bench.stages()
    bench.calls()
    bench.remove("data")
    bench.stages()
    assert (bench.calls(), bench.run()["clips"]) == (0, 6)


@pytest.mark.slow
def test_kept_results_refill_a_lost_journal_with_earlier_studies(bench):
    bench.stages("plan", "prepare", "transcribe", "score", "report")
    bench.edit("conf/study/calls.yaml", "second-voice-0db", "telephone")
    bench.stages()
    bench.calls()
    bench.remove(".earmark")
    bench.edit("conf/study/calls.yaml", "telephone", "telephone, second-voice-0db")
    bench.stages()
    assert bench.calls() == 0


@pytest.mark.slow
def test_cost_is_unknown_until_the_machine_has_a_price(bench, monkeypatch):
    monkeypatch.setenv("EARMARK_DETAILS", "1")
    assert "unknown" in bench.stages("plan", "prepare", "transcribe", "score", "report")
    assert (bench.run()["cost"], bench.run()["currency"]) == (None, None)
    assert "cost" not in bench.mlflow()[1][0].data.metrics
    bench.edit("params.yaml", "overrides: []", "overrides: [compute.hourly_rate=7200, compute.currency=EUR]")
    bench.stages("plan", "score")
    assert bench.run()["cost"] == pytest.approx(2 * bench.run()["compute_s"])
    assert bench.run()["currency"] == "EUR"


@pytest.mark.slow
def test_a_clip_that_kills_its_worker_fails_alone(bench):
    bench.record([*SENTENCES[:3], "red crash", *SENTENCES[3:]])
    bench.edit("params.yaml", "overrides: []", "overrides: ['conditions=[clean]', compute.workers=2, executor=pool]")
    bench.stages()
    assert bench.table("clips").filter(status="failed")["clip_id"].to_list() == ["3"]
    assert bench.run()["clips"] == 6


@pytest.mark.slow
def test_an_engine_that_cannot_load_fails_the_run_and_no_clip(bench, earmark):
    (bench.root / "model.txt").write_text("unreadable\n")
    bench.stages("plan", "prepare")
    assert "tones cannot load" in earmark("stage", "transcribe", status=1)
    assert not (bench.root / "data/hypotheses").exists()


def test_a_silent_clip_stays_in_the_base_under_every_condition(bench):
    soundfile.write(bench.root / "calls/quiet.wav", np.zeros(3200), 16_000)
    bench.edit("calls/clips.tsv", "speaker\n", "speaker\nquiet.wav\t[silence]\tspeaker-9\n")
    bench.stages()
    quiet = bench.table("clips").filter(clip_id="quiet")
    assert quiet.select("hypothesis", "status", "in_base").rows() == [("", "answered", True)] * 2


@pytest.mark.slow
def test_two_runs_at_once_ask_for_each_answer_once(bench, monkeypatch):
    bench.stages("plan", "prepare")
    monkeypatch.setenv("TONES_DELAY_S", "0.2")
    runs = [subprocess.Popen(["earmark", "stage", "transcribe"]) for _ in range(2)]
    assert [run.wait() for run in runs] == [0, 0]
    assert bench.calls() == 12


def test_a_removed_clip_leaves_the_kept_audio(bench):
    bench.edit("params.yaml", "overrides: []", "overrides: ['conditions=[clean]']")
    bench.stages("plan", "prepare")
    bench.record(SENTENCES[:4])
    bench.stages("plan", "prepare")
    assert [len(zipfile.ZipFile(shard).namelist()) for shard in (bench.root / "data/rendered").iterdir()] == [4]


@pytest.mark.slow
def test_a_table_without_its_audio_rescores_and_a_new_engine_waits_for_the_audio(bench, earmark):
    bench.stages()
    bench.remove("data/rendered", *(f"calls/{index}.wav" for index in range(6)))
    bench.edit("calls/clips.tsv", "red cat one", "red cat won")
    bench.stages()
    assert bench.run()["errors"] == 1

    (bench.root / "model.txt").write_text("cat kat\n")
    bench.stages("plan", "prepare")
    assert "No audio at" in earmark("stage", "transcribe", status=2)
    bench.record(SENTENCES)
    bench.stages("plan", "transcribe", "score")
    assert bench.run()["errors"] == 2


@pytest.mark.slow
def test_hypotheses_of_another_plan_are_never_scored(bench, earmark):
    bench.stages()
    soundfile.write(bench.root / "calls/0.wav", speak("sun"), 16_000)
    bench.stages("plan")
    assert "do not answer the planned study" in earmark("stage", "score", status=2)


def test_every_bad_row_is_listed_before_any_work(bench, earmark):
    bench.remove("calls/1.wav")
    (bench.root / "calls/3.wav").write_text("not audio")
    soundfile.write(bench.root / "calls/4.wav", np.zeros(0), 16_000)
    problems = earmark("run", status=2).splitlines()
    assert len(problems) == 3
    assert "clips.tsv line 3: no audio at" in problems[0]
    assert "clips.tsv line 5:" in problems[1]
    assert "holds no valid samples" in problems[2]


def test_silent_noise_is_refused(bench, earmark):
    soundfile.write(bench.root / "hum.wav", np.full(8000, 0.1), 16_000)
    assert "hum.wav is silent" in earmark("run", "conditions=[street-0db]", "noise.street=hum.wav", status=2)


@pytest.mark.slow
def test_the_report_names_the_noise_that_was_used(bench, monkeypatch):
    monkeypatch.setenv("EARMARK_DETAILS", "1")
    (bench.root / "шум улицы").mkdir()
    soundfile.write(bench.root / "шум улицы/tram.wav", np.random.default_rng(0).normal(0, 0.1, 48_000), 48_000)
    bench.edit("params.yaml", "overrides: []", "overrides: ['conditions=[street-0db]', noise.street=шум улицы]")
    assert "Noise of street-0db: шум улицы/tram.wav" in bench.stages("plan", "prepare", "transcribe", "score", "report")
    assert bench.table("clips")["snr_db"].to_list() == [0.0] * 6


def test_a_second_voice_needs_speakers(bench, earmark):
    bench.edit("calls/clips.tsv", "\tspeaker\n", "\tnote\n")
    assert "Fill in a speaker column" in earmark("run", status=2)


def test_a_newer_format_is_refused(tmp_path):
    pl.DataFrame({"a": [1]}).write_parquet(tmp_path / "t.parquet", metadata={"earmark_format": "99"})
    with pytest.raises(BadInput, match="Upgrade Earmark"):
        read_table(tmp_path / "t.parquet")


def test_files_that_earmark_did_not_make_are_never_deleted(bench, earmark, tmp_path):
    (bench.root / "data/rendered").mkdir()
    (bench.root / "data/rendered/mine.zip").write_text("mine")
    bench.stages("plan", "prepare")
    assert (bench.root / "data/rendered/mine.zip").read_text() == "mine"
    (tmp_path / "project/data/scores").mkdir(parents=True)
    assert "already holds data/scores" in earmark("init", tmp_path / "project", status=2)


@pytest.mark.slow
def test_a_dropped_condition_comes_back_without_the_sources(bench):
    bench.stages()
    bench.remove("calls", "model.txt")
    bench.calls()
    for old, new in (("[]", "[conditions=clean]"), ("[conditions=clean]", "[]")):
        bench.edit("params.yaml", old, new)
        bench.stages()
    assert (len(bench.table("summary")), bench.calls()) == (2, 0)


def test_an_engine_that_answers_nothing_fails_the_run(bench, earmark):
    bench.record(["red boom", "blue boom"])
    bench.edit("params.yaml", "[]", "[conditions=clean]")
    bench.stages()
    assert "tones failed on every clip" in earmark("stage", "report", status=1)


@pytest.mark.slow
def test_rescore_changes_nothing_while_a_run_is_unfinished(bench, earmark):
    bench.stages()
    bench.edit("conf/study/calls.yaml", "[clean,", "[clean, telephone,")
    bench.stages("plan")
    assert "Finish it" in earmark("rescore", "--methodology", "v1", status=2)
    assert bench.run()["methodology"] == "v2"
    assert "methodology: v2" in (bench.root / "params.yaml").read_text()


def test_a_row_whose_file_is_missing_never_takes_another_rows(bench, earmark):
    (bench.root / "calls/tuesday").mkdir()
    (bench.root / "calls/1.wav").rename(bench.root / "calls/tuesday/1.wav")
    bench.edit("calls/clips.tsv", "speaker\n", "speaker\ntuesday/1.wav\tsun\tspeaker-9\n")
    assert "fits rows that name different folders" in earmark("stage", "plan", status=2)
