"""Soniox's transcription of files, and the settings that its stream shares."""

import re
from typing import Any, ClassVar

from earmark.credentials import Variable
from earmark.engines.base import TakesKeyterms
from earmark.engines.diarizing import Diarizing, turns_of
from earmark.engines.faults import Fatal, Fault, JobLost, JobRefused, Rejected
from earmark.engines.placeholders import filled_terms
from earmark.engines.rest import Api, Jobs, field, path_of
from earmark.engines.service import JOB_TIMEOUT_S, Call, Hosted, Timeout, Url, wav_bytes
from earmark.exchange.providers import soniox as replies
from earmark.money import Usage, reported
from earmark.turns import Turn

CODES = """af ar az be bg bn bs ca cs cy da de el en es et eu fa fi fr gl gu he hi hr hu id it ja kk
kn ko lt lv mk ml mr ms nl no pa pl pt ro ru sk sl sq sr sv sw ta te th tl tr uk ur vi zh""".split()
SYNONYMS = {"cmn": "zh", "fil": "tl", "nb": "no"}
LONGEST_S, MAX_FILE_BYTES = 300 * 60, 2**30
AUDIO_TOKEN_MS = 120
TRANSCRIPTIONS = "/transcriptions"
CLIP_ERRORS = {"invalid_audio_file", "transcription_output_too_long"}
ACCOUNT_ERRORS = re.compile(r".*_(balance|budget)_exhausted|model_not_available")
# A rate limit and a full store have the same status and error type. Waiting does not empty the store.
STORE_FULL = re.compile(r"\btotal\b|_total_|delete some", re.IGNORECASE)


def usage_of(duration_ms: float, text_tokens: int) -> Usage:
    """Soniox bills the tokens of the audio and of the text, so dense speech costs more than the hourly price."""
    return Usage(duration_ms / 1000, duration_ms / AUDIO_TOKEN_MS, text_tokens)


class SonioxSettings(TakesKeyterms, Diarizing, Hosted):
    key_variable: Variable = "SONIOX_API_KEY"

    LANGUAGES: ClassVar[list[str] | None] = [*CODES, *SYNONYMS]
    SURCHARGES: ClassVar[dict[str, str]] = {"keyterms": "Soniox bills key terms as text tokens, with every clip."}

    def locale_of(self, language: str) -> str:
        return SYNONYMS.get(language, language)

    def limit(self, duration_s: float, rate_hz: int) -> str | None:
        return "at most 300 minutes" if duration_s > LONGEST_S else None

    def _options(self, call: Call) -> dict[str, Any]:
        # Unless the hint is strict, Soniox may answer in another language.
        language = {"language_hints": [self.locale_of(call.language)], "language_hints_strict": True}
        options = {"model": self.model, "enable_speaker_diarization": self.diarize, **language}
        terms = filled_terms(self.keyterms, call.columns)
        return options | ({"context": {"terms": terms}} if terms else {})


class Soniox(SonioxSettings, Jobs):
    """Its response is the job's record, with the transcript's fields added."""

    url: Url = "https://api.soniox.com/v1"
    model: str = "stt-async-v6"
    timeout_s: Timeout = JOB_TIMEOUT_S

    JOBS = TRANSCRIPTIONS
    # Users report limits of 100 and of 500 requests a minute. A poll that is throttled is repeated, and costs nothing.
    POLLS_PER_S = 2

    def limit(self, duration_s: float, rate_hz: int) -> str | None:
        too_large = wav_bytes(duration_s, rate_hz) > MAX_FILE_BYTES
        return "at most 1 GiB" if too_large else super().limit(duration_s, rate_hz)

    def usage(self, response: Any) -> Usage:
        tokens = response.get("tokens") if isinstance(response, dict) else None
        return usage_of(reported(response, "audio_duration_ms"), len(tokens) if isinstance(tokens, list) else 0)

    @classmethod
    def text(cls, response: Any) -> str:
        return replies.text(response)

    @classmethod
    def turns(cls, response: Any) -> list[Turn]:
        if not (words := replies.timed_words(response)) and cls.text(response):
            raise ValueError("The transcript comes without its tokens.")
        return turns_of(words)

    def refusal(self, status: int, body: Any) -> type[Fault] | None:
        if status == 409 and "no longer available" in str(body):
            return JobLost
        bad_setting = status == 400 and not any(error in str(body) for error in CLIP_ERRORS)
        return Fatal if bad_setting or (status == 429 and STORE_FULL.search(str(body))) else None

    async def submit(self, api: Api, call: Call) -> str:
        file = await api.upload("/files", "id", files={"file": call.wav_part()})
        await call.held(path_of("/files", file))
        record = await api.request("POST", TRANSCRIPTIONS, json=self._options(call) | {"file_id": file})
        job = field(record, "id")
        # Soniox gives a retired model's name to its successor.
        if not (model := str(record.get("model") or self.model)).startswith(self.model):
            await call.held(path_of(TRANSCRIPTIONS, job))
            raise Fatal(f"Soniox runs {model} in place of {self.model}. Set the engine's model to {model}.")
        return job

    async def poll(self, api: Api, call: Call, job: str) -> Any:
        record = await api.about_job(path := path_of(TRANSCRIPTIONS, job))
        # The schema calls a failed job `error`, and the reference of errors calls it `failed`.
        if (status := field(record, "status")) in {"error", "failed"}:
            error = str(record.get("error_type"))
            kind = Rejected if error in CLIP_ERRORS else JobRefused if ACCOUNT_ERRORS.fullmatch(error) else JobLost
            raise kind(f"The job failed with {error}: {record.get('error_message')}")
        if status != "completed":
            return None
        transcript = await api.about_job(f"{path}/transcript")
        return record | transcript if isinstance(transcript, dict) else transcript
