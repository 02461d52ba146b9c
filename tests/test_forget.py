"""`earmark forget` leaves no trace in any file, and costs nobody else an answer."""

import json
import shutil

import pytest
from filelock import FileLock, Timeout
from office import PEOPLE, holding, office_fixture  # noqa: F401 (a fixture)
from scripted import as_of_the_first_release
from test_faults import Killed, dead_pid, failing

from earmark.errors import BadInput
from earmark.results import history
from earmark.results.result import Result
from earmark.store.forgotten import Forgotten, Source
from earmark.workspace import Workspace

pytestmark = pytest.mark.slow

PAIRS = "conditions:\n  pairs: {kind: join, clips: 2, gap_s: 0}\n"


def traces(folder):
    return holding(folder, "Casimir", "clip2x", voice="Casimir")


@pytest.mark.parametrize(("option", "listed"), [("--speaker=casimir", True), ("--clip=clip2x", False)])
def test_a_forgotten_person_is_in_no_file_and_nobody_else_is_asked_again(office, option, listed):
    office.study("calls", conditions="clean, second-voice-0db", more=PAIRS)
    office.bought()
    office.commit()
    before = office.provider.calls()
    assert sum("Casimir" in names and len(names) == 2 for names in before) >= 3
    if listed:
        office.edit("params.yaml", "methodology: v2", "methodology: v1")
        office.finish()
    else:
        office.corpus("../audio", [name for name in PEOPLE[:6] if name != "Casimir"])
        office.bought()
        before += office.provider.calls()
    spent = office.earmark("plan").partition("This workspace has spent")[2].partition("\n")[0]
    assert {path.split("/")[0] for path in traces(office.root)} >= {".dvc", ".earmark", "data", "mlruns"}
    recording = office.table("clips").filter(clip_id="clip2x", condition="clean")["audio_sha256"].to_list()
    assert not listed or holding(office.root / ".earmark/built", *recording)  # the report's MP3 of it

    office.earmark("report", "--no-audio")
    (notes := office.root / "report-no-audio/notes.md").write_text("mine")

    said = office.earmark("forget", option, "--yes")
    assert "write again: report-no-audio" in said
    assert {file.name for file in notes.parent.iterdir()} == {".gitignore", notes.name}
    assert not holding(office.root / ".earmark/built", *recording)
    assert "Clips of calls in the study calls: 1 (clip2x)" in said
    assert "dvc gc --workspace --cloud" in said
    assert traces(office.root) == []
    assert (office.table("summary")["coverage"].min(), len(office.table("clips").filter(condition="clean"))) == (1, 5)
    assert holding(office.root / "data/report", "saidAdaeze")
    office.shell("dvc", "checkout")

    assert f"This workspace has spent{spent}" in office.earmark("plan")
    (office.buy if listed else office.bought)()
    after = office.provider.calls()
    assert all(len(names) > 1 or names == ["Fiorella"] for names in after)
    assert all("Casimir" not in names for names in after)
    assert (office.run()["clips"], traces(office.root)) == (5, [])


def test_it_shows_what_will_go_and_erases_nothing_without_a_yes(office, monkeypatch):
    office.bought()
    monkeypatch.setattr("click.confirm", lambda _: False)
    assert "Nothing was erased" in office.earmark("forget", "--speaker", "Casimir", status=1)
    assert "Did you mean 'casimir'?" in office.earmark("forget", "--speaker", "Kasimir", "--yes", status=2)
    assert "Nothing is stored" in office.earmark("forget", "--study", "cals", "--yes", status=2)
    assert "Give one of" in office.earmark("forget", status=2)
    assert (office.run()["clips"], (office.root / "data/forgotten").exists()) == (6, False)


