"""A bundle's audio: writing it under the clips' labels, and checking it against the rows."""

from collections.abc import Iterator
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


def write(wanted: pl.DataFrame, rendered: Path, rate_hz: int, folder: Path) -> None:
    """Write the audio files and their index. `wanted` has a row for each labelled clip, with `recipe` and `shard`."""
    index = []
    # Write in the order of the labels, so that the files' timestamps do not reveal the original order.
    for corpus, condition, label, recipe, shard in wanted.sort(CLIP).select(*CLIP, "recipe", "shard").rows():
        (pcm,) = shards.read(rendered / shard, [recipe])
        name = f"audio/{corpus}/{condition}/{label}.flac"
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(folder / name, pcm, rate_hz)
        index.append((corpus, condition, label, name, pcm_digest(pcm, rate_hz), len(pcm) / rate_hz))
    write_table(pl.DataFrame(index, schema=SCHEMA, orient="row"), folder / INDEX)


def faults(folder: Path, clips: pl.DataFrame) -> Iterator[str]:
    index, present = read_table(folder / INDEX), files_in(folder)
    for name, stated, duration_s in index.select("file", "audio_sha256", "duration_s").rows():
        if name not in present:
            yield f"{name} is missing, though {INDEX} lists it."
        elif _measured(present[name]) != (stated, duration_s):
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
