"""Sber SaluteSpeech: streaming over gRPC, async over REST. The API is reported closed since 2026-11-30."""

import asyncio
import re
import ssl
import time
import uuid
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import asynccontextmanager
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from pydantic import Field

from earmark.credentials import Variable, key
from earmark.engines.connections import http_client
from earmark.engines.faults import Fatal, Fault, JobLost, Rejected, Transient, of_connection, of_status, unbilled
from earmark.engines.polling import polled
from earmark.engines.service import Ask, Call, Hosted, Url
from earmark.engines.streaming import Draft, Streaming
from earmark.errors import BadInput
from earmark.workspace import Locate

if TYPE_CHECKING:
    import httpx

LOCALES = {"en": "en-US", "kk": "kk-KZ", "ru": "ru-RU"}
POLLS_PER_S = 4
# A token lasts 30 minutes. Timing it locally works even if this clock differs from Sber's.
TOKEN_USE_S = 25 * 60
EXPIRY_MARGIN_S = 60
# A failed task gives its reason only as free text.
AUDIO_FAULT = re.compile(r"decod|(invalid|unsupported|empty|bad) audio|audio (format|encoding)", re.IGNORECASE)


def _best(utterance: Any) -> str:
    texts = (best.get("normalized_text") or best.get("text", "") for best in utterance.get("results", [])[:1])
    return "".join(texts).strip()


class Sber(Hosted):
    url: Url = "https://smartspeech.sber.ru"
    oauth_url: Url = "https://ngw.devices.sberbank.ru:9443/api/v2/oauth"
    key_variable: Variable = "SBER_AUTH_KEY"  # the authorization key, in base64 as Sber gives it
    scope: Literal["SALUTE_SPEECH_PERS", "SALUTE_SPEECH_CORP", "SALUTE_SPEECH_B2B"] = "SALUTE_SPEECH_PERS"
    ca_file: str | None = None  # PEM roots, trusted by this engine alone and in place of the usual ones
    model: str = "general"

    LANGUAGES: ClassVar[list[str] | None] = list(LOCALES)
    OPERATIONAL = Hosted.OPERATIONAL | {"oauth_url", "scope", "ca_file"}

    def endpoints(self) -> list[str]:
        return [self.url, self.oauth_url]

    def taken_rate_hz(self, rate_hz: int) -> int:
        return min(max(rate_hz, 8_000), 96_000)

    def limit(self, duration_s: float, rate_hz: int) -> str | None:
        return "at most 1 GB" if 2 * duration_s * self.taken_rate_hz(rate_hz) > 10**9 else None

    def _options(self, call: Call) -> dict[str, Any]:
        language = LOCALES[call.language]
        return {"model": self.model, "language": language, "sample_rate": call.rate_hz, "channels_count": 1}

    @asynccontextmanager
    async def _session(self, locate: Locate) -> AsyncIterator["_Session"]:
        try:
            verify = ssl.create_default_context(cafile=locate(self.ca_file)) if self.ca_file else True
        except OSError as error:
            raise BadInput(f"ca_file {self.ca_file} gives no certificate: {error}. Name a PEM file.") from None
        async with http_client(self.url, verify) as speech, http_client(self.oauth_url, verify) as oauth:
            yield _Session(self, speech, oauth)


class _Session:
    """Makes HTTP requests with the one access token that all calls share."""

    def __init__(self, engine: Sber, speech: "httpx.AsyncClient", oauth: "httpx.AsyncClient") -> None:
        self._engine, self._speech, self._oauth, self._key = engine, speech, oauth, key(engine.key_variable)
        self._token, self._good_until, self._renewing = "", 0.0, asyncio.Lock()

    async def token(self, call: Call) -> str:
        async with self._renewing:
            if time.monotonic() >= self._good_until:
                await self._renew()
            call.secrets.add(self._token)
            return self._token

    def refused(self, token: str, message: str, *, billed: bool = False) -> Transient:
        # If several calls are refused with the same token, it is renewed only once.
        if token == self._token:
            self._good_until = 0.0
        return Transient(message, billed=billed)

    async def rest(self, call: Call, method: str, path: str, *, missing: type[Fault] = Fatal, **request: Any) -> Any:
        token = await self.token(call)
        headers = {"Authorization": f"Bearer {token}"} | request.pop("headers", {})
        reply = await self._send(self._speech, method, f"{self._engine.url}/rest/v1/{path}", headers=headers, **request)
        if reply.status_code == 401:
            raise self.refused(token, f"HTTP 401: {reply.text}")
        if reply.status_code == 404:
            raise missing(f"HTTP 404: {reply.text}", billed=False)
        if not reply.is_success:
            raise of_status(reply.status_code, reply.text, reply.headers.get("Retry-After"))
        try:
            return reply.json()
        except ValueError:
            raise Transient(f"HTTP {reply.status_code} without JSON: {reply.text}") from None

    async def _renew(self) -> None:
        headers = {"Authorization": f"Basic {self._key}", "RqUID": str(uuid.uuid4())}
        try:
            reply = await self._send(
                self._oauth, "POST", self._engine.oauth_url, headers=headers, data={"scope": self._engine.scope}
            )
        except Fault as fault:
            raise unbilled(fault) from None
        if not reply.is_success:
            refusal = of_status(reply.status_code, reply.text, reply.headers.get("Retry-After"))
            raise unbilled(refusal, "No token was issued. ")
        try:
            issued = reply.json()
            token, left_s = issued["access_token"], issued["expires_at"] / 1000 - time.time()
        except (ValueError, LookupError, TypeError):
            token = None
        if not (isinstance(token, str) and re.fullmatch(r"[!-~]+", token)):
            # The reply is not quoted, since it may hold a token that would not be redacted.
            raise Transient("The token server's reply lacks access_token or expires_at.", billed=False)
        use_s = min(left_s - EXPIRY_MARGIN_S, TOKEN_USE_S) if left_s > 0 else TOKEN_USE_S
        self._token, self._good_until = token, time.monotonic() + use_s

    async def _send(self, http: "httpx.AsyncClient", method: str, url: str, **request: Any) -> "httpx.Response":
        import httpx

        try:
            return await http.request(method, url, **request)
        except httpx.RequestError as error:
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                remedy = "Set ca_file to a PEM file of the Russian Trusted Root CA."
                raise Fatal(f"The certificate of {url} is not trusted. {remedy}", billed=False) from None
            raise of_connection(error) from None


