import json
import sys

import numpy as np
import polars as pl
import pytest
import soundfile
from conftest import REPOSITORY
from tones import speak

from earmark.conditions.base import Scene
from earmark.config.study import PRESETS, load_study
from earmark.errors import BadInput, EarmarkError
from earmark.probes import alignment
from earmark.probes.known_errors import sides
from earmark.probes.mute import STILL_THERE, MuteNumbers
from earmark.probes.numbers import NotProbed, TimedWord, numbers, timed_numbers
from earmark.settings import build

STUDY = """# @package _global_
compute: {workers: 1}
engines:
  tones: {kind: tones, model: model.txt}
conditions:
  clean: {kind: clean}
  muted: {kind: mute-numbers, times: column, margin_ms: 0, listener: {kind: tones, model: ear.txt}}
corpora:
  calls: {kind: table, path: calls/clips.tsv, language: en}
"""
CLEAN_STUDY = "\n".join(line for line in STUDY.splitlines() if "muted" not in line)
# A synthesizer whose accent makes `sun` a `dog`.
VOICE = """import shutil, sys
shutil.copy(sys.stdin.read().replace("sun", "dog") + ".wav", sys.argv[1])
"""


def times(text, first=0):
    return json.dumps([[word, at / 10, (at + 1) / 10] for at, word in enumerate(text.split(), first)])


def add_columns(bench, **columns):
    path = bench.root / "calls/clips.tsv"
    table = pl.read_csv(path.read_bytes(), separator="\t").with_columns(**{k: pl.Series(v) for k, v in columns.items()})
    path.write_text(table.write_csv(separator="\t"))


@pytest.fixture
def probe(bench):
    """The engine writes `sun` as 2, and so seems to know a muted `two` that stands beside one."""
    (bench.root / "conf/study/calls.yaml").write_text(STUDY)
    (bench.root / "model.txt").write_text("sun 2\n")
    (bench.root / "ear.txt").write_text("")
    return bench


@pytest.mark.parametrize(
    ("text", "lang", "expected"),
    [
        ("NO ONE PAID TWENTY-ONE DOLLARS ON JUNE NINTH", "en", ["TWENTY-ONE", "NINTH"]),
        ("Well, it's two hundred and five, or $1,500.", "en", ["two hundred and five,", "$1,500."]),
        ("ровно 1 500 рублей за двадцать три дня", "ru", ["1 500", "двадцать три"]),
        ("es sind 12 oder dreizehn", "de", ["12"]),
    ],
)
def test_only_the_numerals_are_chosen(text, lang, expected):
    words = text.split()
    assert [" ".join(words[at] for at in number.words) for number in numbers(words, lang)] == expected


def test_a_timed_hypothesis_gives_times_by_value_and_place():
    timed = [TimedWord(word, at, at + 1) for at, word in enumerate(["7", "go", "pack", "21", "boxes"])]
    assert timed_numbers("to go pack twenty one boxes", timed, "en") == [("21", 3, 4)]
    with pytest.raises(NotProbed):
        timed_numbers("to go pack seven boxes", timed, "en")


@pytest.mark.slow
def test_only_checked_clips_count_and_the_others_stay_in_the_base(probe):
    said = ["red sun two cat", "green three dog", "two cat sun", "red cat", "red two cat", "dog two", "fox two"]
    probe.record(said)
    add_columns(probe, words=[*map(times, said[:4]), times(said[4], first=1), "", "[1, 2]"])
    probe.stages()
    run, clips = probe.run("muted"), probe.table("clips")
    assert (run["clips"], run["failed"], run["probed_clips"], run["unprobed_clips"]) == (7, 0, 3, 4)
    # The 2 of the third clip is not at the muted place.
    assert (run["muted_written"], run["muted_numbers"]) == (1, 3)
    assert (run["written_share_low"], run["written_share_high"]) == pytest.approx((0.0084, 0.9057), abs=1e-4)
    assert run["written_delta"] is probe.run()["muted_numbers"] is None
    for reason in ("no number", "did not hear", "no word times", "no JSON list"):
        assert reason in run["unprobed_reasons"]
    muted, clean = (clips.filter(condition=name).sort("clip_id") for name in ("muted", "clean"))
    assert (muted["audio_sha256"] == clean["audio_sha256"]).to_list() == [False] * 3 + [True] * 4
    assert json.loads(muted["details"][0]) == {"muted": [{"word": "two", "start_s": 0.2, "end_s": 0.3}]}


