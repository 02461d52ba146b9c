"""Hugging Face datasets: an audio folder with its `metadata` table, or Parquet files that hold the audio."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from typing import Any

import polars as pl

from earmark import tables
from earmark.audio import SUFFIXES
from earmark.corpora.base import Clip, Layout, listing, visible
from earmark.corpora.files import with_audio
from earmark.corpora.table import ROLES, rows_as_clips
from earmark.errors import Absent, BadInput
from earmark.io.downloads import extracted
from earmark.workspace import Locate

METADATA = [
    f"{folder}metadata.{suffix}"
    for folder in ("", "test/", "data/test/", "*/", "data/*/")
    for suffix in ("csv", "jsonl", "parquet")
]
# If there are several text columns, the unnormalized one is the reference.
TEXTS = ["raw_transcription", "raw_text", *ROLES["text"], "normalized_text"]


class HuggingFace(Layout):
    split: str | None = None

    @classmethod
    def recognize(cls, path: Path, language: str) -> dict[str, Any] | None:
        shards = [file for file in _shards(path, None) if _audio_column(file)]
        if not shards:
            file = listing(path, *METADATA)
            return {"path": file} if file and tables.stem_of(file) == "metadata" else None
        own = [
            folder
            for folder in visible(path, "*")
            if folder.is_dir() and tables.plain(folder.name).split("_")[0] == language
        ]
        if len(own) == 1 and _shards(own[0], None):
            return cls.recognize(own[0], language)
        tests = [] if path.is_file() else _shards(path, "test")
        groups = {(file.parent, _split_of(file)) for file in tests or shards}
        if len(groups) > 1:
            names = ", ".join(sorted((folder.relative_to(path) / split).as_posix() for folder, split in groups))
            raise BadInput(f"{path} holds several sets: {names}. Name the folder or a file of one.")
        return {"path": path} | ({"split": "test"} if tests else {})

    def clips_at(self, path: Path, beside: Locate) -> list[Clip]:
        if path.is_file() and not _audio_column(path):
            return with_audio(rows_as_clips(tables.read(path, ROLES)), beside)
        if not (shards := _shards(path, self.split)):
            raise Absent(f"No Parquet files under {path}. Set the corpus's path and split.")
        return [clip for shard in shards for clip in _shard_clips(shard, beside)]


def _shards(path: Path, split: str | None) -> list[Path]:
    files = [path] if path.is_file() else visible(path, "**/*.parquet")
    return [file for file in files if file.suffix == ".parquet" and split in {None, _split_of(file)}]


def _split_of(file: Path) -> str:
    """Return the shard's split: `test` for both `test-00000-of-00002.parquet` and `test/0000.parquet`."""
    return file.parent.name if file.stem.isdecimal() else file.stem.split("-")[0]


def _audio_column(file: Path) -> str | None:
    if file.suffix != ".parquet":
        return None
    try:
        with file.open("rb") as content:
            schema = pl.read_parquet_schema(content)
    except pl.exceptions.PolarsError:
        raise BadInput(f"{file} is no readable Parquet file. Download it again, with Git LFS if from git.") from None
    return next(
        (name for name, kind in schema.items() if isinstance(kind, pl.Struct) and "bytes" in kind.to_schema()), None
    )


def _rows(shard: Path, *, sound: bool) -> Iterator[dict[str, Any]]:
    """Yield each row's audio bytes if `sound`, or else its other cells. Rows are read in batches to save memory."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    audio = _audio_column(shard)
    try:
        with pq.ParquetFile(shard) as file:
            others = [name for name in file.schema_arrow.names if name != audio]
            for batch in file.iter_batches(64, columns=[f"{audio}.bytes"] if sound else [f"{audio}.path", *others]):
                for row in batch.to_pylist():
                    yield {"audio": (row.pop(audio, None) or {}).get("bytes" if sound else "path")} | row
    except (pa.ArrowException, OSError) as error:
        raise BadInput(f"{shard} is no readable Parquet file ({error}). Download it again.") from None


def _extract(shard: Path, folder: Path) -> None:
    """Write each row's audio to a file named by row number, since a name from the dataset could escape the folder."""
    for number, row in enumerate(_rows(shard, sound=True), start=1):
        if row["audio"] is not None:
            (folder / f"row-{number}").write_bytes(row["audio"])


def _shard_clips(shard: Path, beside: Locate) -> list[Clip]:
    rows = list(_rows(shard, sound=False))
    text = next((title for title in TEXTS if rows and title in rows[0]), "text")
    table = tables.from_objects(
        shard, enumerate(rows, start=1), {"audio": ["audio"], "text": [text], "speaker": ROLES["speaker"]}
    )
    folder = extracted(shard, _extract)
    names = [PureWindowsPath(row["audio"] or "") for row in rows]
    stems = [name.stem if name.suffix.lower() in SUFFIXES else name.name for name in names]
    # FLEURS's `id` is that of the sentence, which several clips share.
    candidates = (stems, *([row.cells.get(title) or "" for row in table.rows] for title in ("audio_id", "id")))
    numbered = [f"{shard.stem}-{row.line}" for row in table.rows]
    ids = next((each for each in candidates if all(each) and len(set(each)) == len(each)), numbered)
    held, outside = [], []
    for number, (clip, clip_id) in enumerate(zip(rows_as_clips(table), ids, strict=True), start=1):
        file = folder / f"row-{number}"
        named = replace(clip, clip_id=clip_id, where=f"{shard} row {number}")
        if file.exists():
            held.append(replace(named, audio=file))
        else:
            outside.append(named)
    return held + with_audio(outside, beside)
