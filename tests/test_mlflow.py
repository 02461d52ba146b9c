import json
import shutil
import subprocess
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import polars as pl
import psutil
import pytest
from conftest import Bench
from reports import score_runs

from earmark import load
from earmark.analysis.comparison import Statistics

pytestmark = pytest.mark.slow

EVERY_STAGE = ("plan", "prepare", "transcribe", "score", "report")


def named(runs, name):
    return next(run for run in runs if run.info.run_name == name)


def test_a_run_carries_its_provenance_and_artifacts_that_alone_rescore_it(bench, tmp_path):
    bench.stages(*EVERY_STAGE)
    client, runs = bench.mlflow()
    run = named(runs, "tones · second-voice-0db · calls · v2")
    assert run.data.params["signature"] == bench.run()["signature"]
    assert run.data.params["condition.snr_db"] == "0.0"
    assert run.data.tags["mlflow.source.git.commit"] == bench.shell("git", "rev-parse", "HEAD").strip()
    assert len(run.data.tags["checksum.audio"]) == 64

    folder = Path(client.download_artifacts(run.info.run_id, "", str(tmp_path)))
    rows = pl.concat(pl.read_parquet(folder / f"{name}.parquet") for name in ("clips", "baseline"))
    again = score_runs(rows.filter("in_base"), "v2", Statistics())[0].row(0, named=True)
    for name in ("wer", "wer_low", "delta", "delta_high", "second_voice"):
        assert again[name] == run.data.metrics[name]


def test_each_run_names_the_one_that_holds_the_report_of_its_latest_result_without_audio(bench, tmp_path):
    def reports():
        client, runs = bench.mlflow()
        (holder,) = (run.info.run_id for run in runs if "report.html" in str(client.list_artifacts(run.info.run_id)))
        assert all(holder in run.data.tags["report"] for run in runs)
        return [Path(client.download_artifacts(holder, "report.html", str(tmp_path))).read_text()]

    bench.stages(*EVERY_STAGE)
    assert ["1 engine, 2 conditions" in html and "data:audio" not in html for html in reports()] == [True]
    bench.edit("conf/study/calls.yaml", "[clean,", "[clean, telephone,")
    assert "1 new run." in bench.stages(*EVERY_STAGE)
    assert ["1 engine, 3 conditions" in html and "data:audio" not in html for html in reports()] == [True]

    run = named(bench.mlflow()[1], "tones · telephone · calls · v2")
    bench.earmark("report", "--run", run.info.run_id, "--output", tmp_path / "one")
    assert "This is a part of the study" in (tmp_path / "one/report.md").read_text()
    assert load(run=run.info.run_id).summary.filter(condition="telephone")["wer"].item() == run.data.metrics["wer"]


def test_changed_inputs_supersede_a_run_and_changing_back_restores_it(bench):
    def superseded():
        clean = [run.data for run in bench.mlflow()[1] if run.data.params["condition"] == "clean"]
        return sorted((run.metrics["errors"], run.tags["superseded"]) for run in clean)

    bench.stages(*EVERY_STAGE)
    bench.edit("calls/clips.tsv", "red cat one", "red cat won")
    bench.stages("plan", "score", "report")
    assert superseded() == [(0, "true"), (1, "false")]
    bench.edit("calls/clips.tsv", "red cat won", "red cat one")
    assert "0 new runs" in bench.stages("plan", "score", "report")
    assert superseded() == [(0, "false"), (1, "true")]


def test_a_corrected_reference_supersedes_runs_under_other_methodologies(bench):
    bench.stages(*EVERY_STAGE)
    bench.edit("params.yaml", "methodology: v2", "methodology: v1")
    bench.edit("calls/clips.tsv", "red cat one", "red cat won")
    bench.stages("plan", "score", "report")
    states = {(run.data.params["methodology"], run.data.tags["superseded"]) for run in bench.mlflow()[1]}
    assert states == {("v2", "true"), ("v1", "false")}


