"""No stale or foreign answer passes for a current one."""

import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest
import soundfile
from conftest import SENTENCES
from scripted import CONDITION, COPY, as_of_the_first_release, scripted_bench, study  # noqa: F401
from tones import speak

from earmark import settings
from earmark.audio import to_pcm
from earmark.conditions.base import Condition, Rendered
from earmark.config import params
from earmark.config.study import load_study
from earmark.engines.command import Command
from earmark.errors import Absent, BadInput, EarmarkError
from earmark.io.digests import file_digest
from earmark.io.json_files import read_json, write_json
from earmark.io.parquet import read_table, write_table
from earmark.pipeline import current, plan
from earmark.programs import Declared
from earmark.results import history
from earmark.results.opening import open_result
from earmark.results.result import Result
from earmark.runners.recognition import Recognition
from earmark.runners.tasks import Task
from earmark.store.answers import with_responses
from earmark.store.journal import Attempt, Journal, open_journal
from earmark.views import mlflow_runs
from earmark.workspace import Workspace

AUDIO = [f"calls/{index}.wav" for index in range(6)]


def gate():
    current.check_for_gate(open_result(), open_result())


def planned():
    workspace = Workspace.find()
    return plan.make(workspace, params.load(workspace.params), download=False)


def stored_responses(bench):
    with closing(sqlite3.connect(bench.root / ".earmark/journal.sqlite")) as journal:
        return [response for (response,) in journal.execute("SELECT response FROM attempts")]


def noise(path, seed):
    path.parent.mkdir(exist_ok=True)
    soundfile.write(path, np.random.default_rng(seed).normal(0, 0.1, 16_000), 16_000)


@pytest.mark.slow
def test_a_changed_script_is_not_hidden_by_absent_weights(scripted, earmark):
    scripted.stages()
    (scripted.root / "asr.sh").write_text("echo garbage\n")
    scripted.remove("model.bin")
    assert "asr.sh has changed" in earmark("stage", "plan", status=2)
    assert "asr.sh has changed" in earmark("compare", "data/scores", "--margin", "1", status=2)


@pytest.mark.slow
def test_without_a_listed_file_a_run_warns_and_the_gate_refuses(scripted, earmark):
    scripted.stages()
    scripted.remove("model.bin")
    scripted.calls()
    scripted.stages()
    assert (scripted.calls(), scripted.run()["clips"]) == (0, 6)
    lack = "The files of the engine asr could not be checked. Put back model.bin"
    assert lack in scripted.shell("earmark", "stage", "plan")
    assert lack in earmark("compare", "data/scores", "--margin", "1", status=2)
    assert current.checked_plan(Workspace.find()).unchecked


@pytest.mark.parametrize(
    ("condition", "script", "weights"), [(None, "asr.sh", "model.bin"), (CONDITION, "copy.sh", "filter.bin")]
)
@pytest.mark.slow
def test_one_checksum_for_all_files_stands_in_only_when_all_are_absent(scripted, earmark, condition, script, weights):
    study(scripted, condition=condition)
    scripted.stages()
    as_of_the_first_release(scripted)
    scripted.remove(weights)
    assert f"cannot show that {script} is unchanged" in earmark("stage", "plan", status=2)
    scripted.remove(script)
    scripted.calls()
    scripted.stages()
    assert scripted.calls() == 0


@pytest.mark.slow
def test_a_clone_without_a_conditions_files_plans_and_a_changed_one_is_refused(scripted, earmark):
    study(scripted, condition=f"{{kind: chain, steps: [{CONDITION}, telephone]}}")
    scripted.stages()
    scripted.remove("filter.bin", "ran.log")
    scripted.calls()
    scripted.stages()
    assert (scripted.calls(), (scripted.root / "ran.log").exists()) == (0, False)
    with pytest.raises(BadInput, match=r"the condition mine could not be checked\. Put back filter\.bin"):
        gate()
    scripted.edit("copy.sh", "cp", "mv")
    assert "copy.sh has changed" in earmark("stage", "plan", status=2)


