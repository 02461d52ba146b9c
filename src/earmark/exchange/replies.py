"""Recognizing which provider or program wrote a JSON reply."""

from typing import Any
from urllib.parse import unquote

from earmark.errors import BadInput
from earmark.exchange.providers import (
    amazon,
    assemblyai,
    azure,
    deepgram,
    elevenlabs,
    google,
    jobs,
    openai,
    soniox,
    speechmatics,
    whisper_cpp,
)
from earmark.exchange.segments import MALFORMED, Document, Failed, Segment

# OpenAI's shape is little more than a `text`, so it comes last. A job of Soniox's would pass for AssemblyAI's.
PROVIDERS = {
    "Deepgram": deepgram,
    "Amazon Transcribe": amazon,
    "Azure": azure,
    "Speechmatics": speechmatics,
    "Google": google,
    "Soniox": soniox,
    "AssemblyAI": assemblyai,
    "ElevenLabs": elevenlabs,
    "whisper.cpp": whisper_cpp,
    "OpenAI or Whisper": openai,
}


def provider_of(content: Any) -> str | None:
    if not isinstance(content, dict):
        return None
    return next((name for name, module in PROVIDERS.items() if module.recognizes(content)), None)


def read(content: Any, where: str) -> Document | None:
    """Read parsed JSON, or return None if it is no provider's reply."""
    if not (name := provider_of(content)):
        is_error = isinstance(content, dict) and jobs.recognizes(content)
        return Document(where, None, failure=str(jobs.failure(content))) if is_error else None
    try:
        segments: list[Segment] = PROVIDERS[name].segments(content)
    except Failed as failure:
        return Document(where, None, other_names=_sources(content), failure=str(failure))
    except BadInput as error:
        raise BadInput(f"{where}: {error}") from None
    except MALFORMED as error:
        raise BadInput(
            f"{where} looks like a reply of {name}, but a part is missing or changed ({error!r}). "
            "Save the reply as the provider sent it."
        ) from None
    return Document(where, segments, other_names=_sources(content), omits_silent_channels=PROVIDERS[name] is google)


def timed(content: Any) -> list[Segment]:
    """Return a reply's words with their times, or its phrases where it times no word."""
    module = PROVIDERS.get(provider_of(content) or "")
    if module and hasattr(module, "timed_words") and (words := module.timed_words(content)):
        return list(words)
    document = read(content, "the reply")
    return (document.segments if document else None) or []


def _sources(reply: dict[str, Any]) -> tuple[str, ...]:
    """Return the audio that a reply names. Azure calls its files `contenturl_0.json`, whatever they are about."""
    job = reply["job"] if isinstance(reply.get("job"), dict) else {}
    written = (reply.get("source"), reply.get("audio_url"), reply.get("jobName"), job.get("data_name"))
    paths = [unquote(name.partition("?")[0]) for name in written if isinstance(name, str) and name]
    # The folders of a cloud store are seldom those of the corpus.
    return (*paths, *(path.rpartition("/")[2] for path in paths))
