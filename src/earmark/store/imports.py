"""Imported references and hypotheses. A table is known by the digest of its content, so none is ever overwritten.

Each row is stored in the journal as an answer, so imports are shared, merged and erased as engines' answers are.
"""

import io
import json
from collections.abc import Callable

import polars as pl

from earmark.errors import BadInput
from earmark.io.digests import digest
from earmark.schemas import ANSWERED, Row, now
from earmark.store.forgotten import Source
from earmark.store.journal import Attempt, Journal, Use

TRANSCRIPTS = pl.Schema(
    {
        **dict.fromkeys(["clip_id", "text", "speaker"], pl.String),
        "duration_s": pl.Float64,
        # An STM segment's place, by which a CTM that is imported later is cut.
        **dict.fromkeys(["recording", "channel"], pl.String),
        **dict.fromkeys(["start_s", "end_s"], pl.Float64),
    }
)
# References also have this column if they are in several languages.
LANGUAGE = "language"
# Hypotheses for a corpus with audio also have this column: the checksum of each selected clip at the import.
HEARD = "heard_sha256"


def key_of(table: pl.DataFrame) -> str:
    return digest(table.sort("clip_id").rows())[:16]


def other_audio(table: pl.DataFrame, checksums: pl.DataFrame) -> list[str]:
    """Return the clips whose audio has changed since the import. `checksums` holds ids, then checksums."""
    if HEARD not in table.columns:
        return []
    now = checksums.select("clip_id", now=pl.nth(1))
    return sorted(table.join(now, "clip_id").filter(pl.col(HEARD) != pl.col("now"))["clip_id"])


def keep(
    journal: Journal, study: str, table: pl.DataFrame, clips: Callable[[Row], list[Source]], key: str = ""
) -> None:
    """Store a table for a study. `clips` returns the clip that a row belongs to, or each that it may belong to."""
    key, since, attempts, uses = key or key_of(table), now(), [], []
    blank = Attempt("", "", ANSWERED, None, None, None, None, None, None, "", "", "")
    for row in table.iter_rows(named=True):
        # Colleagues who import the same table make the same attempts.
        row_key = key + digest(row["clip_id"])[:16]
        attempts.append(blank._replace(attempt=row_key, key=row_key, response=json.dumps(row)))
        uses.append(Use(study, row_key, json.dumps(clips(row), ensure_ascii=False), since))
    journal.add(attempts, uses)


def load(journal: Journal, key: str, what: str) -> pl.DataFrame:
    if not (rows := [str(attempt.response) for attempt in journal.starting_with(key)]):
        raise BadInput(
            f"The imported {what} ({key}) are not on this machine. Run `dvc pull`, after `dvc push` "
            "where they were imported. If `earmark forget` has erased them, import them again with --replace."
        )
    schema = {name: TRANSCRIPTS.get(name, pl.String) for name in json.loads(rows[0])}
    return pl.read_ndjson(io.StringIO("\n".join(rows)), schema=schema).sort("clip_id")
