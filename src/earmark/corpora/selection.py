"""Seeded choices among clips. Each is made by hashing ids, so the order of rows never matters."""

from bisect import bisect
from collections import Counter
from collections.abc import Mapping
from itertools import islice

import regex

from earmark.corpora.base import Clip
from earmark.digests import digest

CANDIDATES = 16


def select(clips: list[Clip], count: int | None, seed: int) -> list[Clip]:
    """Take one clip from each speaker in turn. A larger count keeps every clip of a smaller one."""
    turns: Counter[str | None] = Counter()
    rank = {}
    for clip in sorted(clips, key=lambda clip: digest(seed, clip.clip_id)):
        turns[clip.speaker] += 1
        rank[clip.clip_id] = (turns[clip.speaker], digest(seed, clip.speaker))
    chosen = sorted(clips, key=lambda clip: rank[clip.clip_id])[:count]
    return sorted(chosen, key=lambda clip: clip.clip_id)


def second_voices(
    chosen: list[Clip], source: list[Clip], seed: int, pinned: Mapping[str, list[str]]
) -> dict[str, Clip]:
    """For each chosen clip, a clip of the source by another speaker with other text, where there is one.

    Of a few seeded candidates it has the next longer text. So it overlaps the whole clip, and two clips seldom
    take each other, which at 0 dB would count one mixture twice.
    A pinned partner stays for as long as it qualifies, so a growing corpus changes no clip's audio.
    """
    words = {clip.clip_id: _words(clip.reference) for clip in source}
    ring = sorted((digest(seed, "voice", clip.clip_id), clip.clip_id) for clip in source if clip.speaker)
    by_id = {clip.clip_id: clip for clip in source}
    if len({by_id[clip_id].speaker for _, clip_id in ring}) < 2:
        return {}

    def qualifies(clip: Clip, other: Clip) -> bool:
        return other.speaker not in {None, clip.speaker} and words[other.clip_id] not in {"", words[clip.clip_id]}

    def size(clip: Clip) -> tuple[int, str]:
        return len(words[clip.clip_id]), clip.clip_id

    partners = {}
    for clip in (clip for clip in chosen if clip.speaker):
        earlier = (by_id[clip_id] for clip_id in pinned.get(clip.clip_id, []) if clip_id in by_id)
        partner = next((other for other in earlier if qualifies(clip, other)), None)
        if not partner:
            start = bisect(ring, (digest(seed, "target", clip.clip_id), ""))
            onward = (by_id[ring[(start + step) % len(ring)][1]] for step in range(len(ring)))
            candidates = sorted(islice((other for other in onward if qualifies(clip, other)), CANDIDATES), key=size)
            longer = [other for other in candidates if size(other) > size(clip)]
            partner = next(iter(longer or candidates[::-1]), None)
        if partner:
            partners[clip.clip_id] = partner
    return partners


def _words(text: str) -> str:
    return regex.sub(r"\[[^\[\]]*\]|\W", "", text.casefold())
