"""A hosted engine's retirement date, reported terms and further listeners."""

import datetime
import os
import re

import pytest
from providers.calling import engine

from earmark.engines.nexara import Nexara

OWN = """ours:
  kind: openai
  url: https://api.asr.invalid/v1
  model: old
  price: free
  retires: {old: "2020-01-31", new: "2999-01-31"}
  terms: {asr.invalid: Benchmarks are reported to be forbidden.}
  also_heard_by: {asr.invalid: a reseller}
"""
TERMS = "The terms of ours, at second hand and not legal advice: Benchmarks are reported to be forbidden."


def test_a_plan_shows_the_notices_of_the_engines_that_have_something_left(bench, monkeypatch):
    monkeypatch.setattr("earmark.cli.money.dvc_repro_here", lambda *_, **__: bench.stages("plan", "prepare"))
    (bench.root / "conf/engines").mkdir(exist_ok=True)
    (bench.root / "conf/engines/ours.yaml").write_text(OWN)

    shown = " ".join(bench.earmark("plan", "engines=ours", "conditions=clean").split())
    assert "ours was reported to retire on 2020-01-31. That date has passed" in shown
    assert TERMS in shown
    assert "The audio for ours is also heard by a reseller." in shown
    assert "retire" not in (bench.root / "data/plan/transcribe.json").read_text()

    shown = bench.earmark("plan", "engines.ours.model=new", "engines.ours.url=https://notasr.invalid")
    assert "ours is reported to retire on 2999-01-31." in shown
    assert "terms" not in shown
    assert "heard" not in shown


@pytest.mark.parametrize(
    ("settings", "notice"),
    [
        ({"model": "other"}, (None, "No.", "X")),
        ({"url": "https://eu.asr.invalid"}, (datetime.date(2030, 1, 2), "No.", "X")),
        ({"url": "https://asr.invalid.other.invalid"}, (datetime.date(2030, 1, 2), None, "X")),
        ({"model": "other", "retires": "2031-01-01"}, (datetime.date(2031, 1, 1), "No.", "X")),
    ],
)
def test_a_notice_holds_for_its_model_and_domain_and_changes_no_identity(settings, notice):
    plain = {"kind": "openai", "model": "old", "url": "https://asr.invalid"} | settings
    noted = engine(**{"retires": {"old": "2030-01-02"}, "terms": {"asr.invalid": "No."}, "also_heard_by": "X"} | plain)
    assert noted.notice() == notice
    bare = engine(**plain | {"retires": None})
    assert (noted.identity(), noted.model_dump()) == (bare.identity(), bare.model_dump())


def test_a_plugins_own_setting_called_terms_stays_in_its_identity():
    class Plugin(Nexara):
        terms: str

    plugin = Plugin(kind="plugin", terms="cat, dog")
    assert plugin.identity()["terms"] == "cat, dog"
    assert plugin.notice().terms is None


def test_the_study_of_providers_is_priced_with_no_key_and_shows_their_terms(bench, monkeypatch):
    monkeypatch.setattr("earmark.cli.money.dvc_repro_here", lambda *_, **__: bench.stages("plan", "prepare"))
    for name in [name for name in os.environ if name.endswith(("_KEY", "_CREDENTIALS", "_BASE_URL"))]:
        monkeypatch.delenv(name)
    shown = bench.earmark("plan", "study=providers", "corpora.demo.clips=2")
    costs = dict(re.findall(r"^ ?(\S+) +(?:batch|async) +0 +4 +\S+ +(\S+) USD", shown, re.MULTILINE))
    assert len(costs) == 10
    # Groq bills each of the four calls as 10 s, at 0.04 USD an hour.
    assert costs["groq-whisper"] == "0.00045"
    assert re.findall(r"The terms of (\S+), at second hand", shown) == ["assemblyai", "azure-fast", "google-chirp"]
