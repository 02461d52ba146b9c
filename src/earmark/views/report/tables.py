"""Tables as the templates take them."""

from collections.abc import Collection, Iterable
from operator import itemgetter
from typing import NamedTuple

from earmark import money
from earmark.schemas import Columns, Row
from earmark.views.terminal import with_interval

NOTHING = "–"
LONG = 12
WORDS = {
    *("engine", "condition", "against", "verdict", "mode", "hardware", "slice", "frontier", "answered", "price"),
    *("source", "note", "said", "written", "settings", "first clip", "reason", "status", "over", "noise"),
}


def hourly(run: Row) -> str | None:
    cost = run["cost_per_audio_hour"]
    return None if cost is None else money.shown(cost, run["currency"])


def fields(*names: str) -> Columns:
    return {name: itemgetter(name) for name in names}


WER: Columns = {"WER % [95%]": lambda run: with_interval(run, "wer")}


class Table(NamedTuple):
    titles: list[str]
    numeric: list[bool]
    rows: list[list[str]]


def table(rows: Iterable[Row], columns: Columns, words: Collection[str] = ()) -> Table | None:
    """Empty columns are left out. `words` names further columns to align left."""
    listed = list(rows)
    cells = {title: [_shown(cell(row)) for row in listed] for title, cell in columns.items()}
    cells = {title: column for title, column in cells.items() if set(column) - {NOTHING}}
    if not cells:
        return None
    titles = [title if title.startswith("cpWER") else title[:1].upper() + title[1:] for title in cells]
    return Table(
        titles, [title not in {*WORDS, *words} for title in cells], [*map(list, zip(*cells.values(), strict=True))]
    )


def split(runs: list[Row], condition: str, columns: Columns) -> dict[str, Table | None]:
    """Split a long table into the runs under one condition, and the `rest`, which the page folds away."""
    first = [run for run in runs if run["condition"] == condition] if len(runs) > LONG else runs
    rest = [run for run in runs if run["condition"] != condition] if 0 < len(first) < len(runs) else []
    return {"table": table(first or runs, columns), "rest": table(rest, columns)}


def _shown(value: object) -> str:
    if value is None or value == "-":
        return NOTHING
    return f"{value:,}" if isinstance(value, int) else str(value)
