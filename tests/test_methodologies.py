import json
import subprocess
import sys

import jiwer
import pytest
from hypothesis import given
from hypothesis import strategies as st
from num2words import num2words

import earmark
from earmark import methodologies
from earmark.methodologies.cardinals import cardinal

WORDS = st.lists(st.sampled_from(["a", "b", "c", "dd", "ee"]), max_size=90).map(" ".join)
NUMBERS = st.integers(0, 2_100) | st.integers(0, 10**15 - 1)


def errors(reference, hypothesis, lang="en", methodology="v2"):
    return earmark.score([reference], [hypothesis], lang=lang, methodology=methodology).errors


def test_every_v2_normalization_case_holds(shared):
    cases = list(map(json.loads, (shared / "text/normalization-cases.jsonl").read_text("utf-8").splitlines()))
    assert len(cases) == 97
    for case in cases:
        score = earmark.score([case["ref"]], [case["hyp"]], lang=case["lang"], methodology="v2")
        assert case["v2_errors"] in (None, score.errors), case["id"]
        assert case["v2_ref_words"] in (None, score.ref_words), case["id"]


@given(WORDS.filter(bool), WORDS)
@pytest.mark.slow
def test_counts_equal_jiwers(reference, hypothesis):
    ours, theirs = (
        methodologies.load("exact", "en").count(reference, hypothesis),
        jiwer.process_words(reference, hypothesis),
    )
    assert ours[2:] == (theirs.substitutions, theirs.deletions, theirs.insertions)
    assert ours.errors / ours.ref_words == theirs.wer


@given(NUMBERS)
def test_english_and_russian_cardinals_equal_num2words(number):
    english = num2words(number).replace("-", " ").replace(",", "").replace(" and ", " ")
    assert cardinal(str(number), "en") == english.split()
    assert cardinal(str(number), "ru") == num2words(number, lang="ru").split()


@given(NUMBERS)
def test_dutch_cardinals_have_the_letters_of_num2words(number):
    assert "".join(cardinal(str(number), "nl")) == num2words(number, lang="nl").replace(" ", "").replace("één", "een")


@pytest.mark.parametrize(
    ("lang", "digits", "words"),
    [
        ("ro", "21", "douăzeci și unu"),
        ("ro", "102", "o sută doi"),
        ("ro", "1200", "o mie două sute"),
        ("ro", "12000", "douăsprezece mii"),
        ("ro", "21000", "douăzeci și una de mii"),
        ("ro", "100000", "o sută de mii"),
        ("ro", "119000", "o sută nouăsprezece mii"),
        ("ro", "22000000", "douăzeci și două de milioane"),
        ("nl", "2283", "tweeduizend tweehonderddrieëntachtig"),
        ("nl", "1000001", "een miljoen een"),
        ("en", "007", "seven"),
        ("en", "1" * 16, "one " * 16),
    ],
)
def test_cardinals(lang, digits, words):
    assert cardinal(digits, lang) == words.split()


def test_each_methodology_forgives_more_than_the_last():
    pair = "Ёлка, [шум] 2 Discord", "ёлка два дискорд"
    assert [errors(*pair, "ru", name) for name in ("exact", "v1", "v2")] == [4, 3, 0]


def test_nested_tags_leave_the_reference_and_tags_stay_in_the_hypothesis():
    assert errors("go [a [b] c] on] now", "go on now") == 0
    assert errors("go on", "go [music] on") == 1


def test_v2_refuses_a_language_whose_numbers_it_cannot_read():
    with pytest.raises(earmark.BadInput, match="Use methodology v3"):
        errors("zwei", "2", "de")


@pytest.mark.slow
def test_scoring_imports_no_engine_or_tracker():
    program = "import earmark, sys; earmark.score(['a'], ['b'], 'en').clips; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    assert not {"mlflow", "dvc", "hydra", "faster_whisper", "soundfile"} & set(loaded)


@pytest.mark.parametrize(
    ("reference", "hypothesis", "errors"),
    [("x|y {a / b}", "x a", 1), ("{x|y / b} c", "x|y c", 0), ("x {a / b}", "x|y b", 1)],
)
def test_a_bar_beside_a_choice_is_a_character_like_any_other(reference, hypothesis, errors):
    assert methodologies.load("exact", "en").count(reference, hypothesis).errors == errors
