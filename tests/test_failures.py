"""No engine gains by failing, and no engine's failures change what is said of another."""

import json

import numpy as np
import polars as pl
import pytest
from reports import SAID, answers, scored

from earmark.analysis.comparison import shown_verdict
from earmark.views import dvc_metrics
from earmark.views.findings import findings
from earmark.views.report.document import Document

EASY, HARD = 30, 10
FIGURES = ["wer", "wer_low", "wer_high", "clips", "delta", "delta_low", "delta_high", "verdict"]


def run(engine, errors, condition="clean", price=None):
    """An engine's errors in clips of ten words, each by another speaker. None is a failure."""
    priced = {"duration_s": 36.0, "cost": price, "currency": "USD"} if price else {}
    return [
        answers(engine, wrong, condition, at + 1, **({} if wrong is None else priced))[at]
        for at, wrong in enumerate(errors)
    ]


def subject(*runs):
    return scored([row for each in runs for row in each])


def finding(result):
    return findings(result)[0]


def planned(*runs):
    """With the columns that only a study's rows have."""
    return subject([row | {"key": row["clip_id"], "speechless": False} for each in runs for row in each])


def figures(result, engine):
    return result.summary.filter(engine=engine).select(FIGURES).rows()


def test_an_engine_that_refuses_the_hard_clips_hides_no_regression_of_another():
    honest = run("honest", [1] * 40), run("honest", [1] * EASY + [10] * HARD, "loud")
    both = subject(*honest, run("shy", [2] * 40), run("shy", [2] * EASY + [None] * HARD, "loud"))
    assert figures(both, "honest") == figures(subject(*honest), "honest")
    loud = both.summary.filter(condition="loud").rows_by_key("engine", named=True, unique=True)
    assert (loud["honest"]["delta"], loud["honest"]["verdict"]) == (0.225, "clearly worse")
    assert (loud["shy"]["wer"], loud["shy"]["delta"], loud["shy"]["delta_clips"]) == (None, 0, EASY)
    assert shown_verdict(loud["shy"]) == "no clear difference (without 10 unanswered clips)"
    failures, change = finding(both).breaks
    assert failures == "shy failed on, or has no answer for, 25.0% of the clips under loud."
    assert change.startswith("honest breaks most under loud: its WER rises by 22.5 points")


def test_an_engine_that_refuses_the_hard_clips_supersedes_no_mlflow_run_of_another():
    def keys(*runs):
        return planned(*runs).with_run_keys().summary.filter(engine="honest")["run_key"].to_list()

    honest = run("honest", [1] * 40), run("honest", [1] * EASY + [10] * HARD, "loud")
    assert keys(*honest, run("shy", [2] * 40), run("shy", [2] * EASY + [None] * HARD, "loud")) == keys(*honest)


def test_a_change_is_paired_on_its_own_two_runs_even_where_the_base_is_smaller():
    result = subject(run("a", [1] * 100), run("a", [1] * 99 + [2], "loud"), run("b", [1] * 99 + [None]))
    assert result.summary.filter(condition="loud").select("clips", "delta_clips", "delta").row(0) == (99, 100, 0.001)


def test_the_finding_does_not_call_an_engine_robust_under_a_condition_that_it_fails():
    found = finding(subject(run("e", [1] * 40), run("e", [1] * EASY + [None] * HARD, "loud")))
    assert found.breaks == ["e failed on, or has no answer for, 25.0% of the clips under loud."]


def test_an_engine_that_refuses_the_hardest_quarter_is_not_the_pick():
    result = subject(
        run("honest", [1] * EASY + [4] * HARD, price=0.01), run("shy", [0] * EASY + [None] * HARD, price=0.01)
    )
    found = finding(result)
    assert found.choice[1] == "Pick honest: it also leads once unanswered clips count as deleted."
    assert (found.pick, figures(result, "honest")[0][0]) == ("honest", 0.175)
    assert "shy has a WER of 0.0% on its own answers, and of 25.0% with its unanswered" in " ".join(found.caveats)


def test_a_pick_that_flips_once_failures_count_is_not_given():
    """The clips that it lacks are like the others, so they move nobody's figure and it is ranked."""
    found = finding(subject(run("honest", [1] * 40, price=0.01), run("shy", [0] * 32 + [None] * 8, price=0.001)))
    assert found.pick is None
    assert found.choice[0] == "No pick: the choice depends on the clips that went unanswered."
    assert "shy has 20.0% and honest has 10.0%" in found.choice[1]


