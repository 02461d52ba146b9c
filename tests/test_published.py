"""Real outputs of other people's systems, against the figures that they published."""

import gzip
import json

import pytest

import earmark as api


@pytest.fixture(scope="module")
def librispeech(shared):
    return shared / "text/librispeech-clean-raw"


def test_all_27_published_wers_reproduce_to_the_last_error_under_whisper_english(librispeech):
    references = dict(line.split("\t") for line in (librispeech / "references.tsv").read_text().splitlines())
    expected = json.loads((librispeech / "expected.json").read_text())
    published = {name: row for name, row in expected.items() if row["published_wer"] is not None}
    assert len(published) == 27
    for name, row in published.items():
        texts = json.loads(gzip.decompress((librispeech / f"transcripts/librispeech-{name}.json.gz").read_bytes()))
        score = api.score([references[key] for key in texts], texts.values(), "en", "whisper-english")
        assert (score.errors, score.ref_words) == (row["errors"], row["ref_words"]), name
        assert round(100 * score.wer, 2) == row["published_wer"], name


def test_the_system_that_answered_half_is_not_ranked(librispeech, earmark):
    files = [
        librispeech / f"transcripts/librispeech-{name}.json.gz" for name in ("resemble", "rev", "apple-speechanalyzer")
    ]
    report = earmark("score", *files, "--ref", librispeech / "references.tsv", "--lang", "en", "--json")
    *ranked, (name, last) = json.loads(report)["systems"].items()
    assert [row["clips"] for _, row in ranked] == [2582, 2582]
    assert ("resemble" in name, last["wer"], round(last["coverage"], 2)) == (True, None, 0.49)


def test_whisper_basic_deletes_what_stands_in_brackets_and_keeps_yo():
    score = api.score(["Ёж (не) спит"], ["еж спит"], "ru", "whisper-basic")
    assert (score.errors, score.ref_words) == (1, 2)