def test_no_pull_or_old_revision_brings_them_back_here_or_at_a_colleague(office, tmp_path, monkeypatch):
    office.bought()
    office.share()
    other = office.clone("colleague")
    monkeypatch.chdir(other.root)
    other.shell("dvc", "pull")
    other.study("later", ["theirs"])
    other.bought("study=later")
    other.share()

    monkeypatch.chdir(office.root)
    office.earmark("forget", "--speaker", "Casimir", "--yes")
    office.commit()
    office.shell("dvc", "pull")
    assert traces(office.root) == []
    assert json.loads(office.earmark("compare", "HEAD~1", "HEAD~1", "--json"))["pairs"][0]["clips"] == 5

    office.shell("git", "pull", "--no-rebase", "--strategy-option", "theirs", "origin", "main")
    office.shell("git", "checkout", "origin/main", "--", "dvc.lock")
    office.shell("dvc", "pull")
    assert traces(office.root)
    office.provider.calls()
    office.earmark("run")
    assert (traces(office.root), office.run()["clips"]) == ([], 5)
    office.share()

    monkeypatch.chdir(other.root)
    other.shell("git", "pull", "origin", "main")
    other.shell("dvc", "pull")
    other.stages("plan")
    other.shell("dvc", "fetch", "--all-commits")
    assert traces(other.root)
    other.stages()
    assert (traces(other.root), office.provider.calls()) == ([], [])
    other.shell("dvc", "gc", "--workspace", "--cloud", "--force")
    assert traces(tmp_path / "dvc-remote") == []


@pytest.mark.parametrize("selected", ["private", "calls"])
def test_a_forgotten_study_takes_along_only_what_no_other_study_uses(office, tmp_path, selected):
    office.corpus("../private", PEOPLE[5:])
    office.study("private", folder="../private")
    for name in sorted(["private", "calls"], key=selected.__eq__):
        office.bought(f"study={name}")
        office.commit()
    assert len(office.provider.calls()) == 8
    office.earmark("forget", "--study", "private", "--yes")
    assert holding(office.root, "Gwilym", "Hypatia", "clip6x", voice="Gwilym") == []
    assert [result.study["name"] for result in history.kept(Workspace.find())] == ["calls"]
    office.share()
    office.shell("git", "clean", "-fdx")
    office.shell("dvc", "pull")
    office.earmark("run", "study=calls")
    assert (office.provider.calls(), office.run()["clips"]) == ([], 6)

    office.edit("params.yaml", "study: calls", "study: private")
    office.earmark("approve", "--max-cost", 100, "--yes")
    office.stages("transcribe", "plan", "transcribe", "score")
    assert (sorted(office.provider.calls()), office.run()["clips"]) == ([["Gwilym"], ["Hypatia"]], 3)


def test_imported_transcripts_are_erased_and_stay_out_when_imported_again(bench, tmp_path):
    rows = "".join(f"c{at}\tsaid{name}\theard{name}\t{name}\n" for at, name in enumerate(PEOPLE))
    (tmp_path / "vendor.tsv").write_text("id\treference\thypothesis\tspeaker\n" + rows)
    bench.earmark("import", tmp_path / "vendor.tsv", "--lang", "en")
    bench.finish()
    bench.earmark("forget", "--speaker", "Casimir", "--yes")
    assert (holding(bench.root, "Casimir"), bench.run()["clips"]) == ([], 7)
    bench.earmark("import", tmp_path / "vendor.tsv", "--system", "again", "--replace")
    bench.finish()
    assert (holding(bench.root, "Casimir"), bench.table("summary")["clips"].to_list()) == ([], [7, 7])
    bench.earmark("import", tmp_path / "vendor.tsv", "--lang", "en", "--study", "other")
    bench.stages()
    assert (holding(bench.root, "Casimir"), bench.run()["clips"]) == ([], 7)


