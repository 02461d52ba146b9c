"""Deepgram's /v1/listen, for files and live."""

import json
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, Any, ClassVar
from urllib.parse import urlencode

from pydantic import Field

from earmark.credentials import Variable, key
from earmark.engines.connections import http_client, socket_opener
from earmark.engines.diarizing import Surcharged
from earmark.engines.faults import Fatal, Fault, Rejected, Transient, of_connection, of_status
from earmark.engines.live import Live, messages_of
from earmark.engines.placeholders import filled_terms
from earmark.engines.service import Ask, Call, Hosted, Url, wav_bytes
from earmark.engines.streaming import Draft, Streaming
from earmark.exchange.providers import deepgram as replies
from earmark.money import Usage, reported
from earmark.turns import Turn, of_segments, of_words
from earmark.workspace import Locate

if TYPE_CHECKING:
    from websockets.asyncio.client import ClientConnection

MAX_FILE_BYTES = 2 * 10**9
UNDECODABLE = 1008
UPLOAD_INTERRUPTED = 422


class Deepgram(Surcharged, Hosted):
    url: Url = "https://api.deepgram.com"
    key_variable: Variable = "DEEPGRAM_API_KEY"
    model: str = "nova-3"
    punctuate: bool = False
    smart_format: bool = False
    numerals: bool = False
    filler_words: bool = False  # keep "uh" and "um", in English
    # A locale such as pt-BR applies to the corpora in its language. Without one, only the language is sent.
    locale: str | None = Field(default=None, pattern=r"^[a-z]{2,3}(-[A-Za-z0-9]+)+$")
    keyterms: list[str] = Field(default=[])
    # Without this, Deepgram may keep the audio and train on it, which also spoils it as a test set.
    mip_opt_out: bool = True

    IDENTITY_IF_SET = frozenset({"filler_words", "locale"})
    OPERATIONAL = Hosted.OPERATIONAL | {"mip_opt_out"}
    SURCHARGES = Surcharged.SURCHARGES | {
        "keyterms": "Key terms are reported to add 0.0013 USD a minute.",
        "mip_opt_out": "Opting out of training is reported to add 50%.",
    }

    def locale_of(self, language: str) -> str:
        return self.locale if self.locale and self.locale.startswith(f"{language}-") else language

    def templates(self) -> list[str]:
        return self.keyterms

    def _query(self, call: Call) -> dict[str, Any]:
        switches = self.model_dump(include={"model", "punctuate", "smart_format", "numerals", "mip_opt_out"})
        labels = {"diarize_model": "latest"} if self.diarize else {}
        fillers = {"filler_words": True} if self.filler_words else {}
        terms = filled_terms(self.keyterms, call.columns)
        return switches | labels | fillers | {"language": self.locale_of(call.language), "keyterm": terms}


def _words(channel: Any) -> list[Turn]:
    words = replies.words(channel)
    if not words and any(best["transcript"].strip() for best in channel["alternatives"][:1]):
        raise ValueError("The transcript comes without its words.")
    return of_segments(words)


class DeepgramFiles(Deepgram):
    NEEDS: ClassVar[dict[str, str]] = {"deepgram": "deepgram"}

    def limit(self, duration_s: float, rate_hz: int) -> str | None:
        return "at most 2 GB" if wav_bytes(duration_s, rate_hz) > MAX_FILE_BYTES else None

    def usage(self, response: Any) -> Usage:
        return Usage(reported(response, "metadata", "duration"))

    @classmethod
    def text(cls, response: Any) -> str:
        return replies.text(response)

    @classmethod
    def turns(cls, response: Any) -> list[Turn]:
        return of_words(_words(response["results"]["channels"][0]))

    @asynccontextmanager
    async def connect(self, locate: Locate) -> AsyncIterator[Ask]:
        import httpx
        from deepgram import AsyncDeepgramClient, DeepgramClientEnvironment
        from deepgram.core.api_error import ApiError
        from deepgram.core.parse_error import ParsingError

        async def ask(call: Call) -> Any:
            try:
                reply = await media.transcribe_file(request=call.wav(), **self._query(call))
            except (ApiError, ParsingError) as error:
                raise _of_reply(error.status_code or 500, error.body, error.headers or {}) from None
            except httpx.RequestError as error:
                raise of_connection(error) from None
            # The SDK's typed copy coerces values and adds fields that the server never sent.
            response = reply._response.json()
            try:
                self.text(response)
            except (LookupError, TypeError, AttributeError):
                raise _of_reply(reply.status_code, response, {}) from None
            return response

        roots = DeepgramClientEnvironment(base=self.url, production=self.url, agent=self.url, agent_rest=self.url)
        async with http_client(self.url) as http:
            sdk = AsyncDeepgramClient(
                api_key=key(self.key_variable), environment=roots, httpx_client=http, max_retries=0
            )
            media = sdk.listen.v1.media.with_raw_response
            yield ask


