"""Finding a table's header and reading its rows, in any supported format."""

import io
import json
import re
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from earmark.errors import BadInput, refuse_all
from earmark.tables import delimited
from earmark.tables.text import MAX_BYTES, read_bytes, read_lines, suffix_of

SUFFIXES = {".csv", ".tsv", ".jsonl", ".ndjson", ".parquet", ".xlsx"}
HEADER_WITHIN = 20

# Each role, such as `reference`, with the column names that may stand for it, likeliest first.
Roles = Mapping[str, Sequence[str]]


class Row(NamedTuple):
    line: int
    cells: dict[str, str | None]


@dataclass(frozen=True)
class Table:
    path: Path
    columns: list[str]
    rows: list[Row]
    roles: Roles

    def column(self, role: str) -> str | None:
        """The column that stands for a role. Two candidates are refused, unless one bears the role's own name."""
        found = [column for column in self.columns if plain(column) in self.roles[role]]
        found = [column for column in found if plain(column) == role] or found
        if len(found) > 1:
            raise BadInput(
                f"{self.path}: {' and '.join(map(repr, found))} could each be the {role}. Name one '{role}'."
            )
        return found[0] if found else None

    def required(self, role: str) -> str:
        if column := self.column(role):
            return column
        raise BadInput(f"{self.path} has no {role} column, only {', '.join(self.columns)}. Name one '{role}'.")


def plain(column: str) -> str:
    return re.sub(r"[\W_]+", "_", column.casefold()).strip("_")


def read(path: Path, roles: Roles) -> Table:
    """Read a table whose header is the row that names the most of these roles."""
    suffix = suffix_of(path)
    if suffix in {".jsonl", ".ndjson", ".json"}:
        columns, rows = _from_objects(_json_lines(path))
    elif suffix == ".parquet":
        columns, rows = _from_objects(_parquet(path))
    else:
        columns, rows = _from_grid(path, *(_sheet if suffix == ".xlsx" else _delimited)(path, roles))
    if not rows:
        raise BadInput(f"{path} has no rows. Add some, or name another file.")
    return Table(path, columns, rows, roles)


def _as_text(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    if value != value:  # NaN, which is how pandas writes a missing value
        return None
    return str(value).removesuffix(".0")


def _named_roles(cells: Iterable[str], roles: Roles) -> int:
    names = set(map(plain, cells))
    return sum(not names.isdisjoint(aliases) for aliases in roles.values())


def _no_header(path: Path, roles: Roles) -> BadInput:
    return BadInput(f"{path} has no header row. Add one that names the columns: {', '.join(roles)}.")


def _delimited(path: Path, roles: Roles) -> tuple[list[str], Iterable[tuple[int, list[str]]]]:
    lines = read_lines(path)
    top = islice((index for index, line in enumerate(lines) if line.strip()), HEADER_WITHIN)
    candidates = [(delimited.header_cells(lines[at], mark), at, mark) for at in top for mark in delimited.DELIMITERS]
    header, at, mark = max(candidates, key=lambda found: _named_roles(found[0], roles), default=([], 0, ""))
    if not _named_roles(header, roles):
        raise _no_header(path, roles)
    return header, delimited.records(path, lines, at, mark)


def _sheet(path: Path, roles: Roles) -> tuple[list[str], Iterable[tuple[int, list[str]]]]:
    import openpyxl

    content = io.BytesIO(read_bytes(path))
    try:
        if sum(member.file_size for member in zipfile.ZipFile(content).infolist()) > MAX_BYTES:
            raise BadInput(f"{path} holds more than the limit of {MAX_BYTES >> 20} MiB. Split it.")
        book = openpyxl.load_workbook(content, data_only=True)
    except (zipfile.BadZipFile, KeyError, SyntaxError) as error:
        raise BadInput(f"{path} is no readable workbook ({error}). Save it again as .xlsx.") from None
    tables = {}
    for sheet in book.worksheets:
        grid = [[_shown(cell) for cell in row] for row in sheet.iter_rows()]
        named = [_named_roles(cells, roles) for cells in grid[:HEADER_WITHIN]]
        if any(named):
            tables[sheet.title] = (max(named), named.index(max(named)), grid)
    if not tables:
        raise _no_header(path, roles)
    most = max(named for named, _, _ in tables.values())
    titles = [title for title, (named, _, _) in tables.items() if named == most]
    if len(titles) > 1:
        raise BadInput(f"{path}: the sheets {' and '.join(titles)} each hold a table. Save each as its own file.")
    _, at, grid = tables[titles[0]]
    return grid[at], enumerate(grid[at + 1 :], start=at + 2)


def _shown(cell: Any) -> str:
    """A cell's text. An id typed as 007 is often the number 7 under the format 000."""
    text = _as_text(cell.value) or ""
    return text.zfill(len(cell.number_format)) if text.isdigit() and set(cell.number_format) == {"0"} else text


def _from_grid(path: Path, header: list[str], grid: Iterable[tuple[int, list[str]]]) -> tuple[list[str], list[Row]]:
    named = [(index, name.strip()) for index, name in enumerate(header) if name.strip()]
    columns = [name for _, name in named]
    width = named[-1][0] + 1
    problems = [
        f"{path}: two columns are named '{name}'. Rename one." for name in set(columns) if columns.count(name) > 1
    ]
    rows = []
    for line, cells in grid:
        if not "".join(cells).strip() or cells == header:
            continue
        if len(cells) < width or "".join(cells[len(header) :]).strip():
            problems.append(
                f"{path} line {line}: {len(cells)} cells under a header of {width}. "
                "Give every column a cell, and put text that holds the separator in quotes."
            )
        else:
            rows.append(Row(line, {name: cells[index] for index, name in named}))
    refuse_all(problems)
    return columns, rows


def _json_lines(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    for line, text in enumerate(read_lines(path), start=1):
        if text.strip():
            try:
                content = json.loads(text)
            except (ValueError, RecursionError):
                content = None
            if not isinstance(content, dict):
                raise BadInput(f"{path} line {line}: this is no JSON object. Write one whole object on each line.")
            yield line, content


def _parquet(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    import polars as pl

    try:
        return enumerate(pl.read_parquet(read_bytes(path)).iter_rows(named=True), start=1)
    except pl.exceptions.PolarsError as error:
        raise BadInput(f"{path} is no readable Parquet file ({error}). Export it again.") from None


def _from_objects(objects: Iterable[tuple[int, dict[str, Any]]]) -> tuple[list[str], list[Row]]:
    numbered = list(objects)
    columns = list(dict.fromkeys(name for _, content in numbered for name in content))
    return columns, [Row(line, {name: _as_text(content.get(name)) for name in columns}) for line, content in numbered]
