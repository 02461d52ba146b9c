"""Rankings, pairs, the gate, slices and sample sizes."""

import json
import shlex
import shutil

import numpy as np
import polars as pl
import pytest
import soundfile
from reports import result_of, score_runs
from tones import ToneReader, speak

from earmark.analysis import power, ranking, slices, words
from earmark.analysis.comparison import Statistics
from earmark.errors import BadInput
from earmark.methodologies import resolve
from earmark.schemas import MATERIAL
from earmark.views.findings import _languages, findings

SAID = "a b c d e f g h i j"
STUDY = {"corpora": {"calls": {}, "shop": {}}, "statistics": {"clear_change": 0.02}}


def heard(errors):
    return None if errors is None else " ".join(["x"] * errors + SAID.split()[errors:])


def scored(engines, corpus="calls", **columns):
    """Each engine's errors in clips of ten words, each by its own speaker."""
    rows = [
        {"engine": engine, "condition": "clean", "corpus": corpus, "clip_id": f"{at:03}", "speaker": f"s{at}"}
        | {"reference": SAID, "hypothesis": heard(count), "language": "en", "duration_s": 36.0, "currency": "USD"}
        | {name: values[engine] if isinstance(values, dict) else values[at] for name, values in columns.items()}
        for engine, counts in engines.items()
        for at, count in enumerate(counts)
    ]
    return score_runs(pl.DataFrame(rows, schema=MATERIAL | {"columns": pl.String}), "exact", Statistics())


def found(summary, clips, unranked=()):
    return findings(result_of(summary, clips, **STUDY, engines={name: {"take": 2} for name in unranked}))[0]


def test_engines_that_the_data_cannot_part_share_a_tie_group_and_half_an_answer_has_no_rank():
    engines = {"bad": [5] * 20, "near": [2, 0] * 9 + [2, 1], "best": [1] * 20, "half": [0] * 10 + [None] * 10}
    ranked = ranking.ranking(*scored(engines | {"best-take-2": [0] * 20}), Statistics(), {"best-take-2"})
    assert ranked.select("engine", "rank", "tie_group", "coverage").rows() == [
        ("best", 1, 1, 1),
        ("near", 2, 1, 1),
        ("bad", 3, 2, 1),
        ("best-take-2", None, None, 1),
        ("half", None, None, 0.5),
    ]
    assert ranked["behind"].to_list()[:3] == [None, 0.005, 0.4]


def test_a_tie_on_thin_data_picks_no_cheaper_engine():
    engines = {"best": [1] * 20, "near": [2, 0] * 9 + [2, 1]}
    choice = found(*scored(engines, cost={"best": 0.01, "near": 0.005})).choice
    assert choice[1] == "Pick best, at 1.00 USD an audio hour."
    assert choice[2].startswith("near, at 0.50 USD an audio hour, may be as good, or up to 5.")


def test_the_pick_is_the_cheapest_that_is_tied_and_surely_close():
    engines = {"best": [1] * 40, "near": [2, 0, 2] + [1] * 37, "cheap": [5] * 40}
    choice = found(*scored(engines, cost={"best": 0.01, "near": 0.005, "cheap": 0.001})).choice
    assert "the data cannot tell it from near" in choice[0]
    assert choice[1].startswith("Pick near, at 0.50 USD an audio hour")
    assert len(choice) == 2


def test_five_clips_pick_nothing():
    choice = found(*scored({"a": [0] * 5, "b": [9] * 5}, cost={"a": 1.0, "b": 0.1})).choice
    assert choice == ["5 clips are too few to rank engines. a has the lowest WER, 0.0% [too few clips]."]


def test_a_few_clips_that_make_the_wer_are_named():
    caveats = found(*scored({"loopy": [1] * 98 + [500] * 2, "even": [2] * 100})).caveats
    assert len(caveats) == 1
    assert "loopy: it is 109.8%, and 10.0% without 2 of its 100 clips (clips “098” and “099”" in caveats[0]


