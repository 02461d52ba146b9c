"""A study with no transcripts, from its first run through rounds of review to a pick."""

import json
import re
import shutil

import polars as pl
import pytest
import soundfile
from office import holding
from reviewing import MODELS, bare_fixture, make_study, review, rows_of, save, spoken  # noqa: F401 (a fixture)

from earmark.methodologies import resolve
from earmark.review import audit
from earmark.review.clips import Clip
from earmark.review.records import Answer, Records
from earmark.store.forgotten import Source

SAID = spoken(30)


def runs(bench, condition="clean"):
    return bench.table("summary").filter(condition=condition).rows_by_key("engine", named=True, unique=True)


def finding(bench):
    return json.loads(bench.earmark("compare", "--json"))["findings"][0]


def true_errors(said, engine, clip_ids):
    wrong = {line.split()[0] for line in MODELS[engine].splitlines()} - {"one"}
    return sum(word in wrong for clip_id in clip_ids for word in said[clip_id].split())


@pytest.mark.slow
def test_bare_recordings_give_no_wer_until_a_review_gives_a_pick(bare):
    make_study(bare, SAID, conditions="clean, silence")
    (bare.root / "conf/conditions").mkdir(exist_ok=True)
    (bare.root / "conf/conditions/silence.yaml").write_text("silence: {kind: silence-only}\n")
    output = bare.stages("plan", "prepare", "transcribe", "score", "report")
    assert "no WER and no pick yet" in output
    assert re.search(r"The first round has \d+ questions, about \d+ minutes", output)
    before = runs(bare)
    assert [(run["wer"], run["coverage"], run["loops"]) for run in before.values()] == [(None, 1, 0)] * 3
    apart = sum(word in {"fox", "cat", "dog", "red"} for text in SAID.values() for word in text.split())
    assert before["good"]["disagreement"] == apart / (2 * 180)
    assert (runs(bare, "silence")["good"]["text_change"], finding(bare)["pick"]) == (1, None)
    assert "None of these is a WER" in (bare.root / "data/report/report.html").read_text()
    for command in ("compare", "good", "poor"), ("power", "good", "poor", "--gap", 1), ("publish", "../bundle"):
        assert re.search("earmark review|needs a transcript", bare.earmark(*command, status=2))

    bare.calls()
    rows = review(bare, SAID)
    assert sum(not row["choice_2"] for row in rows) == 3
    assert not re.search("good|fair|poor", json.dumps(rows))
    after = runs(bare)
    for engine in "fair", "poor":
        gap = true_errors(SAID, engine, SAID) - true_errors(SAID, "good", SAID)
        assert after[engine]["wer"] - after["good"]["wer"] == pytest.approx(gap / 180)
    assert after["good"]["wer"] == after["good"]["errors"] / 180 + after["good"]["wer_shared"]
    assert after["good"]["wer_low"] < true_errors(SAID, "good", SAID) / 180 < after["good"]["wer_high"]
    assert (finding(bare)["pick"], bare.calls()) == ("good", 0)
    assert "come from a review of 30 of 30 clips" in bare.stages("report")
    assert any(run.data.tags.get("references") == "review" for run in bare.mlflow()[1])
    assert "v1:en" in bare.earmark("rescore", "data/scores", "--methodology", "v1")


def test_new_takes_a_bare_folder_and_a_sheet_that_is_partly_transcribed(bare):
    make_study(bare, spoken(4))
    assert "Clips with no transcript: 4." in bare.earmark("new", "a", "--corpus", "bare", "--lang", "en")
    (bare.root / "bare/langs.csv").write_text("file,language\nc00.wav,en\nc01.wav,en\nc02.wav,ru\nc03.wav,ru\n")
    assert "Clips with no transcript: 4." in bare.earmark("new", "c", "--corpus", "bare")
    bare.edit("calls/clips.tsv", "red cat one", "")
    command = "new", "b", "--corpus", "calls/clips.tsv", "--lang", "en"
    assert "--blank untranscribed" in bare.earmark(*command, status=2)
    assert "Clips with no transcript: 1." in bare.earmark(*command, "--blank", "untranscribed")


