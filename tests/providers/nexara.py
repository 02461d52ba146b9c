"""Nexara's transcription of files. An error is a status and a `detail` in the account's language."""

from aiohttp import web

from . import KEY, RETRY_AFTER_S, SEGMENTS
from .openai import hear_wav, reply, stand_in

FIELDS = {"file", "model", "language", "task", "response_format", "timestamp_granularities[]", "profanity_filter"}
STATUSES = {
    "rate-limit": 429,
    "server-error": 500,
    "error-in-200": 200,
    "bad-audio": 400,
    "bad-key": 403,
    "no-funds": 402,
    "expired-token": 403,
    "bad-request": 422,
}


def refuse(request, act):
    headers = {"Retry-After": str(RETRY_AFTER_S)} if act == "rate-limit" else {}
    detail = f"Отказ ({act}): {request.headers.get('Authorization')}"
    return web.json_response({"detail": detail}, status=STATUSES[act], headers=headers)


def files(script):
    async def transcribe(request):
        form = await request.post()
        heard = script.begin()
        if request.headers.get("Authorization") != f"Bearer {KEY}":
            return refuse(request, "bad-key")
        heard.model, heard.language = form.get("model"), form.get("language")
        proper = (
            set(form) <= FIELDS | ({"diarization_setting"} if form.get("task") == "diarize" else set())
            and heard.model in {"whisper-1", "nexara-ru"}
            and [form.get(name) for name in ("task", "response_format", "profanity_filter")]
            in (["transcribe", "json", "false"], ["diarize", "json", "false"])
            and hear_wav(heard, form["file"])
        )
        if not proper or heard.act in STATUSES:
            return refuse(request, heard.act if proper else "bad-request")
        if len(heard.pcm) / 2 / heard.rate_hz < (3 if form["task"] == "diarize" else 0.3):
            return refuse(request, "bad-audio")
        labels = {"task": "diarize", "segments": [] if heard.act == "empty" else SEGMENTS}
        return await reply(request, heard.act, **labels if form["task"] == "diarize" else {})

    return web.post("/v1/audio/transcriptions", transcribe)


STAND_INS = {"nexara": stand_in(files, kind="nexara", model="whisper-1")}