def test_the_caveat_on_several_languages_is_said_once():
    counts = {"engine": list("aabb"), "language": ["de", "en"] * 2, "errors": [1, 2, 3, 4], "ref_words": 10}
    assert list(_languages(pl.DataFrame(counts | {"in_base": True}), ["a", "b"])) == [
        "The WER counts the words of 2 languages together. a has 10.0% in de, 20.0% in en. "
        "b has 30.0% in de, 40.0% in en."
    ]


def test_a_rank_that_changes_between_corpora_is_pointed_out():
    results = scored({"a": [1] * 8, "b": [3] * 8}), scored({"a": [4] * 8, "b": [2] * 8}, "shop")
    caveats = found(*map(pl.concat, zip(*results, strict=True))).caveats
    assert caveats == ["The ranking does not carry over: a is ahead of b on calls and behind it on shop."]


def test_slices_by_duration_and_by_a_column_have_their_sizes_and_length_ratio():
    cells = [json.dumps({"Place": place}) for place in ["Shop", "shop ", "office", None] * 2]
    _, clips = scored({"e": [0, 0, 0, 0, 0, 0, 1, 30]}, duration_s=[1, 2.9, 3, 3, 3, 4, 4, 60.0], columns=cells)
    table = slices.slices(clips, "sign-flip", ["duration", "place"])
    assert len(slices.RANGES) == 9
    assert table.select("value", "clips", "wer", "length_ratio", "wer_high").rows() == [
        ("under 3 s", 2, 0, 1, None),
        ("3–5 s", 5, 0.02, 1, None),
        ("60 s and over", 1, 3, 3, None),
        ("(unknown)", 2, 1.5, 2, None),
        ("office", 2, 0.05, 1, None),
        ("Shop", 4, 0, 1, None),
    ]
    with pytest.raises(BadInput, match="Did you mean 'speaker'"):
        slices.slices(clips, "sign-flip", ["speakr"])


def test_confusions_are_ordered_by_the_clips_that_hold_them():
    table = words.confusions(scored({"e": [1, 1, 2, 50]})[1], resolve("exact"), 2)
    assert table.select("said", "written", "clips").rows() == [("a", "x", 4), ("b", "x", 2)]


def test_the_frontier_leaves_out_what_another_beats_on_both():
    runs = pl.DataFrame({"cost": [1, 2, 3, 2, None], "wer": [0.3, 0.1, 0.1, 0.2, 0.0]})
    assert ranking.on_frontier(runs, "cost").to_list() == [True, True, False, False, False]


def test_a_large_pilot_asks_for_the_textbooks_sample_size():
    # A paired t-test needs 34 pairs for an effect of half a standard deviation, and 199 for a fifth.
    pilot = np.array([1, -1] * 2000), np.full(4000, 10), [f"s{at}" for at in range(4000)]
    assert [power.size(*pilot, gap).units for gap in (0.05, 0.02)] == [34, 199]
    with pytest.raises(BadInput, match="no spread"):
        power.size(np.zeros(8, int), np.full(8, 10), [None] * 8, 0.01)


@pytest.fixture
def files(tmp_path, monkeypatch, earmark):
    """Compares two systems' transcripts, given as their errors in each clip."""
    monkeypatch.chdir(tmp_path)

    def compare(baseline, candidate, *options, status=0):
        for name, counts in (("old", baseline), ("new", candidate)):
            rows = [f"{at},{SAID},{heard(count)},s{at}" for at, count in enumerate(counts) if count is not None]
            (tmp_path / f"{name}.csv").write_text("id,reference,hypothesis,speaker\n" + "\n".join(rows))
        return earmark(
            "compare", "old.csv", "new.csv", "--lang", "en", "--methodology", "exact", *options, status=status
        )

    return compare


@pytest.mark.parametrize(
    ("candidate", "status", "said"),
    [
        ([1] * 39 + [2], 0, "Gate: no worse"),
        ([2] * 40, 1, "A regression beyond the margin"),
        ([0, 3] * 3 + [1] * 34, 3, "Too little data to tell"),
        ([1] * 39, 3, "Too little data to tell"),
    ],
)
def test_the_gate_tells_no_worse_from_a_regression_and_from_too_little_data(files, candidate, status, said):
    printed = files([1] * 40, candidate, "--margin", 1, status=status)
    assert said in printed
    assert printed.endswith("The gate passes: the candidate is within the margin.\n") == (status == 0)


