"""Names, superseded runs and curves, over a study's results."""

import json
import shlex
from pathlib import Path

import polars as pl
import pytest

from earmark.config.checkpoints import program
from earmark.config.sweeps import expanded
from earmark.environment import Hidden
from earmark.io.digests import digest
from earmark.io.parquet import Table
from earmark.results.result import Origin, Result
from earmark.views.mlflow_curves import curves
from earmark.views.mlflow_study import study_runs
from earmark.views.mlflow_view import view

EVERY_STAGE = ("plan", "prepare", "transcribe", "score", "report")
STUDY = "conf/study/calls.yaml"


def engine(wer, step=None, family="x", swept=None, **settings):
    label = {"family": family, "step": step, "tags": {}, "swept": swept or {}}
    return {"wer": wer, "label": label, "settings": {"weights_sha256": digest(step)} | settings}


def result(engines, methodology="v2", reference="red", experiment=None, corpora=("calls",)):
    rows = [
        {"engine": name, "condition": "clean", "corpus": corpus, "methodology": methodology, "signature": methodology}
        | {"wer": each["wer"], "wer_low": each["wer"] / 2, "wer_high": each["wer"] * 2}
        | {
            "inputs_key": digest(each["wer"], each["settings"], reference),
            "run_key": digest(name, each, methodology, reference, corpus),
        }
        for name, each in engines.items()
        for corpus in corpora
    ]
    study = {"seed": 0, "statistics": {}, "conditions": {"clean": {}}} | {
        part: {name: each[key] for name, each in engines.items()}
        for part, key in (("engines", "settings"), ("labels", "label"))
    }
    clips = pl.DataFrame(
        [{"corpus": each, "clip_id": "0", "reference": reference, "in_base": True} for each in corpora]
    )
    return Result(study, Table(clips), pl.DataFrame(rows), origin=Origin(experiment=experiment))


def heads(*results, having="comparable"):
    return sorted(run.name.split(" · ")[0] for run in study_runs(results).values() if getattr(run, having))


def lines(*results):
    return {
        curve.name.split(" · ")[0]: sorted((step, wer) for name, step, wer in curve.points if name == "checkpoints/wer")
        for curve in curves(study_runs(results).values()).values()
    }


def test_a_removed_engine_is_superseded_with_its_checkpoints_until_it_returns():
    first = result({"a": engine(0.1, family="a"), "b": engine(0.2, family="b"), "x": engine(0.3, 100)})
    second = result({"a": engine(0.1, family="a")})
    assert heads(first, second, having="current") == ["a"]
    assert heads(second, first, having="current") == ["a", "b", "x step=100"]


def test_only_runs_with_the_latest_methodology_and_references_are_comparable_or_on_one_curve():
    old = [result({"x": engine(0.3, 100)}, reference="rad"), result({"x": engine(0.2, 200)}, "v1")]
    new = [result({"x": engine(0.1, 300)}), result({"x": engine(0.05, 400)})]
    assert heads(*old, *new, having="current") == ["x step=100", "x step=200", "x step=300", "x step=400"]
    assert heads(*old, *new) == ["x step=300", "x step=400"]
    assert lines(*old, *new) == {"x checkpoints": [(300, 0.1), (400, 0.05)]}


def test_a_grid_of_dvc_experiments_is_named_by_what_differs():
    grid = [result({"x": engine(size / 10, options={"beam_size": size})}, experiment=f"e{size}") for size in (1, 2)]
    assert heads(result({"x": engine(0.5, options={"beam_size": 5})}), *grid) == [f"x beam_size={n}" for n in (1, 2, 5)]
    trained = [result({"x": engine(0.1, weights_sha256=digest(name))}, experiment=name) for name in ("fast", "slow")]
    assert heads(*trained) == ["x fast", "x slow"]


def test_each_swept_value_and_each_training_has_its_own_curve():
    swept = {
        f"x-{size}-{step}": engine(size / step, step, swept={"options.beam_size": size})
        for size in (1, 5)
        for step in (10, 100)
    }
    assert lines(result(swept)) == {
        "x beam_size=1 checkpoints": [(10, 0.1), (100, 0.01)],
        "x beam_size=5 checkpoints": [(10, 0.5), (100, 0.05)],
    }
    trained = [
        result({f"x-{n}": engine(wer / n, n, weights_sha256=digest(name, n)) for n in (1, 2)}, experiment=name)
        for name, wer in (("fast", 0.4), ("slow", 0.8))
    ]
    assert lines(*trained) == {"x fast checkpoints": [(1, 0.4), (2, 0.2)], "x slow checkpoints": [(1, 0.8), (2, 0.4)]}


