"""AssemblyAI's transcripts, from GET /v2/transcript/{id}."""

from typing import Any

from earmark.exchange.providers import jobs
from earmark.exchange.segments import Segment, in_order, or_whole, phrases, segment


def recognizes(reply: dict[str, Any]) -> bool:
    if reply.get("status") not in ("queued", "processing", "completed", "error"):
        return False
    return "audio_url" in reply or ("id" in reply and not reply.keys().isdisjoint({"words", "utterances", "error"}))


def segments(reply: dict[str, Any]) -> list[Segment]:
    if reply["status"] != "completed":
        raise jobs.without_transcript(reply["status"], reply.get("error"))
    words = phrases(map(_part, reply.get("words") or []))
    utterances = list(map(_part, reply.get("utterances") or []))
    # The words time the speech more closely, but only the utterances may say who spoke, or on which channel.
    stated = [any(each.channel for each in words), any(each.speaker for each in words)]
    needed = [any(each.channel for each in utterances), any(each.speaker for each in utterances)]
    parts = words if words and stated >= needed else utterances
    if not any(each.channel for each in parts):
        return or_whole(parts, reply["text"] or "")
    return in_order([*parts, *(Segment("", channel=at + 1) for at in range(min(reply.get("audio_channels") or 0, 32)))])


def _part(part: dict[str, Any]) -> Segment:
    channel = int(part["channel"]) if part.get("channel") else None
    return segment(part["text"], part["start"], part["end"], per_s=1000, speaker=part.get("speaker"), channel=channel)
