"""Turning a recording's transcript into the texts of clips: one for the whole, or one for each side of a call."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence

from earmark.errors import BadInput
from earmark.exchange import documents, placing
from earmark.exchange.entries import Entry, scored
from earmark.exchange.formats import Listing
from earmark.exchange.matching import Matcher, side_of
from earmark.exchange.segments import Document, Segment, text_of

log = logging.getLogger(__name__)


def as_references(document: Document) -> list[Entry]:
    segments = documents.segments_of(document)
    whole = _entry(document, str(document.name), segments)._replace(other_ids=document.other_names)
    channels = sorted({each.channel for each in segments if each.channel})
    if len(channels) < 2 or not all(each.channel for each in segments):
        return [whole._replace(text=None) if document.segments is None else whole]
    return [_entry(document, whole.clip_id, _on(segments, each))._replace(channel_number=each) for each in channels]


def by_recording(timed: Sequence[Entry]) -> list[Entry]:
    """Join words or segments into one clip per recording, or per channel if the recording has several."""
    tracks = placing.tracks(scored(timed))
    channels = Counter(recording for recording, _ in tracks)
    return [
        Entry(
            parts[0].where,
            str(parts[0].recording) + (f"_{parts[0].channel}" if channels[recording] > 1 else ""),
            " ".join(part.text for part in parts if part.text),
        )
        for (recording, _), parts in tracks.items()
    ]


def as_hypotheses(document: Document, matcher: Matcher) -> list[Entry]:
    """Return the answer for each clip that the recording has. A failed job fails them all."""
    names = [str(document.name), *document.other_names]
    name = next((name for name in names if matcher.knows(name)), names[0])
    segments, sides, found = document.segments or [], matcher.sides(name), matcher.candidates(name)
    channels = {each.channel for each in segments}
    # A file that is named after one side is about that side, whichever channel its own audio had.
    one_side = (
        len(found) == 1 and len(channels) < 2 and (None in channels or name in found or "." in name or side_of(name))
    )
    if not sides or one_side:
        parts = _by_voice(name, segments, matcher) if len(found) != 1 else {}
        parts = parts or {name: segments}
    elif not text_of(segments) and not channels - {None}:
        parts = {clip_id: [] for own in sides.values() for clip_id in own}
    elif None in channels:
        if not (parts := _by_voice(name, segments, matcher)):
            raise BadInput(
                f"{document.where} has no channels, and '{name}' is scored side by side. Transcribe its channels "
                f"separately, or give a file for each side, such as {min(min(sides.values()))}.txt."
            )
    else:
        heard = sides.keys() if document.omits_silent_channels else channels
        parts = {clip_id: _on(segments, each) for each, own in sides.items() if each in heard for clip_id in own}
    if split := next(
        (clip_id for key in parts for clip_id in matcher.candidates(key) if matcher.in_parts(clip_id)), None
    ):
        raise BadInput(
            f"{document.where} is about a whole recording, and '{split}' is only its first part. "
            "Give a text for each part, as a table with the columns audio, start, end and text."
        )
    if twins := next((own for own in sides.values() if len(own) > 1), None):
        raise BadInput(
            f"{document.where}: '{name}' could be the recording of {' or '.join(map(repr, twins[:2]))}. "
            "Name the file after the clip's whole path, with its folder."
        )
    entries = [_entry(document, clip_id, own) for clip_id, own in parts.items()]
    return [entry._replace(speaker=None) if len(entries) > 1 else entry for entry in entries]


def from_times(listing: Listing, references: Mapping[str, Entry], matcher: Matcher) -> list[Entry]:
    """Return the hypotheses in a CTM, an STM or SegLST."""
    if not any(entry.recording for entry in references.values()):
        entries = by_recording(listing.entries)
        names = {entry.recording for entry in listing.entries}
        if listing.kind == "seglst" or not all(
            matcher.candidates(e.clip_id) and e.clip_id not in names for e in entries
        ):
            whole = documents.of_recordings(listing.entries)
            entries = [entry._replace(speaker=None) for each in whole for entry in as_hypotheses(each, matcher)]
    elif listing.kind == "ctm":
        entries = placing.by_segment(listing.entries, list(references.values()))
    else:
        entries = scored(listing.entries)
    return entries


def with_silent_clips(
    entries: list[Entry], where: str, references: Mapping[str, Entry], matcher: Matcher
) -> list[Entry]:
    """Add an empty answer for each clip that a CTM has no words for, since a CTM cannot state one."""
    heard = {clip_id for entry in entries for clip_id in matcher.candidates(entry.clip_id)}
    silent = [entry.clip_id for entry in scored(references.values()) if entry.clip_id not in heard and heard]
    if silent:
        log.warning(
            "%s has no words for %d clips, such as %s. They count as empty answers.", where, len(silent), silent[0]
        )
    return entries + [Entry(where, clip_id, "") for clip_id in silent]


def _by_voice(name: str, segments: list[Segment], matcher: Matcher) -> dict[str, list[Segment]]:
    """Return each voice's segments if every voice names a side, as `Agent` names `call.agent`.

    A label such as `A` or `2` is a diarizer's, and says nothing of a channel.
    """
    sides = {voice: f"{name}.{voice}" for voice in {each.speaker for each in segments if each.text}}
    if not all(voice and not side_of(side) and matcher.candidates(side) for voice, side in sides.items()):
        return {}
    return {side: [each for each in segments if each.speaker == voice] for voice, side in sorted(sides.items())}


def _on(segments: list[Segment], channel: int) -> list[Segment]:
    return [each for each in segments if each.channel == channel]


def _entry(document: Document, clip_id: str, segments: list[Segment]) -> Entry:
    if document.segments is None:
        return Entry(document.where, clip_id, None)
    return Entry(document.where, clip_id, text_of(segments), documents.person(segments))