@pytest.mark.slow
def test_a_model_folder_stands_in_file_by_file(scripted, earmark):
    folder = scripted.root / "models/mine"
    folder.mkdir(parents=True)
    for name in ("config.json", "model.bin"):
        (folder / name).write_text("{}")
    (folder / "tokenizer.json").write_text('{"added_tokens": [{"content": "<|en|>", "id": 1}]}')
    study(scripted, "{kind: faster-whisper, model: models/mine}")
    scripted.stages("plan")
    first = planned().score["basis"]
    scripted.remove("models/mine/model.bin")
    assert planned().score["basis"] == first
    assert "Put back models/mine/model.bin" in planned().unchecked[0]
    (folder / "config.json").write_text('{"other": 1}')
    assert "models/mine/config.json has changed" in earmark("stage", "plan", status=2)
    scripted.remove("models")
    assert "Put back models/mine/config.json and 2 more" in planned().unchecked[0]


def test_a_hub_model_that_is_not_downloaded_is_no_reason_to_refuse(scripted, monkeypatch):
    from earmark.engines import whisper
    from earmark.engines.base import Weights

    def converted(model, revision, locate, *, download):
        locate(model)
        if not download:
            raise Absent(f"{model} has not been downloaded.")
        return None, Weights("0" * 64)

    monkeypatch.setattr(whisper, "converted", converted)
    study(scripted, "{kind: faster-whisper, model: someone/whisper}")
    scripted.stages("plan")
    assert planned().unchecked == []
    # The first release did not record that this is no folder of the user's.
    as_of_the_first_release(scripted)
    assert "Put back someone/whisper" in planned().unchecked[0]


@pytest.mark.slow
def test_the_gate_refuses_once_the_corpus_has_moved(scripted, earmark):
    scripted.stages()
    (scripted.root / "calls").rename(scripted.root / "moved")
    scripted.edit("moved/clips.tsv", "red cat one", "red cat won")
    said = earmark("compare", "data/scores", "--margin", "1", status=2)
    assert "The references of the corpus calls could not be checked" in said
    assert "Set the corpus's path" in said
    assert "could not be checked" in current.outdated(Workspace.find())


@pytest.mark.slow
def test_the_gate_takes_absent_audio_and_noise_whose_rendering_is_checksummed(scripted):
    noise(scripted.root / "noise/a.wav", 0)
    study(scripted, condition="{kind: noise, source: noise, snr_db: 10}")
    scripted.stages()
    scripted.remove("noise", *AUDIO)
    gate()
    assert current.outdated(Workspace.find()) is None


@pytest.mark.parametrize(
    ("corpus", "absent", "references"),
    [
        ("{kind: table, path: calls/clips.tsv, language: en}", AUDIO[:2], "calls/clips.tsv"),
        ("{kind: table, path: calls/clips.tsv, language: en, max_duration_s: 0.4}", AUDIO, "calls/clips.tsv"),
        ("{kind: folder, path: calls, language: en}", AUDIO, "calls/0.txt"),
    ],
    ids=["some audio", "a limit on duration", "a folder"],
)
@pytest.mark.slow
def test_a_corrected_reference_counts_though_audio_is_absent(scripted, corpus, absent, references):
    for index, text in enumerate(SENTENCES):
        (scripted.root / f"calls/{index}.txt").write_text(text)
    study(scripted, corpus=corpus)
    scripted.stages()
    clips = scripted.run()["clips"]
    scripted.remove(*absent)
    scripted.edit(references, "red cat one", "red cat won")
    with pytest.raises(BadInput, match="not those of the study"):
        gate()
    scripted.stages()
    assert (scripted.table("clips")["errors"][0], scripted.run()["clips"]) == (1, clips)


def test_absent_audio_is_not_taken_for_another_span_or_beside_changed_audio(scripted, earmark):
    table = "id\taudio\ttext\tstart\tend\na\t0.wav\tred cat\t0\t0.2\nb\t1.wav\tgreen dog two\t0\t0.3\n"
    (scripted.root / "calls/clips.tsv").write_text(table)
    scripted.stages("plan")
    scripted.remove("calls/0.wav")
    scripted.edit("calls/clips.tsv", "0.2", "0.1")
    assert "no audio at" in earmark("stage", "plan", status=2)
    scripted.edit("calls/clips.tsv", "0.1", "0.2")
    soundfile.write(scripted.root / "calls/1.wav", speak("sun sun sun"), 16_000)
    assert "another copy of the corpus" in earmark("stage", "plan", status=2)


