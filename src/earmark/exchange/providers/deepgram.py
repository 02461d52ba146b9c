"""Deepgram's replies from /v1/listen."""

from typing import Any

from earmark.exchange.segments import Segment, in_order, or_whole, phrases, segment


def recognizes(reply: dict[str, Any]) -> bool:
    return isinstance(reply.get("results"), dict) and isinstance(reply["results"].get("channels"), list)


def text(reply: Any, channel: int = 1) -> str:
    transcript: str = reply["results"]["channels"][channel - 1]["alternatives"][0]["transcript"].strip()
    return transcript


def words(channel: Any) -> list[dict[str, Any]]:
    """Return a channel's words, each with a `text` as the transcript spells it: `punctuated_word`, if it has one."""
    best = channel["alternatives"][:1]
    return [word | {"text": word.get("punctuated_word") or word["word"]} for b in best for word in b.get("words") or []]


def timed_words(reply: dict[str, Any]) -> list[Segment]:
    return [segment(word["text"], word["start"], word["end"]) for word in words(reply["results"]["channels"][0])]


def segments(reply: dict[str, Any]) -> list[Segment]:
    channels = reply["results"]["channels"]
    if not channels:
        raise ValueError("no channel")
    found = []
    for number, channel in enumerate(channels, start=1):
        # Without `multichannel`, the one channel is a mix of all.
        own = number if len(channels) > 1 else None
        heard = (
            segment(w["text"], w["start"], w["end"], speaker=w.get("speaker"), channel=own) for w in words(channel)
        )
        found += or_whole(phrases(heard), text(reply, number), own)
    return in_order(found) if len(channels) > 1 else found
