import json
import random
import sys

import jiwer
import pytest
from rapidfuzz.distance import Levenshtein

from earmark import methodologies, score
from earmark.errors import BadInput
from earmark.methodologies import alignment, entities
from earmark.methodologies.entities import matching, terms
from earmark.methodologies.v3 import reader, search
from earmark.methodologies.v3.lattice import NOTHING, alt, marked, seq


def count(reference, hypothesis, name="v3", lang="en"):
    return methodologies.load(name, lang).count(reference, hypothesis)


def calls_of(monkeypatch, module, name):
    """A list that grows by one with each call of the function, which measures work without a clock."""
    made, function = [], getattr(module, name)
    monkeypatch.setattr(module, name, lambda *arguments: made.append(1) or function(*arguments))
    return made


def test_a_reference_of_17000_words_with_a_number_near_each_end_is_scored(earmark, tmp_path):
    text = "take 5 " + "and so on then " * 4_250 + "{} now"
    row = {"id": "a", "reference": text.format(7), "hypothesis": text.format(8)}
    (tmp_path / "long.jsonl").write_text(json.dumps(row))
    assert '"ref_words": 17004' in earmark("score", tmp_path / "long.jsonl", "--lang", "en", "--json")
    # "seven" is five edits from "eight", and the reference has 10 + 4,250 × 15 + 9 characters.
    assert score([row["reference"]], [row["hypothesis"]], "en").cer == 5 / 63_769


def test_a_sign_whose_only_reading_is_ruled_out_keeps_it():
    assert count("tussen & boven", "tussen en boven", lang="nl") == (0, 3, 0, 0, 0)


@pytest.mark.slow
def test_100_that_loops_20000_times_is_counted():
    # Five in a row read as one number, but the shortest reading is "hundred" for each.
    assert count("call me now", "call me now " + "100 " * 20_000) == (20_000, 3, 0, 0, 20_000)


def test_a_long_text_that_differs_only_in_a_compound_is_not_searched_in_full(monkeypatch):
    text = f"here is news from the FBI {'and so on then ' * 100} the FBI has no more to say"
    rows, costs = [], search._costs
    monkeypatch.setattr(search, "_costs", lambda into, heard: rows.append(len(into)) or costs(into, heard))
    assert count(f"{text} FBI", f"{text} F B I") == (0, 414, 0, 0, 0)
    assert max(rows) < 20


def test_the_search_for_alike_texts_gives_the_same_pairs_as_the_full_search():
    rng = random.Random(0)

    def phrase():
        words = " ".join(rng.choices(["a", "b", "c", "a|b"], k=rng.randint(1, 3)))
        return rng.choice([words, words, marked(rng.randint(1, 2), words), NOTHING])

    def lattice():
        return seq(*(alt(*(phrase() for _ in range(rng.randint(1, 3)))) for _ in range(rng.randint(0, 6))))

    for _ in range(300):
        said, heard = lattice(), lattice()
        assert search.closest(said, heard, alike=True) == search.closest(said, heard)


@pytest.mark.parametrize(("kinds", "wrong"), [(2, 0.01), (2, 0.3), (3, 0.1), (2_000, 0.1)])
def test_long_texts_have_jiwer_s_alignment_and_character_errors(kinds, wrong):
    rng = random.Random(kinds)
    words = [f"w{at}" for at in range(kinds)]
    said = rng.choices(words, k=alignment.LONG_WORDS + 500)
    heard = [
        new for old in said for new in (rng.choices(words, k=rng.randint(0, 2)) if rng.random() < wrong else [old])
    ]
    theirs = jiwer.process_words(" ".join(said), " ".join(heard))
    assert alignment.count(said, heard)[2:] == (theirs.substitutions, theirs.deletions, theirs.insertions)
    assert alignment.align(said, heard).as_list() == Levenshtein.editops(said, heard).as_list()
    assert alignment.character_errors(said, heard) == Levenshtein.distance(" ".join(said), " ".join(heard))


def test_compounds_are_found_in_a_long_text():
    text = "so on " * reader.FEW_WORDS
    assert count(f"{text} nonlinear by the FBI", f"{text} non linear by the F B I").errors == 0


def test_entities_and_terms_that_a_loop_replaced_are_each_looked_for_once(monkeypatch):
    near, tried = calls_of(monkeypatch, matching, "_near"), calls_of(monkeypatch, terms, "_end")
    tally = entities.judge("acme has 5 cats " * 100, "with 7 dogs " * 200 + "acme 5", "en", ("acme",))
    assert (tally.number_right, tally.number_total, tally.term_right, tally.term_total) == (1, 100, 1, 100)
    assert len(near) < 1_000
    assert len(tried) < 1_000


def test_initials_are_read_after_a_chain_of_letters_that_is_none():
    said = methodologies.load("v3", "en").normalized("x.y.z.word l'a.b.c 你.u.s", "")[0]
    assert said == ["x", "y", "z", "word", "l'a", "bc", "你", "us"]


def test_whisper_english_reads_a_number_that_loops():
    usual = sys.get_int_max_str_digits()
    assert count("it was 1000", "it was 1" + ",000" * 2_000, "whisper-english") == (1, 3, 1, 0, 0)
    assert sys.get_int_max_str_digits() == usual
    with pytest.raises(BadInput, match="up to 200,000 digits"):
        count("it was 1000", "1" * 200_001, "whisper-english")


@pytest.mark.parametrize("name", ["whisper-english", "whisper-basic"])
def test_whisper_s_normalizers_keep_the_words_after_unclosed_brackets(name):
    assert count("yes no", "[gone] yes (gone) " + "[no (no <no " * 500, name) == (1_499, 2, 0, 0, 1_499)


@pytest.mark.parametrize("name", methodologies.RULES)
def test_a_text_of_over_five_million_characters_is_refused(name):
    for pair in (("word " * 1_000_001, "word"), ("word", "word " * 1_000_001)):
        with pytest.raises(BadInput, match=r"has 5,000,005 characters.* Split it into several clips"):
            count(*pair, name)
