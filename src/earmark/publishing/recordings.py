"""A bundle's audio: writing it under the clips' labels, and checking it against the rows."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import polars as pl
import soundfile

from earmark.audio import pcm_digest
from earmark.io.parquet import read_table, write_table
from earmark.publishing.checksums import files_in
from earmark.store import shards

INDEX = "audio.parquet"
CLIP = ["corpus", "condition", "clip_id"]
SCHEMA = pl.Schema({**dict.fromkeys([*CLIP, "file", "audio_sha256"], pl.String), "duration_s": pl.Float64})
WANTED = pl.Schema({**dict.fromkeys([*CLIP, "recipe", "shard", "audio_sha256"], pl.String), "duration_s": pl.Float64})


def write(wanted: pl.DataFrame, rendered: Path, folder: Path) -> None:
    """Copy the audio out of its shards, and write its index. `wanted` has the columns of WANTED."""
    index = wanted.sort(CLIP).with_columns(file=pl.format("audio/{}/{}/{}.flac", *CLIP))
    paths = [folder / name for name in index["file"]]
    # Shards are in the original order. To hide it, create the files in the labels' order, and touch them so at the end.
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    for (shard,), rows in index.group_by("shard"):
        for name, flac in zip(rows["file"], shards.files(rendered / shard, rows["recipe"]), strict=True):
            (folder / name).write_bytes(flac)
    for path in paths:
        path.touch()
    write_table(index.select(SCHEMA.names()), folder / INDEX)


def faults(folder: Path, clips: pl.DataFrame) -> Iterator[str]:
    index, present = read_table(folder / INDEX), files_in(folder)
    listed = [name for name in index["file"] if name in present]
    with ThreadPoolExecutor(4) as pool:
        measured = dict(zip(listed, pool.map(_measured, map(present.__getitem__, listed)), strict=True))
    for name, stated, duration_s in index.select("file", "audio_sha256", "duration_s").rows():
        if name not in present:
            yield f"{name} is missing, though {INDEX} lists it."
        elif measured[name] != (stated, duration_s):
            yield f"{name} is not the audio that {INDEX} describes."
    for name in sorted({name for name in present if name.startswith("audio/")} - set(index["file"])):
        yield f"{name} is not listed in {INDEX}."
    heard = clips.drop_nulls("audio_sha256").select(*CLIP, "audio_sha256", "duration_s").unique().sort(CLIP)
    for corpus, condition, label in heard.join(index, on=heard.columns, how="anti").select(CLIP).rows():
        yield f"audio/{corpus}/{condition}/{label}.flac is not the audio that clips.parquet says the engines heard."


def _measured(path: Path) -> tuple[str, float] | None:
    try:
        pcm, rate_hz = soundfile.read(path, dtype="int16")
    except soundfile.SoundFileError:
        return None
    return pcm_digest(pcm, rate_hz), len(pcm) / rate_hz
