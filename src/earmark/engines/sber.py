"""Sber SaluteSpeech: streaming over gRPC, async over REST. The API is reported closed since 2026-11-30."""

import asyncio
import re
import ssl
import time
import uuid
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from earmark.credentials import Variable, key
from earmark.engines.connections import http_client
from earmark.engines.faults import Fatal, Fault, JobLost, Rejected, Transient, unbilled
from earmark.engines.rest import Api, Jobs, field
from earmark.engines.service import JOB_TIMEOUT_S, Ask, Call, Hosted, Timeout, Url
from earmark.engines.streaming import Draft, Streaming
from earmark.errors import BadInput
from earmark.workspace import Locate

if TYPE_CHECKING:
    import httpx2

LOCALES = {"en": "en-US", "kk": "kk-KZ", "ru": "ru-RU"}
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
    async def api(self, locate: Locate) -> AsyncIterator["_Session"]:
        try:
            verify = ssl.create_default_context(cafile=locate(self.ca_file)) if self.ca_file else True
        except OSError as error:
            raise BadInput(f"ca_file {self.ca_file} gives no certificate: {error}. Name a PEM file.") from None
        async with http_client(self.url, verify) as speech, http_client(self.oauth_url, verify) as oauth:
            yield _Session(self, speech, oauth)


class _Session(Api):
    """Makes HTTP requests with the one access token that all calls share."""

    def __init__(self, engine: Sber, speech: "httpx2.AsyncClient", oauth: "httpx2.AsyncClient") -> None:
        super().__init__(speech, f"{engine.url}/rest/v1/")
        self._engine, self._oauth, self._key = engine, Api(oauth, engine.oauth_url), key(engine.key_variable)
        self._token, self._good_until, self._renewing = "", 0.0, asyncio.Lock()

    async def token(self) -> str:
        async with self._renewing:
            if time.monotonic() >= self._good_until:
                await self._renew()
                self.secrets.add(self._token)
            return self._token

    def refused(self, token: str, message: str, *, billed: bool = False) -> Transient:
        # If several calls are refused with the same token, it is renewed only once.
        if token == self._token:
            self._good_until = 0.0
        return Transient(message, billed=billed)

    async def request(self, method: str, path: str, **options: Any) -> Any:
        token = await self.token()
        headers = {"Authorization": f"Bearer {token}"} | options.pop("headers", {})
        try:
            return await super().request(method, path, headers=headers, **options)
        except Fault as fault:
            raise self.refused(token, str(fault)) if fault.status == 401 else _explained(fault) from None

    async def _renew(self) -> None:
        headers = {"Authorization": f"Basic {self._key}", "RqUID": str(uuid.uuid4())}
        try:
            issued = await self._oauth.request("POST", "", headers=headers, data={"scope": self._engine.scope})
        except Fault as fault:
            raise unbilled(_explained(fault), "No token was issued. ") from None
        try:
            token, left_s = issued["access_token"], issued["expires_at"] / 1000 - time.time()
        except (LookupError, TypeError):
            token = None
        if not (isinstance(token, str) and re.fullmatch(r"[!-~]+", token)):
            # The reply is not quoted, since it may hold a token that would not be redacted.
            raise Transient("The token server's reply lacks access_token or expires_at.", billed=False)
        use_s = min(left_s - EXPIRY_MARGIN_S, TOKEN_USE_S) if left_s > 0 else TOKEN_USE_S
        self._token, self._good_until = token, time.monotonic() + use_s


def _explained(fault: Fault) -> Fault:
    if "CERTIFICATE_VERIFY_FAILED" not in str(fault):
        return fault
    remedy = "Set ca_file to a PEM file of the Russian Trusted Root CA."
    return Fatal(f"The server's certificate is not trusted. {remedy}", billed=False)


class SberStreaming(Streaming, Sber):
    NEEDS: ClassVar[dict[str, str]] = {"grpc": "sber"}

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
            options, token = Request(options=self._options(call) | fixed), await session.token()
            call.secrets.add(token)
            stream = recognize(metadata=(("authorization", f"Bearer {token}"),))
            try:
                return await rpc.stream(self, stream, call.live, options, lambda chunk: Request(audio_chunk=chunk))
            except Fatal as fault:
                if isinstance(fault.__cause__, rpc.Error) and fault.__cause__.code().name == "UNAUTHENTICATED":
                    raise session.refused(token, str(fault), billed=fault.billed) from None
                raise

        async with self.api(locate) as session:
            roots = locate(self.ca_file).read_bytes() if self.ca_file else None
            async with rpc.channel(self.url, roots) as channel:
                recognize: Any = channel.stream_stream(METHOD, Request.SerializeToString, Response.FromString)
                yield ask


class SberAsync(Sber, Jobs):
    """Its response is the list of utterances."""

    timeout_s: Timeout = JOB_TIMEOUT_S

    @classmethod
    def text(cls, response: Any) -> str:
        if not isinstance(response, list) or not all("results" in utterance for utterance in response):
            raise ValueError("The response is no list of utterances.")
        return " ".join(filter(None, (_best(utterance) for utterance in response if utterance.get("eou", True))))

    async def submit(self, api: Api, call: Call) -> str:
        audio, headers = call.pcm.astype("<i2").tobytes(), {"Content-Type": f"audio/x-pcm;bit=16;rate={call.rate_hz}"}
        file = await api.upload("data:upload", "result", "request_file_id", content=audio, headers=headers)
        task = {"request_file_id": file, "options": self._options(call) | {"audio_encoding": "PCM_S16LE"}}
        return field(await api.request("POST", "speech:async_recognize", json=task), "result", "id")

    async def poll(self, api: Api, call: Call, job: str) -> Any:
        task = await api.about_job("task:get", params={"id": job})
        status = field(task, "result", "status")
        if status in {"ERROR", "CANCELED"}:
            reason = str(task["result"].get("error", ""))
            raise (Rejected if AUDIO_FAULT.search(reason) else JobLost)(f"The task ended as {status}. {reason}".strip())
        if status != "DONE":
            return None
        file = field(task, "result", "response_file_id")
        return await api.about_job("data:download", params={"response_file_id": file})
