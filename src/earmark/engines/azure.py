"""Azure Speech's fast transcription, which also serves the MAI-Transcribe models."""

import json
import re
from typing import Any, ClassVar, Self

from pydantic import model_validator

from earmark.credentials import Variable, key
from earmark.engines.base import TakesKeyterms
from earmark.engines.diarizing import Surcharged, turns_of
from earmark.engines.faults import Fatal, Fault, Rejected
from earmark.engines.placeholders import filled_terms
from earmark.engines.regional import Regional
from earmark.engines.rest import Api, Batch
from earmark.engines.service import Call, Url, wav_bytes
from earmark.errors import BadInput
from earmark.exchange.providers import azure as replies
from earmark.money import Usage, reported
from earmark.turns import Turn

PATH = "/speechtotext/transcriptions:transcribe?api-version=2025-10-15"
# A key works only in its own region, so this stands for all of Azure's addresses, and is never called.
ANY_REGION = "https://your-region.api.cognitive.microsoft.com"
AZURE = re.compile(r"https://[\w-]+\.(api\.cognitive\.microsoft|cognitiveservices\.azure|services\.ai\.azure)\.com")
FAST = "fast"  # Azure has no name for its default model
MOST_SPEAKERS = 35
EVERY_CLIP_FAILS = re.compile(
    r"Invalid(Locale|Model|Parameter|Subscription)|UnsupportedLanguageCode|ModelDeprecated|SubscriptionNotFound"
    r"|QuotaViolation|Enhanced mode|transcribeStyle"
)


class AzureFast(TakesKeyterms, Surcharged, Regional, Batch):
    url: Url = ANY_REGION
    key_variable: Variable = "AZURE_SPEECH_KEY"
    model: str = FAST

    CODES: ClassVar[dict[str, str]] = {"no": "nb"}
    SURCHARGES = Surcharged.SURCHARGES | {"keyterms": "We could not confirm that a phrase list is free."}

    @model_validator(mode="after")
    def _refuse_what_the_model_lacks(self) -> Self:
        if self.diarize and self._is_mai_1():
            raise ValueError(f"{self.model} labels no speakers. Set model to {FAST} or MAI-Transcribe-2.")
        if self.locale and self.model != FAST:
            raise ValueError(f"{self.model} takes a language with no region. Remove `locale`.")
        return self

    def _is_mai_1(self) -> bool:
        return self.model.lower().startswith("mai-transcribe-1")

    def _service(self) -> str:
        return ANY_REGION if AZURE.fullmatch(self.url) else self.url

    def check_account(self) -> None:
        if self.url == ANY_REGION:
            raise BadInput(
                f"An engine of kind {self.kind} needs the address of your Speech resource. "
                "Set its `url`, such as https://westeurope.api.cognitive.microsoft.com."
            )
        super().check_account()

    def headers(self) -> dict[str, str]:
        self.check_account()
        return {"Ocp-Apim-Subscription-Key": key(self.key_variable)}

    def locale_of(self, language: str) -> str:
        return super().locale_of(language) if self.model == FAST else self.CODES.get(language, language)

    def limit(self, duration_s: float, rate_hz: int) -> str | None:
        if self.diarize and self.model != FAST and duration_s >= 15 * 60:
            return "under 15 minutes for speaker labels"
        too_long = duration_s >= 2 * 3600 or wav_bytes(duration_s, rate_hz) >= 250 * 10**6
        return "under 2 hours and 250 MB" if too_long else None

    def usage(self, response: Any) -> Usage:
        return Usage(reported(response, "durationMilliseconds") / 1000)

    @classmethod
    def text(cls, response: Any) -> str:
        return replies.text(response)

    @classmethod
    def turns(cls, response: Any) -> list[Turn]:
        # A phrase can span a long pause, which would count as speech.
        return turns_of(replies.timed_words(response) or replies.segments(response))

    def refusal(self, status: int, body: Any) -> type[Fault] | None:
        return Fatal if status in {400, 422} and EVERY_CLIP_FAILS.search(str(body)) else None

    def _definition(self, call: Call) -> dict[str, Any]:
        definition: dict[str, Any] = {"locales": [self.locale_of(call.language)], "profanityFilterMode": "None"}
        if self.model != FAST:
            style = {"transcribeStyle": "verbatim"}
            options = style if self._is_mai_1() else {"modelOptions": style | {"timestamps": "word"}}
            definition["enhancedMode"] = {"enabled": True, "model": self.model, **options}
        if self.diarize:
            definition["diarization"] = {"enabled": True} | (
                {"maxSpeakers": MOST_SPEAKERS} if self.model == FAST else {}
            )
        if terms := filled_terms(self.keyterms, call.columns):
            definition["phraseList"] = {"phrases": terms}
        return definition

    async def ask(self, api: Api, call: Call) -> Any:
        form = {"definition": json.dumps(self._definition(call))}
        try:
            return await api.request("POST", PATH, data=form, files={"audio": call.wav_part()})
        except Rejected as fault:
            # Azure can report silence as this error.
            if "NoLanguageIdentified" not in str(fault):
                raise
            return {"combinedPhrases": [], "refusal": str(fault)}
