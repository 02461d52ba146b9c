"""A recipe for each clip under each condition: the digest of all that decides its samples."""

from collections.abc import Callable, Iterator
from itertools import chain

import polars as pl

from earmark.conditions.base import Condition
from earmark.conditions.join import Join
from earmark.errors import refuse_all
from earmark.io.digests import digest
from earmark.store.manifest import Manifest

VOICE = ["second_voice_id", "second_voice_sha256"]
TEXT = ["reference", "columns"]


def with_seed_ids(clips: pl.DataFrame, manifest: Manifest) -> pl.DataFrame:
    """Add `seed_id`, which seeds a clip's random draws. It is the id under which the clip was first planned."""
    ids = clips.select("corpus", "clip_id").rows()
    first = [manifest.seed_ids.get(corpus, {}).get(clip_id, clip_id) for corpus, clip_id in ids]
    inherited = {(corpus, seed) for (corpus, clip_id), seed in zip(ids, first, strict=True) if seed != clip_id}
    # A new clip may have the old id of a moved one, and must get another seed.
    seeds = [
        f"{seed} again" if seed == clip_id and (corpus, seed) in inherited else seed
        for (corpus, clip_id), seed in zip(ids, first, strict=True)
    ]
    return clips.with_columns(seed_id=pl.Series(seeds, dtype=pl.String))


def recipes(clips: pl.DataFrame, name: str, condition: Condition, setting: str, manifest: Manifest) -> pl.DataFrame:
    """Return each clip's recipe under a condition. Joined clips share one.

    `setting` is the digest of the condition, its recordings, the seed and the sample rate.
    """
    steps = condition.parts()
    needs_voice = any(step.NEEDS_SECOND_VOICE for step in steps)
    lonely = clips.filter(pl.col("second_voice_id").is_null() & pl.lit(needs_voice))
    remedy = "Fill in a speaker column, with two speakers or more in each language, or drop the condition."
    refuse_all(
        [
            f"{corpus}, clip {clip_id}: {name} needs to know another speaker who says something else. {remedy}"
            for corpus, clip_id in lonely.select("corpus", "clip_id").rows()
        ]
    )
    if any(step.READS_REFERENCE or isinstance(step, Join) for step in steps):
        bare = clips.filter(pl.col("reference").is_null())["corpus"].unique(maintain_order=True)
        refuse_all([f"{name} needs transcripts, and some clips of {each} have none. Drop it." for each in bare])
    if not all(step.KEEPS_TIME for step in steps):
        timed = clips.drop_nulls("measurement")["corpus"].unique(maintain_order=True)
        refuse_all(
            [
                f"{name} moves or cuts the speech, and the times of {each} would no longer hold. Drop it."
                for each in timed
            ]
        )
    # Blank the inputs that the condition does not use, so that a corrected reference renders nothing again.
    unused = ([] if needs_voice else VOICE) + ([] if any(step.READS_REFERENCE for step in steps) else TEXT)
    rows = clips.select("corpus", "clip_id", "seed_id", "language", "script", "source_sha256", *VOICE, *TEXT)
    rows = rows.with_columns(pl.lit(None, pl.String).alias(column) for column in unused)
    size = steps[0].clips if isinstance(steps[0], Join) else 1
    keys: dict[int, str] = {}
    # An engine is told one language for a recording, so only clips of one language are joined.
    for part in rows.with_row_index().partition_by("corpus", "language"):
        keys |= zip(part["index"], _keys(part, setting, size, manifest), strict=True)
    return rows.with_columns(
        condition=pl.lit(name), recipe=pl.Series([keys[at] for at in sorted(keys)], dtype=pl.String)
    )


def _keys(clips: pl.DataFrame, setting: str, size: int, manifest: Manifest) -> list[str]:
    """Return the recipe of each clip of one corpus and language. They are joined in the order of their ids."""
    # Audio that needs repair was once rendered without it, and what is kept of that must not be found again.
    repaired = {checksum: f"{checksum} repaired" for checksum, needed in manifest.repaired.items() if needed}
    sounds = pl.col("source_sha256", "second_voice_sha256").replace(repaired)
    inputs = clips.select("seed_id", "language", sounds, *TEXT).rows()
    if size == 1:
        return [digest(setting, [row])[:32] for row in inputs]
    places = {row[0]: place for place, row in enumerate(inputs)}

    def recipe(group: list[str]) -> str:
        return digest(setting, [inputs[place] for place in sorted(map(places.__getitem__, group))])[:32]

    found: dict[str, str] = {}
    for group in _joined(clips["corpus"][0], list(places), size, manifest, recipe):
        found |= dict.fromkeys(group, recipe(group))
    return [found[seed_id] for seed_id in places]


def _joined(
    corpus: str, ids: list[str], size: int, manifest: Manifest, recipe: Callable[[list[str]], str]
) -> list[list[str]]:
    """Group the clips to be joined. An earlier full group is kept if all its clips remain; the rest go in order."""
    free, groups = dict.fromkeys(ids), []
    pinned = manifest.joins.setdefault(f"{corpus}.{size}", [])
    rendered, in_order = manifest.rendered_recipes(), list(_in_groups(ids, size))
    if all(recipe(group) in rendered for group in in_order):
        # All these groups have been rendered before, perhaps by 0.1.0, so prefer them to any pinned since.
        pinned[:] = map(list, dict.fromkeys(map(tuple, [*(each for each in in_order if len(each) == size), *pinned])))
    elif rendered and not pinned:
        # Format 1 did not record its groups. Recover them from the recipes that it rendered.
        orders = [ids, *(table["clip_id"].to_list() for table in manifest.tables_of(corpus))]
        for group in chain.from_iterable(_in_groups(order, size) for order in orders):
            if len(group) == size and group not in pinned and free.keys() >= set(group) and recipe(group) in rendered:
                pinned.append(group)
    for group in pinned:
        if free.keys() >= set(group):
            groups.append(group)
            for seed_id in group:
                del free[seed_id]
    new = list(_in_groups(list(free), size))
    pinned += [group for group in new if len(group) == size]
    return groups + new


def _in_groups(ids: list[str], size: int) -> Iterator[list[str]]:
    return (ids[start : start + size] for start in range(0, len(ids), size))
