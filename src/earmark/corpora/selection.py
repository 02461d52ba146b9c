"""Seeded choices among clips. Each is made by hashing ids, so the order of rows never matters."""

import math
from bisect import bisect
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import islice

import regex

from earmark import audio
from earmark.corpora.base import Clip, Corpus
from earmark.errors import BadInput, unknown
from earmark.io.digests import digest
from earmark.schemas import speaker_key
from earmark.tables import plain

CANDIDATES = 16


def eligible(clips: list[Clip], corpus: Corpus) -> list[Clip]:
    """Return the clips that pass the corpus's `exclude`, `where` and duration limits."""
    excluded, titles = set(corpus.exclude), {title for clip in clips for title in clip.columns} | {"speaker"}
    titles |= {"language"} if any(clip.language for clip in clips) else set()
    kept = [clip for clip in clips if clip.clip_id not in excluded]
    for title, values in corpus.where.items():
        column = next((own for own in (title, *sorted(titles)) if own in titles and plain(own) == plain(title)), None)
        if column is None:
            raise BadInput(f"where: {unknown('column', title, titles)}")
        cells = [speaker_key(clip.columns.get(column, clip.speaker if column == "speaker" else None)) for clip in kept]
        wanted = set(map(speaker_key, values))
        if plain(column) == "language":
            # `de` selects the rows that say `German` or `de-AT` too.
            cells = [cell if cell in wanted else c.language or cell for c, cell in zip(kept, cells, strict=True)]
        if cells and wanted.isdisjoint(cells):
            common = ", ".join(repr(cell) for cell, _ in Counter(cells).most_common(10))
            raise BadInput(f"where: no clip has {title} = {' or '.join(values)}. Choose from: {common}.")
        kept = [clip for clip, cell in zip(kept, cells, strict=True) if cell in wanted]
    if corpus.min_duration_s or corpus.max_duration_s:
        low_s, high_s = corpus.min_duration_s or 0, corpus.max_duration_s or math.inf
        # A clip of unknown length stays, so that its fault is reported.
        kept = [clip for clip in kept if (length_s := _duration_s(clip)) is None or low_s <= length_s <= high_s]
    return kept


def _duration_s(clip: Clip) -> float | None:
    if clip.end_s is not None:
        return round(clip.end_s - clip.start_s, 6)
    try:
        return clip.stated_s or audio.info(clip.audio).duration_s - clip.start_s
    except (OSError, ValueError):
        return None


def ranked(clips: list[Clip], seed: int, pinned: Sequence[str] = ()) -> list[Clip]:
    """Order the clips round-robin by speaker. Pinned clips come first, so a growing corpus displaces none of them."""
    places = {clip_id: place for place, clip_id in enumerate(pinned)}
    turns: Counter[str | None] = Counter()
    rank = {}
    for clip in sorted(clips, key=lambda clip: (clip.clip_id not in places, digest(seed, clip.clip_id))):
        turns[clip.speaker] += 1
        rank[clip.clip_id] = (places.get(clip.clip_id, len(places)), turns[clip.speaker], digest(seed, clip.speaker))
    return sorted(clips, key=lambda clip: rank[clip.clip_id])


def select(clips: list[Clip], count: int | None, seed: int) -> list[Clip]:
    """Return `count` clips, sorted by id. A larger count keeps every clip of a smaller one."""
    return sorted(ranked(clips, seed)[:count], key=lambda clip: clip.clip_id)


def second_voices(
    chosen: list[Clip], source: list[Clip], seed: int, pinned: Mapping[str, list[str]]
) -> dict[str, Clip]:
    """Return, for each chosen clip, a source clip with another speaker and another text, where there is one.

    The partner is in the clip's language, since its words are looked for in the hypothesis.
    """
    partners: dict[str, Clip] = {}
    for language in {clip.language for clip in chosen}:
        own, others = ([clip for clip in clips if clip.language == language] for clips in (chosen, source))
        partners |= _partners(own, others, seed, pinned)
    return {clip.clip_id: partners[clip.clip_id] for clip in chosen if clip.clip_id in partners}


def _partners(chosen: list[Clip], source: list[Clip], seed: int, pinned: Mapping[str, list[str]]) -> dict[str, Clip]:
    """Return the second voices among clips of one language.

    The partner is the seeded candidate with the next longer text. It then overlaps the whole clip, and two clips seldom
    pick each other, which at 0 dB would count one mixture twice.
    A pinned partner stays for as long as it qualifies, so a growing corpus changes no clip's audio.
    """
    words = {clip.clip_id: _words(clip.reference or "") for clip in source}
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
