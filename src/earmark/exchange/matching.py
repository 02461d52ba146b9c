"""Finding the clip that an id in a file of hypotheses means."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from pathlib import PureWindowsPath

from earmark.exchange.entries import without_audio_suffix


class Matcher:
    """Matches an id to the clip with that id, or else by the end of its path: `/data/calls/7.wav` is `calls/7`."""

    def __init__(self, clip_ids: Iterable[str], audio_paths: Iterable[tuple[str, str]] = ()) -> None:
        self._ids = set(clip_ids)
        self._by_name: dict[str, list[tuple[tuple[str, ...], str]]] = defaultdict(list)
        for clip_id, path in [*((clip_id, clip_id) for clip_id in self._ids), *audio_paths]:
            parts = _parts(path)
            self._by_name[parts[0]].append((parts, clip_id))

    def candidates(self, written: str) -> list[str]:
        if written in self._ids:
            return [written]
        parts = _parts(written)
        alike = self._by_name.get(parts[0], [])
        return sorted({clip_id for other, clip_id in alike if other[: len(parts)] == parts[: len(other)]})


def _parts(path: str) -> tuple[str, ...]:
    """Return the path's parts in reverse, in NFC because macOS decomposes the letters in file names."""
    return PureWindowsPath(without_audio_suffix(unicodedata.normalize("NFC", path))).parts[::-1] or ("",)
