"""Answers travel by git and DVC, and nobody pays twice. Only what the workspace still has is shared."""

import os
import shutil
import signal
import subprocess

import pytest
from office import PEOPLE, holding, office_fixture  # noqa: F401 (a fixture)
from test_pipeline import wait_until

from earmark.io.parquet import read_table

pytestmark = pytest.mark.slow


def sealed(office):
    pointers = list(office.root.glob("data/answers/*/*.dvc"))
    try:
        return sum(len(read_table(pointer.with_suffix(""))) for pointer in pointers)
    except (OSError, ValueError):  # the file has just been replaced
        return None


@pytest.mark.parametrize("stop", ["refusal", "kill"])
def test_an_unfinished_run_survives_a_push_and_git_clean(office, stop):
    provider = office.provider
    provider.limit, provider.stalls = 4, stop == "kill"
    if stop == "kill":
        office.earmark("approve", "--max-cost", 100, "--yes")
        with subprocess.Popen(["earmark", "run"], start_new_session=True) as run:
            wait_until(lambda: provider.stalled.is_set() and sealed(office) == 4)
            os.killpg(run.pid, signal.SIGKILL)
    else:
        office.buy(status=1)
    office.share()
    office.shell("git", "clean", "-fdx")
    assert not (office.root / ".earmark").exists()
    office.shell("dvc", "pull")
    provider.limit = None
    office.buy()
    assert sorted(provider.calls()) == [[name] for name in PEOPLE[:6]]
    assert office.run()["spent"] == 6


def test_colleagues_merge_their_answers_and_imports_whichever_lock_they_keep(office, monkeypatch):
    office.study("calls", ["first"])
    office.bought()
    office.share()
    other = office.clone("colleague")
    monkeypatch.chdir(other.root)
    assert "have not been pulled" in other.earmark("plan")
    assert "Run `dvc pull`" in other.earmark("approve", "--max-cost", 100, "--yes", status=1)
    assert "Run `dvc pull`" in other.shell("dvc", "repro", status=255)
    assert other.shell("git", "status", "--porcelain") == ""
    other.shell("dvc", "pull")
    other.study("calls", ["first", "theirs"])
    (other.root.parent / "vendor.tsv").write_text("id\thypothesis\n" + "".join(f"clip{n}x\thm\n" for n in range(6)))
    other.earmark("import", "../vendor.tsv")
    other.bought()
    other.share()

    monkeypatch.chdir(office.root)
    office.study("calls", ["first", "ours"])
    office.bought()
    office.commit()
    assert len(office.provider.calls()) == 18
    office.shell("git", "pull", "--no-rebase", "origin", "main", status=1)
    conflicts = office.shell("git", "diff", "--name-only", "--diff-filter=U").split()
    assert set(conflicts) <= {
        "conf/study/calls.yaml",
        "params.yaml",
        "dvc.lock",
        "data/metrics.json",
        "data/plots.json",
    }
    office.shell("git", "checkout", "--ours", *conflicts)
    theirs = (other.root / "conf/study/calls.yaml").read_text()
    ours = (office.root / "conf/study/calls.yaml").read_text().partition("  ours:")[2].partition("corpora:")[0]
    (office.root / "conf/study/calls.yaml").write_text(theirs.replace("\nengines:\n", f"\nengines:\n  ours:{ours}"))
    office.commit()
    assert "have not been pulled" in office.earmark("plan")
    office.shell("dvc", "pull")
    office.earmark("run")
    assert office.provider.calls() == []
    assert dict(office.table("summary")["engine", "clips"].rows()) == dict.fromkeys(
        ["ours", "first", "theirs", "vendor"], 6
    )


def test_a_renamed_study_still_waits_for_its_pull(office, monkeypatch):
    office.bought()
    (office.root / "conf/study/calls.yaml").rename(office.root / "conf/study/renamed.yaml")
    office.edit("params.yaml", "study: calls", "study: renamed")
    office.share()
    other = office.clone("colleague")
    monkeypatch.chdir(other.root)
    assert "have not been pulled" in other.earmark("plan")
    other.shell("dvc", "pull")
    assert "Nothing needs an approval" in other.earmark("plan")


