"""v3.1's rule `readings`: numbers, units and abbreviations in English, Russian, Romanian and Dutch."""

import csv
import random
import runpy
from dataclasses import replace
from pathlib import Path

import pytest
from num2words import num2words

from earmark.methodologies import RULES, load, resolve

LANGUAGES = ["en", "ru", "ro", "nl"]


def errors(lang, first, second, methodology="v3.1"):
    count = load(methodology, lang).count
    return count(first, second).errors, count(second, first).errors


def cases(name):
    with Path(__file__).with_name(name).open(encoding="utf-8") as file:
        return list(csv.reader(file, delimiter="\t", quoting=csv.QUOTE_NONE))[1:]


@pytest.mark.parametrize(("lang", "expect", "first", "second"), cases("readings_cases.tsv"))
def test_the_same_speech_agrees_and_another_value_does_not(lang, expect, first, second):
    assert [bool(each) for each in errors(lang, first, second)] == [expect == "differs"] * 2


def test_the_cases_of_v3_still_hold():
    readings = replace(resolve("v3.1"), rules=frozenset([*RULES["v3"], "readings"]))
    assert [
        (reference, hypothesis)
        for lang, _, expect, reference, hypothesis in cases("v3_cases.tsv")
        if bool(load(readings, lang).count(reference, hypothesis).errors) == (expect == "equal")
    ] == []


def test_the_rule_can_be_switched_off():
    pair = "en", "one hundred fifty dollars", "$10050"
    assert errors(*pair, "v3") == errors(*pair, resolve("v3.1").without("readings")) == (0, 0)


def test_an_alias_is_found_across_a_slash_or_a_roman_numeral():
    house = replace(resolve("v3.1"), name="house", aliases=(("AC/DC", "acey deecee"), ("World War I", "great war")))
    assert errors("en", "AC/DC and World War I", "acey deecee and great war", house) == (0, 0)


def misspellings(number):
    """Yield numerals of another value, made by writing the parts of a number one after another."""
    for size in (10, 100, 1000):
        head, rest = number - number % size, number % size
        if head and rest:
            yield from (f"{head}{gap}{rest}" for gap in ("", "-", ".", ",") if len(f"{head}{rest}") > 3 or gap == "-")
        if head > size and not rest and size > 10:
            yield from (f"{head // size}{gap}{size}" for gap in ("", "-"))


@pytest.mark.parametrize("lang", LANGUAGES)
def test_a_number_never_matches_its_parts_written_one_after_another(lang):
    rng = random.Random(0)
    for _ in range(30):
        number = rng.randrange(21, 10 ** rng.randint(2, 4)) * rng.choice([1, 1, 10, 100])
        spoken = num2words(number, lang=lang)
        for written in misspellings(number):
            assert load("v3.1", lang).count(spoken, written).errors, (spoken, written)


@pytest.mark.parametrize("lang", LANGUAGES)
def test_the_same_digits_with_another_value_never_match(lang):
    rng, point = random.Random(1), "." if lang == "en" else ","
    for _ in range(8):
        first, second = rng.choice([2, 5, 20, 35, 100, 400]), rng.choice([12, 25, 40, 50])
        numbers = [f"{first}{second}", f"{first}{point}{second}", f"{first}-{second}", f"-{first}{second}"]
        written = [form.format(number) for number in numbers for form in ("{}", "{}%", "{} €", "{} °C", "{} °F")]
        for pair in (rng.sample(written, 2) for _ in range(12)):
            assert load("v3.1", lang).count(*pair).errors, pair


@pytest.mark.slow
def test_the_tuning_part_of_the_outside_pairs_keeps_its_rates(shared):
    spellings = runpy.run_path(str(Path(__file__).parents[1] / "benchmarks/spellings.py"))

    def found(name, lang):
        pairs = spellings["read"](shared / f"text/outside-pairs/{name}.jsonl")
        tuning = [pair for pair in pairs if pair["lang"] == lang and not spellings["is_held_out"](pair)]
        # One direction for each pair, by turns, halves the time.
        texts = ((pair["spoken"], pair["written"])[:: -1 if at % 2 else 1] for at, pair in enumerate(tuning))
        return [load("v3.1", lang).count(*each).errors for each in texts]

    for lang in LANGUAGES:
        pairs = found("pairs", lang)
        assert pairs.count(0) >= 0.99 * len(pairs) > 100
        assert all(found("negatives", lang))
