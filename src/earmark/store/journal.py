"""The append-only journal of engines' attempts. It lives outside DVC's outputs, so no checkout rolls it back."""

import json
import sqlite3
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from earmark.errors import FREE_SPACE, EarmarkError
from earmark.io.versions import FORMAT_VERSION, check_version
from earmark.schemas import ANSWERED, HYPOTHESES
from earmark.store import ledger


class Attempt(NamedTuple):
    attempt: str
    key: str
    status: str
    response: str | None
    error: str | None
    elapsed_s: float | None
    compute_s: float | None
    lag_ms: float | None
    bill: str | None
    machine: str
    site: str
    finished_at: str


ATTEMPTS = pl.Schema({name: HYPOTHESES[name] for name in Attempt._fields})
PLACES = ",".join("?" * len(ATTEMPTS))
TABLES = f"""
CREATE TABLE IF NOT EXISTS attempts (
    attempt TEXT PRIMARY KEY, key TEXT NOT NULL, status TEXT NOT NULL, response TEXT, error TEXT,
    elapsed_s REAL, compute_s REAL, lag_ms REAL, bill TEXT, machine TEXT NOT NULL, site TEXT NOT NULL,
    finished_at TEXT NOT NULL, crc32 INTEGER
);
CREATE INDEX IF NOT EXISTS attempts_by_key ON attempts (key);
-- Kept results and snapshots whose attempts are already here.
CREATE TABLE IF NOT EXISTS absorbed (name TEXT PRIMARY KEY);
{ledger.TABLES}
PRAGMA user_version = {FORMAT_VERSION};
"""
# The earliest answer stands, so that journals which have met agree and no repeat replaces it.
STANDING = f"""
SELECT attempts.* FROM json_each(?) AS wanted JOIN attempts ON attempts.rowid = (
    SELECT rowid FROM attempts WHERE key = wanted.value
    ORDER BY iif(status = '{ANSWERED}', finished_at, NULL) NULLS LAST, finished_at DESC, attempt LIMIT 1
)
"""
DAMAGED = "If the file is damaged, move it away: the answers in data/ will fill a new one."
REMEDIES = {
    sqlite3.SQLITE_FULL: FREE_SPACE,
    sqlite3.SQLITE_IOERR: f"The disk is full or failing. {FREE_SPACE}",
    sqlite3.SQLITE_BUSY: "Another program holds it. Close that, and run again.",
    **dict.fromkeys([sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN], "Check the folder's permissions and space."),
}