def _of_reply(status: int, body: object, headers: dict[str, str]) -> Fault:
    if status < 300:
        return Transient(f"HTTP {status} without a transcript: {body}")
    if status == UPLOAD_INTERRUPTED:
        return Transient(f"HTTP {status}: {body}")
    if status == 400 and any(sign in str(body).lower() for sign in ("no such model", "invalid_query_parameter")):
        return Fatal(f"HTTP {status}: {body}", billed=False)
    return of_status(status, body, headers.get("retry-after"))


class DeepgramLive(Streaming, Deepgram):
    """This avoids the SDK, whose socket sends the key to redirects, hides why it was refused, and skips messages."""

    endpointing_ms: int = Field(default=10, ge=1)  # the pause that ends a segment

    NEEDS: ClassVar[dict[str, str]] = {"websockets": "deepgram"}

    @classmethod
    def drafts(cls, messages: Iterable[Any]) -> Iterator[Draft]:
        final = partial = ""
        for message in messages:
            if message.get("type") == "Results":
                partial = "".join(best["transcript"] for best in message["channel"]["alternatives"][:1])
                # `speech_final` only marks a pause, and many finals lack it.
                if message.get("is_final"):
                    final, partial = f"{final} {partial}".strip(), ""
            yield Draft(final, partial)

    @classmethod
    def turns(cls, response: Any) -> list[Turn]:
        messages = (event["message"] for event in response["events"])
        finals = (each for each in messages if each.get("type") == "Results" and each.get("is_final"))
        return of_words(word for final in finals for word in _words(final["channel"]))

    def usage(self, response: Any) -> Usage:
        closing = (each for each in messages_of(response) if each.get("type") == "Metadata")
        return Usage(max((reported(each, "duration") for each in closing), default=0))

    def _path(self, call: Call) -> str:
        query = self._query(call) | {"encoding": "linear16", "sample_rate": call.rate_hz, "channels": 1}
        query |= {"interim_results": True, "endpointing": self.endpointing_ms}
        spelled = {name: json.dumps(value) if isinstance(value, bool) else value for name, value in query.items()}
        return f"/v1/listen?{urlencode(spelled, doseq=True)}"

    @asynccontextmanager
    async def connect(self, locate: Locate) -> AsyncIterator[Ask]:
        from websockets.exceptions import WebSocketException

        headers = {"Authorization": f"Token {key(self.key_variable)}"}
        opened = socket_opener(self.url, additional_headers=headers, open_timeout=None)

        async def ask(call: Call) -> Any:
            socket = await opened(self._path(call))
            try:
                await call.live.duplex(self._send(socket, call.live), self._receive(socket, call.live))
            except WebSocketException as error:
                undecodable = socket.close_code == UNDECODABLE
                raise (Rejected if undecodable else Transient)(f"The stream was cut short: {error}") from None
            finally:
                await socket.close()
            self.check_ended(response := call.live.response())
            return response

        yield ask

    async def _send(self, socket: "ClientConnection", live: Live) -> None:
        async for chunk in live.chunks(self.chunk_ms):
            await socket.send(chunk)
        await socket.send(json.dumps({"type": "CloseStream"}))

    async def _receive(self, socket: "ClientConnection", live: Live) -> None:
        while True:
            frame = await socket.recv()
            try:
                message = json.loads(frame)
                kind = message["type"]
            except (ValueError, LookupError, TypeError):
                kind = "Error"
            if kind == "Error":
                raise Transient(f"The stream carried an error: {frame!s}")
            live.record(message)
            # A server that gives up also sends Metadata, and its close frame then says why.
            if kind == "Metadata" and live.sent_all:
                return
