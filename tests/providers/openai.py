"""OpenAI's files and Realtime transcription, and a server that imitates the first."""

import asyncio
import base64
import io
import json
import math
import wave
from contextlib import asynccontextmanager, suppress

from aiohttp import web

from . import KEY, RETRY_AFTER_S, SEGMENTS, SENTENCE

SUCCESSORS = {"gpt-transcribe", "gpt-live-transcribe"}
FILE_FIELDS = {"file", "model", "language", "languages[]", "keywords[]", "prompt", "temperature", "response_format"}
TRANSCRIPTION = "conversation.item.input_audio_transcription"
# Status, type and code.
ERRORS = {
    "rate-limit": (429, "requests", "rate_limit_exceeded"),
    "server-error": (500, "server_error", None),
    "error-in-200": (200, "server_error", None),
    "bad-audio": (400, "invalid_request_error", "invalid_value"),
    "bad-key": (401, "invalid_request_error", "invalid_api_key"),
    "no-funds": (429, "insufficient_quota", "credit_balance_exhausted"),
    "expired-token": (401, "invalid_request_error", "invalid_api_key"),
    "bad-request": (400, "invalid_request_error", "unknown_parameter"),
}


@asynccontextmanager
async def listening(*routes):
    """Yields the server's root."""
    app = web.Application(client_max_size=26 << 20)
    app.add_routes(routes)
    runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.1)
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        yield f"http://127.0.0.1:{runner.addresses[0][1]}"
    finally:
        await runner.cleanup()


def hear_wav(heard, upload):
    with wave.open(io.BytesIO(upload.file.read())) as wav:
        heard.rate_hz, heard.pcm = wav.getframerate(), wav.readframes(wav.getnframes())
        return (wav.getnchannels(), wav.getsampwidth()) == (1, 2)


