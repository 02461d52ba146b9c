"""A study's programs run only with consent, and what it takes from the environment is never stored."""

import json
import shutil
import zipfile

import polars as pl
import pytest
from aiohttp import web
from providers import KEY, Script, serving
from providers.openai import STAND_INS
from scripted import CONDITION, scripted_bench, study  # noqa: F401

from earmark.config import consent
from earmark.environment import Hidden
from earmark.views import mlflow_runs

SECRET = "ghp_Planted0Value1For2This3Test"
NOTHING = "Nothing needs an approval"


def ran(bench):
    """How often the condition's program ran since this was last called."""
    log = bench.root / "ran.log"
    count = len(log.read_text().split()) if log.exists() else 0
    log.unlink(missing_ok=True)
    return count


@pytest.mark.slow
def test_plan_lists_every_program_and_variable_and_runs_none(scripted, earmark, monkeypatch):
    monkeypatch.setenv("MY_PROMPT", SECRET)
    respeak = "{kind: respeak, command: [sh, copy.sh, '--as=${oc.env:MY_PROMPT}', '{output}'], revision: a}"
    study(scripted, condition=f"{{kind: chain, steps: [{respeak}, {CONDITION}]}}")
    said = earmark("plan", "+conditions=clean", "+engines=openai-whisper-1", "seed=${oc.env:MY_SEED,3}")
    for expected in (
        "engine asr (not approved): sh asr.sh '{input}'",
        "condition mine (not approved): sh copy.sh '--as=${oc.env:MY_PROMPT}' '{output}'",
        "condition mine (not approved): sh copy.sh '{input}' '{output}'",
        "MY_PROMPT: a setting of the study",
        "MY_SEED: a setting of the study",
        "OPENAI_API_KEY: the key of openai-whisper-1",
        "OPENAI_BASE_URL: the address of openai-whisper-1",
        "not in the estimate: 6 clips under mine, whose program is not approved",
        "Not approved",
    ):
        assert expected in said
    assert (ran(scripted), scripted.calls(), SECRET in said) == (0, 0, False)


@pytest.mark.slow
def test_planning_gives_no_consent_and_approving_does(scripted, earmark, monkeypatch):
    for _ in range(2):
        assert NOTHING not in earmark("plan")
    study(scripted, condition=CONDITION)
    monkeypatch.setattr("click.confirm", lambda _: False)
    assert "Not approved" in earmark("approve", status=1)
    assert ran(scripted) == 0
    assert "sh copy.sh" in earmark("approve", "--yes")
    assert (ran(scripted), NOTHING in earmark("plan"), scripted.calls()) == (6, True, 0)


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("filter.bin", "taps", "other"),
        ("copy.sh", "cp ", "cp -f "),
        ("conf/study/calls.yaml", "[sh, copy", "[sh, -e, copy"),
    ],
)
@pytest.mark.slow
def test_a_run_is_consent_to_exactly_those_programs(scripted, earmark, name, old, new):
    study(scripted, condition=CONDITION.replace("[copy.sh, ", "["))
    scripted.stages("plan", "prepare")
    assert (ran(scripted), NOTHING in earmark("plan")) == (6, True)
    scripted.remove("data/rendered", "data/renders")
    scripted.edit(name, old, new)
    assert (NOTHING in earmark("plan"), ran(scripted)) == (False, 0)


def test_consent_does_not_hold_for_a_copy_even_at_the_same_path(scripted, earmark, tmp_path, monkeypatch):
    study(scripted, condition=CONDITION)
    scripted.stages("plan")
    scripted.root.rename(tmp_path / "first")
    shutil.copytree(tmp_path / "first", scripted.root)
    monkeypatch.chdir(scripted.root)
    assert (NOTHING in earmark("plan"), ran(scripted)) == (False, 0)


def test_a_changed_stage_in_dvc_yaml_is_a_program_too(bench, earmark):
    bench.edit("params.yaml", "[]", "[conditions=clean]")
    bench.edit("dvc.yaml", "cmd: earmark stage plan", "cmd: echo ran > ran.log")
    assert "stage plan (not approved): echo ran > ran.log" in earmark("plan")
    assert ran(bench) == 0