def test_a_changed_noise_is_not_hidden_by_an_absent_one_in_the_same_chain(scripted, earmark):
    steps = ", ".join(f"{{kind: noise, source: {name}.wav, snr_db: 10}}" for name in "ab")
    study(scripted, condition=f"{{kind: chain, steps: [{steps}]}}")
    noise(scripted.root / "a.wav", 0)
    noise(scripted.root / "b.wav", 1)
    scripted.stages("plan")
    scripted.remove("a.wav")
    noise(scripted.root / "b.wav", 2)
    assert "Other recordings of mine have changed" in earmark("stage", "plan", status=2)


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("calls/clips.tsv", "red cat one", "red cat won"),
        ("asr.sh", "red", "blue"),
        ("params.yaml", "v2", "v1"),
        ("params.yaml", "[]", "[compute.hourly_rate=1]"),
        ("conf/terms.txt", "", "fox\n"),
        ("conf/study/calls.yaml", "language: en", "language: en, clips: 3"),
        ("conf/study/calls.yaml", "engines:", "engines: ["),
    ],
)
@pytest.mark.slow
def test_an_edit_makes_the_scores_outdated_until_it_is_undone(scripted, name, old, new):
    scripted.stages()
    scripted.calls()
    path, workspace = scripted.root / name, Workspace.find()
    text = path.read_text()
    path.write_text(text.replace(old, new, 1))
    assert "of the study as it is now" in current.outdated(workspace)
    path.write_text(text)
    assert (current.outdated(workspace), scripted.calls()) == (None, 0)


# On its third call it replaces a listed file, answers from that, and puts the old one back.
SWAP = """echo call >> "$TONES_CALLS"
if [ "$(wc -l < "$TONES_CALLS")" -eq 3 ] && [ ! -e saved ]; then
  cp -p FILE saved; echo garbage > FILE; cat FILE; cp -p saved FILE
fi
"""


def test_an_answer_is_not_stored_if_a_file_was_swapped_and_restored_during_its_call(scripted, earmark):
    (scripted.root / "asr.sh").write_text(SWAP.replace("FILE", "model.bin") + "echo red cat one\n")
    scripted.stages("plan", "prepare")
    assert "model.bin changed during the run" in earmark("stage", "transcribe", status=1)
    assert len(stored_responses(scripted)) == 2
    scripted.stages()
    assert set(scripted.table("clips")["hypothesis"]) == {"red cat one"}


def test_a_local_engines_answers_are_not_stored_once_its_model_has_changed(bench, earmark, monkeypatch):
    append = Journal.append

    def swapping(journal, attempts):
        append(journal, attempts)
        (bench.root / "model.txt").write_text("cat kat\n")
        (bench.root / "model.txt").write_text("one 1\n")

    bench.edit("params.yaml", "[]", "[compute.workers=1]")
    bench.stages("plan", "prepare")
    monkeypatch.setattr(Journal, "append", swapping)
    assert "model.txt changed during the run" in earmark("stage", "transcribe", status=1)
    assert len(stored_responses(bench)) == 1


def test_audio_is_not_kept_if_a_conditions_file_changed_while_it_was_rendered(scripted, earmark):
    study(scripted, condition=CONDITION)
    scripted.stages("plan")
    (scripted.root / "copy.sh").write_text(SWAP.replace("FILE", "filter.bin") + COPY)
    assert "changed since the study was planned" in earmark("stage", "prepare", status=1)
    scripted.stages("plan")
    assert "filter.bin changed during the run" in earmark("stage", "prepare", status=1)
    assert not list((scripted.root / "data/rendered").glob("*.zip"))


class Revised(Condition):
    revision: str

    def render(self, scene):
        return Rendered(scene.speech)


class Listing(Declared, Revised):
    pass


class Moded(Command):
    mode: str = "plain"


@pytest.mark.slow
def test_a_plugins_own_settings_and_files_are_in_its_identity(scripted, monkeypatch):
    for group, kind in [("conditions", Revised), ("conditions", Listing), ("engines", Moded)]:
        monkeypatch.setitem(settings.BUILT_IN[group], kind.__name__, f"{__name__}:{kind.__name__}")

    def basis(**parts):
        study(scripted, **parts)
        return planned().score["basis"]

    assert basis(condition="{kind: Revised, revision: a}") != basis(condition="{kind: Revised, revision: b}")
    engine = "{kind: Moded, command: [sh, '{input}'], revision: a, mode: %s}"
    assert len({basis(engine=engine % mode) for mode in ("plain", "fast", "slow")}) == 3
    before = basis(condition="{kind: Listing, files: [filter.bin]}")
    (scripted.root / "filter.bin").write_text("other taps")
    assert planned().score["basis"] != before


