import json

import pandas as pd
import polars as pl
import pytest

import earmark as api

TABLE = """id,system,reference,hypothesis
007,a,null is 2,Null is two.
7,a,the cat,the hat
007,b,null is 2,
7,b,the cat,the cat
"""


def test_score_gives_counts_in_input_order():
    score = api.score(["b c", "fifteen boxes", ""], ["b x y", "15 boxes", "you"], lang="EN-us", methodology="v2")
    assert (score.errors, score.ref_words, score.wer, score.wer_raw) == (3, 4, 0.75, 1.0)
    columns = score.clips.select("errors", "ref_words", "substitutions", "insertions", "wer", "hallucination")
    assert columns.rows() == [(2, 2, 1, 1, 1.0, False), (0, 2, 0, 0, 0.0, False), (1, 0, 0, 1, None, True)]


def test_references_without_words_have_no_rate():
    assert api.score([""], ["thank you"], "en").wer is None


@pytest.mark.parametrize(
    ("references", "hypotheses", "message"),
    [("a b", "a c", "sequence"), (["a"], ["a", "b"], "1 references and 2"), (["a"], [None], r"hypotheses\[0\]")],
)
def test_score_refuses_what_it_would_misread(references, hypotheses, message):
    with pytest.raises(api.BadInput, match=message):
        api.score(references, hypotheses, "en")


@pytest.mark.parametrize("table", [pd.DataFrame, pl.DataFrame])
def test_a_table_of_one_column_is_scored_by_its_rows_and_a_wider_one_is_refused(table):
    assert api.score(table({"text": ["a b", "c d"]}), table({"text": ["a x", "c d"]}), "en").wer == 0.25
    with pytest.raises(api.BadInput, match="references is a table of 2 columns"):
        api.score(table({"id": ["1", "2"], "text": ["a b", "c d"]}), ["a x", "c d"], "en")


def test_a_speaker_is_one_person_however_the_name_is_written():
    assert api.score(["a"] * 3, ["a"] * 3, "en", speakers=["Anna", "anna", "ANNA "]).speakers == ("anna",) * 3
    score = api.score(["a"] * 5, ["a"] * 5, "en", speakers=[7, 7.0, float("nan"), pd.NA, " "])
    assert score.speakers == ("7", "7", None, None, None)
    with pytest.raises(api.BadInput, match="speakers must be a sequence"):
        api.score(["a"] * 4, ["a"] * 4, "en", speakers="anna")


def test_compare_refuses_other_references_and_other_methodologies():
    baseline = api.score(["a"], ["a"], "en", "v2")
    with pytest.raises(api.BadInput, match="different references"):
        api.compare(baseline, api.score(["b"], ["a"], "en", "v2"))
    with pytest.raises(api.BadInput, match="do not compare"):
        api.compare(baseline, api.score(["a"], ["a"], "en", "v1"))


def test_the_command_and_python_agree(earmark, tmp_path):
    (tmp_path / "t.csv").write_text(TABLE)
    report = json.loads(earmark("score", tmp_path / "t.csv", "--lang", "en", "--json"))
    score = api.score(["null is 2", "the cat"], ["Null is two.", "the hat"], "en")
    assert report["methodology"] == score.signature
    assert (
        (report["systems"]["a"]["wer"], report["systems"]["a"]["wer_raw"]) == (score.wer, score.wer_raw) == (0.2, 0.4)
    )
    assert (report["systems"]["b"]["errors"], report["systems"]["b"]["clips"]) == (3, 2)


def test_a_reference_file_and_a_file_per_system_meet_on_the_common_base(earmark, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, rows in {"ref": "1\ta b\n2\tc d", "model-1.5": "2\tc\n1\ta b", "model-1.6": "1\ta x"}.items():
        (tmp_path / f"{name}.tsv").write_text(f"id\ttext\n{rows}\n")
    report = json.loads(
        earmark("score", "model-1.5.tsv", "model-1.6.tsv", "--ref", "ref.tsv", "--lang", "en", "--json")
    )
    figures = {name: (row["wer"], row["wer_own"], row["coverage"]) for name, row in report["systems"].items()}
    assert figures == {"model-1.5": (0.0, 0.25, 1.0), "model-1.6": (0.5, 0.5, 0.5)}


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (TABLE + "7,b,the cat,the bat\n", "line 6: b also answers '7'"),
        (TABLE + "7,c,the dog,the bat\n", "line 6: '7' has another reference"),
        ("id,text\n1,hello\n", "no reference column"),
    ],
)
def test_a_table_that_could_be_misread_is_refused(earmark, tmp_path, table, message):
    (tmp_path / "t.csv").write_text(table)
    assert message in earmark("score", tmp_path / "t.csv", "--lang", "en", status=2)


def test_a_systems_name_stays_text_in_the_terminal(earmark, tmp_path):
    (tmp_path / "t.csv").write_text(TABLE.replace(",a,", ",[red]:smile:\x1b[2J,"))
    assert r"[red]:smile:\x1b[2J" in earmark("score", tmp_path / "t.csv", "--lang", "en")


def test_long_recordings_are_compared_by_their_rates_of_events(earmark, tmp_path):
    parts = [" ".join(f"w{chr(97 + part)}{chr(97 + a)}{b}" for a in range(25) for b in "xz") for part in range(5)]
    inventions = {"rare": 1, "often": 4}
    rows = [
        {"id": at, "system": system, "reference": " ".join(parts)}
        | {
            "hypothesis": " ".join(parts[: -count - 1])
            + " "
            + " please subscribe to my channel ".join(parts[-count - 1 :])
        }
        for system, count in inventions.items()
        for at in range(8)
    ]
    pl.DataFrame(rows).write_csv(tmp_path / "t.csv")
    systems = json.loads(earmark("score", tmp_path / "t.csv", "--lang", "en", "--json"))["systems"]
    figures = {name: (run["hallucinations"], run["hallucination_per_1000_words"]) for name, run in systems.items()}
    assert figures == {"rare": (8, 4), "often": (8, 16)}
    assert "16.00 [" in earmark("score", tmp_path / "t.csv", "--lang", "en")
