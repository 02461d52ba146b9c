"""The presets of Groq, Mistral and OpenRouter, which are all of the kind openai-compatible."""

import asyncio
import json
import tarfile
from pathlib import Path

import pytest
from aiohttp import web
from conftest import REPOSITORY
from providers import KEY, serving
from providers.calling import call, preset
from providers.openai import listening

from earmark.config.study import load_study, preset_models
from earmark.engines.faults import Fatal, Fault, Rejected, Throttled, Transient
from earmark.errors import BadInput
from earmark.runners.tasks import answered

PATHS = {"groq-whisper": "/openai/v1", "mistral-voxtral": "/v1", "openrouter": "/api/v1"}
PROVIDER = '{"data_collection": "deny", "options": {"elevenlabs": {"tag_audio_events": false}}}'


@pytest.fixture(autouse=True)
def keys(monkeypatch):
    for name in ("GROQ", "MISTRAL", "OPENROUTER"):
        monkeypatch.setenv(f"{name}_API_KEY", KEY)


def replying(name, bodies, forms, status=200):
    async def reply(request):
        assert request.headers["Authorization"] == f"Bearer {KEY}"
        forms.append({field: value for field, value in (await request.post()).items() if field != "file"})
        return web.json_response(bodies[(len(forms) - 1) % len(bodies)], status=status)

    return listening(web.post(f"{PATHS[name]}/audio/transcriptions", reply))


def asked(name, bodies, status=200, **changes):
    """Return the forms that the server got, and the outcome of a call for each of its replies."""

    async def run():
        async with replying(name, bodies, forms := [], status) as root:
            engine = preset(name, url=root + PATHS[name], **changes)
            async with engine.connect(Path) as ask:
                return forms, [answered(engine, await ask(call()), 1) for _ in bodies]

    return asyncio.run(run())


def test_real_replies_of_mistral_give_their_recorded_text(shared):
    with tarfile.open(shared / "text/fleurs-ru/raw.tar.gz") as archive:
        ours = (member for member in archive if member.name.startswith("raw/mistral_voxtral/") and member.isfile())
        records = [json.load(archive.extractfile(member)) for member in ours]
    engine, replies = preset("mistral-voxtral"), [record["raw_response"] for record in records]
    _, outcomes = asked("mistral-voxtral", replies, model="voxtral-mini-2602")
    assert [outcome.error for outcome in outcomes] == [None] * 200
    assert [engine.collected(each.response, in_pieces=False) for each in outcomes] == [r["text"] for r in records]
    assert all(0 <= r["duration_sec"] - engine.usage(r["raw_response"]).duration_s < 1.001 for r in records)


@pytest.mark.parametrize(
    ("name", "fields"),
    [
        ("groq-whisper", {"model": "whisper-large-v3-turbo", "response_format": "json"}),
        ("mistral-voxtral", {"model": "voxtral-mini-transcribe-3-0"}),
        (
            "openrouter",
            {"model": "openai/whisper-large-v3", "response_format": "json", "provider": PROVIDER},
        ),
    ],
)
def test_each_gets_only_the_fields_that_its_api_has(name, fields):
    assert asked(name, [{"text": ""}])[0] == [fields | {"language": "ru"}]


@pytest.mark.parametrize(
    ("name", "status", "body", "kind"),
    [
        ("groq-whisper", 400, {"error": {"message": "Over the limit.", "code": "blocked_api_access"}}, Fatal),
        ("groq-whisper", 400, {"error": {"message": "unsupported language: xx"}}, Fatal),
        ("groq-whisper", 400, {"error": {"message": "could not process file"}}, Rejected),
        ("groq-whisper", 429, {"error": {"code": "rate_limit_exceeded"}}, Throttled),
        ("mistral-voxtral", 400, {"object": "error", "type": "invalid_model", "code": "1500"}, Fatal),
        ("mistral-voxtral", 400, {"object": "error", "message": "Got unsupported language `sv`"}, Fatal),
        ("mistral-voxtral", 422, {"detail": [{"loc": ["body", "language"]}]}, Fatal),
        ("openrouter", 400, {"error": {"code": 400, "message": "a/b is not a valid model ID"}}, Fatal),
        ("openrouter", 402, {"error": {"code": 402, "message": "No credits."}}, Fatal),
        ("openrouter", 524, {"error": {"code": 524, "message": "Timed out."}}, Transient),
    ],
)
def test_an_error_that_every_clip_would_get_stops_the_run(name, status, body, kind):
    with pytest.raises(Fault) as raised:
        asked(name, [body], status)
    assert (type(raised.value), raised.value.billed) == (kind, kind is Transient)