def test_a_deleted_store_is_rebuilt_with_earlier_methodologies(bench):
    bench.stages(*EVERY_STAGE)
    bench.edit("params.yaml", "methodology: v2", "methodology: v1")
    bench.stages("score", "report")
    bench.remove("mlflow.db", "mlruns")
    assert "4 new runs" in bench.shell("earmark", "stage", "report")


def test_a_deleted_run_stays_deleted_and_a_half_logged_one_is_replaced(bench):
    bench.stages(*EVERY_STAGE)
    client, (unwanted, cut_short) = bench.mlflow()
    client.delete_run(unwanted.info.run_id)
    client.update_run(cut_short.info.run_id, status="RUNNING")
    bench.stages("report")
    assert [(run.info.run_name, run.info.status) for run in bench.mlflow()[1]] == [
        (cut_short.info.run_name, "FINISHED")
    ]


def test_a_deleted_experiment_comes_back(bench):
    bench.stages(*EVERY_STAGE)
    client, runs = bench.mlflow()
    client.delete_experiment(runs[0].info.experiment_id)
    bench.stages("report")
    assert len(bench.mlflow()[1]) == 2


def test_artifacts_follow_a_moved_workspace(bench, tmp_path):
    bench.stages(*EVERY_STAGE)
    moved = Bench(shutil.move(bench.root, tmp_path / "moved"), bench.earmark)
    moved.shell("earmark", "stage", "report")
    client, runs = moved.mlflow()
    assert "clips.parquet" in [artifact.path for artifact in client.list_artifacts(runs[0].info.run_id)]


def test_ui_serves_the_runs_on_loopback_and_takes_runs_as_a_tracking_server(bench, monkeypatch):
    bench.stages(*EVERY_STAGE)
    (bench.root / "mlflow.py").write_text("raise SystemExit('A file of the workspace was run.')")
    with subprocess.Popen(["earmark", "ui", "--no-browser"], stdout=subprocess.PIPE, text=True) as ui:
        try:
            server, _, page = ui.stdout.readline().removeprefix("Runs: ").strip().partition("/#")
            assert page.startswith("/experiments/1/runs?workflowType=machine_learning")
            family = psutil.Process(ui.pid).children(recursive=True)
            assert {c.laddr.ip for p in family for c in p.net_connections() if c.status == "LISTEN"} == {"127.0.0.1"}
            assert {process.environ()["MLFLOW_DISABLE_TELEMETRY"] for process in family} == {"true"}
            run_id = bench.mlflow(server)[1][0].info.run_id
            preview = build_opener(ProxyHandler({})).open(
                f"{server}/get-artifact?path=worst_clips.json&run_uuid={run_id}"
            )
            assert len(json.load(preview)["data"]) == 6

            monkeypatch.setenv("MLFLOW_TRACKING_URI", server)
            bench.edit("params.yaml", "methodology: v2", "methodology: v1")
            assert "2 new runs" in bench.stages("score", "report")
            assert len(bench.mlflow(server)[1]) == 4
        finally:
            ui.terminate()
    _, alive = psutil.wait_procs(family, timeout=30)
    assert [process for process in alive if process.status() != psutil.STATUS_ZOMBIE] == []


def test_an_unusable_tracking_uri_loses_no_scores(bench, earmark, monkeypatch):
    bench.stages()
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "nonsense://store")
    assert "The scores are safe" in earmark("stage", "report", status=1)
    monkeypatch.delenv("MLFLOW_TRACKING_URI")
    assert "2 new runs" in bench.stages("report")


def test_a_measurement_from_a_package_reaches_the_terminal_the_report_and_mlflow(bench):
    bench.record(["red cat", "blue dog"])
    bench.edit("conf/study/calls.yaml", "kind: table", "kind: lettered")
    bench.edit("params.yaml", "overrides: []", "overrides: [conditions=clean]")
    assert "Digits count too." in bench.stages(*EVERY_STAGE)
    assert "| tones | 13 |" in (bench.root / "data/report/report.md").read_text().partition("## Letters written")[2]
    assert bench.mlflow()[1][0].data.metrics["letters"] == 13