@pytest.mark.parametrize("renumbered_first", [True, False])
def test_someone_who_takes_over_a_forgotten_id_stays(bench, tmp_path, renumbered_first):
    def imported(people):
        rows = "".join(f"{at}\tsaid {name}\tsaid so\t{name}\n" for at, name in enumerate(people))
        (tmp_path / "vendor.tsv").write_text("id\treference\thypothesis\tspeaker\n" + rows)
        bench.earmark("import", tmp_path / "vendor.tsv", "--lang", "en", "--replace")
        bench.stages()

    imported(["Casimir", "Bronwen"])
    if renumbered_first:
        imported(["Bronwen", "Dagny"])
    bench.earmark("forget", "--speaker", "Casimir", "--yes")
    imported(["Bronwen", "Dagny"])
    assert bench.table("clips")["speaker", "errors"].rows() == [("bronwen", 1), ("dagny", 1)]
    assert holding(bench.root, "Casimir") == []


def test_someone_who_was_only_a_second_voice_is_found_after_the_corpus_drops_them(office):
    office.edit("conf/study/calls.yaml", "language: en}", "language: en, clips: 1}")
    office.bought()
    partner = office.table("clips")["second_voice_speaker"][0]
    office.corpus("../audio", [name for name in PEOPLE[:6] if name.lower() != partner])
    office.finish()
    office.earmark("forget", "--speaker", partner, "--yes")
    assert (holding(office.root, partner), office.run()["clips"]) == ([], 1)


def test_joins_of_format_1_stay_as_they_were(office):
    office.study("calls", more=PAIRS)
    office.bought()
    as_of_the_first_release(office)
    office.remove("dvc.lock")
    office.provider.calls()
    office.earmark("forget", "--speaker", "Casimir", "--yes")
    office.bought()
    assert office.provider.calls() == []  # Dagny is now alone, and her clean clip has been answered
    assert office.table("clips").filter(condition="pairs")["recipe"].n_unique() == 3


def test_a_colleague_keeps_the_answers_of_a_study_that_was_forgotten_and_run_anew(office, monkeypatch):
    office.bought()
    old_attempt = office.table("clips")["attempt"][0]
    office.share()
    other = office.clone("colleague")
    other.shell("dvc", "pull")
    other.shell("earmark", "stage", "plan")
    office.earmark("forget", "--study", "calls", "--yes")
    office.bought()
    office.share()
    office.provider.calls()
    monkeypatch.chdir(other.root)
    other.shell("git", "pull", "origin", "main")
    other.shell("dvc", "pull", "--force")
    other.stages()
    assert (other.provider.calls(), other.run()["clips"]) == ([], 6)
    assert set(other.table("clips")["attempt"]) == set(office.table("clips")["attempt"])
    assert holding(other.root / "data", old_attempt) == []


def test_a_colleague_plans_with_no_import_of_a_forgotten_study(bench, tmp_path, monkeypatch):
    (tmp_path / "vendor.tsv").write_text("id\thypothesis\n" + "".join(f"{at}\tCasimir\n" for at in range(6)))
    bench.earmark("import", tmp_path / "vendor.tsv")
    other = shutil.copytree(bench.root, tmp_path / "other")
    bench.earmark("forget", "--study", "calls", "--yes")
    shutil.copytree(bench.root / "data/forgotten", other / "data/forgotten")
    monkeypatch.chdir(other)
    assert "have been forgotten" in bench.earmark("stage", "plan", status=2)
    assert holding(other, "Casimir") == []


def test_a_server_loses_the_runs_that_hold_them(office, tmp_path, monkeypatch, empty_store):
    from mlflow import MlflowClient

    shutil.copy(empty_store, tmp_path / "server.db")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri := f"sqlite:///{tmp_path}/server.db")
    MlflowClient(uri).create_experiment("calls", (tmp_path / "server").as_uri())
    office.bought()
    unaware = shutil.copytree(office.root, tmp_path / "unaware")
    monkeypatch.delenv("MLFLOW_TRACKING_URI")
    assert "Set MLFLOW_TRACKING_URI" in office.earmark("forget", "--speaker", "Casimir", "--yes")
    assert traces(tmp_path / "server")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
    office.earmark("forget", "--speaker", "Casimir", "--yes")
    assert traces(tmp_path / "server") == []
    assert [run.data.metrics["clips"] for run in office.mlflow(uri)[1]] == [5]

    monkeypatch.chdir(unaware)
    office.stages("report")
    # The last run is left as a kill during its erasure would leave it.
    (logged,) = (path for path in traces(tmp_path / "server") if path.endswith("clips.parquet"))
    MlflowClient(uri).set_tag(logged.split("/")[0], "earmark.erasing", "true")
    (tmp_path / "server" / logged).unlink()
    monkeypatch.chdir(office.root)
    office.earmark("forget", "--speaker", "Casimir", "--yes")
    assert traces(tmp_path / "server") == []


