"""The keys of answers, and the clips that each one belongs to."""

import json
from collections.abc import Iterator

import polars as pl

from earmark.io.digests import digest
from earmark.schemas import now
from earmark.store.forgotten import OWN, SECOND_VOICE
from earmark.store.journal import Use


def hypothesis_key(
    identity: str,
    audio_sha256: str,
    language: str,
    cuts: str | None,
    script: str | None,
    take: int,
    given: str | None = None,
) -> str:
    """Return an answer's key. `given` holds the clip's columns that the engine reads, if it reads any."""
    return digest(identity, audio_sha256, language, script or cuts, take, *([given] if given else []))[:32]


def piece_key(key: str, index: int) -> str:
    return f"{key}:{index}"


def uses_of(study: str, rows: pl.DataFrame, since: str | None = None) -> Iterator[Use]:
    """Yield a use for each `key` of these hypotheses, with every clip that is heard in its audio."""
    heard: dict[str, dict[object, None]] = {}
    parts = ["key", "speechless", "overlapped", pl.struct(OWN), pl.struct(SECOND_VOICE).alias("other")]
    for key, speechless, overlapped, own, other in rows.drop_nulls("key").select(parts).iter_rows():
        # Clips of one length share their silence, so its answer belongs to none of them.
        clips = [] if speechless else [own, other] if overlapped else [own]
        heard.setdefault(key, {}).update(dict.fromkeys(tuple(clip.values()) for clip in clips))
    since = since or now()
    return (Use(study, key, json.dumps(list(clips), ensure_ascii=False), since) for key, clips in heard.items())