def test_a_file_keeps_an_at_sign_and_sides_with_nothing_in_common_name_their_engines(tmp_path, monkeypatch, earmark):
    monkeypatch.chdir(tmp_path)
    for name, engines in (("a@b.csv", "uv"), ("c.csv", "xy")):
        rows = "".join(f"{at},{engine},{SAID},{SAID}\n" for engine in engines for at in range(8))
        (tmp_path / name).write_text(f"id,engine,reference,hypothesis\n{rows}")
    said = " ".join(earmark("compare", "a@b.csv", "c.csv", "--lang", "en", status=2).split())
    assert "no engine in common: a@b.csv has u, v; c.csv has x, y." in said
    said = earmark("compare", "a@b.csv", "x@c.csv", "--lang", "en", status=2)
    assert "x@c.csv has x" in said
    assert "from a@b.csv " in earmark("compare", "a@b.csv", "a@b.csv", "--lang", "en")
    assert "from c.csv " in earmark("compare", "u@a@b.csv", "x@c.csv", "--lang", "en")


@pytest.mark.parametrize("candidate", [[1] * 10, [0] + [1] * 9])
def test_a_few_words_that_agree_pass_no_gate(files, candidate):
    assert "Too little data" in files([1] * 10, candidate, "--margin", 1, status=3)
    assert json.loads(files([1] * 10, [1] * 10, "--json"))["pairs"][0]["delta_high"] == pytest.approx(0.0362, abs=1e-4)
    assert "Unknown corpus" in files([1] * 10, candidate, "--corpus", "nope", status=2)


def test_a_condition_under_which_the_engine_failed_is_in_the_finding():
    rows = [
        {"engine": "e", "condition": condition, "corpus": "calls", "clip_id": str(at), "language": "en"}
        | {"reference": SAID, "hypothesis": None if condition == "loud" else SAID}
        for condition in ("clean", "phone", "loud")
        for at in range(8)
    ]
    result = score_runs(pl.DataFrame(rows, schema=MATERIAL), "exact", Statistics())
    assert found(*result).breaks == ["e failed on, or has no answer for, 100.0% of the clips under loud."]


def test_files_are_paired_on_the_clips_that_both_have(files):
    (pair,) = json.loads(files([1] * 8 + [9], [3] * 8, "--json"))["pairs"]
    assert (pair["clips"], pair["unshared"], pair["baseline_wer"], pair["delta"]) == (8, 1, 0.1, 0.2)
    assert pair["verdict"] == "clearly worse"


def two_engines(bench):
    (bench.root / "other.txt").write_text("cat kat\nred rod\ndog dig\nfox fix\n")
    bench.edit("conf/study/calls.yaml", "corpora:", "  other: {kind: tones, model: other.txt}\ncorpora:")
    bench.edit("conf/study/calls.yaml", "second-voice-0db", "telephone")
    bench.edit("params.yaml", "[]", "[compute.hourly_rate=3600, compute.workers=1]")
    bench.stages()


@pytest.mark.slow
def test_engines_of_a_study_are_ranked_paired_and_sized(bench, earmark):
    two_engines(bench)
    ranked = json.loads(earmark("compare", "--json"))["ranking"]
    assert [(run["engine"], run["rank"]) for run in ranked] == [("tones", 1), ("other", 2)] * 2
    assert "By speaker" in earmark("compare", "--by", "speaker")
    pairs = json.loads(earmark("compare", "tones", "other", "--json"))["pairs"]
    assert [(pair["candidate"]["condition"], pair["delta"]) for pair in pairs] == [("clean", 0.4), ("telephone", 0.4)]
    assert "(batch; Linux" in earmark("compare", "tones/clean", "tones/telephone")
    assert "different engines under different conditions" in earmark(
        "compare", "tones/clean", "other/telephone", status=2
    )
    assert "Did you mean 'other'" in earmark("compare", "tones", "othr", status=2)
    size = json.loads(earmark("power", "--gap", 10, "--json"))["pairs"][0]["size"]
    pilot_cost = bench.table("summary").filter(condition="clean")["cost"].sum()
    assert (size["unit"], size["cost"]) == ("speaker", pytest.approx(size["clips"] / 6 * pilot_cost))
    assert f"you need {size['units']} speakers with about 1 clip each" in earmark("power", "--gap", 10)


