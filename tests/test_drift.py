"""`earmark drift`, against a paid provider on loopback that counts its calls."""

import json
from datetime import timedelta

import polars as pl
import pytest
from aiohttp import web
from office import PEOPLE, Provider, holding, office_fixture  # noqa: F401
from scripted import without_dvc

from earmark import cli
from earmark.analysis.comparison import Statistics
from earmark.cli import money
from earmark.results.drift import Repeat
from earmark.results.result import Result
from earmark.views.takes import disagreements

pytestmark = pytest.mark.slow
STAGES = "plan", "prepare", "transcribe", "score"


@pytest.fixture
def says(monkeypatch):
    """What the provider writes for each person. By default that is the reference; None refuses the audio."""
    texts, answer = {}, Provider.answer

    async def changed(self, request):
        if (response := await answer(self, request)).status != 200:
            return response
        words = [texts.get(name, f"said{name}") for name in self.heard[-1]]
        if None in words:
            return web.json_response({"error": {"message": "Audio file is corrupted"}}, status=400)
        return web.json_response({"text": " ".join(words)})

    monkeypatch.setattr(Provider, "answer", changed)
    monkeypatch.setattr(money, "dvc_repro_here", without_dvc)
    return texts


@pytest.fixture
def team(says, office):
    return office


def study(team):
    team.earmark("approve", "--max-cost", 100, "--yes")
    team.stages(*STAGES)
    team.provider.calls()


def approve(team, *options, cap=100, status=0):
    return team.earmark("approve", "--drift", *options, "--max-cost", cap, "--yes", status=status)


def drift(team, capsys, monkeypatch, *options):
    """Return the status and both streams."""
    monkeypatch.setattr("sys.argv", ["earmark", "drift", *map(str, options)])
    capsys.readouterr()
    with pytest.raises(SystemExit) as stopped:
        cli.main()
    return stopped.value.code, *capsys.readouterr()


def test_each_check_needs_its_own_approval_and_really_asks_again(team):
    study(team)
    refusal = team.earmark("drift", "--clips", 3, status=2)
    assert "for about 3.00 USD" in refusal
    assert "`earmark approve --drift --clips 3 --max-cost AMOUNT`" in refusal
    assert "above the cap" in approve(team, "--clips", 3, cap=2.5, status=1)
    assert "Next: `earmark drift --clips 3`" in team.earmark("approve", "--max-cost", 3, "--yes")
    assert "for another plan" in team.earmark("drift", "--clips", 4, status=2)
    assert team.provider.calls() == []
    assert "paid/clean on calls: 0 of 3 answers changed." in team.earmark("drift", "--clips", 3)
    assert len(subset := sorted(team.provider.calls())) == 3
    assert "Nothing needs an approval" in team.earmark("approve", "--max-cost", 3, "--yes")
    assert "has been used" in team.earmark("drift", "--clips", 3, status=2)
    approve(team, "--clips", 3)
    assert "Raise --clips" in team.earmark("drift", "--clips", 3, "--margin", 1, status=3)
    assert sorted(team.provider.calls()) == subset
    approve(team)
    assert "Gate: no worse" in team.earmark("drift", "--margin", 1)
    assert len(team.provider.calls()) == 6


def test_an_interrupted_check_resumes_under_its_cap_unless_it_is_old(team, monkeypatch):
    study(team)
    for days, calls in ((5, 4), (0, 6)):
        monkeypatch.setattr("earmark.pipeline.drift.RESUMES_WITHIN", timedelta(days=days))
        approve(team, cap=6)
        team.provider.limit = 2
        assert "Every answer so far is kept" in team.earmark("drift", status=2)
        assert len(team.provider.calls()) == 2
        team.provider.limit = None
        if not days:
            approve(team, cap=6)
        said = team.earmark("drift")
        assert "0 of 6 answers changed" in said
        assert ("was interrupted" in said, len(team.provider.calls())) == (bool(days), calls)


def test_a_resumed_check_asks_again_where_an_outage_failed(team, says, monkeypatch):
    study(team)
    monkeypatch.setattr("earmark.runners.dispatch.FAILED_CLIPS_IN_A_ROW", 4)
    says.update(dict.fromkeys(PEOPLE))
    approve(team, cap=6)
    assert "4 clips in a row failed" in team.earmark("drift", status=2)
    team.provider.calls()
    says.clear()
    assert "6.00 USD" in approve(team, cap=5, status=1)
    assert "0 of 6 answers changed" in team.earmark("drift", "--margin", 1)
    assert len(team.provider.calls()) == 6


def test_a_regression_fails_and_its_answers_are_sealed_and_erased_but_never_scored(team, says, capsys, monkeypatch):
    study(team)
    says.update({name: f"drifted{name}" for name in PEOPLE})
    approve(team)
    status, said, _ = drift(team, capsys, monkeypatch, "--margin", 1)
    assert status == 1
    assert "6 of 6 answers changed.\nOn 6 clips, the WER went from 0.0% to 100.0%" in said
    assert "Gate: regression" in said
    team.stages(*STAGES)
    assert (team.run()["wer"], team.run()["spent"], len(team.provider.calls())) == (0, 6, 6)
    (sealed,) = holding(team.root / "data", "driftedAdaeze")
    assert sealed.startswith("answers/calls/")
    assert (team.root / f"data/{sealed}.dvc").exists()
    team.earmark("forget", "--speaker", "Adaeze", "--yes")
    assert holding(team.root, "driftedAdaeze") == []
    assert holding(team.root / "data", "driftedBronwen")


