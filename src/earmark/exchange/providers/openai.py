"""OpenAI's transcriptions, and all that have their shape: Whisper's and WhisperX's JSON, Groq, Mistral and Nexara."""

import re
from typing import Any

from earmark.exchange import texts
from earmark.exchange.providers import jobs
from earmark.exchange.segments import Segment, or_whole, phrases, segment

# The values of `finish_reason` with which a text is incomplete.
AT_LIMIT = ("length", "model_length")
STOPPED = (*AT_LIMIT, "content_filter", "error")


def recognizes(reply: dict[str, Any]) -> bool:
    parts = reply.get("segments")
    listed = isinstance(parts, list) and all(isinstance(part, dict) and "text" in part for part in parts)
    return isinstance(reply.get("text"), str) or listed or reply.get("object") == "chat.completion"


def text(reply: Any) -> str:
    whole = reply.get("text") if isinstance(reply, dict) else None
    if not isinstance(whole, str):
        raise ValueError(f"The reply holds no text: {reply}")
    # llama-server leaves Qwen3-ASR's `language English<asr_text>` in the text, and a long clip can have several.
    whole = re.sub(r"(?:language [\w,]+\s*)?<asr_text>", "\n", whole)
    # whisper.cpp ends each segment with a newline.
    return " ".join(filter(None, map(str.strip, whole.splitlines())))


def segments(reply: dict[str, Any]) -> list[Segment]:
    if is_chat := reply.get("object") == "chat.completion":
        choice = reply["choices"][0]
        reply = {"text": choice["message"]["content"], "finish_reason": choice.get("finish_reason")}
    if reply.get("error") or str(reply.get("status")).lower() in jobs.FAILED:
        raise jobs.failure(reply.get("error") or reply["status"])
    if reply.get("finish_reason") in STOPPED:
        raise jobs.failure(f"the model stopped early ({reply['finish_reason']})")
    if str(reply.get("status")).lower() in jobs.UNFINISHED:
        raise jobs.without_transcript(reply["status"])
    if is_chat:  # a language model writes speakers and times into its text
        said = text(reply) if "<asr_text>" in reply["text"] else reply["text"]
        return [segment(each.text, *each[3:], speaker=each.speaker) for each in texts.read(said)]
    parts = [_part(each["text"], each) for each in reply.get("segments") or []]
    # WhisperX writes only the segments, and the text of `diarized_json` can start each turn with its speaker.
    if "text" not in reply or (parts and text(reply).startswith(f"{parts[0].speaker}: ")):
        return parts
    words = (_part(each["word"], each) for each in reply.get("words") or [] if "word" in each)
    return or_whole(parts or phrases(words), text(reply))


def timed_words(reply: dict[str, Any]) -> list[Segment]:
    listed = reply.get("words") or [word for part in reply.get("segments") or [] for word in part.get("words") or []]
    return [_part(each["word"], each) for each in listed if "word" in each and "start" in each]


def _part(said: str, part: dict[str, Any]) -> Segment:
    return segment(said, part.get("start"), part.get("end"), speaker=part.get("speaker", part.get("speaker_id")))
