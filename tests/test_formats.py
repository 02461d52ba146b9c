"""A workspace of each format version opens and scores to the same figures. `scripts/make_fixture.py` made them."""

import shutil
import tarfile
from pathlib import Path

import pytest
from conftest import Bench
from test_faults import killed_at_each_step

from earmark.cli.studies import choose
from earmark.io.versions import FORMAT_VERSION
from earmark.results import history
from earmark.results.result import Result
from earmark.workspace import Workspace

FIXTURES = Path(__file__).parent / "formats"
VERSIONS = range(1, FORMAT_VERSION + 1)
# Errors in the 18 words of the six clips that all three answered, counted from the script's sentences.
ERRORS = {
    "exact": {"tones": 2, "paid": 27, "old": 4},
    "v1": {"tones": 2, "paid": 27, "old": 3},
    "v2": {"tones": 0, "paid": 27, "old": 2},
    "v3": {"tones": 0, "paid": 27, "old": 2},
    "v3.1": {"tones": 0, "paid": 27, "old": 2},
}


@pytest.fixture(params=VERSIONS)
def old(request, tmp_path, monkeypatch, earmark):
    with tarfile.open(FIXTURES / f"format-{request.param}.tar.xz") as archive:
        archive.extractall(tmp_path / "old", filter="data")
    monkeypatch.chdir(tmp_path / "old")
    return Bench(tmp_path / "old", earmark)


def check(summary, methodology):
    runs = summary.rows_by_key("engine", named=True, unique=True)
    assert {name: run["errors"] for name, run in runs.items()} == ERRORS[methodology]
    for run in runs.values():
        assert (run["methodology"], run["clips"], run["ref_words"]) == (methodology, 6, 18)
        assert run["wer"] == pytest.approx(run["errors"] / 18)
    assert {name: run["failed"] for name, run in runs.items()} == {"tones": 1, "paid": 0, "old": 0}
    assert (runs["paid"]["spent"], runs["paid"]["currency"]) == (7, "USD")


def test_every_format_version_has_a_small_fixture():
    assert {path.name for path in FIXTURES.iterdir()} == {f"format-{version}.tar.xz" for version in VERSIONS}
    assert all(path.stat().st_size < 100_000 for path in FIXTURES.iterdir())


def test_a_bundle_of_the_second_release_verifies(earmark, tmp_path):
    with tarfile.open(FIXTURES.parent / "bundles/statistics-2.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    assert "Recomputed every figure of 3 runs" in earmark("verify", tmp_path / "bundle")
    check(Result.read(tmp_path / "bundle").summary, "v3.1")


def test_its_stored_results_open(old):
    (kept,) = history.kept(Workspace.find())
    for result in (kept, Result.read(old.root / "data/scores")):
        check(result.summary, "v2")
        assert result.clips.filter(hypothesis="")["engine"].to_list() == ["paid"]
    assert "tones" in old.earmark("compare", "old", "tones")


def test_its_hypotheses_score_to_the_same_figures_under_each_methodology(old):
    for before, methodology in zip(["v2", *ERRORS], ERRORS, strict=False):
        old.edit("params.yaml", f"methodology: {before}", f"methodology: {methodology}")
        old.stages("score")
        check(old.table("summary"), methodology)


@pytest.mark.parametrize(
    "lost",
    [[".earmark"], ["data/hypotheses", "data/history", "data/answers", ".earmark/results"]],
    ids=["data", "journal"],
)
def test_its_data_alone_or_its_journal_alone_answers_the_whole_study(old, lost):
    old.remove(*(name for name in lost if (old.root / name).exists()))
    old.stages()
    check(old.table("summary"), "v2")
    assert old.calls() == 0


@pytest.mark.parametrize("old", [1], indirect=True)
def test_an_override_with_a_variable_is_rewritten_and_asks_for_nothing_again(old, monkeypatch):
    monkeypatch.setenv("SEED", "0")
    old.edit("params.yaml", "overrides: []", "overrides: ['seed=${oc.env:SEED}']")
    choose(Workspace.find(), ())
    assert "['seed=$~{oc.env:SEED}']" in (old.root / "params.yaml").read_text()
    old.stages()
    check(old.table("summary"), "v2")
    assert old.calls() == 0


@pytest.mark.parametrize("old", [1], indirect=True)
@pytest.mark.slow
def test_a_kill_at_any_step_of_the_upgrade_loses_no_answer_and_no_import(old, tmp_path):
    old.remove(".earmark")
    (old.root / ".earmark").mkdir()
    pipeline = shutil.copy(old.root / "dvc.yaml", tmp_path)
    for _ in killed_at_each_step(old, lambda: old.stages("plan"), tmp_path / "saved"):
        old.stages("plan")
        assert "data/plan/imported.parquet" in (old.root / "dvc.yaml").read_text()
        old.remove(".earmark", "data/history", "data/hypotheses", "dvc.lock")
        old.stages()
        check(old.table("summary"), "v2")
        assert old.calls() == 0
        shutil.copy(pipeline, old.root)
        (old.root / "dvc.lock").touch()