def beams(steps, *sizes, experiment=None, training=""):
    """Return a result with these checkpoints. One size is no sweep."""
    engines = {
        f"x-{step}" + f"-beam-{size}" * (len(sizes) > 1): engine(
            size / step,
            step,
            swept={"beam": size} if len(sizes) > 1 else {},
            beam=size,
            weights_sha256=digest(step, training),
        )
        for step in steps
        for size in sizes
    }
    return result(engines, experiment=experiment)


def test_an_engine_that_ran_alone_and_in_a_sweep_shows_once_and_has_one_curve():
    alone, swept, tried = beams([10, 20], 4), beams([10, 20], 1, 4), beams([10, 20], 1, experiment="e")
    both = {"x beam=1 checkpoints": [(10, 0.1), (20, 0.05)], "x beam=4 checkpoints": [(10, 0.4), (20, 0.2)]}
    assert heads(alone, swept, tried) == ["x-10-beam-1", "x-10-beam-4", "x-20-beam-1", "x-20-beam-4"]
    assert heads(swept, alone) == ["x-10", "x-10-beam-1", "x-20", "x-20-beam-1"]
    for results in ([alone, swept, tried], [swept, alone]):
        assert lines(*results) == both
        assert [curve.tags["comparable"] for curve in curves(study_runs(results).values()).values()] == ["true"] * 2
    assert lines(beams([5, 10], 4), swept) == both | {"x beam=4 checkpoints": [(5, 0.8), (10, 0.4), (20, 0.2)]}
    retrained = beams([10, 20], 4, experiment="e", training="again")
    assert (len(heads(swept, retrained)), len(lines(swept, retrained))) == (6, 3)


def test_a_sweep_of_new_weights_supersedes_the_engine_that_ran_alone_and_outlasts_its_next_run():
    old, swept, new = beams([10, 20], 4, training="old"), beams([10, 20], 1, 4), beams([10, 20], 4)
    assert heads(old, swept) == ["x-10-beam-1", "x-10-beam-4", "x-20-beam-1", "x-20-beam-4"]
    for results in ([old, swept], [old, swept, new]):
        assert sorted(lines(*results)) == ["x beam=1 checkpoints", "x beam=4 checkpoints"]


def test_a_curve_does_not_cross_a_change_of_settings():
    runs = [
        result({"x": engine(1 / step, step, options={"beam_size": size}, adapter=f"lora-{step}")})
        for step, size in ((1, 1), (2, 1), (4, 5), (5, 5))
    ]
    assert lines(*runs) == {
        "x beam_size=1 checkpoints": [(1, 1), (2, 0.5)],
        "x beam_size=5 checkpoints": [(4, 0.25), (5, 0.2)],
    }


def command_at(step, command, files="asr.py ckpt/step-{step}", revision=None, edited=None):
    """Return the result of one run of a command. The contents of the file `edited` are not the usual ones."""
    entry = {"kind": "command", "command": shlex.split(command), "files": shlex.split(files), "step": step}
    (point,) = expanded("engines", {"x": entry | {"revision": revision}}, Hidden(), "study").values()
    checksums = {name: digest(name, name == edited) for name in point.settings["files"]}
    own = engine(1 / step, step, command=digest(point.settings["command"]), revision=revision)
    own["label"]["program"] = program(point, step, checksums, Hidden())
    return result({"x": own})