def test_only_a_finished_start_of_the_order_counts_and_each_look_asks_for_more_evidence(bare, tmp_path):
    make_study(bare, SAID)
    bare.stages()
    first = review(bare, SAID, "--clips", 10)
    assert (runs(bare)["good"]["clips"], runs(bare)["good"]["review_alpha"]) == (10, 0.025)
    assert "`earmark review`" in " ".join(finding(bare)["choice"])

    bare.earmark("review", "export", sheet := tmp_path / "second.csv", "--clips", 10)
    assert "Outdated" not in bare.earmark("compare")
    skipped, *rows = rows_of(sheet)
    assert {row["clip_id"] for row in rows}.isdisjoint(row["clip_id"] for row in first)
    save(sheet, [skipped, *(row | {"choice": "1"} for row in rows)])
    assert "Rows left blank: 1" in bare.earmark("review", "import", sheet)
    assert runs(bare)["good"]["clips"] < 13
    save(sheet, [skipped | {"choice": "1,0"}], delimiter=";")
    bare.earmark("review", "import", sheet)
    assert (runs(bare)["good"]["clips"], runs(bare)["good"]["review_alpha"]) == (20, 0.025 / 3)


def test_a_later_engine_brings_only_its_own_disputes_and_waits_for_them(bare):
    make_study(bare, SAID)
    bare.stages()
    review(bare, SAID, "--clips", 20)
    before = runs(bare)
    make_study(bare, SAID, MODELS | {"late": "fox box\n"})
    bare.stages()
    assert [run["wer"] for run in runs(bare).values()] == [*(run["wer"] for run in before.values()), None]
    assert "Not ranked yet: late" in " ".join(finding(bare)["choice"])
    assert "came after the review" in bare.earmark("compare", "good", "late", status=2)

    rows = review(bare, SAID, name="late.csv")
    assert rows
    assert all("sun" in row["words"] for row in rows)
    reviewed = bare.table("clips").filter("in_base", engine="late")["clip_id"]
    foxes = sum(SAID[clip_id].split().count("fox") for clip_id in reviewed)
    assert (runs(bare)["late"]["errors"], len(reviewed)) == (foxes, 20)
    assert runs(bare)["good"]["errors"] == true_errors(SAID, "good", reviewed)


def test_cannot_tell_favours_nobody(bare, tmp_path):
    make_study(bare, SAID)
    bare.stages()
    bare.earmark("review", "export", sheet := tmp_path / "round.csv")
    save(
        sheet,
        [
            row | {"words": "?" if row["choice_2"] or at > 5 else row["choice_1"]}
            for at, row in enumerate(rows_of(sheet))
        ],
    )
    bare.earmark("review", "import", sheet)
    unchecked = bare.table("clips").filter(pl.col("checked_words").is_null())
    assert (len(unchecked) >= 3 * 27, unchecked["errors"].max()) == (True, 0)


def test_a_long_recording_is_reviewed_in_windows(bare):
    said = spoken(2, words=400)
    make_study(bare, said)
    bare.stages()
    rows = review(bare, said, "--clips", 6)
    assert all(row["before"] or row["after"] for row in rows)
    clips = bare.table("clips").filter(engine="fair")
    assert 250 < clips["ref_words"].sum() < 350
    assert clips["errors"].sum() == " ".join(clips["reference"]).count("fox") + " ".join(clips["reference"]).count(
        "sun"
    )
    assert "6 of 16 windows" in " ".join(finding(bare)["caveats"])
    again = bare.earmark("rescore", "data/scores", "--methodology", "v3", "--output", "../again")
    assert (
        pl.read_parquet(bare.root.parent / "again/clips.parquet")
        .filter(engine="fair")["errors"]
        .equals(clips["errors"])
    ), again


