"""Approvals, and every call made under one. They share the journal's file, so they never reach git or DVC."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal, NamedTuple

from earmark.schemas import now

# A call is written down as possibly billed before it is made, and stays so if the run is killed.
Billing = Literal["billed", "possibly", "no"]
TABLES = """
CREATE TABLE IF NOT EXISTS approvals (
    approval INTEGER PRIMARY KEY, plan TEXT NOT NULL, cap REAL NOT NULL, granted_at TEXT NOT NULL, used_at TEXT
);
CREATE TABLE IF NOT EXISTS calls (
    call INTEGER PRIMARY KEY, approval INTEGER, key TEXT NOT NULL, piece TEXT NOT NULL,
    amount REAL NOT NULL, currency TEXT NOT NULL,
    charge REAL NOT NULL, -- the amount in the currency of the cap
    billing TEXT NOT NULL, job TEXT, error TEXT, started_at TEXT NOT NULL
);
CREATE INDEX IF NOT EXISTS calls_by_key ON calls (key);
"""
SUMS = "SELECT currency, sum(amount), sum(iif(billing = 'possibly', amount, 0)) FROM calls WHERE billing != 'no'"


@contextmanager
def transaction(connection: sqlite3.Connection) -> Iterator[None]:
    """Outside one, each statement commits by itself. Inside another, it is part of that."""
    if connection.in_transaction:
        yield
        return
    with connection:
        connection.execute("BEGIN IMMEDIATE")
        yield


class Approval(NamedTuple):
    approval: int
    plan: str
    cap: float
    used_at: str | None


class Intent(NamedTuple):
    approval: int | None
    key: str  # the hypothesis's
    piece: str  # the same, unless the clip is heard in pieces
    amount: float
    currency: str
    charge: float


class Ledger:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def grant(self, plan: str, cap: float) -> None:
        self._write("INSERT INTO approvals (plan, cap, granted_at) VALUES (?,?,?)", plan, cap, now())

    def approval(self) -> Approval | None:
        """Only the latest counts."""
        row = self._one("SELECT approval, plan, cap, used_at FROM approvals ORDER BY approval DESC")
        return Approval(*row) if row else None

    def use_up(self, plan: str) -> None:
        self._write("UPDATE approvals SET used_at = ? WHERE plan = ? AND used_at IS NULL", now(), plan)

    def charged(self, approval: int) -> tuple[float, float]:
        """All that counts against its cap, and the part of that which is only possibly billed."""
        sums = "SELECT total(charge), total(iif(billing = 'possibly', charge, 0)) FROM calls"
        total, possibly = self._one(f"{sums} WHERE approval = ? AND billing != 'no'", approval) or (0, 0)
        return total, possibly

    def intend(self, intent: Intent) -> int:
        columns = ", ".join(Intent._fields)
        return self._write(
            f"INSERT INTO calls ({columns}, billing, started_at) VALUES (?,?,?,?,?,?,'possibly',?)", *intent, now()
        )

    def settle(self, call: int, billing: Billing, job: str | None = None, error: str | None = None) -> None:
        """`job` is the id under which the provider holds a result that is paid for and not yet fetched."""
        self._write("UPDATE calls SET billing = ?, job = ?, error = ? WHERE call = ?", billing, job, error, call)

    def reprice(self, call: int, amount: float, charge: float) -> None:
        self._write("UPDATE calls SET amount = ?, charge = ? WHERE call = ?", amount, charge, call)

    def job(self, key: str, piece: str) -> tuple[int, str] | None:
        row = self._one("SELECT call, job FROM calls WHERE key = ? AND piece = ? AND job IS NOT NULL", key, piece)
        return (row[0], row[1]) if row else None

    def bill(self, key: str) -> str:
        """As JSON, by currency: all that this hypothesis has cost, and the part that is only possibly billed."""
        rows = self._connection.execute(f"{SUMS} AND key = ? GROUP BY currency", [key])
        return json.dumps({currency: amounts for currency, *amounts in rows})

    def totals(self) -> list[tuple[str, float, float]]:
        """The same for every call that the workspace has made."""
        return self._connection.execute(f"{SUMS} GROUP BY currency").fetchall()

    def _one(self, query: str, *values: object) -> tuple[Any, ...] | None:
        row: tuple[Any, ...] | None = self._connection.execute(f"{query} LIMIT 1", values).fetchone()
        return row

    def _write(self, statement: str, *values: object) -> int:
        return self._connection.execute(statement, values).lastrowid or 0
