"""Encoding rendered audio as MP3 for the report, within a size budget."""

import base64
from collections.abc import Collection, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import polars as pl

from earmark.audio import Pcm
from earmark.config.planned import score_plan
from earmark.errors import BadInput
from earmark.io.json_files import read_json, write_json
from earmark.io.parquet import read_table
from earmark.results.result import Result
from earmark.store import shards
from earmark.views.report.selection import RECORDING
from earmark.workspace import Workspace

BUDGET_MB, KBPS, RATE_HZ = 5, 32, 16_000
# The encoder's delay and its last frame add this much to each recording.
PADDING_S = 0.15
CACHE = f"built/report-audio-{KBPS}-{RATE_HZ}.json"  # `earmark forget` removes this folder

# A recipe, and the checksum of the audio that was scored, if that is known.
Rendered = tuple[str, str | None]


class Sound(NamedTuple):
    uri: str
    duration_s: float


def recipes(result: Result, clip_ids: Collection[str], workspace: Workspace | None) -> dict[tuple[str, ...], Rendered]:
    """Return the audio of each (corpus, condition, clip). An imported system states none, so the plan's serves."""
    parts = result.scored_parts([*RECORDING, "recipe", "audio_sha256", "source_sha256"])
    clips = pl.concat(part.filter(pl.col("clip_id").is_in(list(clip_ids))) for part in parts)
    rows = clips.select(*RECORDING, "recipe", "audio_sha256").drop_nulls().unique(maintain_order=True)
    imported = clips.filter(pl.col("recipe").is_null()).select(*RECORDING, "source_sha256").drop_nulls().unique()
    if len(imported) and workspace and (workspace.plan / "score.json").exists():
        now = score_plan(workspace)["study"]["conditions"]
        same = [name for name, condition in result.study["conditions"].items() if now.get(name) == condition]
        # Joined clips share a recipe, and an imported system heard them one by one.
        planned = read_table(workspace.plan / "recipes.parquet").filter(
            pl.col("condition").is_in(same), pl.len().over("corpus", "condition", "recipe") == 1
        )
        found = imported.join(planned, imported.columns).select(*RECORDING, "recipe")
        rows = pl.concat([found, rows], how="diagonal")
    return {tuple(recording): (recipe, checksum) for *recording, recipe, checksum in rows.rows()}


def sounds(
    folder: Path, rate_hz: int, wanted: Iterable[Sequence[Rendered]], workspace: Workspace | None
) -> dict[str, Sound]:
    """Return sounds by recipe. A group of (recipe, checksum), such as a noisy clip and its original, stays whole."""
    stored = shards.contents(folder)
    left_s = BUDGET_MB * 1e6 * (3 / 4) / (KBPS * 1000 / 8)
    chosen: list[str] = []
    for group in wanted:
        at_hand = {name for name, sha in group if name in stored and sha in {None, stored[name]["audio_sha256"]}}
        new = sorted(at_hand.difference(chosen))
        if (needed_s := sum(stored[name]["duration_s"] + PADDING_S for name in new)) <= left_s:
            chosen += new
            left_s -= needed_s

    # A report after a re-score plays mostly the same recordings, so the last report's are kept by their checksums.
    cache, uris = workspace.state / CACHE if workspace else None, {}
    with suppress(OSError, BadInput):
        uris = read_json(cache) if cache else {}
    checksums = {recipe: stored[recipe]["audio_sha256"] for recipe in chosen}
    # Opening a shard parses its whole index, so open each one once.
    by_shard: dict[str, list[str]] = {}
    for recipe in chosen:
        if checksums[recipe] not in uris:
            by_shard.setdefault(stored[recipe]["shard"], []).append(recipe)
    with ThreadPoolExecutor(4) as pool:
        encoding = {
            checksums[recipe]: pool.submit(mp3_uri, pcm[None], rate_hz, KBPS)
            for shard, own in by_shard.items()
            for recipe, pcm in zip(own, shards.read(folder / shard, own), strict=True)
        }
    uris = {each: encoding[each].result() if each in encoding else uris[each] for each in checksums.values()}
    if cache:
        with suppress(OSError):  # a workspace may be read-only
            write_json(uris, cache)
    return {recipe: Sound(uris[checksums[recipe]], stored[recipe]["duration_s"]) for recipe in chosen}


def mp3_uri(channels: Pcm, rate_hz: int, kbps: int) -> str:
    import av

    encoder, layout = av.AudioCodecContext.create("libmp3lame", "w"), "mono" if len(channels) == 1 else "stereo"
    assert isinstance(encoder, av.AudioCodecContext)
    encoder.sample_rate, encoder.layout, encoder.format, encoder.bit_rate = RATE_HZ, layout, "s16p", kbps * 1000
    encoder.options = {"compression_level": "7"}  # encodes faster
    frame = av.AudioFrame.from_ndarray(channels, format="s16p", layout=layout)
    frame.sample_rate = rate_hz
    mp3 = b"".join(bytes(packet) for packet in [*encoder.encode(frame), *encoder.encode(None)])
    return f"data:audio/mpeg;base64,{base64.b64encode(mp3).decode()}"