@pytest.mark.parametrize(
    ("command", "files", "revision"),
    [
        ("python3 asr.py ckpt/step-{step} --beam 5", "asr.py ckpt/step-{step}", None),
        ("python3 asr.py {step} 5 --lm lm-3.bin", "asr.py lm-3.bin m{step}.bin", None),
        ("python3 asr.py --model=ckpt/00#/model.bin --beam=5 --device cuda:3", "asr.py ckpt/00#", None),
        ("sh -c 'asr --beam 5 --epoch # --base large-v3'", "", "#"),
        ("asr --model org/run#x --beam 5", "", "rev#x"),
        ("asr 'my runs/a#x' --beam 5", "asr 'my runs/a#x'", None),
    ],
)
def test_a_commands_checkpoints_are_on_one_curve_however_it_names_them(command, files, revision):
    runs = [
        command_at(step, *(text and text.replace("#", str(step)) for text in (command, files, revision)))
        for step in (3, 5, 8)
    ]
    assert lines(*runs) == {"x checkpoints": [(3, 1 / 3), (5, 0.2), (8, 0.125)]}


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({"command": "asr.py --lm lm/a.bin"}, {"command": "asr.py --lm lm/b.bin"}),
        ({"command": "asr.py"}, {"command": "asr.py --vad"}),
        ({"command": "asr.py ckpt/step-{step} 1"}, {"command": "asr.py ckpt/step-{step} 4"}),
        ({"command": "sh -c 'asr ckpt/step-{step} greedy'"}, {"command": "sh -c 'asr ckpt/step-{step} sampled'"}),
        ({"command": "asr --model small ckpt/step-{step}"}, {"command": "asr --model large ckpt/step-{step}"}),
        ({"command": "asr.py"}, {"edited": "asr.py"}),
        ({"command": "asr.py", "files": "asr.py model.bin"}, {"edited": "asr.py"}),
        ({"command": "asr", "files": "lm.bin ckpt/step-{step}"}, {"edited": "lm.bin"}),
        ({"command": "asr", "revision": "a"}, {"revision": "b"}),
    ],
)
def test_any_other_edit_to_a_command_starts_another_curve(before, after):
    runs = [command_at(step, **before) for step in (1, 2)] + [command_at(step, **before | after) for step in (4, 5)]
    assert lines(*runs) == {
        "x checkpoints from step 1": [(1, 1), (2, 0.5)],
        "x checkpoints from step 4": [(4, 0.25), (5, 0.2)],
    }


@pytest.mark.slow
def test_an_edited_argument_parts_the_curves_in_mlflow_and_in_the_report(bench):
    (bench.root / "asr.sh").write_text('cat "$1"')
    command = "[sh, asr.sh, 'ckpt-{step}', --beam, 1, --pin, 48151623, '{input}']"
    entry = f"{{kind: command, command: {command}, files: [asr.sh, 'ckpt-{{step}}'], step: [1, 2]}}"
    bench.edit(STUDY, ", second-voice-0db", "")
    bench.edit(STUDY, "tones: {kind: tones, model: model.txt}", f"ours: {entry}")
    for step in range(1, 5):
        (bench.root / f"ckpt-{step}").write_text("red " * step)
    bench.stages(*EVERY_STAGE)
    bench.edit(STUDY, "[1, 2]", "[3, 4]")
    bench.edit(STUDY, "--beam, 1", "--beam, 5")
    bench.stages(*EVERY_STAGE)
    client, runs = bench.mlflow()
    assert {
        run.info.run_name.split(" · ")[0]: sorted(each.step for each in history)
        for run in runs
        if (history := client.get_metric_history(run.info.run_id, "checkpoints/wer"))
    } == {"ours beam=1 checkpoints": [1, 2], "ours beam=5 checkpoints": [3, 4]}
    report = (bench.root / "data/report/report.md").read_text()
    assert ("ours-step-3" in report, "ours-step-2" in report) == (True, False)
    assert "48151623" not in (bench.root / "data/scores/study.json").read_text()


def test_a_checkpoint_that_heard_other_audio_is_not_comparable():
    old, new = result({"x": engine(0.3, 100)}), result({"x": engine(0.1, 200)})
    new.study["rate_hz"] = 8000
    assert (heads(old, new), lines(old, new)) == (["x step=200"], {})


def test_a_model_that_is_trained_again_inherits_no_further_step():
    old = [result({"x": engine(0.5, step)}) for step in (1, 2, 3, 4)]
    new = [result({"x": engine(0.1, step, weights_sha256=digest("again", step))}) for step in (2, 3)]
    assert lines(*old, *new) == {"x checkpoints": [(1, 0.5), (2, 0.1), (3, 0.1)]}
    assert "x step=4" not in heads(*old, *new, having="current")


def test_a_curve_outlasts_an_experiment_and_weights_that_move_to_another_step():
    def trained(shift, **more):
        return result({f"x-{n}": engine(0.1 * n, n, weights_sha256=digest(n + shift)) for n in (1, 2)}, **more)

    alone = curves(study_runs([trained(0)]).values())
    both = curves(study_runs([trained(0), trained(1, experiment="e")]).values())
    assert alone.keys() < both.keys()
    assert [len(curve.points) for curve in both.values()] == [6, 6]


def test_a_swept_argument_keeps_the_name_of_its_list():
    swept = {f"x-{step}": engine(0.1, step, swept={"command.4": 5}) for step in (1, 2)}
    assert list(lines(result(swept))) == ["x command.4=5 checkpoints"]


