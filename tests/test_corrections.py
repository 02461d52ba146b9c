"""Sentences and groups that choose among many comparisons are corrected for their number."""

import json

import numpy as np
import polars as pl
import pytest
from reports import SAID
from test_failures import finding, run, subject

from earmark.analysis.comparison import Statistics, paired, shown_verdict
from earmark.analysis.ranking import ranking, reversals
from earmark.views.report.document import Document

# Six of the speakers have more errors, so alone this is significant at p = 1/32.
BORDERLINE = [4] * 6 + [1] * 14


def test_a_verdict_that_is_one_of_many_is_marked_and_not_in_the_finding():
    alone = subject(run("e", [1] * 20), run("e", BORDERLINE, "loud"))
    assert finding(alone).breaks[0].startswith("e breaks most under loud")
    quiet = [run("e", [1] * 20, f"quiet-{at}") for at in range(7)]
    among = subject(run("e", [1] * 20), run("e", BORDERLINE, "loud"), *quiet)
    row = among.summary.row(1, named=True)
    assert (row["verdict"], shown_verdict(row)) == ("clearly worse", "clearly worse (may be chance)")
    (sentence,) = finding(among).breaks
    assert "loud" not in sentence
    assert "cannot show that any one condition makes e clearly worse" in sentence
    assert "clearly worse (may be chance)" in Document(among).markdown("earmark report")


def test_a_gap_that_is_one_of_many_parts_no_tie_group():
    assert subject(run("a", [1] * 20), run("b", BORDERLINE)).ranked["tie_group"].to_list() == [1, 2]
    among = subject(run("a", [1] * 20), run("b", BORDERLINE), run("c", [1] * 20), run("d", [9] * 20))
    assert among.ranked.select("engine", "tie_group").rows() == [("a", 1), ("c", 1), ("b", 1), ("d", 2)]


def test_another_leader_under_one_of_many_conditions_is_not_named():
    runs = [run("a", [1] * 20), run("b", [1] * 20), run("a", BORDERLINE, "loud"), run("b", [1] * 20, "loud")]
    assert "Under loud, b is ahead of a" in finding(subject(*runs)).breaks[-1]
    runs += [run(engine, [1] * 20, "quiet") for engine in "ab"]
    assert "loud" not in " ".join(finding(subject(*runs)).breaks)


def test_tie_groups_read_in_order_and_an_engine_shown_to_be_worse_is_never_picked():
    steady, erratic = run("steady", [2] * 20, price=0.001), run("erratic", [1] * 18 + [20] * 2, price=0.02)
    result = subject(run("best", [1] * 20, price=0.01), steady, erratic, run("bad", [9] * 20))
    assert result.ranked.select("engine", "tie_group").rows() == [
        ("best", 1),
        ("steady", 1),
        ("erratic", 1),
        ("bad", 2),
    ]
    found = finding(result)
    assert found.pick == "best"
    assert found.choice[0].endswith("the data cannot tell it from erratic.")


def test_tie_groups_never_go_down_along_a_ranking():
    rng = np.random.default_rng(0)
    runs = [run(f"e{at}", rng.poisson(0.3 * at * rng.lognormal(0, at % 3 / 2, 14))) for at in range(12)]
    groups = subject(*runs).ranked["tie_group"]
    assert groups.is_sorted()
    assert groups.max() > 1


def test_the_slices_of_a_pair_are_corrected(earmark, tmp_path):
    for name, counts in (("old", [1] * 20), ("new", BORDERLINE)):
        rows = [
            {"id": at, "reference": SAID, "hypothesis": row["hypothesis"], "duration": 1 if at < 10 else 20}
            for at, row in enumerate(run(name, counts))
        ]
        pl.DataFrame(rows).write_csv(tmp_path / f"{name}.csv")
    arguments = "compare", tmp_path / "old.csv", tmp_path / "new.csv", "--lang", "en", "--by", "duration"
    (pair,) = json.loads(earmark(*arguments, "--json"))["pairs"]
    assert [(part["p_holm"], part["may_be_chance"]) for part in pair["slices"]] == [(1 / 16, True), (1, False)]
    assert "(may be chance)" in earmark(*arguments)


def test_an_engine_that_beats_every_other_is_the_pick_with_six_speakers():
    assert finding(subject(run("a", [1] * 6), run("b", [5] * 6), run("c", [9] * 6))).pick == "a"


def test_an_engine_far_behind_on_few_speakers_is_not_said_to_be_as_good():
    runs = run("a", [1] * 6, price=0.01), run("b", [1] * 5 + [2], price=0.02), run("c", [9] * 6, price=0.001)
    said = " ".join(finding(subject(*runs)).choice)
    assert "cannot tell it from b. With 3 engines compared, the data cannot confirm its lead over c." in said
    assert "may be as good" not in said


def test_a_large_effect_on_many_speakers_survives_any_number_of_comparisons():
    change = paired(np.full(40, 8), np.full(40, 10), [None] * 40, Statistics())
    assert change.p_value == pytest.approx(2 * np.exp(-20))


@pytest.mark.slow
def test_equal_engines_seldom_clearly_change_places_between_corpora():
    rng, clear = np.random.default_rng(0), 0
    for _ in range(12):
        clips = pl.concat(
            pl.DataFrame(
                {"corpus": corpus, "condition": "clean", "engine": f"e{at}", "in_base": True, "ref_words": 100}
                | {"clip_id": range(12), "speaker": list("abcdefghijkl"), "errors": rng.poisson(10, 12)}
            )
            for corpus in "ab"
            for at in range(12)
        )
        summary = clips.group_by("corpus", "condition", "engine").agg(wer=pl.sum("errors") / pl.sum("ref_words"))
        (swap,) = reversals(ranking(summary, clips, Statistics()), clips, Statistics())
        clear += swap.clear
    assert clear == 0


def test_of_two_engines_with_the_same_wer_the_name_does_not_decide_the_pick():
    assert finding(subject(run("a", [0, 2] * 6, price=0.02), run("b", [2, 0] * 6, price=0.01))).pick == "b"
