import itertools
import math

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reports import score_runs
from scipy import stats

import earmark
from earmark.analysis.comparison import Statistics, paired
from earmark.analysis.intervals import holm, ratio_interval, share_high, wer_interval
from earmark.schemas import MATERIAL
from earmark.views.terminal import percent


def units(fewest, most):
    return st.lists(st.tuples(st.integers(-4, 9), st.integers(1, 30)), min_size=fewest, max_size=most).map(np.array)


def names(count):
    return [f"s{index}" for index in range(count)]


def brute_force_p(values, words, ratio):
    residuals = values - ratio * words
    flipped = np.array(list(itertools.product([1, -1], repeat=len(values)))) @ residuals
    return np.mean(abs(flipped) >= abs(residuals.sum()) - 1e-9)


@given(units(6, 9))
@pytest.mark.slow
def test_the_interval_is_what_the_sign_flip_test_does_not_reject(pairs):
    values, words = pairs.T
    low, high, p_value, _ = ratio_interval(values, words, names(len(pairs)), "sign-flip")
    assert p_value == pytest.approx(brute_force_p(values, words, 0))
    assert min(brute_force_p(values, words, end) for end in (low, high)) > 0.05
    assert max(brute_force_p(values, words, beyond) for beyond in (low - 1e-6, high + 1e-6)) <= 0.05


@given(units(6, 30), st.sampled_from(["sign-flip", "clip-bootstrap"]))
@pytest.mark.slow
def test_neither_order_nor_names_matter_and_the_verdict_follows_the_interval(pairs, method):
    statistics, speakers = Statistics(interval=method), names(len(pairs))
    change = paired(*pairs.T, speakers, statistics)
    assert change == paired(*pairs[::-1].T, speakers, statistics)
    assert (change.low <= 0 <= change.high) == (change.verdict == "no clear difference") == (change.p_value > 0.05)


def test_sampled_flips_agree_with_scipy():
    values = np.random.default_rng(1).integers(-5, 8, 40)
    theirs = stats.permutation_test([values], np.sum, permutation_type="samples", n_resamples=50_000, rng=0).pvalue
    assert ratio_interval(values, np.full(40, 20), names(40), "sign-flip").p_value == pytest.approx(theirs, abs=0.01)


def test_the_clip_bootstrap_agrees_with_scipy():
    rng = np.random.default_rng(2)
    words = rng.integers(5, 40, 200)
    errors = rng.binomial(words, 0.1)
    theirs = stats.bootstrap((errors, words), lambda e, w: e.sum() / w.sum(), paired=True, method="percentile", rng=0)
    ours = ratio_interval(errors, words, names(200), "clip-bootstrap")
    assert ours[:2] == pytest.approx(tuple(theirs.confidence_interval), abs=0.0005)


def test_equally_good_engines_that_vary_by_speaker_are_seldom_told_apart():
    rng = np.random.default_rng(0)
    speaker, words = np.arange(400) % 10, rng.integers(5, 60, 400)
    labels = list(map(str, speaker))
    alarms = 0
    for _ in range(400):
        before, after = (rng.binomial(words, 0.1 * rng.lognormal(0, 0.25, 10)[speaker]) for _ in range(2))
        alarms += paired(after - before, words, labels, Statistics()).p_value <= 0.05
    assert 8 <= alarms <= 32


@pytest.mark.parametrize(
    ("extra", "verdict"),
    [
        (2, "clearly worse"),
        (1, "slightly worse"),
        (0, "no clear difference"),
        (-1, "slightly better"),
        (-2, "clearly better"),
    ],
)
def test_a_clear_change_is_two_points(extra, verdict):
    assert paired(np.full(8, extra), np.full(8, 100), names(8), Statistics()).verdict == verdict


def test_clips_are_the_unit_under_six_speakers_and_five_clips_bound_nothing():
    def change(count, speakers):
        return earmark.compare(
            *(earmark.score(["a b"] * count, [h] * count, "en", speakers=speakers) for h in ("a b", "a"))
        )

    assert (change(12, names(6) * 2).unit, change(12, names(6) * 2).p_value) == ("speaker", 2 / 64)
    assert (change(10, names(5) * 2).unit, change(10, names(5) * 2).p_value) == ("clip", 2 / 1024)
    assert (change(5, None).delta, change(5, None).low, change(5, None).verdict) == (
        0.5,
        -math.inf,
        "too few clips",
    )


def test_no_errors_in_a_sample_is_not_certainty():
    score = earmark.score(["one two three four five"] * 20, ["one two three four five"] * 20, "en")
    assert (score.wer, score.wer_low, score.wer_high) == (0, 0, pytest.approx(1 - 0.025 ** (1 / 100)))
    assert round(share_high(0, 24), 2) == 0.12


@pytest.mark.parametrize("method", ["sign-flip", "clip-bootstrap"])
def test_the_same_change_on_every_clip_has_an_interval_with_width(method):
    change = paired(np.full(8, 2), np.full(8, 100), names(8), Statistics(interval=method))
    reach = 1 - 0.025 ** (1 / 800)
    assert (change.low, change.high) == pytest.approx((0.02 - reach, 0.02 + reach))
    for errors in (0, 5, 150):
        low, high, *_ = wer_interval(np.full(8, errors), np.full(8, 100), names(8), method)
        assert high - low >= reach - 1e-9


def test_a_bootstrap_of_two_clips_gives_no_verdict():
    change = paired(np.array([3, 4]), np.array([10, 10]), names(2), Statistics(interval="clip-bootstrap"))
    assert (change.verdict, change.p_value) == ("too few clips", 1)


def test_a_runs_interval_covers_the_truth_when_a_few_speakers_hold_most_errors():
    rng, words, covered = np.random.default_rng(0), np.full(12, 200), 0
    for _ in range(600):
        low, high, *_ = wer_interval(rng.poisson(20 * rng.lognormal(-0.5, 1, 12)), words, names(12), "sign-flip")
        covered += low <= 0.1 <= high
    assert covered >= 0.9 * 600


def test_holm():
    assert holm([0.04, None, 0.01, 0.03]) == pytest.approx([0.06, None, 0.03, 0.06])


def test_figures_stand_on_the_common_base_and_empty_is_an_answer():
    references = {"1": "a b c d", "2": "e f", "3": "g", "4": ""}
    answers = {"clean": ["a b c x", "e f", "x", ""], "noisy": ["a b", "", None, "y"]}
    rows = [
        {"engine": "e", "condition": condition, "corpus": "c", "clip_id": clip_id, "language": "en"}
        | {"reference": references[clip_id], "hypothesis": text, "status": "failed" if text is None else "answered"}
        for condition, texts in answers.items()
        for clip_id, text in zip(references, texts, strict=True)
    ]
    summary, _ = score_runs(pl.DataFrame(rows, schema=MATERIAL), "v2", Statistics())
    assert summary.select("clips", "failed", "coverage", "wer", "wer_median", "wer_own", "delta").rows() == [
        (3, 0, 1.0, 1 / 6, 0.125, 2 / 7, None),
        (3, 1, 0.75, 5 / 6, 0.75, 5 / 6, 4 / 6),
    ]
    assert summary["wer_failures_as_deletions"].to_list() == [2 / 7, 6 / 7]


def test_an_interval_that_excludes_zero_is_never_shown_as_zero():
    assert [percent(value) for value in (0.0, 0.0004, -0.00001, 0.0351, None)] == ["0.0", "0.04", "-0.001", "3.5", "-"]
