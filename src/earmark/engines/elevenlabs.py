"""ElevenLabs' Scribe, for files."""

from abc import abstractmethod
from typing import Any, Self

from pydantic import Field, model_validator

from earmark.credentials import Variable, key
from earmark.engines.base import TakesKeyterms
from earmark.engines.diarizing import Diarizing, turns_of
from earmark.engines.faults import Fatal, Fault
from earmark.engines.placeholders import filled_terms, names
from earmark.engines.rest import Api, Batch, path_of
from earmark.engines.service import Call, Hosted, Url, wav_bytes
from earmark.exchange.providers import elevenlabs as replies
from earmark.money import Usage, reported
from earmark.turns import Turn

PATH = "/v1/speech-to-text"
INVALID_FORM = 422
# An error with status 400 that holds one of these would be the same for every clip.
FATAL = ("model_id", "unsupported_model", "language_code", "language code", "keyterm", "api_key", "quota_exceeded")


class Scribe(TakesKeyterms, Hosted):
    url: Url = "https://api.elevenlabs.io"
    key_variable: Variable = "ELEVENLABS_API_KEY"
    zero_retention: bool = False  # only enterprise accounts may ask for it

    OPERATIONAL = Hosted.OPERATIONAL | {"zero_retention"}
    SURCHARGES = Hosted.SURCHARGES | {"keyterms": "Key terms add about 20%."}

    @model_validator(mode="after")
    def _check_fixed_terms(self) -> Self:
        if problem := self._problem_in([term for term in self.keyterms if not names([term])]):
            raise ValueError(problem)
        return self

    @abstractmethod
    def _term_limit(self, term: str) -> str | None:
        """Return the limit that a key term breaks, if any."""

    def _problem_in(self, terms: list[str]) -> str | None:
        for term in terms:
            if limit := self._term_limit(term):
                return f"ElevenLabs does not take the key term {term!r}. Use {limit}."
        return None

    def headers(self) -> dict[str, str]:
        return {"xi-api-key": key(self.key_variable)}

    def _recognition(self, call: Call) -> dict[str, Any]:
        terms = filled_terms(self.keyterms, call.columns)
        # The run stops, since a failed clip would count against the engine.
        if problem := self._problem_in(terms):
            raise Fatal(problem, billed=False)
        return {"model_id": self.model, "language_code": call.language, "keyterms": terms}

    def _retention(self) -> dict[str, Any]:
        return {"enable_logging": False} if self.zero_retention else {}


class ElevenLabs(Scribe, Diarizing, Batch):
    model: str = "scribe_v3"
    # With more terms, every request is billed as at least 20 s, which a price by the second does not cover.
    keyterms: list[str] = Field(default=[], max_length=100)

    def _term_limit(self, term: str) -> str | None:
        if len(term) > 50 or len(term.split()) > 5 or set(term) & set("<>{}[]\\"):
            return "at most 50 characters and 5 words, and none of <>{}[]\\"
        return None

    def limit(self, duration_s: float, rate_hz: int) -> str | None:
        if duration_s < 0.1:
            return "at least 0.1 s"
        if duration_s > 10 * 3600:
            return "at most 10 h"
        return "at most 3 GB" if wav_bytes(duration_s, rate_hz) > 3 * 10**9 else None

    def usage(self, response: Any) -> Usage:
        return Usage(reported(response, "audio_duration_secs"))

    @classmethod
    def text(cls, response: Any) -> str:
        return replies.text(response)

    @classmethod
    def turns(cls, response: Any) -> list[Turn]:
        return turns_of(replies.segments(response))

    def kept(self, response: Any) -> str | None:
        name = response.get("transcription_id")
        return path_of(f"{PATH}/transcripts", str(name)) if name else None

    def refusal(self, status: int, body: Any) -> type[Fault] | None:
        about_settings = status == 400 and any(sign in str(body).lower() for sign in FATAL)
        return Fatal if about_settings or status == INVALID_FORM else None

    async def ask(self, api: Api, call: Call) -> Any:
        form = {"tag_audio_events": False, "timestamps_granularity": "word", "diarize": self.diarize}
        files = {"file": call.wav_part()}
        return await api.request(
            "POST", PATH, params=self._retention(), data=self._recognition(call) | form, files=files
        )
