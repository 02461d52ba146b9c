"""A clip's reference from the segments of a transcript, which may hold both sides of a call."""

from dataclasses import replace

from earmark import tables
from earmark.corpora.base import Clip
from earmark.corpora.sides import Side, Sides
from earmark.exchange.segments import Segment, text_of
from earmark.exchange.sides import ROLES
from earmark.schemas import speaker_key


def transcribed(clip: Clip, segments: list[Segment], sides: Sides, *, by_voice: bool) -> list[Clip]:
    """Return the clip with its text, or a clip for each side if the transcript keeps the sides apart.

    It does so by stating channels or, with `by_voice`, by labelling every voice as a side.
    """
    parts = _by_side(segments, sides, by_voice)
    if len(parts) < 2:
        return [_with_text(clip, segments, sides)]
    own = [side for side in parts if clip.channel in {None, side.channel}]
    if not own:
        return [replace(clip, fault=clip.fault or f"its transcript has no text for channel {clip.channel}. Add it.")]
    return [_with_text(clip if clip.channel else clip.on_side(side), parts[side], sides) for side in own]


def _by_side(segments: list[Segment], sides: Sides, by_voice: bool) -> dict[Side, list[Segment]]:
    parts: dict[Side, list[Segment]] = {}
    for segment in (segment for segment in segments if segment.text.strip()):
        if segment.channel:
            side: Side | None = sides.on(segment.channel)
        elif by_voice and segment.speaker and (sides.given or tables.plain(segment.speaker) in ROLES):
            side = sides.named(segment.speaker)
        else:
            side = None
        if not side:
            return {}
        parts.setdefault(side, []).append(segment)
    return parts


def _with_text(clip: Clip, segments: list[Segment], sides: Sides) -> Clip:
    voices = {segment.speaker for segment in segments if segment.text.strip()}
    person = sides.person(voices.pop()) if len(voices) == 1 else None
    text = " ".join(text_of(segments).split())
    return replace(clip, reference=text, speaker=clip.speaker or speaker_key(person) or None)