@pytest.mark.slow
def test_other_methodologies_references_and_audio_are_refused_with_the_reason(bench, earmark, tmp_path):
    bench.edit("params.yaml", "[]", "[conditions=clean]")
    bench.stages()
    before = (bench.root / "data/scores").rename(tmp_path / "before")
    for name, old, new, reason in [
        ("params.yaml", "methodology: v2", "methodology: v1", "different methodologies"),
        ("calls/clips.tsv", "red cat one", "red cat won", "references differ in 1 of 6 clips, such as '0'"),
        ("conf/study/calls.yaml", "language: en", "language: nl", "different languages"),
    ]:
        bench.edit(name, old, new)
        bench.stages()
        assert reason in earmark("compare", before, status=2)
        bench.edit(name, new, old)
    soundfile.write(bench.root / "calls/1.wav", 0.5 * speak("green dog two"), 16_000)
    bench.stages()
    assert "the audio differs in 1 of 6 clips" in earmark("compare", before, status=2)


@pytest.mark.slow
def test_a_collector_that_spoils_the_same_answers_fails_the_gate(bench, earmark, monkeypatch, tmp_path):
    bench.edit("params.yaml", "[]", "[conditions=clean]")
    bench.stages()
    before = (bench.root / "data/scores").rename(tmp_path / "before")
    monkeypatch.setattr(ToneReader, "COLLECTOR", 0)
    bench.stages()
    assert "A regression" in earmark("compare", before, "--margin", 1, status=1)


@pytest.mark.slow
def test_a_gate_against_a_revision_never_passes_on_stale_scores_or_on_failed_clips(bench, earmark, monkeypatch):
    bench.record([f"{word} boom" for word in ("red", "blue", "green", "cat", "dog", "fox")] + ["sun two"])
    monkeypatch.setenv("TONES_MENDED", "1")
    bench.edit("params.yaml", "[]", "[conditions=clean]")
    bench.finish()
    bench.commit()
    said = earmark("compare", "HEAD", "--margin", 0)
    assert "Gate: no worse" in said
    assert "0 of 7 answers are new" in said
    run_id = bench.mlflow()[1][0].info.run_id
    assert "no clear difference" in earmark("compare", run_id, "tones/clean@HEAD")
    monkeypatch.delenv("TONES_MENDED")
    (bench.root / "model.txt").write_text("won 1\n")
    for sides in (["HEAD"], ["HEAD", "data/scores"]):
        assert "Run `earmark run` first" in earmark("compare", *sides, "--margin", 5, status=2)
    assert "is empty" in earmark("compare", "", "--margin", 5, status=2)
    bench.stages()
    assert "Left out: 6 clips that one did not answer" in earmark("compare", "HEAD")
    assert "A regression" in earmark("compare", "HEAD", "--margin", 5, status=1)
    monkeypatch.setenv("TONES_MENDED", "1")
    (bench.root / "model.txt").write_text("sun son\n")
    bench.stages()
    gate = json.loads(earmark("compare", "HEAD", "--margin", 50, "--json"))["pairs"][0]["gate"]
    assert (gate["answers"], gate["new_answers"], gate["changed_texts"]) == (7, 7, 1)


