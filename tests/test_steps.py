"""Chains, sweeps, the steps before an engine, the study's rate and the measures of rendered audio."""

import json

import numpy as np
import polars as pl
import pytest
import soundfile
from conftest import REPOSITORY, SENTENCES
from scipy import stats
from tones import speak

from earmark import audio
from earmark.analysis.predictors import predictors
from earmark.conditions.base import Scene
from earmark.conditions.measures import measure
from earmark.conditions.segments import Halves, Vad
from earmark.config.study import load_study
from earmark.corpora import demo
from earmark.errors import BadInput
from earmark.io.parquet import read_table
from earmark.schemas import MEASURES
from earmark.scoring.joined import shares

SECOND = 16_000


def with_conditions(bench, *lines):
    bench.edit("conf/study/calls.yaml", ", second-voice-0db]", "]")
    bench.edit(
        "conf/study/calls.yaml", "engines:", "conditions:\n" + "".join(f"  {line}\n" for line in lines) + "engines:"
    )
    soundfile.write(bench.root / "hiss.wav", np.random.default_rng(0).normal(0, 0.1, 5 * SECOND), SECOND)
    return bench


def conditions(bench):
    return load_study(bench.root / "conf", "calls").conditions


def scene(samples):
    return Scene(samples, np.random.default_rng(0), None, {})


@pytest.mark.parametrize("study", sorted(file.stem for file in (REPOSITORY / "conf/study").glob("*.yaml")))
def test_every_shipped_study_composes(study):
    sources = [f"noise.{name}=here" for name in ("babble", "music", "rooms")]
    assert "clean" in load_study(REPOSITORY / "conf", study, sources).conditions


def test_a_list_of_values_makes_a_condition_of_each_and_a_chain_follows_its_baseline(bench):
    with_conditions(
        bench,
        "hiss: {kind: noise, source: hiss.wav, snr_db: [10, -2.5]}",
        "line: {kind: chain, steps: [hiss, telephone], baseline: hiss}",
    )
    found = conditions(bench)
    assert list(found) == ["clean", "hiss-10db", "hiss-minus2p5db", "line-10db", "line-minus2p5db"]
    assert (found["line-minus2p5db"].baseline, found["line-minus2p5db"].parts()[0].snr_db) == ("hiss-minus2p5db", -2.5)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("a: {kind: chain, steps: [telefone]}", "Did you mean 'telephone'"),
        ("a: {kind: chain, steps: [{kind: telephone, low: 1}]}", "step 1"),
        ("a: {kind: chain, steps: [halves, telephone]}", "must come last"),
        ("a: {kind: chain, steps: [telephone, joined]}", "must come first"),
        ("a: {kind: chain, steps: [a]}", "itself"),
        ("a: {kind: halves, baseline: cleen}", "Did you mean 'clean'"),
        ("a: {kind: join, clips: [2, 2]}", "second condition named 'a-2'"),
        (f"a: {{kind: join, clips: {list(range(2, 50))}, gap_s: {list(range(50))}}}", "limit of 1000"),
    ],
)
@pytest.mark.slow
def test_a_wrong_chain_or_sweep_is_refused(bench, line, message):
    with pytest.raises(BadInput, match=message):
        conditions(with_conditions(bench, line))


@pytest.mark.slow
def test_a_chain_starts_from_the_very_audio_of_its_baseline_and_is_compared_with_it(bench):
    with_conditions(
        bench,
        "hiss: {kind: noise, source: hiss.wav, snr_db: -15}",
        "same: {kind: chain, steps: [hiss, clean], baseline: hiss}",
    ).stages("plan", "prepare", "transcribe", "score", "report")
    assert bench.calls() == 12
    assert (bench.run("same")["baseline"], bench.run("same")["delta"], bench.run("same")["snr_db"]) == ("hiss", 0, -15)
    assert bench.run("hiss")["baseline"] == "clean"


def test_samples_depend_on_neither_the_order_of_rows_nor_of_conditions(bench):
    def checksums():
        bench.stages("plan", "prepare")
        renders = read_table(bench.root / "data/renders/current.parquet")
        bench.remove("data")
        return set(renders.select("condition", "clip_id", "audio_sha256").rows())

    bench.edit("conf/study/calls.yaml", "[clean, second-voice-0db]", "[packet-loss, second-voice-0db]")
    before = checksums()
    bench.edit("conf/study/calls.yaml", "[packet-loss, second-voice-0db]", "[second-voice-0db, packet-loss]")
    header, *rows = (bench.root / "calls/clips.tsv").read_text().splitlines()
    (bench.root / "calls/clips.tsv").write_text("\n".join([header, *rows[::-1]]))
    assert checksums() == before