def test_the_own_model_of_a_listener_counts_by_its_checksum(scripted):
    study(scripted, condition="{kind: mute-numbers, check: listener, listener: {kind: tones, model: model.txt}}")
    before = planned().score["basis"]
    (scripted.root / "model.txt").write_text("cat kat\n")
    assert planned().score["basis"] != before


@pytest.fixture
def theirs(scripted, tmp_path, monkeypatch):
    """Their scores hold earlier answers to the same keys, all of them wrong."""
    monkeypatch.setattr(mlflow_runs, "sync", lambda *_: (None, 0))
    (scripted.root / "asr.sh").write_text('echo call >> "$TONES_CALLS"\necho "$SAID"\n')
    monkeypatch.setenv("SAID", "boom")
    scripted.stages()
    with_old_responses(scripted.root / "data/scores/clips.parquet")
    shutil.move(scripted.root / "data/scores", tmp_path / "theirs")
    scripted.remove("data", ".earmark")
    monkeypatch.setenv("SAID", "red cat one")
    scripted.stages()
    history.keep(Workspace.find(), Result.read(scripted.root / "data/scores"))
    scripted.earmark("rescore", tmp_path / "theirs", "--methodology", "v1")
    scripted.calls()
    return scripted


def with_old_responses(path):
    """Format 1 kept each response in the table of scores."""
    write_table(with_responses(read_table(path), Workspace.find()), path)


def unmark(bench):
    """Format 1 did not mark an outside result, and kept its responses."""
    for file in bench.root.glob(".earmark/results/*/study.json"):
        if (study := read_json(file)).pop("outside", None):
            write_json(study, file)
            write_table(read_table(bench.root.parent / "theirs/clips.parquet"), file.with_name("clips.parquet"))


@pytest.mark.parametrize("marked", [True, False])
@pytest.mark.slow
def test_an_outside_result_never_reaches_the_journal_and_our_own_answers_refill_it(theirs, marked):
    if not marked:
        unmark(theirs)
    history.share(Workspace.find())
    for lost in ([], [".earmark", "data/hypotheses"]):
        theirs.remove(*lost)
        theirs.stages()
        assert set(stored_responses(theirs)) == {'"red cat one\\n"'}
    assert theirs.calls() == 0


@pytest.mark.slow
def test_outside_answers_that_the_first_release_absorbed_give_way_to_our_own(theirs, tmp_path):
    unmark(theirs)
    with open_journal(theirs.root / ".earmark") as journal:
        journal.add(map(Attempt._make, read_table(tmp_path / "theirs/clips.parquet").select(Attempt._fields).rows()))
    theirs.stages("transcribe", "score")
    assert set(theirs.table("clips")["hypothesis"]) == {"boom"}
    theirs.stages()
    assert (set(theirs.table("clips")["hypothesis"]), theirs.calls()) == ({"red cat one"}, 0)


TINY, BASE = "whisper-tiny", "whisper-base"


@pytest.mark.parametrize(
    ("choices", "engines"),
    [
        ([f"+engines={TINY}", f"+engines={BASE}"], ["tones", TINY, BASE]),
        ([f"engines={TINY}", f"+engines={BASE}", "+engines=tones"], [TINY, BASE, "tones"]),
        ([f"+engines={TINY}", f"engines={BASE}"], [BASE]),
        ([f"+engines={TINY},{BASE}", f"~engines.{TINY}", "~engines=tones"], [BASE]),
        ([f"engines=tones,{TINY}", "~engines.tones"], [TINY]),
        ([f"+engines={TINY}", f"~engines={TINY}", f"+engines={TINY}"], ["tones", TINY]),
        ([f"+engines={TINY}", f"engines.{TINY}.device=cpu", f"~engines.{TINY}", "engines=tones"], ["tones"]),
    ],
)
def test_additions_and_removals_add_up_in_one_command_or_in_several(bench, choices, engines):
    path = bench.root / "params.yaml"
    at_once = params.changed(path, choices)
    for choice in choices:
        params.save(params.changed(path, [choice, choice]), path)
    assert params.load(path) == at_once
    assert list(load_study(bench.root / "conf", "calls", at_once.overrides).engines) == engines


def test_removing_an_engine_that_the_study_lacks_is_refused(bench):
    with pytest.raises(BadInput, match="Did you mean 'tones'"):
        load_study(bench.root / "conf", "calls", ["~engines.tone"])