class Journal:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self.ledger = ledger.Ledger(connection)
        # Applied to each attempt before it is stored.
        self.masked: Callable[[Attempt], Attempt] = lambda attempt: attempt

    def transaction(self) -> AbstractContextManager[object]:
        return ledger.transaction(self._connection)

    def append(self, attempts: Iterable[Attempt]) -> None:
        with self.transaction():
            rows = ((*attempt, _crc(attempt)) for attempt in map(self.masked, attempts))
            self._connection.executemany(f"INSERT OR IGNORE INTO attempts VALUES ({PLACES},?)", rows)

    def correct(self, attempt: Attempt) -> None:
        """Rewrite an attempt under its own id, so that absorbing an older snapshot does not bring it back."""
        statement = "UPDATE attempts SET status = ?, response = ?, error = ?, crc32 = ? WHERE attempt = ?"
        values = attempt.status, attempt.response, attempt.error, _crc(attempt), attempt.attempt
        self._connection.execute(statement, values)

    def absorb(self, snapshot: pl.DataFrame) -> None:
        """Take in the attempts of a table of hypotheses."""
        self.append(map(Attempt._make, snapshot.drop_nulls("attempt").select(Attempt._fields).iter_rows()))

    def rivalled(self, attempts: Iterable[str]) -> list[str]:
        """Those of these attempts whose key also has an answer that is not among them."""
        query = f"""
        WITH given AS (SELECT value FROM json_each(?))
        SELECT attempt FROM attempts AS one WHERE attempt IN given AND EXISTS (
            SELECT 1 FROM attempts WHERE key = one.key AND status = '{ANSWERED}' AND attempt NOT IN given
        )"""
        return [row[0] for row in self._connection.execute(query, [json.dumps(list(attempts))])]

    def remove(self, attempts: Iterable[str]) -> None:
        query = "DELETE FROM attempts WHERE attempt IN (SELECT value FROM json_each(?))"
        self._connection.execute(query, [json.dumps(list(attempts))])

    def note_absorbed(self, name: str) -> None:
        self._connection.execute("INSERT OR IGNORE INTO absorbed VALUES (?)", [name])

    def extent(self) -> tuple[int, int | None]:
        """It changes with every attempt that is added."""
        query = "SELECT (SELECT count(*) FROM attempts), (SELECT max(rowid) FROM attempts)"
        count, last = self._connection.execute(query).fetchone()
        return count, last

    def has_absorbed(self, name: str) -> bool:
        return self._connection.execute("SELECT 1 FROM absorbed WHERE name = ?", [name]).fetchone() is not None

    def answer(self, key: str) -> Attempt | None:
        return next((found for found in self._standing([key]) if found.status == ANSWERED), None)

    def lacks(self, attempts: Iterable[str]) -> bool:
        query = "SELECT 1 FROM json_each(?) WHERE value NOT IN (SELECT attempt FROM attempts) LIMIT 1"
        return self._connection.execute(query, [json.dumps(list(attempts))]).fetchone() is not None

    def states(self, keys: Iterable[str]) -> pl.DataFrame:
        """The `status` of each key that has one, without reading any response."""
        # 'answered' sorts before 'failed'.
        query = "SELECT key, min(status) FROM attempts WHERE key IN (SELECT value FROM json_each(?)) GROUP BY key"
        found = self._connection.execute(query, [json.dumps(list(keys))]).fetchall()
        return pl.DataFrame(found, schema={"key": pl.String, "status": pl.String}, orient="row")

    def standing(self, keys: Iterable[str]) -> pl.DataFrame:
        """For each key that has one, its answer, or else its latest failure."""
        return pl.DataFrame(list(map(tuple, self._standing(sorted(set(keys))))), schema=ATTEMPTS, orient="row")

    def _standing(self, keys: list[str]) -> list[Attempt]:
        """In one query, since each takes and frees the file's lock."""
        return list(map(self._checked, self._connection.execute(STANDING, [json.dumps(keys)]).fetchall()))

    def _checked(self, row: tuple[Any, ...]) -> Attempt:
        found = Attempt(*row[:-1])
        if row[-1] not in {None, _crc(found)}:
            self._connection.execute("DELETE FROM attempts WHERE attempt = ?", [found.attempt])
            self._connection.execute("DELETE FROM absorbed")
            raise EarmarkError(
                "An answer in the journal is damaged, and was taken out. Check the disk, and run again: "
                "it comes back from data/, or is asked for."
            )
        return found


def _crc(row: Attempt) -> int:
    """SQLite checks its own structure, and not what a cell holds."""
    return zlib.crc32(f"{row.attempt} {row.key} {row.status} {row.response} {row.error} {row.bill}".encode())


@contextmanager
def open_journal(folder: Path) -> Iterator[Journal]:
    path = folder / "journal.sqlite"
    folder.mkdir(exist_ok=True)
    try:
        with closing(sqlite3.connect(path, timeout=60, isolation_level=None, check_same_thread=False)) as connection:
            check_version(version := connection.execute("PRAGMA user_version").fetchone()[0], path)
            if not version:
                connection.executescript(TABLES)
            elif "crc32" not in {column[1] for column in connection.execute("PRAGMA table_info(attempts)")}:
                connection.execute("ALTER TABLE attempts ADD COLUMN crc32 INTEGER")
            yield Journal(connection)
    except sqlite3.Error as error:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        raise EarmarkError(f"Cannot use the journal {path}: {error}. {REMEDIES.get(code, DAMAGED)}") from None
