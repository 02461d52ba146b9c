"""Hugging Face datasets: an audio folder with its `metadata` table, or Parquet files that hold the audio."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from typing import Any

import polars as pl

from earmark import tables
from earmark.corpora.base import Clip, Sided, listing, visible
from earmark.corpora.files import with_audio
from earmark.corpora.folder import Folder
from earmark.corpora.ljspeech import LjSpeech
from earmark.corpora.spoken import folder_language
from earmark.corpora.table import ROLES, lists_clips, rows_as_clips, table_clips
from earmark.errors import Absent, BadInput
from earmark.exchange.entries import without_audio_suffix
from earmark.io.downloads import extracted
from earmark.workspace import Locate

METADATA = [
    f"{folder}metadata.{suffix}"
    for folder in ("", "test/", "data/test/", "*/", "data/*/")
    for suffix in ("csv", "jsonl", "parquet")
]
# If there are several text columns, the unnormalized one is the reference.
TEXTS = ["raw_transcription", "raw_text", *ROLES["text"], "normalized_text"]
SPLITS = {"train", "test", "validation", "valid", "dev", "eval"}
NO_SPEAKER = {"none", "null", "nan"}


class HuggingFace(Sided):
    split: str | None = None

    @classmethod
    def recognize(cls, path: Path, language: str) -> dict[str, Any] | None:
        shards = [file for file in _shards(path, None) if _audio_column(file)]
        if not shards:
            file = listing(path, *METADATA)
            fits = file and tables.stem_of(file) == "metadata" and not LjSpeech.recognize(file, language)
            # A table with no texts only describes a folder of recordings and transcripts.
            return {"path": file} if file and fits and (path.is_file() or _has_texts(file)) else None
        own = [folder for folder in visible(path, "*") if folder.is_dir() and folder_language(folder.name) == language]
        if len(own) == 1 and _shards(own[0], None):
            return cls.recognize(own[0], language)
        tests = [] if path.is_file() else _shards(path, "test")
        _check_one_set(_in_languages(tests or shards, path, language.split("+")), path, several="+" in language)
        return {"path": path} | ({"split": "test"} if tests else {})

    def clips_at(self, path: Path, beside: Locate) -> list[Clip]:
        if path.is_file() and not _audio_column(path):
            clips = table_clips(tables.read(path, ROLES), beside, self.sides, by_voice=self.by_voice)
            return _of_split(clips, path.parent.name)
        if not (shards := _in_languages(_shards(path, self.split), path, self.languages)):
            raise Absent(f"No Parquet files under {path}. Set the corpus's path and split.")
        several = len(self.languages) > 1
        _check_one_set(shards, path, several=several)
        clips = []
        for shard in shards:
            language = _language_of(shard, path)
            prefix = f"{language}/" if several and language else ""
            own = _shard_clips(shard, beside)
            clips += [replace(clip, clip_id=prefix + clip.clip_id, language=language) for clip in own]
        return _of_split(clips, "" if self.split else _split_of(shards[0]))


def _has_texts(file: Path) -> bool:
    return lists_clips(file) or not Folder.recognize(file.parent, "")


def _of_split(clips: list[Clip], split: str) -> list[Clip]:
    remark = "this is the split `train`. An engine that was trained on it looks better than it is."
    return [replace(clip, remark=remark) for clip in clips] if split == "train" else clips


def _shards(path: Path, split: str | None) -> list[Path]:
    files = [path] if path.is_file() else visible(path, "**/*.parquet")
    return [file for file in files if file.suffix == ".parquet" and split in {None, _split_of(file), _set_of(file)}]


def _set_of(file: Path) -> str:
    """Return `ami-test` for `ami-test-00000-of-00002.parquet`, and `test` for `test/0000.parquet`."""
    return file.parent.name if file.stem.isdecimal() else re.sub(r"[-_]\d+(-of-\d+.*)?$", "", file.stem)


def _split_of(file: Path) -> str:
    words = _set_of(file).split("-")
    return next((word for word in words if word in SPLITS), words[0])


def _language_of(shard: Path, path: Path) -> str | None:
    """Return the language that a folder of the data set is named after."""
    folders = shard.parent.parts[len(path.parts) - 1 :] if path.is_dir() else shard.parent.parts[-1:]
    return next(filter(None, map(folder_language, folders[::-1])), None)


def _in_languages(shards: list[Path], path: Path, languages: list[str]) -> list[Path]:
    return [shard for shard in shards if _language_of(shard, path) in languages] or shards


def _check_one_set(shards: list[Path], path: Path, *, several: bool) -> None:
    """With `several` languages, each has a set of its own."""
    sets = {(_language_of(file, path) if several else None, file.parent, _set_of(file)) for file in shards}
    if len(sets) > len({language for language, *_ in sets}):
        names = ", ".join(sorted((folder.relative_to(path) / name).as_posix() for _, folder, name in sets))
        raise BadInput(f"{path} holds several sets: {names}. Name the folder or a file of one.")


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
    stems = [without_audio_suffix(PureWindowsPath(row["audio"] or "").name) for row in rows]
    # FLEURS's `id` is that of the sentence, which several clips share.
    candidates = (stems, *([row.cells.get(title) or "" for row in table.rows] for title in ("audio_id", "id")))
    numbered = [f"{shard.stem}-{row.line}" for row in table.rows]
    ids = next((each for each in candidates if all(each) and len(set(each)) == len(each)), numbered)
    held, outside = [], []
    for number, (clip, clip_id) in enumerate(zip(rows_as_clips(table), ids, strict=True), start=1):
        file = folder / f"row-{number}"
        # VoxPopuli leaves some raw texts empty, and writes an unknown speaker as `None`.
        texts = (clip.reference, *(clip.columns.get(title) for title in TEXTS))
        reference = next((each for each in texts if each and each.strip()), clip.reference)
        speaker = None if clip.speaker in NO_SPEAKER else clip.speaker
        named = replace(clip, clip_id=clip_id, where=f"{shard} row {number}", reference=reference, speaker=speaker)
        if file.exists():
            held.append(replace(named, audio=file))
        else:
            outside.append(named)
    return held + with_audio(outside, beside)
