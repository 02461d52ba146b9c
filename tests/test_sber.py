import asyncio
import ipaddress
import ssl
from datetime import UTC, datetime, timedelta

import grpc
import pytest
from aiohttp import web
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from providers import KEY, Script
from providers.calling import PCM, call, connected, engine, once, preset
from providers.sber import Tasks, asynchronous, streaming

from earmark.engines.faults import Fatal, JobLost, Rejected, Throttled, Transient, Unreachable
from earmark.engines.rpc import as_json
from earmark.engines.sber import SberAsync
from earmark.engines.sber_messages import Request, Response
from earmark.errors import BadInput

both = pytest.mark.parametrize("serve", [streaming, asynchronous])


@pytest.fixture(autouse=True)
def _key(monkeypatch):
    monkeypatch.setenv("SBER_AUTH_KEY", KEY)


def test_requests_have_the_bytes_that_the_field_numbers_give():
    on, off = {"enable": True}, {"enable": False}
    options = {"audio_encoding": 1, "sample_rate": 16_000, "channels_count": 1, "language": "ru", "model": "m"}
    options |= {"enable_multi_utterance": on, "enable_partial_results": on}
    options |= {"normalization_options": {"enable": on, "profanity_filter": off}}
    wire = "0a1e 0801 10807d 1801 22027275 2a016d 32020801 3a020801 6a06 0a020801 1200"
    assert Request(options=options).SerializeToString() == bytes.fromhex(wire)
    assert Request(audio_chunk=b"\1\2").SerializeToString() == bytes.fromhex("1202 0102")


def test_a_response_is_read_by_its_field_numbers():
    wire = "0a15 120f 0a0161 120141 22020802 2a030a0161 1801 2001"
    best = {"text": "a", "normalized_text": "A", "end": "2s", "word_alignments": [{"word": "a"}]}
    expected = {"transcription": {"results": [best], "eou": True, "eou_reason": 1}}
    assert as_json(Response.FromString(bytes.fromhex(wire))) == expected


def test_each_utterance_gives_one_text():
    first = {"results": [{"text": "one", "normalized_text": "1"}, {"text": "won"}], "eou": True}
    assert SberAsync.text([first, {"results": []}, {"results": [{"text": "cat"}]}]) == "1 cat"
    with pytest.raises(ValueError, match="no list of utterances"):
        SberAsync.text({"status": 500})


@both
@pytest.mark.slow
def test_concurrent_calls_share_one_token_which_is_a_secret_of_each(serve):
    script, calls = Script(), [call() for _ in range(3)]

    async def run():
        async with connected(serve(script)) as (adapter, ask):
            return set(map(adapter.text, await asyncio.gather(*map(ask, calls))))

    assert asyncio.run(run()) == {"красный кот and one dog"}
    (token,) = script.tokens
    assert [made.secrets for made in calls] == [{token}] * 3
    heard = script.calls[0]
    assert (heard.model, heard.language, heard.rate_hz, heard.pcm) == ("general", "ru-RU", 16_000, PCM.tobytes())


def test_a_token_is_renewed_before_it_expires():
    script = Script()

    async def run():
        async with connected(streaming(script, life_s=30)) as (_, ask):
            await ask(call())
            await ask(call())

    asyncio.run(run())
    assert (len(script.tokens), len(script.calls)) == (2, 2)


@both
def test_a_refused_token_costs_nothing_and_is_renewed(serve):
    script = Script("expired-token")

    async def run():
        async with connected(serve(script)) as (adapter, ask):
            with pytest.raises(Transient) as caught:
                await ask(call())
            return caught.value.billed, adapter.text(await ask(call()))

    assert asyncio.run(run()) == (False, "красный кот and one dog")
    assert len(script.tokens) == 2


@pytest.mark.parametrize(
    ("serve", "act", "kind", "billed"),
    [
        (streaming, "bad-key", Fatal, False),
        (streaming, "no-funds", Fatal, False),
        (streaming, "early-close", Transient, True),
        (asynchronous, "rate-limit", Throttled, False),
        (asynchronous, "drop", Transient, True),
        (asynchronous, "early-close", Transient, True),
        (asynchronous, "error-in-200", JobLost, True),
    ],
)
def test_a_failure_is_one_call_and_says_whether_it_may_cost(serve, act, kind, billed):
    script = Script(act)
    with pytest.raises(kind) as caught:
        once(serve(script))
    assert (caught.type, caught.value.billed, len(script.calls)) == (kind, billed, 1)


@pytest.mark.slow
def test_a_stored_job_is_fetched_without_sending_audio():
    script, jobs = Script(), []

    async def run():
        async with connected(asynchronous(script)) as (adapter, ask):
            await ask(call(jobs=jobs))
            with pytest.raises(JobLost):
                await ask(call(job="expired"))
            return adapter.text(await ask(call(job=jobs[0])))

    assert (asyncio.run(run()), len(script.calls)) == ("красный кот and one dog", 1)


def test_a_job_that_failed_on_its_audio_is_not_submitted_again(monkeypatch):
    async def failed(self, request):
        return web.json_response({"result": {"status": "ERROR", "error": "cannot decode the file"}})

    monkeypatch.setattr(Tasks, "get", failed)
    with pytest.raises(Rejected, match="cannot decode"):
        once(asynchronous(Script()))


def certified(file):
    """Writes a certificate for 127.0.0.1 that is its own root, and returns it as HTTP and gRPC servers take it."""
    private, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string(f"CN={file.stem}")
    builder = x509.CertificateBuilder(name, name, private.public_key(), 1, now - timedelta(1), now + timedelta(1))
    host = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    pem = serialization.Encoding.PEM
    public = builder.add_extension(host, critical=False).sign(private, hashes.SHA256()).public_bytes(pem)
    secret = private.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    file.write_bytes(public)
    file.with_suffix(".key").write_bytes(secret)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(file, file.with_suffix(".key"))
    return {"tls": tls, "credentials": grpc.ssl_server_credentials([(secret, public)])}


def test_only_the_roots_in_the_ca_file_are_trusted(tmp_path):
    ours, other, ca_file = certified(tmp_path / "a.pem"), certified(tmp_path / "b.pem"), str(tmp_path / "a.pem")
    assert once(streaming(Script(), **ours), ca_file=ca_file)[0] == "красный кот and one dog"
    script = Script()
    with pytest.raises(Fatal, match="Set ca_file"):
        once(streaming(script, **ours))
    with pytest.raises(Unreachable):
        once(streaming(script, ours["tls"], other["credentials"]), ca_file=ca_file)
    assert script.calls == []


@both
def test_a_missing_ca_file_is_named(serve):
    with pytest.raises(BadInput, match=r"ca_file absent\.pem"):
        once(serve(Script()), ca_file="absent.pem")


@pytest.mark.parametrize("name", ["sber-streaming", "sber-async"])
def test_how_one_signs_in_is_no_part_of_the_identity(name):
    other = engine(kind=name, ca_file="root.pem", scope="SALUTE_SPEECH_CORP", oauth_url="https://sign-in.invalid")
    assert other.identity() == preset(name).identity()
    assert other.endpoints() == ["https://smartspeech.sber.ru", "https://sign-in.invalid"]
