"""What Earmark stores: table schemas, and reading and writing them under a format version."""

import glob
import io
import json
import os
import re
import shutil
import unicodedata
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, Any

import polars as pl

from earmark.errors import BadInput, Damaged

FORMAT_VERSION = 1
# Parquet has no checksum of its own, and most flipped bits read as other values. This one covers the rest of the file.
METADATA = {"earmark_format": str(FORMAT_VERSION), "earmark_crc32": "00000000"}
SEAL = re.compile(rb"earmark_crc32\x18\x08([0-9a-f]{8})")
BASELINE = "clean"
GROUPS = {"engines": "engine", "conditions": "condition", "corpora": "corpus"}
RUN = list(GROUPS.values())

# A hypothesis's `status`. An empty transcript is an answer; a clip with no row is missing.
ANSWERED, FAILED = "answered", "failed"

CLIPS = pl.Schema(
    {
        "corpus": pl.String,
        "clip_id": pl.String,
        "reference": pl.String,
        "language": pl.String,
        "speaker": pl.String,
        "columns": pl.String,  # the corpus's further columns, as a JSON object
        **dict.fromkeys(["measurement", "truth", "script"], pl.String),  # see `corpora.base`
        "source_name": pl.String,
        "source_sha256": pl.String,
        "second_voice_id": pl.String,
        "second_voice_text": pl.String,
        "second_voice_sha256": pl.String,
    }
)

MEASURES = ["level_dbfs", "clipped_share", "speech_share", "snr_estimate_db"]
# What is known of one rendered recording. It goes with each hypothesis.
AUDIO = {
    "audio_sha256": pl.String,
    **dict.fromkeys(["duration_s", "snr_db", *MEASURES, "speech_start_s", "speech_end_s"], pl.Float64),
    "noise": pl.String,
    "cuts": pl.String,  # the spans of samples that the engine hears one by one, as JSON
    "details": pl.String,  # what the condition has to say of this clip, as JSON
}

RENDERS = pl.Schema(
    {
        "corpus": pl.String,
        "condition": pl.String,
        "clip_id": pl.String,
        "language": pl.String,
        "script": pl.String,
        "recipe": pl.String,  # digest of all that decides the samples
        "shard": pl.String,  # null where only the checksum is at hand
        **AUDIO,
        "error": pl.String,
    }
)

# Of a stream, counted from its first sample.
TIMING = {"first_text_ms": pl.Float64, "final_text_ms": pl.Float64, "updates": pl.Int64, "revisions": pl.Int64}

HYPOTHESES = pl.Schema(
    {
        "engine": pl.String,
        "condition": pl.String,
        "corpus": pl.String,
        "clip_id": pl.String,
        "hypothesis": pl.String,
        "turns": pl.String,  # who said what and when, as JSON, from an engine that labels speakers
        **AUDIO,
        "recipe": pl.String,
        "key": pl.String,
        "attempt": pl.String,
        "status": pl.String,
        "response": pl.String,  # what the engine said, as JSON
        "error": pl.String,
        "elapsed_s": pl.Float64,
        "compute_s": pl.Float64,  # elapsed_s over the number of workers that shared the machine
        "mode": pl.String,
        **TIMING,
        "lag_ms": pl.Float64,  # the most that the client was late during the call; null where no latency was taken
        "bill": pl.String,  # see `Ledger.bill`
        "machine": pl.String,
        "site": pl.String,  # tells machines apart
        "finished_at": pl.String,
    }
)

# All that scoring needs to know of a hypothesis. Further columns pass through.
MATERIAL = pl.Schema(
    {
        **dict.fromkeys([*RUN, "clip_id", "reference", "hypothesis", "status", "language", "speaker"], pl.String),
        "second_voice_text": pl.String,
        "baseline": pl.String,  # the condition that this one is compared with; null for `clean`
        "overlapped": pl.Boolean,  # whether the second voice is in this audio, and not just the rule's control
        **dict.fromkeys(["duration_s", "snr_db", "compute_s", "cost"], pl.Float64),
        **dict.fromkeys(["noise", "currency"], pl.String),
    }
)

SUMMARY = pl.Schema(
    {
        **dict.fromkeys([*RUN, "methodology", "signature", "language", "base_id"], pl.String),
        **dict.fromkeys(["clips", "speakers", "failed", "missing", "empty"], pl.Int64),
        **dict.fromkeys(["coverage", "word_coverage"], pl.Float64),
        **dict.fromkeys(["errors", "ref_words", "substitutions", "deletions", "insertions"], pl.Int64),
        **dict.fromkeys(["wer", "wer_low", "wer_high", "wer_median", "wer_mean", "wer_raw"], pl.Float64),
        **dict.fromkeys(["cer", "wer_own", "wer_failures_as_deletions"], pl.Float64),
        **dict.fromkeys(["errors_own", "ref_words_own", "entities"], pl.Int64),
        **dict.fromkeys(["delta", "delta_low", "delta_high", "p_value", "p_holm"], pl.Float64),
        **dict.fromkeys(["verdict", "unit", "interval", "note", "baseline", "delta_unit"], pl.String),
        **dict.fromkeys(["delta_clips", "delta_left_out", "statistics"], pl.Int64),
        "may_be_chance": pl.Boolean,
        "detectors": pl.Int64,
        **dict.fromkeys(MEASURES, pl.Float64),
        **dict.fromkeys(["speechless_clips", "invented_words"], pl.Int64),
        **dict.fromkeys(["snr_db", "audio_s", "compute_s", "rtf", "cost", "cost_per_audio_hour"], pl.Float64),
        **dict.fromkeys(["spent", "possibly_spent"], pl.Float64),
        **dict.fromkeys(["currency", "noise", "mode", "machine", "answered_from", "answered_to"], pl.String),
    }
)


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds")