def test_the_view_opens_on_one_corpus_and_has_no_chart_that_would_be_blank():
    opened = json.loads(view(study_runs([result({"x": engine(0.1)}, corpora=("calls", "talks"))]).values(), []))
    assert opened["searchFilter"] == "tags.comparable = 'true' and params.corpus = 'calls'"
    assert [chart["type"] for chart in opened["compareRunCharts"]] == ["BAR"]


def test_the_view_has_a_chart_of_wer_against_a_figure_that_varies():
    runs = study_runs([result({"a": engine(0.1, family="a"), "b": engine(0.2, family="b")})]).values()
    for run, snr_db in zip(runs, (10, 0), strict=True):
        run.row |= {"snr_db": snr_db, "cost_per_audio_hour": 0}
    _, chart = json.loads(view(runs, []))["compareRunCharts"]
    assert (chart["type"], chart["xaxis"]["key"], chart["yaxis"]["key"]) == ("SCATTER", "snr_db", "WER_percent")


@pytest.mark.slow
def test_checkpoints_extend_one_curve_and_a_corrected_step_or_tag_logs_no_run_twice(bench):
    def curve():
        client, runs = bench.mlflow()
        (run,) = (
            run for run in runs if "checkpoints/wer" in run.data.metrics and run.data.tags["comparable"] == "true"
        )
        return sorted((each.step, each.value) for each in client.get_metric_history(run.info.run_id, "checkpoints/wer"))

    bench.edit(STUDY, ", second-voice-0db", "")
    bench.edit(STUDY, "model.txt", "model.txt, step: 0, tags: {'lr@': '3e-4', verdict: mine}")
    for step, model in enumerate(["red bed", "one won", "one 1"], 1):
        bench.edit(STUDY, f"step: {step - 1}", f"step: {step}")
        (bench.root / "model.txt").write_text(f"{model}\n" + "sun son\n" * (step == 1))
        bench.stages(*EVERY_STAGE)
    assert curve() == [(1, 0.2), (2, 0.1), (3, 0)]
    assert [run.data.tags["superseded"] for run in bench.mlflow()[1]] == ["false"] * 4
    figures = {run.info.run_name.split(" · ")[0]: run.data.metrics for run in bench.mlflow()[1]}
    for name in ("wer_low", "wer_high"):
        assert figures["tones checkpoints"][f"checkpoints/{name}"] == figures["tones step=3"][name]

    bench.edit(STUDY, "step: 3, tags: {'lr@': '3e-4', ", "step: 30, tags: {")
    assert "0 new runs" in bench.stages(*EVERY_STAGE)
    assert curve() == [(1, 0.2), (2, 0.1), (30, 0)]
    tags = {run.info.run_name.split(" · ")[0]: run.data.tags for run in bench.mlflow()[1]}
    assert (tags["tones step=2"]["lr_"], tags["tones step=30"].get("lr_")) == ("3e-4", None)
    assert tags["tones step=30"]["engine.verdict"] == "mine"

    bench.earmark("forget", "--speaker", "speaker-0", "--yes")
    # That speaker said 3 of the 20 words: one "red" and one "one".
    assert curve() == [(1, 3 / 17), (2, 1 / 17), (30, 0)]
    assert len(bench.mlflow()[1]) == 4


@pytest.mark.slow
def test_the_worst_clips_start_with_the_worst_answered_one(bench, tmp_path):
    bench.record(["red boom", "blue dog", "one one cat"])
    bench.edit(STUDY, ", second-voice-0db", "")
    bench.edit("model.txt", "one 1", "one won")
    bench.stages(*EVERY_STAGE)
    client, (run,) = bench.mlflow()
    table = json.loads(Path(client.download_artifacts(run.info.run_id, "worst_clips.json", str(tmp_path))).read_text())
    assert [row[:2] for row in table["data"]] == [["2", 2], ["1", 0], ["0", None]]
    assert client.load_table(run.info.experiment_id, "worst_clips.json")["reference"][0] == "one one cat"


@pytest.mark.slow
def test_a_swept_value_is_a_param(bench):
    (bench.root / "other.txt").write_text("red bed\n")
    bench.edit(STUDY, ", second-voice-0db", "")
    bench.edit(STUDY, "model.txt", "[model.txt, other.txt]")
    bench.stages(*EVERY_STAGE)
    runs = bench.mlflow()[1]
    assert {run.data.params["swept.model"]: run.data.metrics["WER_percent"] for run in runs} == {
        "model.txt": 0,
        "other.txt": 10,
    }
    assert len({run.info.run_name for run in runs}) == 2