def test_a_sheet_with_a_fault_names_each_line_and_stores_nothing(bare, tmp_path):
    make_study(bare, SAID)
    bare.stages()
    bare.earmark("review", "export", sheet := tmp_path / "round.csv", "--clips", 10)
    assert "*" in (tmp_path / "round-audio/.gitignore").read_text().splitlines()
    assert "may hold answers" in bare.earmark("review", "export", sheet, status=2)
    rows = rows_of(sheet)
    assert soundfile.info(tmp_path / rows[0]["audio"]).duration == float(rows[0]["end_s"]) - float(rows[0]["start_s"])
    changes = [
        {"choice": "1"},
        {"choice": "9"},
        {"choice": "1", "words": "else"},
        {"item": "q0", "words": "a"},
        {"choice": "first"},
    ]
    save(sheet, [row | change for row, change in zip(rows, changes, strict=False)])
    assert re.findall(r"line (\d)", bare.earmark("review", "import", sheet, status=2)) == ["3", "4", "5", "6"]
    save(sheet, [rows[0] | changes[0]])
    assert "Answers stored: 1. Stored before: 0" in bare.earmark("review", "import", sheet)
    assert "Answers stored: 0. Stored before: 1" in bare.earmark("review", "import", sheet)


def test_an_audit_corrects_the_corpus_s_references_in_a_layer_of_its_own(bare, tmp_path):
    said = {"a": "red cat two", "b": "green dog two blue", "c": "blue fox three"}
    make_study(bare, said, {"x": "", "y": "", "z": "fox box\n"})
    for name, text in {"a": "Red, [noise] hat two!", "b": "Green dog 2, glue.", "c": "Blue fox three."}.items():
        (bare.root / f"bare/{name}.txt").write_text(text)
    bare.stages()
    assert "--audit" in bare.earmark("review", "export", tmp_path / "none.csv", status=2)
    bare.earmark("review", "export", sheet := tmp_path / "audit.csv", "--audit")
    rows = sorted(rows_of(sheet), key=lambda row: row["clip_id"])
    assert [{row["choice_1"], row["choice_2"]} for row in rows] == [{"hat", "cat"}, {"two glue", "two blue"}]
    save(sheet, [rows[0] | {"words": "cat"}, rows[1] | {"words": "two glue"}])
    output = bare.earmark("review", "import", sheet)
    assert "corrected the references of 1 clip" in output
    assert re.search(r"x +20\.0 +10\.0", output)
    assert bare.table("clips").filter(engine="x")["reference"].to_list()[:2] == [
        "Red, [noise] cat two!",
        "Green dog 2, glue.",
    ]
    assert (bare.root / "bare/a.txt").read_text() == "Red, [noise] hat two!"


@pytest.mark.slow
def test_colleagues_reviews_merge_and_forget_erases_them(bare, tmp_path, monkeypatch):
    make_study(bare, SAID)
    bare.finish()
    bare.commit()
    bare.earmark("review", "export", sheet := tmp_path / "round.csv", "--clips", 10)
    rows = [row | {"words": f"said{row['clip_id']}"} for row in rows_of(sheet)]
    bare.stages("plan")
    bare.commit()
    bare.shell("git", "clone", "--quiet", ".", str(other := tmp_path / "other"))
    bare.shell("dvc", "remote", "add", "--local", "--default", "store", str(tmp_path / "store"))
    (other / ".dvc/config.local").write_text((bare.root / ".dvc/config.local").read_text())
    bare.shell("dvc", "commit", "--force")
    bare.shell("dvc", "push")
    for root, own in (other, rows[::2]), (bare.root, rows[1::2]):
        monkeypatch.chdir(root)
        colleague = type(bare)(root, bare.earmark)
        if root == other:
            colleague.shell("cp", str(bare.root / "dvc.lock"), ".")
            colleague.shell("dvc", "pull")
        save(sheet, own)
        bare.earmark("review", "import", sheet)
        colleague.shell("git", "add", "data/answers")
        colleague.shell("git", "commit", "--message", "Review")
        if root == other:
            colleague.shell("dvc", "push", "--recursive", "data/answers")
    assert runs(bare)["good"]["wer"] is None
    bare.shell("git", "pull", "--no-rebase", "--no-edit", str(other), "HEAD")
    bare.shell("dvc", "pull", "--recursive", "data/answers")
    bare.finish()
    assert runs(bare)["good"]["clips"] == 10

    bare.earmark("forget", "--clip", gone := rows[0]["clip_id"], "--yes")
    assert holding(bare.root, f"said{gone}") == []
    assert (runs(bare)["good"]["clips"], runs(bare)["good"]["untranscribed"]) == (9, 20)


