"""Recognizing a clip by its checksum after its id has changed, as when its file is moved or renamed."""

from collections.abc import Callable
from pathlib import PurePosixPath

from earmark.corpora.base import Clip

# Checksum at most this many new clips, or ten for each missing one, so that a large corpus is not read whole.
SEARCHED_CLIPS = 2_000


def moved_clips(known: dict[str, str], source: list[Clip], checksum: Callable[[Clip], str]) -> dict[str, str]:
    """Return the new id for each id that has changed. `known` has the checksum of each clip that was used before."""
    present = {clip.clip_id for clip in source}
    gone: dict[str, list[str]] = {}
    for clip_id in sorted(known.keys() - present):
        gone.setdefault(known[clip_id], []).append(clip_id)
    if not gone:
        return {}
    names = {_name(clip_id) for ids in gone.values() for clip_id in ids}
    new = [clip for clip in source if clip.clip_id not in known]
    new.sort(key=lambda clip: (_name(clip.clip_id) not in names, clip.clip_id))
    moved = {}
    for clip in new[: max(SEARCHED_CLIPS, 10 * len(gone))]:
        if gone and not clip.fault and clip.audio.is_file() and (found := checksum(clip)) in gone:
            moved[gone[found].pop(0)] = clip.clip_id
            if not gone[found]:
                del gone[found]
    return moved


def _name(clip_id: str) -> str:
    return PurePosixPath(clip_id).name
