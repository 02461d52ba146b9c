"""Imported references and hypotheses, each table under the digest of its content, so that none is ever overwritten.

Like the journal they live outside DVC's outputs. `data/manifest` holds the versioned copy of those that a study used.
"""

from pathlib import Path

import polars as pl

from earmark.errors import BadInput
from earmark.io.digests import digest
from earmark.io.parquet import read_table, write_table
from earmark.workspace import Workspace

TRANSCRIPTS = pl.Schema(
    {
        **dict.fromkeys(["clip_id", "text", "speaker"], pl.String),
        "duration_s": pl.Float64,
        # An STM segment's place, by which a CTM that is imported later is cut.
        **dict.fromkeys(["recording", "channel"], pl.String),
        **dict.fromkeys(["start_s", "end_s"], pl.Float64),
    }
)
# Hypotheses for a corpus with audio also have this column: the checksum that each selected clip had at the import.
HEARD = "heard_sha256"


def key_of(table: pl.DataFrame) -> str:
    return digest(table.sort("clip_id").rows())[:16]


def other_audio(table: pl.DataFrame, checksums: pl.DataFrame) -> list[str]:
    """The clips whose audio is not what it was at the import. `checksums` has two columns, the id and the checksum."""
    if HEARD not in table.columns:
        return []
    now = checksums.select("clip_id", now=pl.nth(1))
    return sorted(table.join(now, "clip_id").filter(pl.col(HEARD) != pl.col("now"))["clip_id"])


def name_of(key: str) -> str:
    return f"imported.{key}"


def keep(workspace: Workspace, table: pl.DataFrame) -> None:
    write_table(table.sort("clip_id"), _places(workspace, key_of(table))[0])


def load(workspace: Workspace, key: str, what: str) -> pl.DataFrame:
    for path in _places(workspace, key):
        if path.exists():
            return read_table(path)
    raise BadInput(
        f"The imported {what} ({key}) are not on this machine. Run `dvc pull`, after `earmark run` and `dvc push` "
        "where they were imported, or import them again."
    )


def _places(workspace: Workspace, key: str) -> list[Path]:
    return [folder / f"{name_of(key)}.parquet" for folder in (workspace.state / "imports", workspace.manifest)]