def test_an_engine_is_not_picked_because_a_better_one_was_set_apart():
    found = finding(subject(run("poor", [5] * 38 + [40] * 2), run("good", [0] * 38 + [None] * 2)))
    assert found.pick is None
    assert "poor has 67.5% and good has 5.0%" in found.choice[1]


def test_a_pick_that_holds_once_failures_count_is_given():
    found = finding(subject(run("poor", [5] * 40, price=0.01), run("good", [1] * 39 + [None], price=0.02)))
    assert (found.pick, found.choice[1]) == (
        "good",
        "Pick good, at 2.00 USD an audio hour: nothing else here is as accurate.",
    )


def test_a_run_is_set_apart_if_it_lacks_many_clips_or_many_of_the_words():
    longest = {"reference": " ".join([SAID] * 3), "hypothesis": " ".join([SAID] * 3)}
    rows = [
        row | (longest if at < 20 else {}) | ({"hypothesis": None} if at in lacked else {})
        for engine, lacked in {"all": [], "most": range(97, 100), "short": range(20), "half": range(49, 100)}.items()
        for at, row in enumerate(answers(engine, 0, clips=100))
    ]
    summary = subject(rows).summary
    assert summary.select("engine", "clips").rows() == [("all", 97), ("most", 97), ("short", 0), ("half", 0)]
    assert summary.filter(engine="short").select("coverage", "word_coverage").row(0) == (0.8, pytest.approx(8 / 14))


def test_where_every_run_lacks_clips_that_matter_the_fullest_keeps_its_own_figure():
    result = subject(run("a", [None] * 2 + [9] * 3 + [0] * 35), run("b", [9] * 2 + [None] * 3 + [0] * 35))
    assert result.summary.select("wer", "wer_own").rows() == [(27 / 380, 27 / 380), (None, 18 / 370)]


@pytest.mark.slow
def test_no_run_in_the_base_is_far_from_its_own_figure_whoever_fails():
    rng = np.random.default_rng(0)
    for _ in range(15):
        errors = rng.poisson(rng.lognormal(0, 1, 30), (3, 30)).astype(object)
        errors[rng.random((3, 30)) < 0.05] = None
        summary = subject(*(run(f"e{at}", row) for at, row in enumerate(errors))).summary.drop_nulls("wer")
        assert len(summary) > 0
        assert (summary["wer"] - summary["wer_own"]).abs().max() <= 0.01


@pytest.mark.parametrize("column", [{"error": "HTTP 500"}, {"status": "Failed"}, {"Status Code": "429"}])
def test_a_failed_call_is_a_failure_in_a_csv_file_as_in_parquet(earmark, tmp_path, column):
    rows = [{"id": at, "reference": SAID, "hypothesis": SAID} for at in range(8)]
    table = pl.DataFrame([*rows, {"id": 8, "reference": SAID} | column, {"id": 9, "reference": SAID, "hypothesis": ""}])
    table.write_csv(tmp_path / "t.csv")
    table.write_parquet(tmp_path / "t.parquet")
    csv, parquet = (
        json.loads(earmark("score", tmp_path / n, "--lang", "en", "--json")) for n in ("t.csv", "t.parquet")
    )
    assert csv == parquet
    system = csv["systems"]["t"]
    assert (system["failed"], system["empty"], system["wer"], system["wer_failures_as_deletions"]) == (1, 1, 1 / 9, 0.2)
    shown = earmark("score", tmp_path / "t.csv", "--lang", "en")
    assert all(text in shown for text in ("with failures", "20.0"))


def test_the_table_counts_empty_answers(earmark, tmp_path):
    pl.DataFrame({"reference": [SAID] * 4, "hypothesis": [SAID] * 3 + [""]}).write_csv(tmp_path / "t.csv")
    shown = earmark("score", tmp_path / "t.csv", "--lang", "en")
    assert all(text in shown for text in ("empty", "Empty answers are scored"))


def test_a_vendor_that_lacks_the_longest_clips_changes_no_dvc_metric_of_another_engine(tmp_path):
    def metrics(*runs):
        dvc_metrics.write(planned(*runs), tmp_path)
        (corpora,) = json.loads((tmp_path / "metrics.json").read_text()).values()
        ((path, engines),) = corpora.items()
        return path, engines["ours"]["clean"]["wer"]

    longest = dict.fromkeys(["reference", "hypothesis"], " ".join([SAID] * 3))
    ours = [row | longest if at >= 32 else row for at, row in enumerate(run("ours", [7] * 40))]
    vendor = run("vendor", [0] * 32) + [row | {"engine": "vendor", "hypothesis": None} for row in ours[32:]]
    path, _ = metrics(ours)
    assert metrics(ours, vendor) == (path, 0.4)


