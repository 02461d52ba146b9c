"""Finding the clip that an id in a file of hypotheses means, and the clips of a recording's channels."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import PureWindowsPath

from earmark.exchange.entries import Entry, without_audio_suffix
from earmark.exchange.sides import CHANNEL, CHANNELS, PLACES

# A name that ends in a channel: `call_1`, `call.left`, `call_A`, `call.channel_2`.
SIDE = re.compile(rf"(?i)(.+?)(?:[._-](?:{CHANNEL})[_-]?|[._])([0-9])|(.+)(?:[._-]({'|'.join(PLACES)})|[._]([ab]))")
# The id of a clip that is a later part of a recording.
SPAN = re.compile(r"(.+)(?:_\d+\.\d{3}|@[\d.]+)")
SEPARATOR = re.compile(r"[/\\:]")


class Matcher:
    """Matches an id to the clip with that id, or else by the end of its path: `/data/calls/7.wav` is `calls/7`."""

    def __init__(
        self, clip_ids: Iterable[str], audio_paths: Iterable[tuple[str, str]] = (), clips: Sequence[Entry] = ()
    ) -> None:
        """`clips` are the references, where they state a channel or other ids."""
        self._channels = dict.fromkeys(clip_ids) | {clip.clip_id: clip.channel_number for clip in clips}
        own = [(clip_id, clip_id) for clip_id in self._channels]
        self._paths = _Index([*own, *audio_paths])
        self._others = _Index((clip.clip_id, name) for clip in clips for name in clip.other_ids)
        sides = {clip_id: side for clip_id in self._channels if (side := side_of(clip_id))}
        from_0 = {name for name, number in sides.values() if number == 0}
        self._channels |= {key: at + (name in from_0) for key, (name, at) in sides.items() if not self._channels[key]}
        self._stated = {clip.clip_id for clip in clips if clip.channel_number}
        self._sides = _Index((clip_id, name) for clip_id, (name, _) in sides.items())
        self._in_parts = {match[1] for clip_id in self._channels if (match := SPAN.fullmatch(clip_id))}

    def candidates(self, written: str) -> list[str]:
        if written in self._channels:
            return [written]
        found = self._paths.find(written) or self._others.find(written)
        if not found and (side := side_of(written)):
            return self.sides(side[0]).get(side[1], [])
        return found

    def sides(self, recording: str) -> dict[int, list[str]]:
        """Return the clips of each channel of a recording, or nothing if it is a clip as a whole."""
        named = self._sides.find(recording)
        found = self._paths.find(recording)
        if any(clip_id not in self._stated and clip_id not in named for clip_id in found):
            return {}
        sides = defaultdict(list)
        for clip_id in found or named:
            sides[self._channels[clip_id] or 0].append(clip_id)
        return dict(sides)

    def knows(self, name: str) -> bool:
        """Return whether a name is that of a clip, or of a recording whose sides are clips."""
        return bool(self.candidates(name) or self._sides.find(name))

    def in_parts(self, clip_id: str) -> bool:
        """Return whether this clip is only the first part of its recording."""
        return clip_id in self._in_parts


def side_of(name: str) -> tuple[str, int] | None:
    """Return the recording and the channel that a name such as `call_2` or `call.right` states."""
    if not (match := SIDE.fullmatch(without_audio_suffix(name))):
        return None
    recording, side = (part for part in match.groups() if part)
    return recording, int(side) if side.isdigit() else CHANNELS.get(side.casefold(), 0)


class _Index:
    """Finds clips by the end of a path. Case counts only if that tells two clips apart."""

    def __init__(self, paths: Iterable[tuple[str, str]]) -> None:
        self._paths = list(paths)

    @cached_property
    def _by_name(self) -> dict[str, list[tuple[tuple[str, ...], str]]]:
        found = defaultdict(list)
        for clip_id, path in self._paths:
            parts = _parts(path)
            found[parts[0].casefold()].append((parts, clip_id))
        return found

    def find(self, written: str) -> list[str]:
        parts = _parts(written)
        alike = self._by_name.get(parts[0].casefold(), [])
        for fold in (str, str.casefold):
            fits = {
                clip_id
                for other, clip_id in alike
                if all(fold(a) == fold(b) for a, b in zip(other, parts, strict=False))
            }
            if fits:
                return sorted(fits)
        return []


def _parts(path: str) -> tuple[str, ...]:
    """Return the path's parts in reverse, in NFC because macOS decomposes the letters in file names."""
    name = without_audio_suffix(unicodedata.normalize("NFC", path))
    return (PureWindowsPath(name).parts[::-1] if SEPARATOR.search(name) else ()) or (name,)
