"""A price is for certain settings, and other settings need another."""

import json

import pytest
from conftest import REPOSITORY
from providers.calling import engine

from earmark.config.study import PRESETS, load_study
from earmark.errors import BadInput

PRICED = sorted(file.stem for file in (PRESETS / "engines").glob("*.yaml") if "amount:" in file.read_text())
OWN = {"amount": 0.01, "currency": "USD", "per_s": 60, "date": "2026-12-31"}


@pytest.fixture(autouse=True)
def _openais_own_address(monkeypatch):
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)


def overridden(name, *overrides):
    """A preset as the command line changes it."""
    changes = [f"engines={name}", *(f"engines.{name}.{each}" for each in overrides)]
    return load_study(REPOSITORY / "conf", "demo", changes).engines[name]


@pytest.mark.parametrize("name", PRICED)
def test_no_preset_keeps_its_price_for_another_model_or_address(name):
    with pytest.raises(BadInput, match=r'not for model="other", url="https://asr.example.invalid".*price.amount'):
        overridden(name, "model=other", "url=https://asr.example.invalid")


@pytest.mark.parametrize(
    ("name", "overrides", "message"),
    [
        ("deepgram-nova-3", ["keyterms=[cat]"], "not for keyterms=true.*add 0.0013 USD"),
        ("deepgram-nova-3", ["kind=deepgram-live"], 'not for kind="deepgram-live"'),
        ("nexara", ["diarize=true", "price_includes_labels=true"], "not for diarize=true"),
        ("nexara", ["diarize=true", "price.amount=0.72"], "price_includes_labels: true"),
        ("yandex-async", ["model=deferred-general", "price.date=2027-01-01"], "in RUB per 15 s"),
        ("nexara", ["price.covers.modle=a"], "Did you mean 'model'"),
    ],
)
def test_a_setting_that_changes_the_price_needs_one(name, overrides, message):
    with pytest.raises(BadInput, match=message):
        overridden(name, *overrides)


@pytest.mark.parametrize(
    ("name", "overrides", "minute"),
    [
        ("deepgram-nova-3", [], 0.00645),
        ("deepgram-nova-3", ["mip_opt_out=false"], 0.0043),
        ("deepgram-nova-3", ["model=nova-2", "price.amount=0.00645"], 0.00645),
        ("deepgram-nova-3", ["model=nova-2", "price.covers.model=nova-2"], 0.00645),
        ("deepgram-nova-3", ["keyterms=[cat]", f"price={json.dumps(OWN)}"], 0.01),
        ("deepgram-nova-3", ["diarize=true", "price_includes_labels=true", "price.amount=0.02"], 0.02),
        ("yandex-async", ["model=general:rc", "url=http://127.0.0.1:8080"], 0.606),
    ],
)
def test_the_price_is_the_listed_one_for_these_settings_or_the_users_own(name, overrides, minute):
    assert overridden(name, *overrides).price.of(60) == pytest.approx(minute)


def test_an_amount_of_ones_own_is_not_credited_to_the_presets_source():
    assert overridden("nexara", "price.amount=0.2").price.source is None


def test_a_price_of_ones_own_can_name_its_settings():
    with pytest.raises(BadInput, match='not for model="b"'):
        engine(kind="openai", model="b", price=OWN | {"covers": {"model": "a"}})


def test_an_agents_tokens_are_counted_at_the_studys_rates():
    price = OWN | {"per_million_tokens": {"input": 30, "output": 60}}
    agent = engine(kind="agent-openai", model="m", price=price)
    done = {"type": "response.done", "response": {"usage": {"input_tokens": 1000, "output_tokens": 500}}}
    events = [{"type": "message", "text": json.dumps(done)}] * 2 + [{"type": "said", "text": "Hello."}]
    assert agent.reported_cost(agent.price, {"events": events}) == pytest.approx(0.12)
