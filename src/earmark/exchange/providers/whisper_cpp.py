"""The JSON of whisper.cpp's command line. Its server answers in OpenAI's shape."""

from typing import Any

from earmark.exchange.segments import Segment, segment


def recognizes(reply: dict[str, Any]) -> bool:
    parts = reply.get("transcription")
    if not isinstance(parts, list):
        return False
    return all(isinstance(part, dict) and "offsets" in part for part in parts) and (bool(parts) or "model" in reply)


def segments(reply: dict[str, Any]) -> list[Segment]:
    parts: list[dict[str, Any]] = []
    # With `--max-len`, a segment can end inside a word. The next one then starts with no space.
    spaced = any(part["text"].startswith(" ") for part in reply["transcription"])
    for part in reply["transcription"]:
        if parts and spaced and not part["text"].startswith(" "):
            parts[-1] |= {"text": parts[-1]["text"] + part["text"], "to": part["offsets"]["to"]}
        else:
            parts.append(part | part["offsets"])
    return [segment(part["text"], part["from"], part["to"], per_s=1000, speaker=part.get("speaker")) for part in parts]
