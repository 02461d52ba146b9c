"""`earmark.score_table`: scoring a data frame as `earmark score` scores a file."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import polars as pl

from earmark import methodologies, tables
from earmark.errors import BadInput, unknown
from earmark.exchange import columns as roles
from earmark.exchange import transcripts
from earmark.exchange.blanks import Blank
from earmark.exchange.matching import Matcher
from earmark.methodologies import definition_of
from earmark.notebook.arguments import naming_arguments
from earmark.notebook.result import Result
from earmark.results.sides import Transcripts
from earmark.schemas import FAILED
from earmark.workspace import Workspace

# The frame's name in messages, and the name of a system that no column names.
NAME = Path("DataFrame")
Missing = Literal["empty", "failed"]


def score_table(
    frame: Any,
    lang: str | None = None,
    methodology: str | Path = methodologies.DEFAULT,
    *,
    columns: Mapping[str, str | Sequence[str]] | None = None,
    blank: Blank | None = None,
    missing: Missing | None = None,
    terms: Iterable[str] = (),
) -> Result:
    """Score a pandas or polars table of id, reference, hypothesis, and optionally system, speaker and language.

    `columns` maps those roles to other titles. `blank` says what an empty reference means, and `missing` what a
    hypothesis that is null means.
    """
    known = {"blank": (blank, ["silence", "untranscribed"]), "missing": (missing, ["empty", "failed"])}
    for name, (value, meanings) in known.items():
        if value is not None and value not in meanings:
            raise BadInput(unknown(f"meaning of {name}", str(value), meanings))
    if isinstance(terms, str):
        raise BadInput("terms must be a list of texts.")
    choices = [
        f"{role}={title or ''}"
        for role, titles in (columns or {}).items()
        for title in (titles if isinstance(titles, list | tuple) else [titles])
    ]
    workspace = Workspace.here()
    how = Transcripts(None, lang, definition_of(methodology, workspace), choices, blank)
    with naming_arguments():
        table = tables.from_objects(NAME, enumerate(_records(frame), 1), roles.roles(roles.parse_choices(choices)))
        rows = _rows(table, how, missing)
    return Result(how.scored_rows(rows.with_columns(columns=_own_columns(table, rows)), list(terms)), workspace)


def _records(frame: Any) -> list[dict[str, Any]]:
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return frame.lazy().collect().rows(named=True)
    if not hasattr(frame, "itertuples"):
        raise BadInput(f"Give a pandas or polars table, not a {type(frame).__name__}. `earmark score` reads files.")
    if named := [name for name in frame.index.names if name is not None and name not in frame.columns]:
        frame = frame.reset_index(named)
    titles = list(map(str, frame.columns))
    if twice := [title for title in titles if titles.count(title) > 1]:
        raise BadInput(f"Two columns are named '{twice[0]}'. Rename one.")
    cells = frame.astype(object).where(frame.notna(), None)
    return [dict(zip(titles, row, strict=True)) for row in cells.itertuples(index=False, name=None)]


def _rows(table: tables.Table, how: Transcripts, missing: Missing | None) -> pl.DataFrame:
    """pandas and polars read an empty cell as null, so a null could be an empty answer as well as a failure."""

    def read(nulls_as: str | None) -> pl.DataFrame:
        filled = [
            row._replace(cells={title: nulls_as if cell is None else cell for title, cell in row.cells.items()})
            for row in table.rows
        ]
        return transcripts.read([replace(table, rows=filled)], None, how.lang, how.columns, how.blank)

    rows = read(None if missing != "empty" else "")
    if missing is None and FAILED in rows["status"]:
        unclear = rows.filter(status=FAILED).join(read("").filter(status=FAILED), ["engine", "clip_id"], "anti")
        if len(unclear):
            raise BadInput(
                f"The hypothesis of '{unclear['clip_id'][0]}' is null ({len(unclear)} of {len(rows)} are). If the "
                'system wrote nothing there, which is how an empty cell of a CSV file is read, use missing="empty". '
                'If its call failed, use missing="failed", which leaves those clips out of the WER.'
            )
    return rows


def _own_columns(table: tables.Table, rows: pl.DataFrame) -> pl.Series:
    """Return, as JSON for each row, the columns that have no role and hold one value for each clip."""
    systems, clips = set(rows["engine"]), Matcher(rows["clip_id"].unique())
    own = [
        title
        for title in table.columns
        if not (title in systems or roles.SYSTEM_MARK.fullmatch(title) or tables.named_roles([title], table.roles))
    ]
    if not own:
        return pl.Series([None] * len(rows), dtype=pl.String)
    naming = (t for role in ("id", "audio", "recording") for t in table.columns if tables.plain(t) in table.roles[role])
    identifier = next(naming, None)
    cells: dict[str, dict[str, str | None]] = defaultdict(dict)
    differing = set()
    for row in table.rows:
        found = clips.candidates((row.cells[identifier] or "").strip() if identifier else f"row {row.line}")
        if len(found) != 1:
            continue
        for title in own:
            if cells[found[0]].setdefault(title, row.cells[title]) != row.cells[title]:
                differing.add(title)
    written = {
        clip_id: json.dumps({title: cell for title, cell in row.items() if title not in differing}, ensure_ascii=False)
        for clip_id, row in cells.items()
    }
    return pl.Series([written.get(clip_id) for clip_id in rows["clip_id"]], dtype=pl.String)