def test_a_number_that_outlasts_its_times_is_not_probed(probe):
    condition = load_study(probe.root / "conf", "calls").conditions["muted"]
    text = "red two cat"
    scene = Scene(speak("red two two cat"), None, None, {}, reference=text, columns={"words": times(text)})
    assert condition.render(scene).details == {"not_probed": STILL_THERE}


@pytest.mark.slow
def test_the_control_is_paired_and_shown(probe):
    said = [f"{word} sun two cat" for word in ("red", "green", "blue", "cat", "dog", "fox")]
    probe.record(said)
    # Respoken speech starts after 0.2 s.
    add_columns(probe, words=list(map(times, said)), later=[times(text, first=2) for text in said])
    (probe.root / "voice.py").write_text(VOICE)
    for text in (each.replace("sun", "dog") for each in said):
        soundfile.write(probe.root / f"{text}.wav", speak(text), 16_000)
    control = f"""  respoken: {{kind: respeak, command: ['{sys.executable}', voice.py, '{{output}}'], revision: 1}}
  control:
    kind: chain
    steps:
      - respoken
      - {{kind: mute-numbers, times: column, column: later, margin_ms: 0, listener: {{kind: tones, model: ear.txt}}}}
  muted: {{baseline: control, """
    probe.edit("conf/study/calls.yaml", "  muted: {", control)
    probe.edit("conf/study/calls.yaml", "model: model.txt", "model: model.txt, training_sets: [Calls]")
    probe.stages()
    run = probe.run("muted")
    assert (run["paired_written"], run["control_written"], run["paired_numbers"], run["written_delta"]) == (6, 0, 6, 1)
    assert run["written_delta_low"] == pytest.approx(0.025 ** (1 / 6))
    shown = " ".join(probe.stages("report").split())
    assert "6 vs 0 of 6" in shown
    assert "Trained on this data set" in shown
    logged = next(each.data for each in probe.mlflow()[1] if each.data.params["condition"] == "muted")
    assert (logged.metrics["written_share"], logged.tags["trained_on"]) == (1, "true")


@pytest.mark.slow
def test_declaring_training_sets_asks_no_engine_again(bench):
    (bench.root / "conf/study/calls.yaml").write_text(CLEAN_STUDY)
    bench.stages()
    assert bench.calls()
    assert bench.run()["trained_on"] is None
    bench.edit("conf/study/calls.yaml", "model: model.txt", "model: model.txt, training_sets: [Common Voice]")
    bench.stages("plan", "score")
    assert bench.run()["trained_on"] is False
    bench.edit("conf/study/calls.yaml", "language: en", "language: en, dataset: common-voice")
    bench.stages()
    assert (bench.run()["trained_on"], bench.calls()) == (True, 0)


@pytest.mark.parametrize(
    ("reference", "corrected", "hypothesis", "expected"),
    [
        ("mister president we agree", "thank you mister president we agree", "Mister President, we agree.", (1, 1, 0)),
        ("we agree", "thank you we agree", "Thank you, we agree.", (1, 0, 1)),
        ("we agree", "thank you we agree", "", (1, 0, 0)),
        ("we took fifty boxes home", "we took fifteen boxes home", "We took 50 boxes home", (1, 1, 0)),
        ("we took fifty boxes home", "we took fifteen boxes home", "We took 60 boxes home", (1, 0, 0)),
        ("a red cat sat on the mat", "a big cat sat on a mat", "a red cat sat on a mat", (2, 1, 1)),
        ("mister lee has 15 note books", "Mr. Lee has fifteen notebooks.", "mister lee has 15 note books", (0, 0, 0)),
    ],
)
def test_a_known_error_is_repeated_avoided_or_neither(reference, corrected, hypothesis, expected):
    assert sides(reference, corrected, hypothesis, "en") == expected