def test_the_stages_under_plan_and_rescore_start_no_program_without_consent(scripted, earmark):
    with consent.withheld():
        scripted.stages("plan", "prepare")
        assert "has not been run or approved here" in earmark("stage", "transcribe", status=2)
        study(scripted, condition=CONDITION)
        scripted.stages("plan")
        assert "has not been run or approved here" in earmark("stage", "prepare", status=2)
    assert (ran(scripted), scripted.calls()) == (0, 0)


@pytest.mark.slow
def test_commands_on_stored_results_run_no_program(scripted, earmark, tmp_path, monkeypatch):
    monkeypatch.setattr(mlflow_runs, "sync", lambda *_: (None, 0))
    study(scripted, condition=CONDITION)
    scripted.stages()
    scripted.remove(".earmark", "data/rendered", "ran.log")
    scripted.calls()
    (tmp_path / "other.tsv").write_text("id\ttext\n0\tred cat\n")
    earmark("compare")
    earmark("report")
    earmark("publish", tmp_path / "bundle")
    earmark("rescore", "data/scores", "--methodology", "v1")
    earmark("import", tmp_path / "other.tsv", "--condition", "mine")
    earmark("new", "other", "--corpus", "calls/clips.tsv", "--lang", "en")
    assert (ran(scripted), scripted.calls(), (scripted.root / ".earmark/consent").exists()) == (0, 0, False)


def holding(folder, value):
    """The files that hold it, with tables and archives unpacked."""
    found = []
    for file in (file for file in folder.rglob("*") if file.is_file()):
        content = file.read_bytes()
        if file.suffix == ".parquet":
            content = repr(pl.read_parquet(content).rows()).encode()
        elif file.suffix == ".zip":
            with zipfile.ZipFile(file) as archive:
                content = b"".join(map(archive.read, archive.namelist()))
        if value.encode() in content:
            found.append(file.relative_to(folder).as_posix())
    return found


# It fails on the longest clip and repeats its argument, and otherwise answers with it beside the text.
ECHO = """echo call >> "$TONES_CALLS"
if [ "$(wc -c < "$1")" -gt 12000 ]; then echo "cannot use $2" >&2; exit 1; fi
echo "{\\"text\\": \\"red cat one\\", \\"segments\\": [], \\"asked\\": \\"$2\\"}"
"""


@pytest.mark.slow
def test_a_value_from_the_environment_is_used_and_is_in_no_file(scripted, earmark, monkeypatch):
    monkeypatch.setenv("GITHUB_PAT", SECRET)
    (scripted.root / "asr.sh").write_text(ECHO + 'echo "$2" > "$TONES_CALLS.seen"\n')
    value = "'${oc.env:GITHUB_PAT}'"
    study(
        scripted,
        f"{{kind: command, command: [sh, asr.sh, '{{input}}', {value}], revision: {value}, diarize: true}}",
        f"{{kind: command, command: [sh, copy.sh, '{{input}}', '{{output}}', {value}], revision: {value}}}",
        f"{{kind: table, path: calls/clips.tsv, language: en, licence: CC0-1.0, origin: {value}, exclude: [{value}]}}",
        f"declared: [{{engine: theirs, wer_percent: 5, source: {value}}}]",
    )
    said = scripted.stages("plan", "prepare", "transcribe", "score", "report") + earmark("plan")
    said += earmark("publish", "bundle")
    assert (scripted.root.parent / "calls.log.seen").read_text() == f"{SECRET}\n"
    assert (holding(scripted.root, SECRET), SECRET in said) == ([], False)
    assert scripted.table("clips")["error"][5].endswith("cannot use ${oc.env:GITHUB_PAT}")


