"""The append-only journal of engines' attempts. It lives outside DVC's outputs, so no checkout rolls it back."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

import polars as pl

from earmark.errors import EarmarkError
from earmark.records import ANSWERED, FORMAT_VERSION, HYPOTHESES, check_version


class Attempt(NamedTuple):
    attempt: str
    key: str
    status: str
    response: str | None
    error: str | None
    elapsed_s: float | None
    compute_s: float | None
    machine: str
    finished_at: str


ATTEMPTS = pl.Schema({name: HYPOTHESES[name] for name in Attempt._fields})
TABLES = f"""
CREATE TABLE IF NOT EXISTS attempts (
    attempt TEXT PRIMARY KEY, key TEXT NOT NULL, status TEXT NOT NULL, response TEXT, error TEXT,
    elapsed_s REAL, compute_s REAL, machine TEXT NOT NULL, finished_at TEXT NOT NULL
);
CREATE INDEX IF NOT EXISTS attempts_by_key ON attempts (key);
-- Kept results whose attempts are already here.
CREATE TABLE IF NOT EXISTS absorbed (name TEXT PRIMARY KEY);
PRAGMA user_version = {FORMAT_VERSION};
"""
# The earliest answer stands, so that journals which have met agree and no repeat replaces it.
STANDING = f"""
SELECT * FROM attempts WHERE key = ?
ORDER BY iif(status = '{ANSWERED}', finished_at, NULL) NULLS LAST, finished_at DESC, attempt LIMIT 1
"""


class Journal:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def append(self, attempts: Iterable[Attempt]) -> None:
        with self._connection:
            self._connection.executemany("INSERT OR IGNORE INTO attempts VALUES (?,?,?,?,?,?,?,?,?)", attempts)

    def absorb(self, snapshot: pl.DataFrame, name: str | None = None) -> None:
        """Take in the attempts of a table of hypotheses, such as one that `dvc pull` brought."""
        self.append(map(Attempt._make, snapshot.drop_nulls("attempt").select(Attempt._fields).iter_rows()))
        if name:
            with self._connection:
                self._connection.execute("INSERT OR IGNORE INTO absorbed VALUES (?)", [name])

    def has_absorbed(self, name: str) -> bool:
        return self._connection.execute("SELECT 1 FROM absorbed WHERE name = ?", [name]).fetchone() is not None

    def standing(self, keys: Iterable[str]) -> pl.DataFrame:
        """For each key that has one, its answer, or else its latest failure."""
        found = (self._connection.execute(STANDING, [key]).fetchone() for key in sorted(set(keys)))
        return pl.DataFrame(list(filter(None, found)), schema=ATTEMPTS, orient="row")


@contextmanager
def open_journal(folder: Path) -> Iterator[Journal]:
    path = folder / "journal.sqlite"
    folder.mkdir(exist_ok=True)
    try:
        with closing(sqlite3.connect(path, timeout=60)) as connection:
            check_version(version := connection.execute("PRAGMA user_version").fetchone()[0], path)
            if not version:
                connection.executescript(TABLES)
            yield Journal(connection)
    except sqlite3.Error as error:
        raise EarmarkError(
            f"Cannot use the journal {path}: {error}. Check the disk. If the file is damaged, move it away: "
            "the answers in data/ will fill a new one."
        ) from None