@pytest.mark.parametrize("shares_the_corpus", [False, True])
def test_a_server_loses_a_study_of_which_nothing_is_left_here(
    bench, tmp_path, monkeypatch, empty_store, shares_the_corpus
):
    from mlflow import MlflowClient

    def imported(study, name):
        (tmp_path / "vendor.tsv").write_text(f"id\treference\thypothesis\tspeaker\n{study}\tI am {name}\tI\t{name}\n")
        bench.earmark("import", tmp_path / "vendor.tsv", "--lang", "en", "--study", study, "--corpus", "notes")

    shutil.copy(empty_store, tmp_path / "server.db")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri := f"sqlite:///{tmp_path}/server.db")
    MlflowClient(uri).create_experiment("solo", (tmp_path / "server").as_uri())
    if not shares_the_corpus:  # an earlier study of the same name is forgotten
        imported("solo", "Adaeze")
        bench.earmark("forget", "--study", "solo", "--yes")
        bench.remove("conf/study/solo.yaml")
    imported("solo", "Casimir")
    bench.finish()
    if shares_the_corpus:
        imported("other", "Bronwen")
    monkeypatch.delenv("MLFLOW_TRACKING_URI")
    bench.earmark("forget", "--speaker", "Casimir", "--yes")
    assert holding(tmp_path / "server", "Casimir")
    bench.remove("conf/study/solo.yaml")
    if shares_the_corpus:
        bench.finish()
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
    bench.earmark("forget", "--speaker", "Casimir", "--yes")
    assert holding(tmp_path / "server", "Casimir") == []


def test_the_same_command_finishes_the_work_after_a_kill(office, tmp_path, monkeypatch):
    office.bought()
    office.provider.calls()
    monkeypatch.setattr("earmark.views.mlflow_erasure.erase", lambda *_, **__: None)
    monkeypatch.setattr("earmark.pipeline.forget.report", lambda *_: None)
    office.remove("mlruns")
    saved, pid = shutil.copytree(office.root, tmp_path / "saved"), dead_pid()
    for step in range(1, 100, 3):
        try:
            with failing(step, Killed, pid):
                office.earmark("forget", "--speaker", "Casimir", "--yes")
        except Killed:
            office.earmark("forget", "--speaker", "Casimir", "--yes")
            assert traces(office.root) == [], step
            office.stages()
            assert (office.run()["clips"], office.provider.calls()) == (5, []), step
        else:
            assert step > 10
            return
        office.remove(".dvc", ".earmark", "data")
        shutil.copytree(saved, office.root, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".git"))


def test_a_kept_result_that_cannot_be_read_is_not_taken_for_an_empty_one(office, monkeypatch):
    office.bought()
    (result,) = history.kept(Workspace.find())

    def unreadable(*_):
        raise BadInput("Upgrade Earmark.")

    with monkeypatch.context() as patch:
        patch.setattr(history, "keep", unreadable)
        assert "Upgrade Earmark" in office.earmark("forget", "--speaker", "Casimir", "--yes", status=2)
    assert (result.folder / "clips.parquet").exists()


