import re

import polars as pl
import pytest

from earmark.pipeline import score

pytestmark = pytest.mark.slow

EVERY_STAGE = ("plan", "prepare", "transcribe", "score", "report")


def clean_wers(bench, experiment):
    client, _ = bench.mlflow()
    (found,) = (each for each in client.search_experiments() if each.name.startswith(experiment))
    runs = client.search_runs([found.experiment_id], "params.condition = 'clean' and tags.superseded = 'false'")
    return {run.data.params["methodology"]: run.data.metrics["wer"] for run in runs}


@pytest.fixture
def scored(bench):
    """Under v2, with one error that v3 forgives."""
    bench.edit("calls/clips.tsv", "red cat one", "um red cat one")
    bench.stages(*EVERY_STAGE)
    bench.calls()
    return bench


def test_an_older_revision_rescores_with_audio_and_models_deleted(bench):
    bench.edit("calls/clips.tsv", "red cat one", "um red cat one")
    bench.finish()
    bench.commit()
    bench.edit("calls/clips.tsv", "green dog two", "green dog too")
    bench.finish()
    bench.commit()
    today = bench.table("summary")
    bench.remove("calls", "model.txt", "data/rendered")
    bench.calls()

    output = bench.earmark("rescore", "--methodology", "v3", "--revision", "HEAD~1")
    assert re.search(r"clean +tones +4\.8 +0\.0 +1", output)
    assert clean_wers(bench, "calls-revision-") == {"v2": 1 / 21, "v3": 0.0}
    assert bench.table("summary").equals(today)

    output = bench.shell("earmark", "rescore", "--methodology", "v3")
    assert re.search(r"clean +tones +9\.5 +5\.0 +1", output)
    wers = {
        run.info.run_name: run.data.metrics["wer"]
        for run in bench.mlflow()[1]
        if run.data.tags["superseded"] == "false"
    }
    assert (wers["tones · clean · calls · v2"], wers["tones · clean · calls · v3"], bench.calls()) == (2 / 21, 0.05, 0)


def test_a_run_rescores_from_its_artifacts_and_shows_what_moved(scored, earmark):
    (run,) = (run for run in scored.mlflow()[1] if run.data.params["condition"] == "second-voice-0db")
    scored.remove("data")
    output = earmark("rescore", "--methodology", "v3", "--run", run.info.run_id)
    assert clean_wers(scored, "calls-run-") == {"v2": 1 / 21, "v3": 0.0}
    assert re.search(r"engine +numbers +hesitations", output)
    assert "0, tones, clean: 1 → 0 errors" in output
    assert "0 new runs" in earmark("rescore", "--methodology", "v3", "--run", run.info.run_id)


def test_a_file_rescores_outside_any_workspace_with_corrected_references(scored, earmark, tmp_path, monkeypatch):
    (tmp_path / "old.parquet").write_bytes((scored.root / "data/scores/clips.parquet").read_bytes())
    (tmp_path / "fixes.tsv").write_text("id\ttext\n1\tgreen frog too\n")
    monkeypatch.chdir(tmp_path)
    earmark("rescore", "old.parquet", "--methodology", "v2", "--ref", "fixes.tsv", "--output", "new")
    assert pl.read_parquet("new/summary.parquet").filter(condition="clean")["errors"].item() == 3
    assert "green dog two" not in pl.read_parquet("new/clips.parquet")["second_voice_text"].to_list()


def test_corrections_alone_give_a_copy_of_the_last_run_under_its_own_methodology(scored, earmark):
    (scored.root / "fixes.tsv").write_text("id\ttext\n1\tgreen frog too\n")
    earmark("rescore", "--ref", "fixes.tsv", "--output", "new")
    new = pl.read_parquet((scored.root / "new/summary.parquet").read_bytes()).filter(condition="clean")
    assert new.select("errors", "methodology").rows() == [(3, "v2")]
    assert scored.run()["errors"] == 1


def test_scoring_again_under_the_same_methodology_changes_nothing(scored, earmark):
    assert "No clip's errors changed" in earmark("rescore", "data/scores", "--methodology", "v2", "--output", "again")
    again = pl.read_parquet((scored.root / "again/summary.parquet").read_bytes())
    assert again.drop("run_key").equals(scored.table("summary").drop("run_key"))


def test_a_mended_collector_applies_with_no_engine_call(bench, monkeypatch):
    monkeypatch.setenv("TONES_COLLECTOR", "0")
    bench.shell("dvc", "repro", "score")
    assert (bench.run()["wer"], bench.calls()) == (1.0, 12)
    monkeypatch.delenv("TONES_COLLECTOR")
    doubled_then_right = r"clean +tones +100\.0 +0\.0"
    assert re.search(doubled_then_right, bench.earmark("rescore", "data/scores", "--methodology", "v2"))
    assert re.search(doubled_then_right, bench.shell("earmark", "rescore", "--methodology", "v2"))
    assert (bench.run()["wer"], bench.calls()) == (0.0, 0)


def test_a_change_of_rank_is_shown(bench, earmark):
    bench.edit("conf/study/calls.yaml", "engines:\n", "engines:\n  other: {kind: tones, model: other.txt}\n")
    (bench.root / "other.txt").write_text("three free\n")
    bench.edit("params.yaml", "methodology: v2", "methodology: v1")
    bench.edit("params.yaml", "overrides: []", "overrides: [conditions=clean]")
    bench.stages()
    output = earmark("rescore", "data/scores", "--methodology", "v3")
    assert re.findall(r"clean +(\w+) +(\S+) +(\S+) +(\d → \d)", output) == [
        ("tones", "10.0", "0.0", "2 → 1"),
        ("other", "5.0", "5.0", "1 → 2"),
    ]


def test_a_derived_methodology_and_the_term_list_reach_the_pipeline(bench):
    (bench.root / "model.txt").write_text("cat kat\nfox fax\n")
    (bench.root / "conf/methodology/house.yaml").write_text("aliases: [[cat, kat]]")
    (bench.root / "conf/terms.txt").write_text("# animals\nFox\ngreen dog\n")
    bench.edit("params.yaml", "methodology: v2", "methodology: house")
    bench.stages()
    assert (bench.run()["methodology"], bench.run()["errors"]) == ("house", 2)
    assert (bench.run()["term_right"], bench.run()["term_total"]) == (1, 3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--revision", "nowhere"], "git knows no revision"),
        (["--revision", "HEAD"], "are not on this machine"),
        (["--run", "0" * 32], "no Earmark run"),
        (["data/hypotheses/hypotheses.parquet"], "lacks the column 'reference'"),
        (["--ref", "calls/clips.tsv"], "Correct them there"),
        (["data/scores", "--output", "calls"], "exists"),
    ],
)
def test_a_wrong_source_is_refused(bench, earmark, arguments, message):
    bench.stages()
    assert message in earmark("rescore", "--methodology", "v3", *arguments, status=2)


def test_a_workspace_under_v3_is_told_of_v3_1_once_and_sees_what_each_rule_moves(bench, monkeypatch):
    monkeypatch.setattr(score.log, "warning", (told := []).append)
    bench.edit("params.yaml", "methodology: v2", "methodology: v3")
    bench.edit("calls/clips.tsv", "red cat one", "red <COMMA> cat one")
    bench.stages("plan", "prepare", "transcribe", "score", "score")
    assert ["earmark rescore --methodology v3.1" in each for each in told] == [True]
    output = bench.earmark("rescore", "data/scores", "--methodology", "v3.1")
    assert re.search(r"engine +numbers +markup\n.*\n *tones +-10\.0 +-4\.2\n", re.sub(" +\n", "\n", output))