class SberStreaming(Streaming, Sber):
    NEEDS: ClassVar[dict[str, str]] = {"grpc": "sber", "httpx": "sber"}

    @classmethod
    def drafts(cls, messages: Iterable[Any]) -> Iterator[Draft]:
        final = latest = ""
        for message in messages:
            if "transcription" in message:
                latest = _best(message["transcription"])
                if message["transcription"].get("eou"):
                    final, latest = f"{final} {latest}".strip(), ""
            yield Draft(final, latest)

    @asynccontextmanager
    async def connect(self, locate: Locate) -> AsyncIterator[Ask]:
        from earmark.engines import rpc
        from earmark.engines.sber_messages import METHOD, PCM_S16LE, Request, Response

        on, off = {"enable": True}, {"enable": False}
        fixed = {
            "audio_encoding": PCM_S16LE,
            # Without this, the server ends the stream after the first phrase.
            "enable_multi_utterance": on,
            "enable_partial_results": on,
            "normalization_options": {"enable": on, "profanity_filter": off},
        }

        async def ask(call: Call) -> Any:
            options, token = Request(options=self._options(call) | fixed), await session.token(call)
            stream = recognize(metadata=(("authorization", f"Bearer {token}"),))
            try:
                return await rpc.stream(self, stream, call.live, options, lambda chunk: Request(audio_chunk=chunk))
            except Fatal as fault:
                if isinstance(fault.__cause__, rpc.Error) and fault.__cause__.code().name == "UNAUTHENTICATED":
                    raise session.refused(token, str(fault), billed=fault.billed) from None
                raise

        async with self._session(locate) as session:
            roots = locate(self.ca_file).read_bytes() if self.ca_file else None
            async with rpc.channel(self.url, roots) as channel:
                recognize: Any = channel.stream_stream(METHOD, Request.SerializeToString, Response.FromString)
                yield ask


class SberAsync(Sber):
    """Its response is the list of utterances."""

    timeout_s: float = Field(default=900, gt=0, le=86_400)

    MODE = "async"
    NEEDS: ClassVar[dict[str, str]] = {"httpx": "sber"}

    @classmethod
    def text(cls, response: Any) -> str:
        if not isinstance(response, list) or not all("results" in utterance for utterance in response):
            raise ValueError("The response is no list of utterances.")
        return " ".join(filter(None, (_best(utterance) for utterance in response if utterance.get("eou", True))))

    @asynccontextmanager
    async def connect(self, locate: Locate) -> AsyncIterator[Ask]:
        async with self._session(locate) as session:
            yield polled(partial(self._submit, session), partial(self._poll, session), POLLS_PER_S)

    async def _submit(self, session: _Session, call: Call) -> str:
        audio, headers = call.pcm.astype("<i2").tobytes(), {"Content-Type": f"audio/x-pcm;bit=16;rate={call.rate_hz}"}
        try:
            upload = await session.rest(call, "POST", "data:upload", content=audio, headers=headers)
            file = _field(upload, "request_file_id")
        except Fault as fault:
            # The upload is free; only the recognition task is billed.
            fault.billed = False
            raise
        task = {"request_file_id": file, "options": self._options(call) | {"audio_encoding": "PCM_S16LE"}}
        return _field(await session.rest(call, "POST", "speech:async_recognize", json=task), "id")

    async def _poll(self, session: _Session, call: Call, job: str) -> Any:
        async def get(path: str, **query: str) -> Any:
            try:
                return await session.rest(call, "GET", path, params=query, missing=JobLost)
            except Rejected as fault:
                # A poll carries no audio, so its rejection is not the clip's fault.
                raise Transient(str(fault)) from None

        task = await get("task:get", id=job)
        status = _field(task, "status")
        if status in {"ERROR", "CANCELED"}:
            reason = str(task["result"].get("error", ""))
            raise (Rejected if AUDIO_FAULT.search(reason) else JobLost)(f"The task ended as {status}. {reason}".strip())
        if status != "DONE":
            return None
        utterances = await get("data:download", response_file_id=_field(task, "response_file_id"))
        try:
            self.text(utterances)
        except (ValueError, TypeError, AttributeError):
            raise Transient(f"The task's result holds no transcript: {utterances}") from None
        return utterances


def _field(reply: Any, name: str) -> str:
    result = reply.get("result") if isinstance(reply, dict) else None
    if not (isinstance(result, dict) and result.get(name)):
        raise Transient(f"The reply holds no result.{name}: {reply}")
    return str(result[name])
