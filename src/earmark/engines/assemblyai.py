"""AssemblyAI's transcription of files: an upload, then a job."""

from typing import Any, ClassVar, Literal

from earmark.credentials import Variable, key
from earmark.engines.base import TakesKeyterms, Weights
from earmark.engines.diarizing import Surcharged, turns_of
from earmark.engines.faults import Fatal, Fault, JobLost, JobRefused, Rejected, Transient
from earmark.engines.placeholders import filled_terms
from earmark.engines.rest import Api, Jobs, field, path_of
from earmark.engines.service import JOB_TIMEOUT_S, Call, Hosted, Timeout, Url, wav_bytes
from earmark.exchange.providers import assemblyai as replies
from earmark.money import Usage, reported
from earmark.turns import Turn
from earmark.workspace import Locate

NEWEST_LANGUAGES = "af ar ca da de en es et fa fi fr gl he hi it ja ko mr nl nn no pt ro ru sv tr ur vi xh yue zh zu"
# In any other language, a file is refused or goes to another model, and a stream is heard as one of these.
LANGUAGES_OF = {
    "assemblyai-stt-3-7": NEWEST_LANGUAGES,
    "assemblyai-stt-3-7-realtime": NEWEST_LANGUAGES,
    "assemblyai-stt-3-7-realtime-agent": NEWEST_LANGUAGES,
    "universal-3-6-pro": NEWEST_LANGUAGES,
    "universal-3-5-pro": "ar da de en es fi fr he hi it ja nl no pt sv tr vi zh",
    "universal-streaming-multilingual": "de en es fr it pt",
    "universal-streaming-english": "en",
}
UPLOAD_FAILED = 422
BAD_AUDIO = ("transcoding failed", "audio duration is too", "does not appear to contain audio")


class Provider(TakesKeyterms, Surcharged, Hosted):
    """What files and streams share."""

    key_variable: Variable = "ASSEMBLYAI_API_KEY"

    SURCHARGES = Surcharged.SURCHARGES | {"keyterms": "Key terms are reported to add up to 0.05 USD an hour."}

    def weights(self, locate: Locate, *, download: bool) -> Weights:
        return Weights(None, languages=LANGUAGES_OF.get(self.model, "").split() or None)

    def headers(self) -> dict[str, str]:
        return {"Authorization": key(self.key_variable)}


class AssemblyAi(Provider, Jobs):
    url: Url = "https://api.assemblyai.com"
    model: str = "assemblyai-stt-3-7"
    locale: Literal["en_us", "en_uk", "en_au", "de_ch"] | None = None  # applies to the corpora in its language
    format_text: bool = False  # write numbers, dates and addresses with digits and signs
    timeout_s: Timeout = JOB_TIMEOUT_S

    JOBS: ClassVar[str] = "/v2/transcript"

    def locale_of(self, language: str) -> str:
        return self.locale if self.locale and self.locale.startswith(f"{language}_") else language

    def limit(self, duration_s: float, rate_hz: int) -> str | None:
        if not 0.16 <= duration_s <= 10 * 3600:
            return "from 0.16 s to 10 hours"
        return "at most 2.2 GB" if wav_bytes(duration_s, rate_hz) > 2.2e9 else None

    def usage(self, response: Any) -> Usage:
        return Usage(reported(response, "audio_duration"))

    @classmethod
    def text(cls, response: Any) -> str:
        return replies.text(response)

    @classmethod
    def turns(cls, response: Any) -> list[Turn]:
        return turns_of(replies.segments(response))

    def refusal(self, status: int, body: Any) -> type[Fault] | None:
        if status == 400 and "account balance" in str(body).lower():
            return Fatal
        if status == 400 and "transcript id not found" in str(body).lower():
            return JobLost
        return Transient if status == UPLOAD_FAILED else None

    async def submit(self, api: Api, call: Call) -> str:
        binary = {"Content-Type": "application/octet-stream"}
        job: dict[str, Any] = {
            "audio_url": await api.upload("/v2/upload", "upload_url", content=call.wav(), headers=binary),
            "speech_models": [self.model],
            "language_code": self.locale_of(call.language),
            "format_text": self.format_text,
            "speaker_labels": self.diarize,
        }
        # Older models keep fillers only on request, and only in English. The newest keeps them by default.
        if call.language == "en":
            job["disfluencies"] = True
        if self.model != "universal-2":
            job["remove_audio_tags"] = "all"
        if terms := filled_terms(self.keyterms, call.columns):
            job["keyterms_prompt"] = terms
        try:
            return field(await api.request("POST", self.JOBS, json=job), "id")
        except Rejected as fault:
            # The audio is not read until the job runs, so it is a setting that was refused.
            raise fault.as_kind(Fatal) from None

    async def poll(self, api: Api, call: Call, job: str) -> Any:
        try:
            reply = await api.about_job(path_of(self.JOBS, job))
        except JobLost:
            # A bad key is also told that the job is unknown. Check the key before giving up a job that is paid for.
            await api.about_job(self.JOBS, params={"limit": 1})
            raise
        if (status := field(reply, "status")) == "error":
            reason = str(reply.get("error"))
            kind = Rejected if any(sign in reason.lower() for sign in BAD_AUDIO) else JobLost
            raise kind(f"The job failed: {reason}")
        if replies.is_deleted(reply):
            raise JobLost("The transcript was deleted before it was fetched.")
        if status != "completed":
            return None
        if (used := reply.get("speech_model_used")) and used != self.model:
            raise JobRefused(
                f"AssemblyAI answered with {used}, and not {self.model}, which may be retired or lack this language. "
                "Set another `model`."
            )
        return reply
