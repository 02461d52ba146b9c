"""Punctuation and case are judged in columns of their own, where the references have them."""

import json

import pytest

import earmark
from earmark.methodologies.writing import judge


@pytest.mark.parametrize(
    ("lang", "reference", "hypothesis", "expected"),
    [
        ("en", "Yes, Ann left. Did you?", "Yes, Ann left. Did you?", (3, 3, 3, 3)),
        ("en", "Yes, Ann left. Did you?", "yes ann left did you", (0, 3, 0, 3)),
        ("en", "Yes, Ann left. Did you?", "Yes; Ann, left! did You.", (2, 4, 2, 4)),
        ("en", "We met Ann, then left.", "We met Anne. Then left.", (1, 1, 1, 2)),
        ("en", "He left and then came back.", "He left.", (0, 0, 1, 1)),
        ("en", "It costs 4.50 at example.com now", "It costs 4.50 at example.com now.", (None, None, 1, 1)),
        ("en", "HE LEFT [Noise.] <COMMA> THEN", "He left, then.", (None, None, None, None)),
        ("de", "die Straße", "die Strasse", (None, None, 1, 1)),
        ("tr", "Işık İyi", "ışık İyi", (None, None, 1, 2)),
        ("el", "πού; εδώ", "πού, εδώ", (0, 1, None, None)),
        ("zh", "你好，你是谁？", "你好,你是谁。", (1, 2, None, None)),
    ],
)
def test_marks_and_capitals_are_judged_only_on_words_that_were_recognized(lang, reference, hypothesis, expected):
    assert judge(reference, hypothesis, lang) == expected


def test_a_stray_dot_in_plain_references_gives_no_figure():
    figures = earmark.score(["dr. lee left", "so we all went home"], ["Dr Lee left.", "So we went."], "en").entities()
    assert (figures["punctuation_accuracy"], figures["case_accuracy"]) == (None, None)


def test_the_command_reports_both_and_neither_moves_the_wer(earmark, tmp_path):
    rows = ["id\treference\thypothesis", "1\tYes, Ann left.\tYes Ann left.", "2\tDid Bo?\tdid Bo?"]
    (tmp_path / "mine.tsv").write_text("\n".join(rows))
    mine = json.loads(earmark("score", tmp_path / "mine.tsv", "--lang", "en", "--json"))["systems"]["mine"]
    assert (mine["wer"], mine["punctuation_accuracy"], mine["case_accuracy"]) == (0, 2 / 3, 3 / 4)
    assert "66.7 [" in earmark("score", tmp_path / "mine.tsv", "--lang", "en")