def test_known_errors_reach_the_summary(bench):
    (bench.root / "conf/study/calls.yaml").write_text(CLEAN_STUDY)
    bench.edit("calls/clips.tsv", "green dog two", "green fox two")
    add_columns(bench, corrected_text=["blue cat one", "green dog two", "blue fox three", "", "", ""])
    bench.stages()
    run = bench.run()
    assert (run["known_errors"], run["known_errors_repeated"], run["known_errors_avoided"]) == (2, 1, 1)
    assert (run["repeated_share_low"], run["repeated_share_high"]) == pytest.approx((0.0126, 0.9874), abs=1e-4)


@pytest.fixture
def spoken(shared):
    folder = shared / "audio/librispeech"
    lines = (line.split(" ", 1) for file in folder.rglob("*.trans.txt") for line in file.read_text().splitlines())
    clip_id, text = min(line for line in lines if "TWO HUNDRED AND FIFTY THOUSAND" in line[1])
    return Scene(
        soundfile.read(next(folder.rglob(f"{clip_id}.flac")), dtype="float32")[0], None, None, {}, reference=text
    )


@pytest.mark.slow
def test_alignment_mutes_the_number_alone_whatever_came_before(spoken):
    condition = MuteNumbers(kind="mute-numbers")
    done = condition.render(spoken)
    (span,) = done.details["muted"]
    inside = np.zeros(len(spoken.speech), dtype=bool)
    inside[round(span["start_s"] * 16_000) : round(span["end_s"] * 16_000)] = True
    assert span["word"] == "TWO HUNDRED AND FIFTY THOUSAND"
    assert 1 < span["end_s"] - span["start_s"] < 2.5
    assert np.array_equal(done.samples, np.where(inside, 0, spoken.speech))
    tones = Scene(speak("red two cat"), None, None, {}, reference=spoken.reference)
    assert "cannot be aligned" in condition.render(tones).details["not_probed"]
    assert condition.render(spoken).details == done.details


def test_the_alignment_check_catches_wrong_times(spoken, monkeypatch):
    timed = alignment.word_times(spoken.reference.split(), spoken.speech, 16_000)
    monkeypatch.setattr(alignment, "word_times", lambda *_: [(each._replace(end_s=each.start_s)) for each in timed])
    assert MuteNumbers(kind="mute-numbers", margin_ms=0).render(spoken).details == {"not_probed": STILL_THERE}


@pytest.mark.parametrize(
    ("reference", "lang", "reason"),
    [("pack 15 boxes", "en", "digits"), ("три дня", "ru", "English only"), ("{two / @} cats", "en", "alternatives")],
)
def test_what_cannot_be_aligned_passes_through(reference, lang, reason):
    scene = Scene(speak("red two cat"), None, None, {}, language=lang, reference=reference)
    done = MuteNumbers(kind="mute-numbers").render(scene)
    assert done.samples is scene.speech
    assert reason in done.details["not_probed"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"kind": "respeak"}, "either `voice` or `command`"),
        ({"kind": "respeak", "command": ["say", "{output}"]}, "Set `revision`"),
        ({"kind": "mute-numbers", "times": "hypothesis", "listener": {"kind": "tones"}}, "needs word times"),
        ({"kind": "mute-numbers", "times": "column", "listener": {"kind": "tone"}}, "Did you mean 'tones'"),
    ],
)
def test_wrong_settings_are_refused(settings, message):
    with pytest.raises(BadInput, match=message):
        build("conditions", settings, "study")


def test_a_synthesizer_that_writes_nothing_stops_the_run(bench):
    settings = {"kind": "respeak", "command": [sys.executable, "-c", "", "{output}"], "revision": "1"}
    with pytest.raises(EarmarkError, match="gave no speech"):
        build("conditions", settings, "study").render(Scene(speak("red"), None, None, {}, reference="red"))


def test_the_shipped_study_takes_only_sentences_with_numbers(shared):
    study = load_study(REPOSITORY / "conf", "number-probe", [f"corpora.librispeech.path={shared}/audio/librispeech"])
    assert study.conditions["muted-numbers"].baseline == "respoken-muted"
    assert len(study.corpora["librispeech"].read(PRESETS.joinpath, download=False)) == 48
