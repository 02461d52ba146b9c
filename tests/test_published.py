"""Real outputs of other people's systems, against the figures that they published."""

import gzip
import json

import numpy as np
import pytest

import earmark as api
from earmark.analysis.intervals import wer_interval


@pytest.fixture(scope="module")
def librispeech(shared):
    return shared / "text/librispeech-clean-raw"


def scores(folder):
    references = dict(line.split("\t") for line in (folder / "references.tsv").read_text().splitlines())
    rows = {
        name: row for name, row in json.loads((folder / "expected.json").read_text()).items() if row["published_wer"]
    }
    pairs = {}
    for name in rows:
        texts = json.loads(gzip.decompress((folder / f"transcripts/librispeech-{name}.json.gz").read_bytes()))
        pairs[name] = [(references[key], text) for key, text in texts.items()]
    # The normalizer is slow, and systems mostly agree.
    distinct = sorted({pair for own in pairs.values() for pair in own})
    counts = dict(zip(distinct, api.score(*zip(*distinct, strict=True), "en", "whisper-english").counts, strict=True))
    return [(name, row, np.array([counts[pair][:2] for pair in pairs[name]]).T) for name, row in rows.items()]


@pytest.mark.slow
def test_all_27_published_wers_reproduce_to_the_last_error_with_their_intervals(librispeech):
    published = scores(librispeech)
    assert len(published) == 27
    for name, row, (errors, words) in published:
        assert (errors.sum(), words.sum()) == (row["errors"], row["ref_words"]), name
        assert round(100 * errors.sum() / words.sum(), 2) == row["published_wer"], name
        low, high, _, _ = wer_interval(errors, words, [None] * len(words), "clip-bootstrap")
        # An end of their 1,000 draws has a standard error of 0.022 widths, and is rounded to 0.01.
        tolerance = 3 * 0.023 * np.ptp(row["published_ci95"]) + 0.005
        assert [100 * low, 100 * high] == pytest.approx(row["published_ci95"], abs=tolerance), name


@pytest.mark.slow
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
