import json
import shutil

import numpy as np
import polars as pl
import pytest
import soundfile
from conftest import SENTENCES, Bench
from tones import speak

HEARD = dict(enumerate(["red cat won", *SENTENCES[1:]]))


def write(bench, name, texts):
    (bench.root / name).write_text("".join(f"{key}\t{text}\n" for key, text in texts.items()))


def runs(bench, *columns):
    rows = bench.table("summary").select("engine", "condition", *columns).rows()
    return {f"{engine} {condition}": tuple(figures) for engine, condition, *figures in rows}


@pytest.fixture
def bench(bench):
    write(bench, "cloud.tsv", HEARD)
    write(bench, "ref.tsv", dict(enumerate(SENTENCES)))
    return bench


def standalone(bench, *more):
    return bench.earmark("import", "cloud.tsv", "--ref", "ref.tsv", "--lang", "en", *more)


@pytest.mark.slow
def test_an_imported_system_joins_the_engines_with_no_audio_hash_and_no_cost(bench):
    bench.edit("conf/study/calls.yaml", "engines:", "compute: {hourly_rate: 1} # ours\nengines:")
    write(bench, "cloud.tsv", {f"/elsewhere/calls/{key}.wav": text for key, text in HEARD.items() if key < 5})
    assert "cloud under clean: 5 of 6 clips" in bench.earmark("import", "cloud.tsv")
    assert "# ours" in (bench.root / "conf/study/calls.yaml").read_text()
    bench.remove("cloud.tsv")
    bench.stages()
    figures = runs(bench, "clips", "errors", "coverage", "speakers")
    assert (figures["cloud clean"], figures["tones clean"]) == ((5, 1, 5 / 6, 5), (5, 0, 1, 5))
    assert list(figures) == ["tones clean", "tones second-voice-0db", "cloud clean"]
    assert runs(bench, "cost")["cloud clean"] == (None,)
    assert runs(bench, "cost")["tones clean"][0] > 0
    assert set(bench.table("clips").filter(engine="cloud")["audio_sha256"]) == {None}


@pytest.mark.slow
def test_references_alone_make_and_select_a_study(bench):
    write(bench, "half-1.5.tsv", {0: SENTENCES[0]})
    bench.remove("calls", "model.txt")
    assert "Made and selected the study imported" in standalone(bench)
    assert "half-1_5 under clean (from 'half-1.5'): 1 of 6 clips" in bench.earmark("import", "half-1.5.tsv")
    write(bench, "noisy.tsv", HEARD | {1: ""})
    bench.earmark("import", "noisy.tsv", "--system", "cloud", "--condition", "street")
    bench.stages()
    assert runs(bench, "wer", "wer_own", "delta", "cost") == {
        "cloud clean": (0.05, 0.05, None, None),
        "cloud street": (0.2, 0.2, 0.15, None),
        "half-1_5 clean": (None, 0.0, None, None),
    }


@pytest.mark.slow
def test_a_changed_file_is_refused_until_it_is_told_to_replace(bench):
    standalone(bench)
    study = bench.root / "conf/study/imported.yaml"
    before = study.read_text()
    (bench.root / "cloud.json").write_text(json.dumps(dict(reversed(HEARD.items()))))
    assert "cloud under clean: unchanged" in bench.earmark("import", "cloud.json")

    write(bench, "cloud.tsv", HEARD | {2: ""})
    write(bench, "other.tsv", HEARD)
    assert "1 changed (such as '2'). Add --replace" in bench.earmark("import", "other.tsv", "cloud.tsv", status=2)
    assert study.read_text() == before
    bench.earmark("import", "cloud.tsv", "--replace")
    bench.stages()
    assert bench.run()["errors"] == 4

    study.write_text(before)
    bench.stages()
    assert bench.run()["errors"] == 1


@pytest.mark.slow
def test_corrected_references_need_no_new_hypotheses(bench):
    standalone(bench)
    bench.stages()
    write(bench, "ref.tsv", HEARD)
    assert "References of imported: already imported" in bench.earmark("import", "--ref", "ref.tsv", status=2)
    bench.earmark("import", "--ref", "ref.tsv", "--replace")
    bench.stages("plan", "score")
    assert bench.run()["errors"] == 0


@pytest.mark.slow
def test_a_later_ctm_is_cut_by_the_stored_segments(bench):
    (bench.root / "ref.stm").write_text("f A ann 0 1 yes\nf A x 1 2 IGNORE_TIME_SEGMENT_IN_SCORING\nf A bob 2 4 so\n")
    for name in ("007", "no"):
        (bench.root / f"{name}.ctm").write_text("f A 0 1 yes\nf A 1 1 music\nf A 2 1 go\n")
    bench.earmark("import", "007.ctm", "--ref", "ref.stm", "--lang", "en", "--study", "nist")
    bench.earmark("import", "no.ctm")
    bench.stages()
    assert runs(bench, "errors", "speakers", "audio_s") == {"007 clean": (1, 2, 3), "no clean": (1, 2, 3)}