def test_halves_are_cut_in_the_pause_and_their_texts_joined(bench):
    paused = np.concatenate([speak("red cat"), np.zeros(1600), speak("dog sun")])
    (_, cut), _ = Halves(kind="halves").render(scene(paused)).cuts
    assert 3200 <= cut <= 4800
    bench.record(["red red cat cat", "dog dog sun sun"])
    with_conditions(bench, "halves: {kind: halves}").stages()
    assert bench.calls() == 2 + 4
    for response, text in bench.with_responses().filter(condition="halves").select("response", "hypothesis").rows():
        first, second = (piece["words"] for piece in json.loads(response))
        assert text.split() == first + second
        assert first[0] != second[-1]


def test_vad_finds_two_sentences_and_nothing_in_silence():
    first, second = (audio.decode(demo.FOLDER / f"{number}.flac") for number in (17, 18))
    gap = np.zeros(3 * SECOND, dtype=np.float32)
    (_, first_end), (second_start, _) = Vad(kind="vad").render(scene(np.concatenate([first, gap, second]))).cuts
    assert (first_end, second_start) == pytest.approx((len(first), len(first) + len(gap)), abs=SECOND / 2)
    assert Vad(kind="vad").render(scene(gap)).cuts == []


def test_a_clip_in_which_vad_finds_no_speech_is_an_empty_answer_with_no_call(bench):
    bench.record(["red cat"])
    soundfile.write(
        bench.root / "calls/0.wav", 0.01 * np.sin(2 * np.pi * np.arange(SECOND) / 32), SECOND
    )  # a faint hum
    with_conditions(bench, "vad: {kind: vad}").stages()
    assert (bench.calls(), bench.run("vad")["errors"], bench.run("vad")["failed"]) == (1, 2, 0)


@pytest.mark.slow
def test_joined_clips_are_one_call_and_are_scored_clip_by_clip(bench, earmark):
    (bench.root / "model.txt").write_text("fox box\n")
    with_conditions(bench, "long: {kind: join, clips: 4}").stages()
    assert bench.calls() == 6 + 2
    clean, long = (bench.table("clips").filter(condition=name) for name in ("clean", "long"))
    assert long["hypothesis"].to_list() == clean["hypothesis"].to_list()
    assert (bench.run("long")["delta"], bench.run("long")["audio_s"]) == (0, pytest.approx(2 + 4 * 0.5))
    assert "No clip's errors changed" in earmark("rescore", "data/scores", "--methodology", "v2")


def test_a_joined_text_is_parted_by_alignment_and_loses_no_word():
    references = ["a b c", "", "d e [noise] f", "g h"]
    assert shares(references, "Oh, a b — c c c. D-e x h") == ["Oh, a b — c c c.", "", "D-e x", "h"]
    assert shares(references, "") == [""] * 4


def test_speechless_audio_counts_invented_words_and_has_no_wer(bench):
    bench.edit("conf/study/calls.yaml", "second-voice-0db", "silence-only, noise-only")
    soundfile.write(bench.root / "hum.wav", speak("sun " * 30), SECOND)
    bench.edit("params.yaml", "overrides: []", "overrides: [noise.street=hum.wav]")
    bench.stages()
    figures = bench.table("summary").select("wer", "delta", "invented_words", "hallucinations").rows()
    assert figures == [(0, None, None, 0), (None, None, 0, 0), (None, None, 20, 6)]


@pytest.mark.slow
def test_the_rate_is_a_setting_and_part_of_an_answers_key(bench):
    bench.stages()
    bench.calls()
    bench.edit("params.yaml", "overrides: []", "overrides: [rate_hz=24000]")
    bench.stages()
    assert (bench.calls(), bench.run()["errors"], bench.run()["audio_s"]) == (12, 0, pytest.approx(2))


def test_measures_of_level_clipping_speech_and_noise():
    speech = audio.decode(demo.FOLDER / "17.flac")
    padded = np.concatenate([speech, np.zeros(len(speech))])
    noise = np.random.default_rng(0).normal(0, 1, len(padded)) * audio.rms(padded)

    def measured(samples):
        return measure(audio.to_pcm(samples), SECOND)

    assert measured(np.resize([0.1, -0.1], SECOND))["level_dbfs"] == -20
    limit = np.quantile(abs(speech), 0.9)
    assert measured(speech.clip(-limit, limit))["clipped_share"] == pytest.approx(0.1, abs=0.03)
    assert measured(speech)["clipped_share"] == 0
    assert measured(padded)["speech_share"] == pytest.approx(0.45, abs=0.07)
    for snr_db in (5, 20):
        assert measured(padded + noise / 10 ** (snr_db / 20))["snr_estimate_db"] == pytest.approx(snr_db, abs=1.5)
    assert measured(np.zeros(10)) == {
        "level_dbfs": None,
        "clipped_share": 0,
        "speech_share": 0,
        **dict.fromkeys(["snr_estimate_db", "speech_start_s", "speech_end_s"]),
    }