def test_failures_count_against_the_engine_and_a_new_price_counts_at_once(team, says, capsys, monkeypatch):
    study(team)
    team.edit("conf/study/calls.yaml", "amount: 60", "amount: 120")
    assert "12.00 USD" in approve(team, cap=6, status=1)
    says["Adaeze"] = None
    approve(team)
    status, said, error = drift(team, capsys, monkeypatch, "--json")
    (run,) = json.loads(said)["runs"]
    assert (status, run["changed"], run["failed"], run["gate"]["delta"]) == (3, 0, 1, 1 / 6)
    assert "failed on 1 clip" in error
    says.update(dict.fromkeys(PEOPLE))
    approve(team)
    assert "failed on 6 clips" in team.earmark("drift", status=3)
    team.edit("conf/study/calls.yaml", 'revision: "1"', 'revision: "2"')
    assert "Run `earmark run` first" in team.earmark("drift", status=2)


def test_clips_with_no_reference_are_only_counted(team, says, capsys, monkeypatch):
    table = team.root / "../audio/clips.tsv"
    table.write_text("audio\ttext\tspeaker\n" + "".join(f"clip{at}x.wav\t\t{PEOPLE[at]}\n" for at in range(6)))
    team.edit("conf/study/calls.yaml", "language: en}", "language: en, blank: untranscribed}")
    team.edit("conf/study/calls.yaml", "concurrency: 1,", "concurrency: 1, takes: 2,")
    study(team)
    says["Dagny"] = "other words"
    approve(team)
    status, said, error = drift(team, capsys, monkeypatch, "--margin", 1)
    assert (status, len(team.provider.calls())) == (3, 6)
    assert "1 of 6 answers changed.\n6 clips have no reference" in said
    assert "WER" not in said
    assert "whether for the worse" in error
    approve(team)
    assert "whether for the worse" in team.earmark("drift", status=3)


def test_joined_clips_are_asked_once_and_silence_not_at_all(team, says):
    more = "conditions:\n  pairs: {kind: join, clips: 2}\n  quiet: {kind: silence-only}\n"
    team.study("calls", more=more)
    study(team)
    approve(team, "--clips", 1)
    runs = json.loads(team.earmark("drift", "--clips", 1, "--json"))["runs"]
    assert {run["condition"]: (run["compared"], run["changed"]) for run in runs} == {"clean": (1, 0), "pairs": (2, 0)}
    assert len(team.provider.calls()) == 2


def test_a_study_of_local_engines_is_refused(bench):
    bench.stages()
    assert "no hosted recognizer" in bench.earmark("drift", status=2)


def test_the_finding_mentions_a_later_take_only_if_it_disagrees(team, says):
    study(team)
    says.update({"Adaeze": "other", "Dagny": "other"})
    team.edit("conf/study/calls.yaml", "concurrency: 1,", "concurrency: 1, takes: 2,")
    study(team)
    result = Result.read(team.root / "data/scores")
    (sentence,) = disagreements(result, "calls", "clean")
    assert sentence.startswith("A later take disagrees: paid has a WER of 0.0%, and paid-take-2 has 33.3%")
    same = result.every_clip.with_columns(hypothesis="reference", errors=0)
    assert disagreements(result.with_clips(same), "calls", "clean") == []
    bare = result.every_clip.with_columns(errors=pl.lit(None, pl.Int64))
    assert "differs from paid in 2 of 6 answers" in disagreements(result.with_clips(bare), "calls", "clean")[0]


def side(errors, text):
    same = {"engine": "e", "condition": "clean", "corpus": "c", "reference": "r", "ref_words": 20, "attempt": text}
    same |= dict.fromkeys(["signature", "mode", "machine", "turns"], "x") | {"hypothesis": text}
    return pl.DataFrame(
        [same | {"clip_id": str(at), "speaker": str(at), "errors": count} for at, count in enumerate(errors)]
    )


def test_an_engine_that_varies_passes_unless_it_also_fails_where_nothing_can_be_scored():
    first, new = side([2] * 100, "one"), side([1, 3] * 50, "another")
    run = Repeat(first, new, whole=False).figures(0.02, Statistics())
    assert (run["changed"], run["delta"], run["outcome"]) == (100, 0, "no worse")
    last = pl.when(pl.col("clip_id") != "99")
    new = new.with_columns(last.then(pl.col("reference", "hypothesis", "errors")))
    assert Repeat(first, new, whole=False).figures(0.02, Statistics())["outcome"] == "too little data to tell"


@pytest.mark.parametrize(("errors", "outcome"), [(2, "too little data to tell"), (5, "regression")])
def test_failures_alone_are_no_regression(errors, outcome):
    answered = pl.when(pl.col("clip_id").cast(int) >= 30)
    new = side([errors] * 100, "another").with_columns(answered.then(pl.col("hypothesis", "errors")))
    assert Repeat(side([2] * 100, "one"), new, whole=False).figures(0.02, Statistics())["outcome"] == outcome