@pytest.mark.slow
def test_unselected_clips_are_kept_and_an_override_hides_no_import(bench):
    bench.edit("params.yaml", "overrides: []", "overrides: [engines=tones, conditions=clean, corpora.calls.clips=2]")
    assert "2 of 2 clips, and 4 that are not selected" in bench.earmark("import", "cloud.tsv")
    bench.edit("params.yaml", "clips=2", "clips=6")
    bench.stages()
    assert runs(bench, "clips", "errors") == {"tones clean": (6, 0), "cloud clean": (6, 1)}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["cloud.tsv", "--system", "tones"], "has an engine named tones"),
        (["cloud.tsv", "--system", "a b"], "makes no name"),
        (["cloud.tsv", "ref.tsv", "--system", "a"], "--system names one system"),
        (["cloud.tsv", "--condition", "cleen"], "Did you mean 'clean'"),
        (["cloud.tsv", "--corpus", "call"], "Did you mean 'calls'"),
        (["cloud.tsv", "--study", "new"], "To make a study, give references and --lang"),
        (["cloud.tsv", "--ref", "ref.tsv"], "takes its references from its corpus"),
        (["cloud.tsv", "--lang", "ru"], "is in 'en', not 'ru'"),
        (["stray.tsv"], "stray.tsv line 1: '9' has no reference"),
        (["--ref", "ref.tsv", "--lang", "en"], "needs hypotheses"),
        ([], "Nothing to import"),
    ],
)
def test_a_refused_import_writes_nothing(bench, arguments, message):
    write(bench, "stray.tsv", {9: "red"})
    before = {file: file.read_bytes() for file in [*bench.root.glob("conf/study/*"), bench.root / "params.yaml"]}
    assert message in bench.earmark("import", *arguments, status=2)
    assert {
        file: file.read_bytes() for file in [*bench.root.glob("conf/study/*"), bench.root / "params.yaml"]
    } == before
    assert not (bench.root / ".earmark/imports").exists()


def planned(bench, *columns):
    bench.stages("plan")
    return pl.read_parquet((bench.root / "data/plan/clips.parquet").read_bytes()).select(columns).rows()


@pytest.mark.slow
def test_a_few_corrected_references_leave_the_others_unless_all_are_replaced(bench):
    standalone(bench)
    write(bench, "fix.tsv", {9: "red"})
    assert "names none of the study's clips" in bench.earmark("import", "--ref", "fix.tsv", "--replace", status=2)
    write(bench, "fix.tsv", {1: ""})
    assert "--blank silence" in bench.earmark("import", "--ref", "fix.tsv", "--replace", status=2)
    write(bench, "fix.tsv", {1: "green frog"})
    assert "with 5 clips that the file lacks" in bench.earmark("import", "--ref", "fix.tsv", "--replace")
    assert [text for (text,) in planned(bench, "reference")] == [SENTENCES[0], "green frog", *SENTENCES[2:]]
    assert "5 removed" in bench.earmark("import", "--ref", "fix.tsv", "--replace-all")
    assert planned(bench, "reference") == [("green frog",)]


@pytest.mark.slow
def test_a_sheet_with_languages_makes_a_study_and_an_untranscribed_clip_counts_once_it_is_typed(bench):
    (bench.root / "t.csv").write_text("id,ref,hyp,language\na,yes,yes,English\nb,ja,nee,Nederlands\nc,,ja,nl\n")
    assert "t.csv line 4: the reference is blank" in bench.earmark("import", "t.csv", status=2)
    assert "Made and selected" in bench.earmark("import", "t.csv", "--blank", "untranscribed")
    assert planned(bench, "clip_id", "language") == [("a", "en"), ("b", "nl")]
    assert "References of imported: unchanged" in bench.earmark("import", "t.csv")
    write(bench, "fix.tsv", {"c": "ja"})
    bench.earmark("import", "--ref", "fix.tsv", "--replace")
    bench.stages()
    assert bench.table("clips").select("language", "errors").rows() == [("en", 0), ("nl", 1), ("nl", 0)]