def speaker_key(speaker: str | None) -> str:
    """`Anna`, `anna ` and `Anna.` are one person, who must not count thrice or be her own second voice."""
    return " ".join(unicodedata.normalize("NFKC", speaker or "").casefold().split()).rstrip(".")


@contextmanager
def scratch_for(path: Path) -> Iterator[Path]:
    """Yield a free name beside `path`, for a file or a folder. What killed processes left under such names goes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    for left in path.parent.glob(f".*{glob.escape(path.name)}.*.partial"):
        import psutil

        # A scratch file can have one of its own.
        pid = re.fullmatch(rf"\.+{re.escape(path.name)}(?:\.(\d{{1,9}})\.partial)+", left.name)
        if pid and (int(pid[1]) == os.getpid() or not psutil.pid_exists(int(pid[1]))):
            remove(left)
    scratch = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        yield scratch
    finally:
        remove(scratch)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` once written, so that a kill leaves no half file."""
    with scratch_for(path) as scratch:
        yield scratch
        scratch.replace(path)


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)


def check_version(version: int, path: Path) -> None:
    if version > FORMAT_VERSION:
        raise BadInput(f"{path} has format {version}; this Earmark reads up to {FORMAT_VERSION}. Upgrade Earmark.")


def write_table(table: pl.DataFrame, path: Path) -> None:
    buffer = io.BytesIO()
    table.rechunk().write_parquet(buffer, metadata=METADATA)
    with replacing(path) as scratch:
        scratch.write_bytes(buffer.getbuffer())
        seal_table(scratch)


def seal_table(path: Path) -> None:
    with path.open("r+b") as file:
        _, seal = _footer(file)
        assert seal
        crc = _crc(file, seal)
        file.seek(seal[0])
        file.write(crc)


def read_table(path: Path) -> pl.DataFrame:
    # Given a path, polars would read brackets in a folder's name as a pattern.
    content = path.read_bytes()
    _check_table(io.BytesIO(content), path)
    try:
        return pl.read_parquet(content)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise Damaged(path, error) from None


def check_table(path: Path) -> None:
    """Refuse a Parquet file that is not whole, or not of a format that this Earmark reads."""
    with path.open("rb") as file:
        _check_table(file, path)


def _check_table(file: IO[bytes], path: Path) -> None:
    footer, seal = _footer(file)
    if seal and seal[1] != _crc(file, seal):
        raise Damaged(path, "it does not match its checksum")
    try:
        version = int(pl.read_parquet_metadata(b"PAR1" + footer).get("earmark_format", 0))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError, ValueError) as error:
        raise Damaged(path, error) from None
    check_version(version, path)


def _footer(file: IO[bytes]) -> tuple[bytes, tuple[int, bytes] | None]:
    """With the place and the value of its checksum. A file that another tool wrote has none."""
    end = file.seek(max(0, file.seek(0, os.SEEK_END) - 8))
    start = file.seek(max(0, end - int.from_bytes(file.read(4), "little")))
    found = SEAL.search(footer := file.read())
    return footer, (start + found.start(1), found[1]) if found else None


def _crc(file: IO[bytes], seal: tuple[int, bytes]) -> bytes:
    file.seek(0)
    crc = 0
    while block := file.read(min(1 << 20, seal[0] - file.tell())):
        crc = zlib.crc32(block, crc)
    return b"%08x" % zlib.crc32(file.read()[len(seal[1]) :], crc)


def write_json(content: dict[str, Any], path: Path) -> None:
    with replacing(path) as scratch:
        sealed = {"format": FORMAT_VERSION, **content, "crc32": _json_crc(content)}
        scratch.write_text(json.dumps(sealed, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")


def read_json(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise Damaged(path, error) from None
    if not isinstance(content, dict) or not isinstance(content.get("format"), int):
        raise Damaged(path, "it names no format")
    check_version(content.pop("format"), path)
    if "crc32" in content and content.pop("crc32") != _json_crc(content):
        raise Damaged(path, "it does not match its checksum")
    return content


def _json_crc(content: dict[str, Any]) -> str:
    return f"{zlib.crc32(json.dumps(content).encode()):08x}"


def check_record(path: Path) -> None:
    (read_json if path.suffix == ".json" else check_table)(path)
