"""The journal: every attempt that this workspace knows. It is outside DVC's outputs, so no checkout rolls it back."""

import json
import sqlite3
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from earmark.errors import FREE_SPACE, EarmarkError
from earmark.io.versions import FORMAT_VERSION, check_version
from earmark.schemas import ANSWERED, HYPOTHESES, now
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


class Use(NamedTuple):
    """The fact that a study uses a key. It decides where an answer is shared, and whose it is."""

    study: str
    key: str
    clips: str  # JSON: the corpus, id, speaker and checksum of each clip that is heard in the audio
    since: str


ATTEMPTS = pl.Schema({name: HYPOTHESES.get(name, pl.String) for name in Attempt._fields})
PLACES = ",".join("?" * len(ATTEMPTS))
TABLES = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS attempts (
    attempt TEXT PRIMARY KEY, key TEXT NOT NULL, status TEXT NOT NULL, response TEXT, error TEXT,
    elapsed_s REAL, compute_s REAL, lag_ms REAL, bill TEXT, machine TEXT NOT NULL, site TEXT NOT NULL,
    finished_at TEXT NOT NULL, crc32 INTEGER
);
CREATE INDEX IF NOT EXISTS attempts_by_key ON attempts (key);
CREATE TABLE IF NOT EXISTS uses (study TEXT, key TEXT, clips TEXT, since TEXT, PRIMARY KEY (study, key)) WITHOUT ROWID;
-- The attempts in each file of data/answers that has been read.
CREATE TABLE IF NOT EXISTS sealed (file TEXT, attempt TEXT, PRIMARY KEY (file, attempt)) WITHOUT ROWID;
-- Notes of work that need not be done again.
CREATE TABLE IF NOT EXISTS absorbed (name TEXT PRIMARY KEY);
{ledger.TABLES}
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""
GIVEN = "(SELECT value FROM json_each(?))"
# The attempts for a key include those for its pieces, whose keys go on with ':'.
OF_USE = "attempts.key BETWEEN uses.key AND uses.key || ';'"
# The earliest answer counts, so that merged journals agree and a repeat replaces nothing.
STANDING = f"""
SELECT attempts.* FROM json_each(?) AS wanted JOIN attempts ON attempts.rowid = (
    SELECT rowid FROM attempts WHERE key = wanted.value
    ORDER BY iif(status = '{ANSWERED}', finished_at, NULL) NULLS LAST, finished_at DESC, attempt LIMIT 1
)
"""
DAMAGED = "If the file is damaged, move it away: data/answers will fill a new one."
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
        self.masked: Callable[[Attempt], Attempt] = lambda attempt: attempt  # applied before an attempt is stored
        self.on_append: Callable[[Attempt], object] = lambda attempt: None

    def transaction(self) -> AbstractContextManager[object]:
        return ledger.transaction(self._connection)

    def append(self, attempt: Attempt) -> None:
        """Store an attempt that an engine has just made."""
        self.add([attempt := self.masked(attempt)])
        self.on_append(attempt)

    def add(self, attempts: Iterable[Attempt], uses: Iterable[Use] = (), file: str | None = None) -> None:
        """Store the attempts and uses that are new. `file` names the file of data/answers that they come from."""
        rows = [(*attempt, _crc(attempt)) for attempt in attempts]
        with self.transaction():
            self._connection.executemany(f"INSERT OR IGNORE INTO attempts VALUES ({PLACES},?)", rows)
            # A colleague may have run a forgotten study anew, and then the later use counts.
            known = "UPDATE SET since = max(since, excluded.since)" if file else "NOTHING"
            self._connection.executemany(f"INSERT INTO uses VALUES (?,?,?,?) ON CONFLICT DO {known}", uses)
            if file:
                self._connection.executemany("INSERT OR IGNORE INTO sealed VALUES (?,?)", ((file, r[0]) for r in rows))

    def correct(self, attempt: Attempt) -> None:
        """Rewrite an attempt under its own id, so that reading an older copy of it changes nothing."""
        statement = "UPDATE attempts SET status = ?, response = ?, error = ?, crc32 = ? WHERE attempt = ?"
        self._rows(statement, attempt.status, attempt.response, attempt.error, _crc(attempt), attempt.attempt)

    def remove_rivals(self, attempts: list[str]) -> None:
        """Remove those of these attempts whose key also has an answer that is not among them."""
        other = f"SELECT 1 FROM attempts WHERE key = one.key AND status = '{ANSWERED}' AND attempt NOT IN {GIVEN}"
        self._rows(f"DELETE FROM attempts AS one WHERE attempt IN {GIVEN} AND EXISTS ({other})", attempts, attempts)

    def erase_replaced(self, study: str, forgotten_at: str) -> None:
        """Remove a forgotten study's old attempts for the keys that a colleague has since asked for again."""
        own = "SELECT key FROM uses GROUP BY key HAVING min(study) = ?1 AND max(study) = ?1"
        later = "SELECT key FROM attempts WHERE finished_at > ?2"
        old = f"finished_at <= ?2 AND key IN ({later}) AND substr(key, 1, 32) IN ({own})"
        self._rows(f"DELETE FROM attempts WHERE {old}", study, forgotten_at)

    def erase(self, uses: list[Use], keys: list[str]) -> None:
        """Remove these uses, and every attempt for these keys. The ledger keeps what they cost."""
        with self.transaction():
            self._connection.executemany("DELETE FROM uses WHERE study = ? AND key = ?", (use[:2] for use in uses))
            self._connection.executemany("DELETE FROM attempts WHERE key BETWEEN ?1 AND ?1 || ';'", zip(keys))
            self._rows(f"UPDATE calls SET error = NULL, job = NULL WHERE key IN {GIVEN}", keys)
        self._rows("VACUUM")  # without this, the file's free pages would still hold the text

    def note(self, name: str, *, done: bool = True) -> None:
        self._rows("INSERT OR IGNORE INTO absorbed VALUES (?)" if done else "DELETE FROM absorbed WHERE name = ?", name)

    def has_note(self, name: str) -> bool:
        return bool(self._rows("SELECT 1 FROM absorbed WHERE name = ?", name))

    def extent(self) -> tuple[Any, ...]:
        """Return a value that changes with every attempt that is added."""
        return self._rows("SELECT (SELECT count(*) FROM attempts), (SELECT max(rowid) FROM attempts)")[0]

    def uses(self, study: str | None = None) -> list[Use]:
        return list(map(Use._make, self._rows("SELECT * FROM uses WHERE study = coalesce(?, study)", study)))

    def studies(self) -> list[str]:
        return [study for (study,) in self._rows("SELECT DISTINCT study FROM uses")]

    def share(self, prefixes: Collection[str], study: str) -> None:
        """Let a study use all keys that start with these prefixes."""
        found = "SELECT ?2, key, clips, ?3 FROM uses WHERE study = ?4 AND key BETWEEN ?1 AND ?1 || 'g'"
        for other, prefix in product(set(self.studies()) - {study}, prefixes):
            self._rows(f"INSERT OR IGNORE INTO uses {found}", prefix, study, now(), other)

    def untraced(self) -> int:
        """Count the attempts that no study is known to use. Only format 1 left any."""
        return int(
            self._rows("SELECT count(*) FROM attempts WHERE substr(key, 1, 32) NOT IN (SELECT key FROM uses)")[0][0]
        )

    def has_read(self, file: str) -> bool:
        return bool(self._rows("SELECT 1 FROM sealed WHERE file = ? LIMIT 1", file))

    def unsealed(self, study: str, files: list[str]) -> Iterator[tuple[Attempt, Use]]:
        """Yield the attempts that a study uses and that none of these files holds."""
        sealed = f"SELECT attempt FROM sealed WHERE file IN {GIVEN}"
        query = (
            f"SELECT attempt, uses.* FROM uses JOIN attempts ON {OF_USE} WHERE study = ? AND attempt NOT IN ({sealed})"
        )
        for attempt, *use in self._rows(query, study, files):
            yield self._attempts("SELECT * FROM attempts WHERE attempt = ?", attempt)[0], Use(*use)

    def responses(self, attempts: list[str]) -> dict[str, str | None]:
        found = self._attempts(f"SELECT * FROM attempts WHERE attempt IN {GIVEN}", attempts)
        return {each.attempt: each.response for each in found}

    def starting_with(self, prefix: str, limit: int = -1) -> list[Attempt]:
        return self._attempts("SELECT * FROM attempts WHERE key BETWEEN ?1 AND ?1 || 'g' LIMIT ?2", prefix, limit)

    def answer(self, key: str) -> Attempt | None:
        return next((found for found in self._attempts(STANDING, [key]) if found.status == ANSWERED), None)

    def states(self, keys: Iterable[str]) -> pl.DataFrame:
        """Return the `status` of each key that has one, without reading any response."""
        # 'answered' sorts before 'failed'.
        found = self._rows(f"SELECT key, min(status) FROM attempts WHERE key IN {GIVEN} GROUP BY key", list(keys))
        return pl.DataFrame(found, schema={"key": pl.String, "status": pl.String}, orient="row")

    def standing(self, keys: Iterable[str]) -> pl.DataFrame:
        """Return each key's answer, or else its latest failure."""
        return pl.DataFrame(list(map(tuple, self._attempts(STANDING, sorted(set(keys))))), ATTEMPTS, orient="row")

    def _rows(self, query: str, *values: object) -> list[tuple[Any, ...]]:
        """Run a statement. A list is passed as JSON."""
        return self._connection.execute(query, [json.dumps(v) if isinstance(v, list) else v for v in values]).fetchall()

    def _attempts(self, query: str, *values: object) -> list[Attempt]:
        found = [(Attempt(*row[:-1]), row[-1]) for row in self._rows(query, *values)]
        if damaged := [attempt.attempt for attempt, crc in found if crc not in {None, _crc(attempt)}]:
            self._rows(f"DELETE FROM attempts WHERE attempt IN {GIVEN}", damaged)
            self._rows("DELETE FROM absorbed")
            self._rows("DELETE FROM sealed")
            raise EarmarkError(
                "An answer in the journal is damaged, and was taken out. Check the disk, and run again: "
                "it comes back from data/answers, or is asked for."
            )
        return [attempt for attempt, _ in found]


def _crc(row: Attempt) -> int:
    """Return a checksum of the row. SQLite checks only its own structure."""
    return zlib.crc32(f"{row.attempt} {row.key} {row.status} {row.response} {row.error} {row.bill}".encode())


@contextmanager
def open_journal(folder: Path, *, temporary: bool = False) -> Iterator[Journal]:
    """Open the journal. Each commit waits for the disk, unless the folder is `temporary`."""
    path = folder / "journal.sqlite"
    folder.mkdir(exist_ok=True)
    try:
        with closing(sqlite3.connect(path, timeout=60, isolation_level=None, check_same_thread=False)) as connection:
            check_version(version := connection.execute("PRAGMA user_version").fetchone()[0], path)
            if temporary:
                connection.execute("PRAGMA synchronous = OFF")
            if version < FORMAT_VERSION:
                connection.executescript(TABLES)
            if "crc32" not in {column[1] for column in connection.execute("PRAGMA table_info(attempts)")}:
                connection.execute("ALTER TABLE attempts ADD COLUMN crc32 INTEGER")
            yield Journal(connection)
    except sqlite3.Error as error:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        raise EarmarkError(f"Cannot use the journal {path}: {error}. {REMEDIES.get(code, DAMAGED)}") from None