@pytest.mark.slow
def test_a_vendor_s_sheets_find_the_sides_and_spans_of_calls(bench):
    soundfile.write(bench.root / "calls/call.wav", np.stack([speak(text) for text in SENTENCES[:2]], axis=1), 16_000)
    (bench.root / "calls/clips.tsv").write_text("audio\tagent_text\tcustomer_text\ncall.wav\tred cat\tgreen dog\n")
    bench.edit("conf/study/calls.yaml", "clean, second-voice-0db", "clean")
    sheets = {
        "sides": "audio,customer_text,agent_text\ncall.wav,green,red cat\n",
        "channels": "audio,channel,text\n/x/call.wav,2,green\n/x/call.wav,1,red cat\n",
        "segments": "audio,channel,start,end,text\ncall,1,0.5,1,cat\ncall,2,0.2,1,green\ncall,1,0,0.5,red\n",
    }
    for name, content in sheets.items():
        (bench.root / f"{name}.csv").write_text(content)
    bench.earmark("import", *(f"{name}.csv" for name in sheets))
    bench.stages("plan")
    heard = pl.read_parquet((bench.root / "data/plan/imported.parquet").read_bytes())
    assert heard.select("clip_id", "hypothesis").rows() == [("call_1", "red cat"), ("call_2", "green")] * 3

    spans = "call.wav,1,0,0.1,red\n", "call.wav,1,0.1,0.25,cat\n"
    (bench.root / "calls/clips.tsv").write_text(f"id,audio,channel,start,end,text\na,{spans[0]}b,{spans[1]}")
    (bench.root / "spans.csv").write_text("audio,channel,start,end,text\n" + "".join(spans))
    assert "spans under clean: 2 of 2 clips" in bench.earmark("import", "spans.csv")


@pytest.mark.slow
def test_the_report_plays_the_study_s_audio_where_every_system_is_imported(bench):
    bench.earmark("import", "cloud.tsv")
    bench.edit("params.yaml", "overrides: []", "overrides: [engines=cloud, conditions=clean]")
    bench.stages()
    bench.earmark("report")
    assert (bench.root / "data/report/report.html").read_text().count("data:audio/mpeg") == 6


@pytest.mark.parametrize("stated", ["", "de+en"])
def test_lang_must_be_a_language_of_the_corpus_s_rows(bench, stated):
    rows = "".join(f"{at}.wav\t{text}\t{['de', 'en'][at % 2]}\n" for at, text in enumerate(SENTENCES))
    (bench.root / "calls/clips.tsv").write_text(f"audio\ttext\tlanguage\n{rows}")
    bench.edit("conf/study/calls.yaml", "language: en", f"language: '{stated}'")
    assert "is in 'de+en', not 'fr'" in bench.earmark("import", "cloud.tsv", "--lang", "fr", status=2)
    assert "6 of 6 clips" in bench.earmark("import", "cloud.tsv", "--lang", "de")


def test_a_study_with_no_audio_refuses_an_engine(bench):
    standalone(bench)
    bench.edit("conf/study/imported.yaml", "engines:", "engines:\n  tones: {kind: tones, model: model.txt}")
    assert "tones needs audio" in bench.earmark("stage", "plan", status=2)


@pytest.mark.slow
def test_an_import_survives_push_clone_and_pull_and_is_scored_again(bench, tmp_path):
    write(bench, "cloud.tsv", HEARD | {1: "green dog 2"})
    standalone(bench)
    bench.remove("cloud.tsv", "ref.tsv", "calls")
    bench.shell("dvc", "remote", "add", "--default", "store", tmp_path / "remote")
    bench.finish()
    bench.commit()
    bench.shell("dvc", "push")
    bench.shell("git", "clone", ".", tmp_path / "clone")

    clone = Bench(tmp_path / "clone", bench.earmark)
    assert "Run `dvc pull`" in clone.shell("earmark", "run", status=2)
    clone.shell("dvc", "pull")
    clone.shell("earmark", "rescore", "--methodology", "v1")

    from mlflow import MlflowClient

    client = MlflowClient(f"sqlite:///{clone.root}/mlflow.db")
    logged = client.search_runs([client.get_experiment_by_name("imported").experiment_id])
    assert {run.info.run_name: (run.data.metrics["errors"], run.data.metrics.get("cost")) for run in logged} == {
        "cloud · clean · imported · v2": (1, None),
        "cloud · clean · imported · v1": (2, None),
    }


@pytest.mark.slow
def test_imported_transcripts_are_not_scored_against_other_audio(bench, earmark):
    (bench.root / "vendor.tsv").write_text("".join(f"{at}\tred cat\n" for at in range(6)))
    earmark("import", "vendor.tsv")
    assert "unchanged" in earmark("import", "vendor.tsv")
    shutil.copy(bench.root / "calls/1.wav", bench.root / "calls/0.wav")
    assert "such as '0', has changed since vendor was imported" in earmark("stage", "plan", status=2)
    assert "1 with other audio" in earmark("import", "vendor.tsv", status=2)
    earmark("import", "vendor.tsv", "--replace")
    assert "engines 2" in bench.stages("plan")