@pytest.mark.slow
def test_a_service_gets_the_value_under_an_approval_and_no_file_does(scripted, earmark, monkeypatch):
    monkeypatch.setenv("GITHUB_PAT", SECRET)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    prompts, post = [], web.Request.post

    async def noting_the_prompt(request):
        prompts.append((form := await post(request))["prompt"])
        return form

    monkeypatch.setattr(web.Request, "post", noting_the_prompt)
    with serving(STAND_INS["openai"](script := Script())) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server["url"])
        said = earmark("plan", "engines=openai-whisper-1", "engines.openai-whisper-1.prompt=${oc.env:GITHUB_PAT}")
        assert "needs a cap" in earmark("approve", "--yes", status=2)
        said += earmark("approve", "--max-cost", "1", "--yes") + scripted.stages()
    assert (len(script.calls), prompts) == (6, [SECRET] * 6)
    assert (holding(scripted.root, SECRET), SECRET in said) == ([], False)


@pytest.mark.slow
def test_keys_come_from_the_clear_value_and_a_new_value_asks_again(scripted, earmark, monkeypatch):
    def keys(revision):
        study(scripted, f"{{kind: command, command: [sh, asr.sh, '{{input}}'], revision: '{revision}'}}")
        scripted.stages()
        return scripted.table("clips")["key"].to_list()

    written = keys("v-1")
    monkeypatch.setenv("BUILD", "1")
    assert (keys("v-${oc.env:BUILD}"), scripted.calls()) == (written, 6)
    assert holding(scripted.root / "data", '"v-1"') == []
    monkeypatch.setenv("BUILD", "2")
    assert "BUILD, has changed since it was planned" in earmark("stage", "transcribe", status=1)
    assert "not those of the study" in earmark("compare", "data/scores", "--margin", "1", status=2)
    assert (set(keys("v-${oc.env:BUILD}")) & set(written), scripted.calls()) == (set(), 6)


@pytest.mark.slow
def test_a_transcript_that_holds_the_value_is_stored_as_it_was_heard(scripted, monkeypatch):
    monkeypatch.setenv("PHRASE", "red cat one")
    study(scripted, "{kind: command, command: [sh, asr.sh, '{input}'], revision: '${oc.env:PHRASE}'}")
    scripted.stages()
    assert scripted.table("clips")["errors"][0] == 0


@pytest.mark.slow
def test_numbers_paths_and_languages_from_the_environment_work(scripted, monkeypatch):
    for name, value in {"COUNT": "4", "SEED": "7", "FOLDER": "calls", "SPOKEN": "en"}.items():
        monkeypatch.setenv(name, value)
    corpus = "{kind: table, path: '${oc.env:FOLDER}/clips.tsv', language: '${oc.env:SPOKEN}', clips: '${oc.env:COUNT}'}"
    study(scripted, corpus=corpus, more="seed: ${oc.decode:${oc.env:SEED}}")
    scripted.stages()
    assert (scripted.run()["clips"], scripted.run()["language"], scripted.run()["corpus"]) == (4, "en", "calls")


@pytest.mark.parametrize(
    "override",
    [
        "engines.asr.kind=${oc.env:GITHUB_PAT}",
        "corpora.calls.language=${oc.env:GITHUB_PAT}",
        "corpora.calls.where.speaker=${oc.env:GITHUB_PAT}",
        "corpora.calls.licence=${oc.env:GITHUB_PAT}",
        "seed=${oc.decode:${oc.env:GITHUB_PAT}}",
    ],
)
def test_an_error_does_not_repeat_the_value(scripted, earmark, monkeypatch, override):
    monkeypatch.setenv("GITHUB_PAT", SECRET)
    assert SECRET.lower() not in earmark("plan", override, status=2).lower()


@pytest.mark.parametrize("quote", [lambda value: f"{value[:40]}...", lambda value: json.dumps(repr(value))])
def test_an_error_that_shortens_or_escapes_a_value_does_not_repeat_it(quote):
    value = 'Names: Snorfblat Jones,\n"Xanadrine Smith" and the other patients'
    said = Hidden({"PROMPT": value}).in_message(f"Bad prompt: {quote(value)}")
    assert said.startswith("Bad prompt: ")
    assert "Snorfblat" not in said
    assert "Xanadrine" not in said