@pytest.mark.slow
def test_a_dvc_metric_keeps_its_path_only_while_its_clips_and_references_stay(bench):
    def metrics():
        bench.stages()
        (corpora,) = json.loads((bench.root / "data/metrics.json").read_text()).values()
        ((path, engines),) = corpora.items()
        return path, engines["tones"]["clean"]["wer"]

    bench.edit("params.yaml", "[]", '["conditions=clean"]')
    first, _ = metrics()
    (bench.root / "model.txt").write_text("cat kat\n")
    bench.edit("params.yaml", "=clean", "=clean,silence-only")
    assert metrics() == (first, 0.1)
    bench.edit("calls/clips.tsv", "red cat one", "red kat one")
    corrected, _ = metrics()
    bench.edit("calls/clips.tsv", "0.wav\tred kat one\tspeaker-0\n", "")
    assert len({first, corrected, metrics()[0]}) == 3


def test_the_report_marks_a_change_that_leaves_clips_out():
    page = Document(subject(run("e", [1] * 40), run("e", [1] * 39 + [None], "loud"))).markdown("earmark report")
    assert "no clear difference (without 1 unanswered clip)" in page


def test_an_engine_that_refuses_the_clips_with_wrong_prices_raises_nobodys_entity_accuracy():
    def heard(engine, at):
        if at < 10:
            return "it costs 50 dollars now" if engine == "honest" else None
        return "it costs 15 dollars then" if at < 20 else "we pack the red box"

    rows = [
        row
        | {
            "reference": "it costs 15 dollars now" if at < 20 else "we pack the red boxes",
            "hypothesis": heard(engine, at),
        }
        for engine in ("honest", "shy")
        for at, row in enumerate(answers(engine, 0, clips=60))
    ]
    assert subject(rows).summary.select("price_accuracy", "clips").rows() == [(0.5, 60), (None, 0)]


def test_a_cheap_engine_that_is_close_only_without_its_failures_is_not_offered():
    shy = run("shy", [1] * 20 + [0] * 140 + [None] * 40, price=0.001)
    for price in (0.01, None):
        found = finding(subject(run("best", [0] * 200, price=price), shy))
        assert found.pick == "best"
        assert "take shy" not in " ".join(found.choice)


def test_an_engine_that_answers_nothing_changes_neither_the_pick_nor_a_verdict():
    sound = run("a", [1] * 6), run("a", [8] * 6, "loud"), run("b", [5] * 6)
    alone = finding(subject(*sound))
    beside = finding(subject(*sound, run("dead", [1] + [None] * 5), run("dead", [1] + [None] * 5, "loud")))
    assert (beside.pick, beside.choice, beside.breaks[1:]) == ("a", alone.choice, alone.breaks)
    assert alone.breaks[0].startswith("a breaks most under loud")


def test_a_pair_names_the_side_that_failed_and_what_that_costs(earmark, tmp_path):
    for name, errors in (("p", [1] * EASY + [4] * HARD), ("q", [0] * EASY + [None] * HARD)):
        pl.DataFrame(run(name, errors)).select("clip_id", "reference", "hypothesis", "status").write_csv(
            tmp_path / f"{name}.csv"
        )
    said = earmark("compare", tmp_path / "p.csv", tmp_path / "q.csv", "--lang", "en", "--methodology", "v1")
    assert "(without 10 unanswered clips)" in said
    assert "and the candidate 10. With those counted as deleted, their WERs are 17.5% and 25.0%." in said


@pytest.mark.parametrize(
    "column", [{"error": [0.0] * 4}, {"error": ["done"] * 4}, {"status": ["no_error"] * 4}, {"error": [1, 0, 0, 10]}]
)
def test_an_empty_answer_stays_an_answer_beside_a_column_that_marks_no_failure(earmark, tmp_path, column):
    pl.DataFrame({"reference": [SAID] * 4, "hypothesis": [SAID] * 3 + [""]} | column).write_csv(tmp_path / "t.csv")
    assert json.loads(earmark("score", tmp_path / "t.csv", "--lang", "en", "--json"))["systems"]["t"]["wer"] == 0.25
