import json
import logging
import tarfile
from contextlib import asynccontextmanager
from dataclasses import replace

import pytest
from aiohttp import web
from providers import KEY, Script, deepgram
from providers.calling import PCM, call, engine, once, preset
from providers.deepgram import files, live, results
from providers.sockets import http_port

from earmark.engines.deepgram import DeepgramFiles, DeepgramLive
from earmark.engines.faults import Fatal, Rejected, Throttled, Transient

both = pytest.mark.parametrize("serve", [files, live])


@pytest.fixture(autouse=True)
def _key(monkeypatch):
    monkeypatch.setenv("DEEPGRAM_API_KEY", KEY)


def test_real_replies_give_their_recorded_text(shared):
    with tarfile.open(shared / "text/fleurs-ru/raw.tar.gz") as archive:
        records = [json.load(archive.extractfile(file)) for file in archive if file.name.startswith("raw/deepgram/")]
    assert len(records) == 200
    assert [DeepgramFiles.text(record["raw_response"]) for record in records] == [record["text"] for record in records]


@both
def test_a_call_names_its_settings_and_opts_out_of_training(serve):
    script = Script()
    assert once(serve(script), keyterms=["red cat", "кот"], numerals=True)[0] == "красный кот and one dog"
    (heard,) = script.calls
    assert (heard.model, heard.language, heard.rate_hz, heard.pcm) == ("nova-3", "ru", 16_000, PCM.tobytes())
    assert [heard.query[name] for name in ("mip_opt_out", "numerals", "punctuate")] == ["true", "true", "false"]
    assert heard.query.getall("keyterm") == ["red cat", "кот"]


def test_a_reply_is_stored_as_it_came():
    best = {"transcript": "", "confidence": 1, "words": []}
    metadata = {"request_id": "r-1", "duration": 0.15, "channels": 1}
    sent = {"metadata": metadata, "results": {"channels": [{"alternatives": [best]}]}}
    assert json.dumps(once(files(Script("empty")))[1]) == json.dumps(sent)


def test_every_final_is_joined_and_an_interim_replaces_the_last():
    messages = [results("a"), results("b"), results("c", final=True), {"type": "UtteranceEnd"}, results("d")]
    messages += [results("", final=True), results("e", final=True, pause=True)]
    drafts = [("", "a"), ("", "b"), ("c", ""), ("c", ""), ("c", "d"), ("c", ""), ("c e", "")]
    assert list(DeepgramLive.drafts(messages)) == drafts


@pytest.mark.parametrize(
    ("serve", "act", "kind", "billed"),
    [
        (files, "error-in-200", Transient, True),
        (files, "early-close", Transient, True),
        (files, "drop", Transient, True),
        (files, "bad-audio", Rejected, False),
        (live, "error-in-200", Transient, True),
        (live, "early-close", Transient, True),
        (live, "drop", Transient, True),
        (live, "bad-audio", Rejected, True),
        (live, "no-funds", Fatal, False),
    ],
)
def test_a_failure_is_one_call_and_says_whether_it_may_cost(serve, act, kind, billed):
    script = Script(act)
    with pytest.raises(kind) as caught:
        once(serve(script))
    assert (caught.type, caught.value.billed, len(script.calls)) == (kind, billed, 1)


@both
def test_a_rate_limit_carries_its_retry_after(serve):
    with pytest.raises(Throttled) as caught:
        once(serve(Script("rate-limit")))
    assert (caught.value.retry_after_s, caught.value.billed) == (1, False)


@both
def test_an_unknown_model_stops_the_run(serve):
    with pytest.raises(Fatal, match="No such model"):
        once(serve(Script()), model="absent")


@both
def test_a_redirect_is_not_followed(serve):
    script = Script()

    @asynccontextmanager
    async def redirecting():
        async def redirect(request):
            scheme = "ws" if serve is live else "http"
            raise web.HTTPTemporaryRedirect(served["url"].replace("http", scheme) + request.path_qs)

        async with serve(script) as served, http_port([web.route("*", "/v1/listen", redirect)]) as url:
            yield served | {"url": url}

    with pytest.raises(Fatal, match="307"):
        once(redirecting())
    assert script.calls == []


@both
def test_a_debug_log_holds_no_key(serve, caplog):
    caplog.set_level(logging.DEBUG)
    once(serve(Script()))
    assert KEY not in caplog.text


@pytest.mark.parametrize(
    ("status", "code", "kind", "billed"),
    [(422, "ASR_UNPROCESSABLE_ENTITY", Transient, True), (400, "INVALID_QUERY_PARAMETER", Fatal, False)],
)
def test_an_interrupted_upload_is_retried_and_a_refused_setting_stops_the_run(monkeypatch, status, code, kind, billed):
    monkeypatch.setitem(deepgram.REFUSALS, "bad-audio", (status, code))
    with pytest.raises(kind) as caught:
        once(files(Script("bad-audio")))
    assert (caught.type, caught.value.billed) == (kind, billed)


def test_a_stream_that_ends_on_an_interim_is_a_failure(monkeypatch):
    async def gives_up(request, socket, heard):
        await socket.send_json(results("and won"))
        await socket.send_json({"type": "Metadata", "duration": 0.1})

    monkeypatch.setattr(deepgram, "last_segment", gives_up)
    with pytest.raises(Transient, match="never became final"):
        once(live(Script()))


@both
def test_filler_words_and_a_locale_are_sent_and_change_the_identity_only_when_set(serve):
    script, settings = Script(), {"filler_words": True, "locale": "en-GB"}
    for language, given in (("en", settings), ("ru", settings), ("en", {})):
        once(serve(script), replace(call(), language=language), **given)
    sent = [(heard.language, heard.query.get("filler_words")) for heard in script.calls]
    assert sent == [("en-GB", "true"), ("ru", "true"), ("en", None)]
    plain = engine(kind="deepgram").identity()
    assert plain.keys().isdisjoint(settings)
    assert engine(kind="deepgram", **settings).identity() == plain | settings


@both
def test_a_reply_reports_the_length_that_is_billed(serve):
    adapter = engine(kind="deepgram" if serve is files else "deepgram-live")
    assert adapter.usage(once(serve(Script()))[1]).duration_s == 0.15


def test_opting_in_asks_for_no_clip_again():
    assert engine(kind="deepgram", mip_opt_out=False).identity() == engine(kind="deepgram").identity()


def test_a_file_may_hold_2_gb():
    assert [engine(kind="deepgram").limit(s, 16_000) for s in (62_499, 62_500)] == [None, "at most 2 GB"]


def test_presets_are_billed_by_the_second():
    costs = [preset(name).price.of(29.2) for name in ("deepgram-nova-3", "deepgram-nova-3-live")]
    assert costs == pytest.approx([0.003225, 0.0036])