def test_an_engine_that_waits_is_not_passed_by_the_gate_in_another_s_name(bare):
    make_study(bare, SAID, {"good": "", "prod": "fox box\n"})
    bare.stages()
    review(bare, SAID, "--clips", 10)
    shutil.copytree(bare.root / "data/scores", bare.root.parent / "old")
    make_study(bare, SAID, {"good": "", "prod": "fox box\ncat hat\n"})
    bare.stages()
    assert "prod came after the review" in bare.earmark("compare", "prod@../old", "--margin", 1, status=2)
    assert "come from a review" in bare.earmark("compare", "good@../old", "prod@../old")


def test_removing_an_engine_does_not_count_the_errors_that_it_exposed_twice(bare):
    said = {f"c{at:02}": "red sun cat dog two blue" for at in range(20)}
    models = {"x": "sun sum\n", "y": "sun sum\n"}
    make_study(bare, said, models | {"z": ""})
    for at in range(20):  # the same words in other recordings
        soundfile.write(path := bare.root / f"bare/c{at:02}.wav", soundfile.read(path)[0] * (1 - at / 50), 16_000)
    bare.stages()
    assert len(review(bare, said)) == 20
    assert runs(bare)["x"]["wer"] == pytest.approx(1 / 6)
    bare.edit("conf/study/calls.yaml", "  z: {kind: tones, model: z.txt}\n", "")
    bare.stages()
    assert runs(bare)["x"]["wer"] == pytest.approx(1 / 6)


def test_a_tiny_first_round_gives_a_figure_and_a_last_one_with_no_dispute_finishes(bare):
    make_study(bare, said := spoken(8), {"x": "", "y": "one 1\n"})
    bare.stages()
    review(bare, said, "--clips", 1)
    assert runs(bare)["x"]["clips"] == 5
    assert "nothing to ask" in bare.earmark("review", "--no-browser")
    assert runs(bare)["x"]["clips"] == 8


@pytest.mark.parametrize(
    ("lang", "texts"),
    [
        ("en", ["it is .5 now", "it is 5 now"]),
        ("de", ["nach § 5 gilt", "nach 5 gilt"]),
        ("en", ["we made $5 million then", "we made $9 million then"]),
        ("en", ["@", "and"]),
        ("zh", ["今天天气很好", "今天天氣不好"]),
    ],
)
def test_signs_are_disputed_and_cannot_tell_then_charges_neither_engine(lang, texts):
    def clip(records):
        return Clip(
            Source("", "", None, "a"), lang, None, dict(zip("xy", texts, strict=True)), records, resolve("v3.1")
        )

    (question,) = (new := clip(Records([], []))).window(0).questions()
    reference = (
        clip(Records([new.draft], [(question, Answer(question.id, "?", "", ""))])).window(0).reference({"x", "y"})
    )
    assert [new.scorer.count(reference, text).errors for text in texts] == [0, 0]


def test_cannot_tell_about_a_later_dispute_leaves_the_words_that_were_settled_before():
    def clip(texts, records):
        return Clip(Source("", "", None, "a"), "en", None, texts, records, resolve("v3.1"))

    texts = {"x": "and so has she consulted him today", "y": "and so has sea insulted him today"}
    (first,) = (new := clip(texts, Records([], []))).window(0).questions()
    answered = [(first, Answer(first.id, "she consulted", "", "1"))]
    texts |= {"z": "and so hast she consulted him today"}
    (second,) = clip(texts, Records([new.draft], answered)).window(0).questions()
    window = clip(texts, Records([new.draft], [*answered, (second, Answer(second.id, "?", "", "2"))])).window(0)
    assert [new.scorer.count(window.reference(texts), text).errors for text in texts.values()] == [0, 2, 0]
    assert window.questions() == []


def test_an_audit_asks_about_a_word_that_most_engines_dispute_though_they_differ_beside_it():
    texts = {"x": "give not so earnest a mind", "y": "give not so honest a mind", "z": "give knot so earnest a mind"}
    clip = Clip(
        Source("", "", None, "a"), "en", "Give not banana earnest a mind", texts, Records([], []), resolve("v3.1")
    )
    (asked,) = audit.next_round([clip]).questions
    assert "not banana earnest" in asked.question.choices