@pytest.mark.slow
def test_a_sweep_is_not_paired_by_guessing_and_the_error_gives_commands_that_work(bench, earmark):
    def offered(*arguments, status=2):
        lines = earmark(*arguments, status=status).splitlines()
        return [line.removeprefix("  earmark ") for line in lines if line.startswith("  earmark ")]

    bench.record(["red cat", "blue dog"])
    (bench.root / "asr.sh").write_text("echo red")
    entry = "ours: {kind: command, command: [sh, asr.sh, --beam, 4, '{input}'], files: [asr.sh]}"
    bench.edit("conf/study/calls.yaml", "tones: {kind: tones, model: model.txt}", entry)
    bench.edit("params.yaml", "[]", "[conditions=clean]")
    bench.stages()
    shutil.copytree(bench.root / "data/scores", bench.root / "old")
    earmark("plan", "engines.ours.command.beam=1,4")
    bench.stages()
    named, run = offered("compare", "old", "--margin", 0.7)
    assert (named, run) == ("compare ours@old ours-beam-4 --margin 0.7", "run engines.ours.command.beam=4")
    assert "The gate passes" in earmark(*shlex.split(named))
    assert offered("power", "data/scores", "/clean@old", "--gap", 1) == [
        "power ours-beam-4@data/scores ours/clean@old --gap 1"
    ]

    earmark("plan", "engines.ours.command.beam=1,2")
    bench.stages()
    assert offered("compare", "old") == ["compare ours@old ours-beam-1", "compare ours@old ours-beam-2"]
    earmark("plan", *shlex.split(run)[1:])
    bench.stages()
    assert "The gate passes" in earmark("compare", "old", "--margin", 0.7)


def test_a_candidate_gains_nothing_at_the_gate_by_failing_where_the_baseline_looped(tmp_path, monkeypatch, earmark):
    monkeypatch.chdir(tmp_path)
    for name, counts in (("old", [1] * 40 + [300] * 20), ("new", [2] * 40 + [None] * 20)):
        rows = [{"id": at, "reference": SAID, "hypothesis": heard(count)} for at, count in enumerate(counts)]
        pl.DataFrame(rows).write_parquet(f"{name}.parquet")
    assert "A regression" in earmark("compare", "old.parquet", "new.parquet", "--lang", "en", "--margin", 1, status=1)


@pytest.mark.slow
def test_the_order_of_the_sides_does_not_choose_the_statistics(bench, earmark, tmp_path):
    bench.edit("params.yaml", "[]", "[conditions=clean]")
    bench.edit("params.yaml", "interval: sign-flip", "interval: clip-bootstrap")
    bench.stages()
    bench.table("clips").select(id="clip_id", reference="reference", hypothesis="reference").write_csv(
        tmp_path / "t.csv"
    )
    for sides in (["tones", tmp_path / "t.csv"], [tmp_path / "t.csv", "tones"]):
        (pair,) = json.loads(earmark("compare", *sides, "--lang", "en", "--methodology", "v2", "--json"))["pairs"]
        assert pair["unit"] == "clip"
        assert pair["interval"] == "clip-bootstrap"


@pytest.mark.slow
def test_outdated_scores_are_shown_only_under_a_notice(bench, earmark):
    two_engines(bench)
    assert "Outdated" not in earmark("compare")
    bench.edit("calls/clips.tsv", "red cat one", "red cat won")
    for command in (["compare"], ["compare", "tones", "other"], ["power", "--gap", 10], ["report"]):
        assert earmark(*command).startswith("Outdated: The scores in data/ are not those of the study")
    assert "earmark run" in json.loads(earmark("compare", "--json"))["outdated"]
    for page in ("report.html", "report.md"):
        assert "Outdated." in (bench.root / "data/report" / page).read_text()


def test_nonsense_where_the_baseline_failed_fails_the_gate_and_a_good_answer_there_hides_nothing(tmp_path, earmark):
    def gate(candidate, status):
        for name, counts in (("old", [1] * 30 + [None] * 10), ("new", candidate)):
            rows = [{"id": at, "reference": SAID, "hypothesis": heard(count)} for at, count in enumerate(counts)]
            pl.DataFrame(rows).write_parquet(tmp_path / f"{name}.parquet")
        earmark(
            "compare", tmp_path / "old.parquet", tmp_path / "new.parquet", "--lang", "en", "--margin", 2, status=status
        )

    gate([1] * 30 + [60] * 10, status=1)
    gate([2] * 30 + [0] * 10, status=1)
    gate([1] * 30 + [3] * 10, status=0)
