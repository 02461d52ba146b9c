"""Speechmatics' jobs for files, and the settings that its streams share with them."""

import json
from typing import Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from earmark.credentials import Variable
from earmark.engines.base import TakesKeyterms
from earmark.engines.diarizing import Diarizing, turns_of
from earmark.engines.faults import Fatal, Fault, JobLost, Rejected
from earmark.engines.placeholders import filled_terms
from earmark.engines.rest import Api, Jobs, field, path_of
from earmark.engines.service import JOB_TIMEOUT_S, Call, Hosted, Timeout, Url, wav_bytes
from earmark.exchange.providers import speechmatics as replies
from earmark.exchange.segments import Segment
from earmark.money import Usage, reported
from earmark.turns import Turn

CODES = {"zh": "cmn", "nb": "no", "fil": "tl"}
PACKS = """ar ba be bg bn ca cmn cs cy da de el en eo es et eu fa fi fr ga gl he hi hr hu ia id it ja ko lt lv mn mr ms
mt nl no pl pt ro ru sk sl sv sw ta th tl tr ug uk ur vi yue""".split()
MULTILINGUAL = "melia-1"
MAX_TERM_WORDS = 6
# Every other refusal of a job is about the settings or the account.
AUDIO_FAULTS = ("invalid audio", "too small for valid audio")


def turns_in(words: list[Segment]) -> list[Turn]:
    """Return the turns. Words that were given to nobody become one more speaker's, unless no word has a speaker."""
    unknown = replies.UNKNOWN_SPEAKER if any(word.speaker for word in words) else None
    return turns_of(word._replace(speaker=word.speaker or unknown) for word in words)


class SpeechmaticsSettings(TakesKeyterms, Diarizing, Hosted):
    key_variable: Variable = "SPEECHMATICS_API_KEY"
    model: str = "enhanced"
    # This sets the spelling, for the corpora in its language. One model serves all accents.
    locale: Literal["en-GB", "en-US", "en-AU", "cmn-Hans", "cmn-Hant"] | None = None
    keyterms: list[str] = Field(default=[], max_length=1000)

    LANGUAGES: ClassVar[list[str] | None] = sorted([*PACKS, *CODES])

    @model_validator(mode="after")
    def _refuse_terms_that_the_model_does_not_take(self) -> Self:
        if self.keyterms and self.model == MULTILINGUAL:
            raise ValueError(f"{MULTILINGUAL} takes no key terms. Remove `keyterms`, or choose another model.")
        return self

    def locale_of(self, language: str) -> str:
        return CODES.get(language, language)

    def transcription_config(self, call: Call) -> dict[str, Any]:
        language = self.locale_of(call.language)
        config: dict[str, Any] = {"model": self.model, "language": language}
        if self.model == MULTILINGUAL:
            config |= {"language": "multi", "language_hints": [language]}
        if self.locale and self.locale.startswith(f"{language}-"):
            config["output_locale"] = self.locale
        if self.diarize:
            config["diarization"] = "speaker"
        if terms := filled_terms(self.keyterms, call.columns):
            if any(len(term.split()) > MAX_TERM_WORDS for term in terms):
                problem = f"Speechmatics would ignore a key term of over {MAX_TERM_WORDS} words."
                raise Fatal(f"{problem} Shorten it in `keyterms`, or in the column that fills it.", billed=False)
            config["additional_vocab"] = [{"content": term} for term in terms]
        return config


class Speechmatics(SpeechmaticsSettings, Jobs):
    url: Url = "https://eu1.asr.api.speechmatics.com/v2"
    timeout_s: Timeout = JOB_TIMEOUT_S

    JOBS = "/jobs"

    def limit(self, duration_s: float, rate_hz: int) -> str | None:
        return "under 1 GB" if wav_bytes(duration_s, rate_hz) >= 10**9 else None

    def usage(self, response: Any) -> Usage:
        return Usage(reported(response, "job", "duration"))

    @classmethod
    def text(cls, response: Any) -> str:
        return replies.text(response)

    @classmethod
    def turns(cls, response: Any) -> list[Turn]:
        return turns_in(replies.words(response["results"]))

    def refusal(self, status: int, body: Any) -> type[Fault] | None:
        if status in {400, 403} and any(sign in str(body).lower() for sign in AUDIO_FAULTS):
            return Rejected
        return Fatal if status == 400 else None

    async def submit(self, api: Api, call: Call) -> str:
        config = json.dumps({"type": "transcription", "transcription_config": self.transcription_config(call)})
        audio = call.wav_part()
        return field(await api.request("POST", "/jobs", data={"config": config}, files={"data_file": audio}), "id")

    async def poll(self, api: Api, call: Call, job: str) -> Any:
        path = path_of("/jobs", job)
        status = field(state := await api.about_job(path), "job", "status")
        if status == "rejected":
            raise Rejected(f"The job was rejected: {state['job'].get('errors')}")
        if status in {"deleted", "expired"}:
            raise JobLost(f"The job is {status}.")
        if status != "done":
            return None
        try:
            return await api.about_job(f"{path}/transcript", params={"format": "json-v2"})
        except JobLost as fault:
            # A transcript that is not ready also gives 404. Submitting the audio again would pay twice.
            if fault.status == 404:
                return None
            raise
