"""Deepgram's /v1/listen, for files and live."""

from collections.abc import Iterable, Iterator
from typing import Any

from pydantic import Field

from earmark.credentials import Variable, key
from earmark.engines.base import TakesKeyterms
from earmark.engines.diarizing import Surcharged
from earmark.engines.faults import Fatal, Fault, Rejected, Transient
from earmark.engines.live import messages_of
from earmark.engines.placeholders import filled_terms
from earmark.engines.rest import Api, Batch
from earmark.engines.service import Call, Hosted, Url, wav_bytes
from earmark.engines.sockets import Socket, SocketStream, with_query
from earmark.engines.streaming import Draft
from earmark.exchange.providers import deepgram as replies
from earmark.money import Usage, reported
from earmark.turns import Turn, of_segments, of_words

MAX_FILE_BYTES = 2 * 10**9
UNDECODABLE = 1008
UPLOAD_INTERRUPTED = 422


class Deepgram(TakesKeyterms, Surcharged, Hosted):
    url: Url = "https://api.deepgram.com"
    key_variable: Variable = "DEEPGRAM_API_KEY"
    model: str = "nova-3"
    punctuate: bool = False
    smart_format: bool = False
    numerals: bool = False
    filler_words: bool = False  # keep "uh" and "um", in English
    # A locale such as pt-BR applies to the corpora in its language. Without one, only the language is sent.
    locale: str | None = Field(default=None, pattern=r"^[a-z]{2,3}(-[A-Za-z0-9]+)+$")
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

    def headers(self) -> dict[str, str]:
        return {"Authorization": f"Token {key(self.key_variable)}"}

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


class DeepgramFiles(Deepgram, Batch):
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

    async def ask(self, api: Api, call: Call) -> Any:
        path = with_query("/v1/listen", self._query(call))
        return await api.request("POST", path, content=call.wav(), headers={"Content-Type": "application/octet-stream"})

    def refusal(self, status: int, body: Any) -> type[Fault] | None:
        if status == 400 and any(sign in str(body).lower() for sign in ("no such model", "invalid_query_parameter")):
            return Fatal
        return Transient if status == UPLOAD_INTERRUPTED else None


class DeepgramLive(Deepgram, SocketStream):
    endpointing_ms: int = Field(default=10, ge=1)  # the pause that ends a segment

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
        finals = (each for each in messages_of(response) if each.get("type") == "Results" and each.get("is_final"))
        return of_words(word for final in finals for word in _words(final["channel"]))

    def usage(self, response: Any) -> Usage:
        closing = (each for each in messages_of(response) if each.get("type") == "Metadata")
        return Usage(max((reported(each, "duration") for each in closing), default=0))

    def path(self, call: Call) -> str:
        audio = {"encoding": "linear16", "sample_rate": call.rate_hz, "channels": 1}
        live = {"interim_results": True, "endpointing": self.endpointing_ms}
        return with_query("/v1/listen", self._query(call) | audio | live)

    async def end(self, socket: Socket, call: Call, chunks: int) -> None:
        await socket.send({"type": "CloseStream"})

    def is_last(self, message: dict[str, Any]) -> bool:
        return bool(message["type"] == "Metadata")

    def error_in(self, message: dict[str, Any]) -> Fault | None:
        is_error = message.get("type", "Error") == "Error"
        return Transient(f"The stream carried an error: {message}") if is_error else None

    def closed_with(self, code: int, reason: str) -> type[Fault] | None:
        return Rejected if code == UNDECODABLE else None
