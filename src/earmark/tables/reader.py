"""Finding a table's header and reading its rows, in any supported format."""

import io
import json
import re
import unicodedata
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from earmark.errors import BadInput, refuse_all
from earmark.tables import delimited
from earmark.tables.text import MAX_BYTES, SURROGATE_ESCAPE, read_bytes, read_lines, suffix_of

SUFFIXES = {".csv", ".tsv", ".jsonl", ".ndjson", ".parquet", ".xlsx"}
HEADER_WITHIN = 20
RECORD_START = re.compile(r"[^\s,]")

# Maps each role, such as `reference`, to the column names that can have it, likeliest first.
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

    def __post_init__(self) -> None:
        if not self.rows:
            raise BadInput(f"{self.path} has no rows. Add some, or name another file.")

    def column(self, role: str) -> str | None:
        """Return the column that has a role. Two candidates are refused, unless one is named exactly like the role."""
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
    """Normalize a column name: `Speaker ID`, `speakerId` and `speaker-id` all become `speaker_id`."""
    column = unicodedata.normalize("NFC", column)
    return re.sub(r"[\W_]+", "_", re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z]|ID)", "_", column).casefold()).strip("_")


def read(path: Path, roles: Roles) -> Table:
    """Read a table whose header is the row that names the most of these roles."""
    suffix = suffix_of(path)
    if suffix in {".jsonl", ".ndjson", ".json"}:
        return from_objects(path, json_records(path), roles)
    if suffix == ".parquet":
        return from_objects(path, _parquet(path), roles)
    return Table(path, *_from_grid(path, *(_sheet if suffix == ".xlsx" else _delimited)(path, roles)), roles)


def from_objects(path: Path, objects: Iterable[tuple[int, dict[str, Any]]], roles: Roles) -> Table:
    numbered = list(objects)
    columns = list(dict.fromkeys(name for _, content in numbered for name in content))
    rows = [Row(line, {name: _as_text(content.get(name)) for name in columns}) for line, content in numbered]
    return Table(path, columns, rows, roles)


def has_header(path: Path, roles: Roles) -> bool:
    """Return whether a text file has a header. One known name is enough only if it starts its line or a TSV."""
    header, at, _ = _likeliest_header(lines := read_lines(path), roles)
    first_in_tabs = "\t" in "".join(lines[at : at + 1]) and not "".join(lines[:at]).strip()
    named = named_roles(header, roles)
    return len(header) > 1 and (named > 1 or bool(named_roles(header[:1], roles)) or (named == 1 and first_in_tabs))


def _as_text(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    if value != value:  # NaN, which is how pandas writes a missing value
        return None
    return str(value).removesuffix(".0")


def named_roles(cells: Iterable[str], roles: Roles) -> int:
    names = set(map(plain, cells))
    return sum(not names.isdisjoint(aliases) for aliases in roles.values())


def _no_header(path: Path, roles: Roles) -> BadInput:
    return BadInput(f"{path} has no header row. Add one that names the columns: {', '.join(roles)}.")


def _likeliest_header(lines: list[str], roles: Roles) -> tuple[list[str], int, str]:
    """Return the cells, line index and delimiter of the line that names the most roles."""
    top = islice((index for index, line in enumerate(lines) if line.strip()), HEADER_WITHIN)
    candidates = [(delimited.header_cells(lines[at], mark), at, mark) for at in top for mark in delimited.DELIMITERS]
    # In a line with tabs, commas are punctuation.
    candidates = [(cells, at, mark) for cells, at, mark in candidates if not any("\t" in c.strip() for c in cells)]
    return max(candidates, key=lambda found: named_roles(found[0], roles), default=([], 0, ""))


def _delimited(path: Path, roles: Roles) -> tuple[list[str], Iterable[tuple[int, list[str]]]]:
    lines = read_lines(path)
    header, at, mark = _likeliest_header(lines, roles)
    if not named_roles(header, roles):
        raise _no_header(path, roles)
    return header, delimited.records(path, lines, at, mark)


def _sheet(path: Path, roles: Roles) -> tuple[list[str], Iterable[tuple[int, list[str]]]]:
    import openpyxl

    content = io.BytesIO(read_bytes(path))
    try:
        if sum(member.file_size for member in zipfile.ZipFile(content).infolist()) > MAX_BYTES:
            raise BadInput(f"{path} holds more than the limit of {MAX_BYTES >> 20} MiB. Split it.")
        book = openpyxl.load_workbook(content, data_only=True)
    except BadInput:
        raise
    except Exception as error:  # openpyxl lets the errors of its ZIP and XML readers through
        raise BadInput(f"{path} is no readable workbook ({error}). Save it again as .xlsx.") from None
    tables = {}
    for sheet in book.worksheets:
        grid = [[_shown(cell) for cell in row] for row in sheet.iter_rows()]
        named = [named_roles(cells, roles) for cells in grid[:HEADER_WITHIN]]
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
    """Return a cell's text as Excel shows it. An id typed as 007 is often the number 7 with the format 000."""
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


def json_records(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    """Yield each object with its line number, from JSON Lines or from one JSON array."""
    text = "\n".join(read_lines(path)).rstrip()
    at = 0
    if text.lstrip().startswith("[") and text.endswith("]"):
        text, at = text[:-1], text.index("[") + 1
    decoder, line, counted = json.JSONDecoder(object_pairs_hook=_without_repeats), 1, 0
    while start := RECORD_START.search(text, at):
        line, counted = line + text.count("\n", counted, start.start()), start.start()
        try:
            content, at = decoder.raw_decode(text, counted)
        except KeyError as error:
            raise BadInput(f"{path} line {line}: the key {error} stands twice. Keep one.") from None
        except (ValueError, RecursionError):
            content = None
        if not isinstance(content, dict):
            raise BadInput(f"{path} line {line}: this is no JSON object. Write one whole object on each line.")
        if SURROGATE_ESCAPE.search(text, counted, at):
            try:
                json.dumps(content, ensure_ascii=False).encode()
            except UnicodeEncodeError:
                raise BadInput(
                    f"{path} line {line}: the text holds half of a Unicode character. Export it again as UTF-8."
                ) from None
        yield line, content


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    content = dict(pairs)
    if len(content) < len(pairs):
        raise KeyError(Counter(key for key, _ in pairs).most_common(1)[0][0])
    return content


def _parquet(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    import polars as pl

    content = read_bytes(path)
    try:
        return enumerate(list(pl.read_parquet(content).iter_rows(named=True)), start=1)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError, ValueError, OverflowError) as error:
        raise BadInput(f"{path} is no readable Parquet file ({error}). Export it again.") from None