@pytest.mark.parametrize("arguments", [["--corpus", "nowhere", "--lang", "en"], ["--corpus", "calls"]])
@pytest.mark.slow
def test_after_a_failed_new_a_plain_run_starts_no_other_study(scripted, earmark, arguments):
    earmark("new", "mine", *arguments, status=2)
    for command in ("run", "plan"):
        said = earmark(command, status=2)
        assert "The study mine was not made, so calls is still selected. Correct that command" in said
        assert "earmark run study=calls" in said
    earmark("plan", "study=calls")
    assert "Estimate" in earmark("plan")


def test_a_worker_elsewhere_gives_no_answer_once_its_copy_of_the_model_has_changed(bench):
    engine = settings.build("engines", {"kind": "tones", "model": "model.txt"}, "tones")
    identity = engine.identity() | {"weights_sha256": file_digest(bench.root / "model.txt")}
    _, recognize = Recognition(engine, None, identity)(1)
    task = Task("key", to_pcm(speak("one")), 16_000, "en", None)
    assert recognize(task).response == '{"words": ["1"]}'
    (bench.root / "model.txt").write_text("one won\n")
    with pytest.raises(EarmarkError, match="has changed"):
        recognize(task)


def test_meetings_without_their_audio_are_refused_once_a_reference_has_changed(scripted, earmark):
    (scripted.root / "meetings").mkdir()
    soundfile.write(scripted.root / "meetings/m.wav", speak("red cat one two"), 16_000)
    (scripted.root / "meetings/m.stm").write_text("m 1 anna 0.0 0.2 red cat\nm 1 ben 0.2 0.4 one two\n")
    study(scripted, corpus="{kind: meetings, path: meetings, language: en}")
    scripted.stages("plan")
    scripted.remove("meetings/m.wav")
    assert planned().unchecked == []
    scripted.edit("meetings/m.stm", "one", "won")
    assert "m.stm of the corpus calls has changed" in earmark("stage", "plan", status=2)


@pytest.mark.slow
def test_absent_audio_is_not_taken_for_a_file_of_the_same_name_in_another_folder(scripted, earmark):
    rows = "".join(f"{at}\t{at}.wav\tred cat\n" for at in range(6))
    (scripted.root / "calls/clips.tsv").write_text(f"id\taudio\ttext\n{rows}")
    scripted.finish()
    scripted.remove(*(f"calls/{at}.wav" for at in range(6)))
    earmark("stage", "plan")
    scripted.edit("calls/clips.tsv", "\t0.wav", "\tdenoised/0.wav")
    assert "no audio at" in earmark("compare", "data/scores", "--margin", 1, status=2)


@pytest.mark.slow
def test_the_gate_refuses_a_revision_that_was_committed_without_a_run(scripted, earmark):
    scripted.finish()
    scripted.commit()
    (scripted.root / "asr.sh").write_text("echo garbage\n")
    assert "Gate: no worse" in earmark("compare", "HEAD", "HEAD", "--margin", 1)
    scripted.commit()
    for sides in (["HEAD~", "HEAD"], ["asr@HEAD~", "asr@HEAD"]):
        assert "Its study or its files have changed since" in earmark("compare", *sides, "--margin", 1, status=2)


def test_an_opened_result_keeps_its_clips_when_a_later_run_replaces_them(bench):
    bench.stages()
    opened = [open_result(), open_result(bench.root / "data/scores")]
    bench.record([f"{text} red" for text in SENTENCES])
    bench.stages()

    assert not set(bench.table("clips")["reference"]) & set(SENTENCES)
    for result in opened:
        assert set(result.rows(["reference"])["reference"]) == set(SENTENCES)


@pytest.mark.parametrize("command", ["report", "compare", "compare /clean --margin 1", "publish out"])
def test_a_run_that_ends_during_a_command_does_not_pass_off_the_earlier_scores_as_current(bench, monkeypatch, command):
    bench.stages()
    bench.record([f"{text} red" for text in SENTENCES])
    check = plan.check

    def after_another_run(*arguments, **options):
        monkeypatch.setattr(plan, "check", check)
        bench.stages()
        return check(*arguments, **options)

    monkeypatch.setattr(plan, "check", after_another_run)
    assert "changed while it was read" in bench.earmark(*command.split(), status=2)
    assert not any((bench.root / name).exists() for name in ("out", "data/report/report.html"))