def test_a_measures_correlation_with_errors_is_spearmans():
    rng = np.random.default_rng(0)
    snr_db = rng.uniform(0, 20, 200)
    wer = np.round(np.exp(-snr_db / 5) + rng.uniform(0, 0.3, 200), 1)
    clips = pl.DataFrame({"snr_estimate_db": snr_db, "wer": wer, "level_dbfs": rng.normal(size=200)}).with_columns(
        *(pl.lit(0.0).alias(name) for name in MEASURES if name.endswith("share")),
        **{name: pl.lit("x") for name in ("corpus", "engine", "clip_id")},
        speaker=(pl.int_range(200) % 20).cast(pl.String),
        in_base=True,
        joined_text=None,
    )
    level, noise = predictors(clips).rows(named=True)
    assert noise["rho"] == pytest.approx(stats.spearmanr(snr_db, wer).statistic)
    assert noise["rho_low"] < noise["rho"] < noise["rho_high"] < level["rho_low"] < 0 < level["rho_high"]


def test_another_package_adds_a_condition_and_a_corpus_layout(bench, earmark):
    (bench.root / "named").mkdir()
    soundfile.write(bench.root / "named/red cat dog.wav", speak("red cat dog"), SECOND)
    with_conditions(bench, "reversed: {kind: backwards}")
    bench.edit("conf/study/calls.yaml", "kind: table, path: calls/clips.tsv", "kind: named-files, path: named")
    bench.stages()
    assert bench.table("clips")["hypothesis"].to_list() == ["red cat dog", "dog cat red"]
    assert "as `named-files`" in earmark("new", "mine", "--corpus", "named", "--lang", "en")


def test_a_chain_that_sweeps_more_than_its_baseline_still_finds_it(bench):
    line = "line: {kind: chain, steps: [hiss, {kind: gain, gain_db: [0, 10]}], baseline: hiss}"
    found = conditions(with_conditions(bench, "hiss: {kind: noise, source: hiss.wav, snr_db: [10, 0]}", line))
    assert [found[name].baseline for name in ("line-10db-0db", "line-0db-10db")] == ["hiss-10db", "hiss-0db"]


@pytest.mark.slow
def test_a_new_baseline_needs_no_noise_files(bench):
    lines = "hiss: {kind: noise, source: hiss.wav, snr_db: 0}", "line: {kind: chain, steps: [hiss, clean]}"
    with_conditions(bench, *lines).stages()
    bench.remove("hiss.wav", "calls")
    bench.edit("conf/study/calls.yaml", "[hiss, clean]", "[hiss, clean], baseline: hiss")
    bench.stages()
    assert bench.run("line")["baseline"] == "hiss"


@pytest.mark.slow
def test_a_joins_time_is_the_same_after_the_journal_is_rebuilt(bench):
    with_conditions(bench, "long: {kind: join, clips: 3}").stages("plan", "prepare", "transcribe", "score", "report")
    before = bench.run("long")["compute_s"]
    bench.remove(".earmark")
    bench.stages()
    assert bench.run("long")["compute_s"] == before


def test_joined_files_that_sound_the_same_still_count_apart(bench):
    bench.record(["red cat", "blue dog", "green fox", "sun two"])
    with_conditions(bench, "mute: {kind: chain, steps: [{kind: join, clips: 2}, silence-only]}").stages()
    assert bench.run("mute")["audio_s"] == pytest.approx(2 * (0.2 + 0.5 + 0.2))


@pytest.mark.slow
def test_texts_imported_under_a_join_stay_with_their_clips(bench, earmark):
    with_conditions(bench, "long: {kind: join, clips: 3}")
    (bench.root / "o.tsv").write_text("id\ttext\n" + "".join(f"{at}\t{text}\n" for at, text in enumerate(SENTENCES)))
    earmark("import", "o.tsv", "--system", "other", "--condition", "long")
    bench.stages()
    assert bench.table("summary").filter(engine="other")["wer"].to_list() == [0]


def test_a_correlation_of_seven_recordings_is_not_taken_for_certain():
    clips = pl.DataFrame({"speech_share": [1.0, 2, 3, 4, 5, 6, 7], "wer": [0.0, 0, 0, 0.5, 0, 0.6, 0.4]}).with_columns(
        *(pl.lit(0.0).alias(name) for name in MEASURES if name != "speech_share"),
        **{name: pl.lit("x") for name in ("corpus", "engine", "speaker")},
        clip_id=pl.int_range(7).cast(pl.String),
        in_base=True,
        joined_text=None,
    )
    (found,) = predictors(clips).rows(named=True)
    assert stats.spearmanr(clips["speech_share"], clips["wer"]).pvalue > 0.05
    assert found["rho_low"] < 0 < found["rho"]