def test_a_text_that_stopped_early_is_no_answer():
    bodies = [{"text": "red", "finish_reason": each} for each in (None, "stop", "length", "model_length", "error")]
    assert [bool(each.error) for each in asked("mistral-voxtral", bodies)[1]] == [False, False, True, True, True]


@pytest.mark.parametrize(
    ("name", "changes", "message"),
    [
        ("mistral-voxtral", {"prompt": "A call."}, "does not send `prompt`"),
        ("openrouter", {"diarize": True}, "does not send `diarize`"),
        ("openrouter", {"model": "a/b"}, 'not for model="a/b".*price.amount'),
        ("openrouter", {"price": {"amount": 1, "currency": "EUR"}}, "in USD"),
        ("groq-whisper", {"provider": {"zdr": True}}, "Only OpenRouter"),
    ],
)
def test_settings_that_would_be_ignored_or_mispriced_are_refused(name, changes, message):
    with pytest.raises(BadInput, match=message):
        preset(name, **changes)


def test_groq_bills_at_least_ten_seconds_and_takes_25_mb():
    groq = preset("groq-whisper", model="whisper-large-v3")
    assert groq.price.of(2) == pytest.approx(0.111 / 360)
    assert [groq.limit(each, 16_000) for each in (781, 782)] == [None, "at most 25 MB"]


def test_chirp_takes_a_minute_through_openrouter_too():
    chirp = preset("openrouter", model="google/chirp-3")
    assert [chirp.limit(each, 16_000) for each in (60, 61)] == [None, "at most 60 s"]
    assert preset("openrouter").limit(61, 16_000) is None


def test_each_model_of_a_sweep_has_its_own_price_and_retirement():
    sweep = ["engines=openrouter", "engines.openrouter.model=openai/whisper-1,deepgram/nova-3"]
    engines = load_study(REPOSITORY / "conf", "demo", sweep).engines
    assert {name: (each.price.amount, str(each.notice().retires)) for name, each in engines.items()} == {
        "openrouter-openai-whisper-1": (0.36, "2027-02-26"),
        "openrouter-deepgram-nova-3": (0.258, "None"),
    }


def test_a_bundle_may_name_every_model_that_has_a_list_price():
    assert {"openai/whisper-large-v3", "deepgram/nova-3", "qwen/qwen3-asr-1.7b", "voxtral-mini-2602"} <= preset_models()


def test_openrouter_is_named_in_the_plan_and_its_reported_cost_counts_toward_the_cap(bench, monkeypatch):
    monkeypatch.setattr("earmark.cli.money.dvc_repro_here", lambda *_, **__: bench.stages("plan", "prepare"))
    with serving(replying("openrouter", [{"text": "red", "usage": {"cost": 0.25}}], forms := [])) as root:
        shown = bench.earmark("plan", "engines=openrouter", "conditions=clean", f"engines.openrouter.url={root}/api/v1")
        assert "also heard by OpenRouter" in shown
        assert "AssemblyAI's and xAI's are reported to forbid benchmarking" in shown
        bench.earmark("approve", "--max-cost", "1", "--yes")
        error = bench.earmark("stage", "transcribe", status=1)
    assert "Spent 0.25 USD of the cap of 1 USD" in error
    assert len(forms) == 1