async def reply(request, act, **fields):
    """The acts that are alike for every server which answers a file with its `text`."""
    body = json.dumps({"text": "" if act == "empty" else SENTENCE, **fields}).encode()
    if act == "stall":
        await asyncio.Event().wait()
    if act == "drop":
        request.transport.abort()
    return web.Response(body=body[: len(body) // 2] if act == "early-close" else body, content_type="application/json")


def error(request, act):
    _, kind, code = ERRORS[act]
    return {"message": f"{act} for {request.headers.get('Authorization')}", "type": kind, "param": None, "code": code}


def refuse(request, act):
    headers = {"Retry-After": str(RETRY_AFTER_S)} if act == "rate-limit" else {}
    return web.json_response({"error": error(request, act)}, status=ERRORS[act][0], headers=headers)


def hear_options(heard, model, language, languages, keywords):
    """Whether the model takes these."""
    heard.model, heard.language = model, language or next(iter(languages), None)
    return bool(model) and not (language if model in SUCCESSORS else languages or keywords)


def files(script):
    async def transcribe(request):
        form = await request.post()
        heard = script.begin()
        if request.headers.get("Authorization") != f"Bearer {KEY}":
            return refuse(request, "bad-key")
        lists = form.getall("languages[]", []), form.getall("keywords[]", [])
        labelled = (form.get("model"), form.get("response_format")) == ("gpt-4o-transcribe-diarize", "diarized_json")
        proper = (
            hear_options(heard, form.get("model"), form.get("language"), *lists)
            and set(form) <= FILE_FIELDS | {"chunking_strategy"}
            and (form.get("chunking_strategy") == "auto" if labelled else form.get("response_format", "json") == "json")
            and form["file"].filename.endswith(".wav")
            and hear_wav(heard, form["file"])
        )
        if not proper or heard.act in ERRORS:
            return refuse(request, heard.act if proper else "bad-request")
        seconds = math.ceil(len(heard.pcm) / 2 / heard.rate_hz)
        labels = {"segments": [] if heard.act == "empty" else SEGMENTS} if labelled else {}
        return await reply(request, heard.act, usage=script.usage or {"type": "duration", "seconds": seconds}, **labels)

    return web.post("/v1/audio/transcriptions", transcribe)


class Session:
    """Without turn detection there is one item for each commit, so both segments are deltas of one item."""

    def __init__(self, request, socket, heard):
        self.request, self.socket, self.heard = request, socket, heard
        self.handlers = {"session.update": self.update}

    async def run(self):
        await self.send("session.created", session={"type": "transcription"})
        async for message in self.socket:
            event = json.loads(message.data) if message.type == web.WSMsgType.TEXT else {}
            await self.handlers.get(event.get("type"), self.refuse)(event)

    async def send(self, kind, **fields):
        await self.socket.send_json({"type": kind, "event_id": "event_1", **fields})

    async def transcription(self, kind, **fields):
        await self.send(f"{TRANSCRIPTION}.{kind}", item_id="item_1", content_index=0, **fields)

    async def refuse(self, event, act="bad-request"):
        await self.send("error", error=error(self.request, act))

    async def update(self, event):
        audio = event["session"]["audio"]["input"]
        options = audio["transcription"]
        self.heard.rate_hz = audio["format"]["rate"]
        if not (
            hear_options(self.heard, *map(options.get, ["model", "language"]), options.get("languages", []), [])
            and set(options) <= {"model", "language", "languages", "keywords", "prompt", "delay"}
            and event["session"]["type"] == "transcription"
            and audio["format"] == {"type": "audio/pcm", "rate": 24_000}
            and audio.get("turn_detection", "server_vad") is None
        ):
            return await self.refuse(event)
        self.handlers = {"input_audio_buffer.append": self.append, "input_audio_buffer.commit": self.commit}
        return await self.send("session.updated", session=event["session"])

    async def append(self, event):
        first = not self.heard.pcm
        self.heard.pcm += base64.b64decode(event["audio"], validate=True)
        if first and self.heard.act in {"bad-audio", "server-error"}:
            await self.refuse(event, self.heard.act)
        elif first and self.heard.act not in {"empty", "stall"}:
            await self.transcription("delta", delta="красный")
            await self.transcription("delta", delta=" код")
            if self.heard.act == "drop":
                self.request.transport.abort()

    async def commit(self, event):
        act, seconds = self.heard.act, len(self.heard.pcm) / 48_000
        if seconds < 0.1:
            return await self.refuse(event)
        await self.send("input_audio_buffer.committed", item_id="item_1", previous_item_id=None)
        if act == "early-close":
            await self.socket.close()
        elif act == "error-in-200":
            await self.transcription("failed", error=error(self.request, act))
        elif act in {"answer", "empty"}:
            for delta in [" and", " one", " dock"] if act == "answer" else []:
                await self.transcription("delta", delta=delta)
            usage = {"type": "duration", "seconds": seconds}
            await self.transcription("completed", transcript=SENTENCE if act == "answer" else "", usage=usage)
        return None


def realtime(script, session=Session):
    async def upgrade(request):
        heard = script.begin()
        if request.headers.get("Authorization") != f"Bearer {KEY}":
            return refuse(request, "bad-key")
        if dict(request.query) != {"intent": "transcription"}:
            return refuse(request, "bad-request")
        if heard.act in {"rate-limit", "bad-key", "no-funds"}:
            return refuse(request, heard.act)
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        # A refusal can also follow a successful upgrade.
        if heard.act == "expired-token":
            await socket.send_json({"type": "error", "event_id": "event_1", "error": error(request, heard.act)})
            await socket.close(code=3000)
        else:
            with suppress(ConnectionError):
                await session(request, socket, heard).run()
        return socket

    return web.get("/v1/realtime", upgrade)


def stand_in(route, **settings):
    @asynccontextmanager
    async def serve(script):
        async with listening(route(script)) as root:
            yield {"url": f"{root}/v1", **settings}

    return serve


STAND_INS = {
    "openai": stand_in(files, kind="openai", model="gpt-transcribe"),
    "openai-compatible": stand_in(
        files, kind="openai-compatible", model="whisper-tiny", revision="1", key_variable="SERVER_API_KEY"
    ),
    "openai-realtime": stand_in(realtime, kind="openai-realtime", model="gpt-realtime-whisper"),
}