def test_a_deleted_study_with_a_shipped_name_is_not_shared(office):
    office.study("meetings")
    office.bought("study=meetings")
    office.remove("conf/study/meetings.yaml")
    office.bought("study=calls")
    assert not (office.root / "data/answers/meetings").exists()


def test_a_journal_that_does_not_open_loses_no_answer_of_an_unfinished_run(office):
    office.provider.limit = 4
    office.buy(status=1)
    (journal := office.root / ".earmark/journal.sqlite").write_bytes(b"no database" * 100)
    assert "move it away" in office.earmark("plan", status=1)
    journal.unlink()
    office.provider.limit = None
    office.bought()
    assert len(office.provider.calls()) == 6


@pytest.mark.parametrize(("ran_between", "finished"), [(False, True), (False, False), (True, False)])
def test_a_deleted_study_is_not_pushed_and_costs_nothing_if_it_comes_back(office, tmp_path, ran_between, finished):
    office.corpus("../private", PEOPLE[6:])
    office.study("private", folder="../private")
    office.bought("study=private")
    if ran_between:
        office.bought("study=calls")
        office.study("calls", ["paid", "more"])
    office.remove("conf/study/private.yaml")
    office.provider.limit = None if finished else 3
    office.buy("study=calls", status=0 if finished else 1)
    office.share()
    assert holding(tmp_path / "dvc-remote", "heardAdaeze")
    assert holding(tmp_path / "dvc-remote", "Gwilym", "Hypatia", "clip6x", "private", voice="Gwilym") == []
    assert "private" not in office.shell("git", "ls-files")

    office.provider.calls()
    office.study("private", folder="../private")
    assert "Nothing needs an approval" in office.earmark("plan", "study=private")
    assert len(list(office.root.glob("data/answers/private/*.dvc"))) == 1


def test_a_server_gets_only_the_current_study_without_its_columns_or_speakers(
    office, tmp_path, monkeypatch, empty_store
):
    office.corpus("../private", PEOPLE[6:])
    office.study("private", folder="../private")
    office.bought("study=private")
    table = (tmp_path / "audio/clips.tsv").read_text()
    (tmp_path / "audio/clips.tsv").write_text(table.replace("\tAdaeze\tAdaeze@", "\tZenobia\tZenobia@"))
    shutil.copy(empty_store, tmp_path / "server.db")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri := f"sqlite:///{tmp_path}/server.db")
    from mlflow import MlflowClient

    MlflowClient(uri).create_experiment("calls", (tmp_path / "server").as_uri())
    office.bought("study=calls")
    client, (run,) = office.mlflow(uri)
    assert {each.name for each in client.search_experiments()} == {"Default", "calls"}
    assert holding(tmp_path / "server", "saidAdaeze")
    assert holding(tmp_path / "server", "Zenobia", "mail.invalid", "Gwilym") == []
    logged = read_table(tmp_path / "server" / run.info.run_id / "artifacts/clips.parquet")
    assert logged["speaker"].to_list() == [f"(speaker {number})" for number in range(1, 7)]
    assert (run.data.metrics["speakers"], run.data.params["unit"]) == (6, "speaker")


def test_a_response_is_kept_once_beside_the_journal_and_a_report_once_for_each_result(office):
    office.study("calls", ["one", "two"], "clean, telephone")
    office.bought()
    office.earmark("rescore", "--methodology", "v1")
    places = [path.split("/")[0:2] for path in holding(office.root, "whole-response")]
    assert places == [[".dvc", "cache"], [".earmark", "journal.sqlite"], ["data", "answers"]]
    assert len(list(office.root.glob("mlruns/*/*/artifacts/clips.parquet"))) == 8
    assert len(list(office.root.glob("mlruns/*/*/artifacts/report.html"))) == 2
