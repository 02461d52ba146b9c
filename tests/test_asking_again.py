"""A corpus that grows or moves costs only the calls that are new, and `plan` says why each is made."""

import numpy as np
import pytest
import soundfile
from conftest import SENTENCES
from scripted import as_of_the_first_release, scripted_bench, study  # noqa: F401
from tones import speak

either_release = pytest.mark.parametrize("first_release", [False, True])


def calls_after_a_run(bench):
    bench.stages("plan", "prepare", "transcribe")
    return bench.calls()


def add_clip(bench, name, text="sun sun fox"):
    soundfile.write(bench.root / f"calls/{name}.wav", speak(text), 16_000)
    bench.edit("calls/clips.tsv", "speaker\n", f"speaker\n{name}.wav\t{text}\tspeaker-9\n")


@either_release
@pytest.mark.slow
def test_an_added_clip_changes_no_full_group_of_joined_clips(scripted, first_release):
    study(scripted, condition="{kind: join, clips: 2}")
    assert calls_after_a_run(scripted) == 3
    if first_release:
        as_of_the_first_release(scripted)
    add_clip(scripted, "00")
    assert calls_after_a_run(scripted) == 1
    add_clip(scripted, "9", "dog dog")
    assert calls_after_a_run(scripted) == 1
    scripted.record(SENTENCES)
    assert calls_after_a_run(scripted) == 0


def test_each_clip_of_a_later_group_gets_its_own_text(bench):
    study(bench, "{kind: tones, model: model.txt}", "{kind: join, clips: 2, gap_s: 0}")
    bench.stages("plan")
    add_clip(bench, "9", "dog dog")
    add_clip(bench, "00")
    bench.stages()
    assert (bench.run("mine")["clips"], bench.run("mine")["errors"], bench.calls()) == (8, 0, 4)


@either_release
@pytest.mark.parametrize("new_name", ["sub/{}", "renamed-{}"])
@pytest.mark.slow
def test_moved_audio_keeps_its_selection_seed_second_voice_and_group(scripted, first_release, new_name):
    steps = "{kind: join, clips: 2}, second-voice-0db, {kind: packet-loss, loss_rate: 0.3, packet_ms: 20}"
    corpus = "{kind: table, path: calls/clips.tsv, language: en, clips: 4}"
    study(scripted, condition=f"{{kind: chain, steps: [{steps}]}}", corpus=corpus)
    assert calls_after_a_run(scripted) == 2
    if first_release:
        as_of_the_first_release(scripted)
    (scripted.root / "calls/sub").mkdir()
    for name in (f"{index}.wav" for index in range(6)):
        (scripted.root / "calls" / name).rename(scripted.root / "calls" / new_name.format(name))
        scripted.edit("calls/clips.tsv", name, new_name.format(name))
    for _ in range(2):
        scripted.remove("data/rendered")
        assert calls_after_a_run(scripted) == 0


@either_release
@pytest.mark.slow
def test_a_renamed_noise_keeps_its_place_in_the_draw_and_shows_its_new_name(scripted, first_release):
    (scripted.root / "noise").mkdir()
    for seed, name in enumerate("abc"):
        soundfile.write(scripted.root / f"noise/{name}.wav", np.random.default_rng(seed).normal(0, 0.1, 9000), 16_000)
    study(scripted, condition="{kind: noise, source: noise, snr_db: 10}")
    scripted.stages()
    before = scripted.table("clips")["noise"].to_list()
    if first_release:
        as_of_the_first_release(scripted)
    scripted.calls()
    (scripted.root / "noise/a.wav").rename(scripted.root / "noise/z.wav")
    scripted.stages()
    assert scripted.calls() == 0
    assert scripted.table("clips")["noise"].to_list() == [name.replace("/a.", "/z.") for name in before]
    scripted.remove("noise")
    assert calls_after_a_run(scripted) == 0


@pytest.mark.slow
def test_plan_says_why_each_answer_is_asked_for(scripted, earmark):
    study(scripted, condition="{kind: gain, gain_db: -3}")
    scripted.stages()
    add_clip(scripted, "9")
    soundfile.write(scripted.root / "calls/0.wav", speak("sun"), 16_000)
    assert "Why asr is asked: 1 for changed audio; 1 for new clips." in earmark("plan")
    assert "7 for the new condition telephone" in earmark("plan", "+conditions=telephone")
    said = earmark("plan", "study=calls", "conditions.mine.gain_db=-6")
    assert "7 for a change to the gain_db of the condition mine" in said
    (scripted.root / "model.bin").write_text("other weights")
    assert "7 for a change to the engine's revision, files" in earmark("plan", "engines.asr.revision=b")


@pytest.mark.slow
def test_the_groups_of_a_smaller_selection_do_not_displace_those_of_the_first_release(scripted):
    def calls(clips):
        corpus = f"{{kind: table, path: calls/clips.tsv, language: en, clips: {clips}}}"
        study(scripted, condition="{kind: join, clips: 2}", corpus=corpus)
        return calls_after_a_run(scripted)

    assert calls(6) == 3
    as_of_the_first_release(scripted)
    assert calls(2) == 1
    assert calls(6) == 0
