"""Formatting tables for the templates."""

from collections.abc import Collection
from typing import NamedTuple

import polars as pl

from earmark.schemas import Columns, Row

NOTHING = "–"
LONG = 12
WORDS = {
    *("engine", "condition", "against", "verdict", "mode", "hardware", "slice", "frontier", "answered", "price"),
    *("source", "note", "said", "written", "settings", "first clip", "reason", "status", "over", "noise"),
}


class Table(NamedTuple):
    titles: list[str]
    numeric: list[bool]
    rows: list[list[str]]


def table(rows: pl.DataFrame | list[Row], columns: Columns, words: Collection[str] = ()) -> Table | None:
    """Format a table without its empty columns, or return None if all are. `words` names more columns to align left."""
    listed = rows if isinstance(rows, list) else rows.rows(named=True)
    cells = {title: [_shown(cell(row)) for row in listed] for title, cell in columns.items()}
    cells = {title: column for title, column in cells.items() if set(column) - {NOTHING}}
    if not cells:
        return None
    titles = [title if title.startswith("cpWER") else title[:1].upper() + title[1:] for title in cells]
    numeric = [title not in {*WORDS, *words} for title in cells]
    return Table(titles, numeric, [*map(list, zip(*cells.values(), strict=True))])


def split(runs: list[Row], condition: str, columns: Columns) -> dict[str, Table | None]:
    """Split a long table into the runs under one condition and the `rest`, which the page shows collapsed."""
    first = [run for run in runs if run["condition"] == condition]
    if len(runs) <= LONG or not first:
        return {"table": table(runs, columns), "rest": None}
    rest = [run for run in runs if run["condition"] != condition]
    return {"table": table(first, columns), "rest": table(rest, columns)}


def _shown(value: object) -> str:
    if value is None or value == "-":
        return NOTHING
    return f"{value:,}" if isinstance(value, int) else str(value)
