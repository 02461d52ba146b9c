"""Work that is skipped for speed never hides a change."""

import json
import os
import shutil
import sys

import polars as pl
import pytest
from conftest import REPOSITORY

from earmark.cli.studies import choose
from earmark.engines import whisper_options
from earmark.store.journal import open_journal
from earmark.workspace import Workspace

HEAVY = "{'mlflow', 'matplotlib', 'faster_whisper', 'ctranslate2', 'onnxruntime', 'earmark.methodologies.v3.scorer'}"
IMPORTS = f"""import sys
from earmark.cli import earmark
earmark(sys.argv[1:], standalone_mode=False)
print(sorted({HEAVY} & sys.modules.keys()))"""


@pytest.mark.slow
def test_an_idle_report_prints_the_same_and_loads_nothing_until_something_changes(bench, monkeypatch, tmp_path):
    bench.stages()
    first = bench.stages("report")
    idle = first.replace("2 new runs", "0 new runs")
    assert bench.shell(sys.executable, "-c", IMPORTS, "stage", "report").endswith("earmark ui`.\n[]\n")
    assert bench.stages("report") == idle != first

    for name in ("data/report/report.md", "data/history", ".earmark/results"):
        bench.remove(name)
        assert bench.stages("report") == idle
        assert (bench.root / name).exists()

    client, runs = bench.mlflow()
    client.delete_experiment(runs[0].info.experiment_id)
    bench.stages("report")
    assert client.get_experiment_by_name("calls").lifecycle_stage == "active"

    (bench.root / ".earmark/reported.txt").write_text('["cut sho')
    assert bench.stages("report") == idle

    bench.edit("params.yaml", "methodology: v2", "methodology: v1")
    assert "Methodology v1:" in bench.stages("score", "report")

    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path}/other.db")
    assert "4 new runs" in bench.stages("report")


@pytest.mark.slow
def test_the_report_is_written_again_after_a_change_to_any_code_that_it_uses(bench, monkeypatch, tmp_path):
    package = shutil.copytree(REPOSITORY / "src/earmark", tmp_path / "src/earmark")
    monkeypatch.setenv("PYTHONPATH", str(package.parent), prepend=os.pathsep)
    bench.edit("params.yaml", "[]", "[conditions=clean, compute.hourly_rate=1]")
    bench.stages("plan", "prepare", "transcribe", "score", "report")
    money = package / "money.py"
    money.write_text(money.read_text().replace('f} {currency}"', 'f} {currency} net"'))
    bench.shell("earmark", "stage", "report")
    assert "USD net" in (bench.root / "data/report/report.md").read_text()


def test_whispers_kept_defaults_spare_its_import_and_are_not_trusted_when_damaged(monkeypatch, tmp_path, bench):
    monkeypatch.setenv("EARMARK_CACHE", str(tmp_path / "cache"))
    fresh = whisper_options.defaults()
    assert json.dumps(whisper_options.defaults()) == json.dumps(fresh)
    identity = "import earmark.engines.whisper as w; w.FasterWhisper(kind='', model='').identity()"
    bench.shell(sys.executable, "-c", f"import sys; {identity}; assert 'ctranslate2' not in sys.modules")

    (kept,) = (tmp_path / "cache/whisper").iterdir()
    kept.write_text(kept.read_text().replace('"beam_size": 5', '"beam_size": 1'))
    assert whisper_options.defaults()["beam_size"] == 5


def test_audio_that_was_decoded_once_is_checked_again_when_it_changes(bench):
    choose(Workspace.find(), ())
    (clip := bench.root / "calls/0.wav").write_bytes(clip.read_bytes()[:2_000])
    assert "truncated" in bench.earmark("stage", "plan", status=2)


@pytest.mark.slow
def test_an_answer_that_reaches_the_journal_after_an_idle_plan_reruns_transcribe(bench):
    bench.stages("plan", "prepare", "transcribe", "plan")
    planned = bench.root / "data/plan/transcribe.json"
    before = planned.read_text()
    bench.stages("plan")
    assert planned.read_text() == before
    key = pl.read_parquet((bench.root / "data/hypotheses/hypotheses.parquet").read_bytes())["key"][0]
    with open_journal(bench.root / ".earmark") as journal:
        journal.append(journal.answer(key)._replace(attempt="pulled", finished_at="2000-01-01"))
    bench.stages("plan")
    assert planned.read_text() != before