def test_the_files_of_another_project_in_a_shared_cache_are_left_alone(office):
    office.bought()
    theirs = {"study.json": b"[1]", "summary.parquet": b"?", "checksums.json": b"\xff", "report.md": b"\xff"}
    cache = office.root / ".dvc/cache/files/md5"
    listing = [{"md5": f"ab{at:030}", "relpath": name} for at, name in enumerate(theirs)]
    listing.append({"md5": listing[1]["md5"], "relpath": "clips.csv"})
    files = {f"{at:030}": content for at, content in enumerate(theirs.values())}
    (cache / "ab").mkdir(exist_ok=True)
    for name, content in (files | {f"{9:030}.dir": json.dumps(listing).encode()}).items():
        (cache / "ab" / name).write_bytes(content)

    office.earmark("forget", "--speaker", "Casimir", "--yes")
    assert traces(office.root) == []
    assert all((cache / "ab" / name).exists() for name in files)


def test_an_imported_person_goes_under_an_earlier_label_and_under_a_server_s(bench, tmp_path, monkeypatch):
    from mlflow import MlflowClient

    shutil.copy(bench.root / "mlflow.db", tmp_path / "server.db")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri := f"sqlite:///{tmp_path}/server.db")
    MlflowClient(uri).create_experiment("vendor", (tmp_path / "server").as_uri())
    for labels in (range(8), PEOPLE):
        rows = "".join(f"c{at}\tsaid{name}\theard{name}\t{labels[at]}\n" for at, name in enumerate(PEOPLE))
        (tmp_path / "vendor.tsv").write_text("id\treference\thypothesis\tspeaker\n" + rows)
        bench.earmark("import", tmp_path / "vendor.tsv", "--lang", "en", "--study", "vendor", "--replace")
    bench.finish()
    assert holding(tmp_path / "server", "Casimir")
    bench.earmark("forget", "--speaker", "Casimir", "--yes")
    assert holding(tmp_path / "server", "Casimir") + holding(bench.root, "Casimir") == []


def test_a_study_whose_file_is_deleted_is_forgotten_and_a_run_without_artifacts_stays(office):
    office.corpus("../private", PEOPLE[6:])
    office.study("private", folder="../private")
    office.bought("study=private")
    office.bought("study=calls")
    client, (run,) = office.mlflow()
    client.set_tag(run.info.run_id, "mlflow.note.content", "my note")
    office.remove("mlruns")
    office.remove("conf/study/private.yaml")
    office.earmark("forget", "--study", "private", "--yes")
    assert holding(office.root, "Gwilym") == []
    assert [run.data.tags.get("mlflow.note.content") for run in office.mlflow()[1]] == ["my note"]


def test_clips_that_lost_their_mixture_count_in_no_figure_and_take_no_corpus_along(office):
    office.corpus("../two", PEOPLE[6:])
    second = "  two: {kind: table, path: ../two/clips.tsv, language: en}\n"
    office.study("calls", conditions="clean, second-voice-0db", more=second)
    office.bought()
    result = Result.read(office.root / "data/scores")
    mixed_with = dict(result.clips.filter(corpus="calls")["speaker", "second_voice_speaker"].rows())
    first = next(iter(mixed_with.values()))
    other = next(name for name, partner in mixed_with.items() if first not in (name, partner))
    for corpus, name in ("calls", first), ("calls", other), ("two", "gwilym"):
        result = result.without(Forgotten.of(speakers=[Source(corpus, None, name, None)]))
    assert result.summary.filter(corpus="calls")["coverage"].to_list() == [1, 1]
    assert result.summary.filter(corpus="two")["condition", "clips"].rows() == [("clean", 1)]


def test_no_erasure_can_start_while_a_report_is_written(bench, monkeypatch):
    def write(*_):
        with pytest.raises(Timeout):
            FileLock(bench.root / ".earmark/erase.lock").acquire(timeout=0)
        written.append(True)

    bench.stages("plan", "prepare", "transcribe", "score")
    monkeypatch.setattr("earmark.views.report.folder.write", write)
    written = []
    bench.earmark("report")
    assert written
