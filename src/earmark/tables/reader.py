"""Finding a table's header and reading its rows, in any supported format."""

import json
import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from earmark.errors import BadInput, refuse_all
from earmark.tables import delimited
from earmark.tables.model import (
    HEADER_WITHIN,
    Faults,
    Grid,
    Roles,
    Row,
    Table,
    as_text,
    named_roles,
    no_header,
    roles_of,
)
from earmark.tables.text import SURROGATE_ESCAPE, read_bytes, read_lines, suffix_of

log = logging.getLogger(__name__)

SUFFIXES = {".csv", ".tsv", ".jsonl", ".ndjson", ".parquet", ".xlsx"}
RECORD_START = re.compile(r"[^\s,]")
# Excel's errors as a CSV holds them, and `#N/A` in some other languages.
ERRORS = set(
    "#N/A #VALUE! #REF! #NAME? #DIV/0! #NUM! #NULL! #SPILL! #CALC! #ERROR! #Н/Д #ЗНАЧ! #ИМЯ? #NV #N/B #N/D".split()
)
TOTAL = re.compile(
    r"(grand |sub-?)?(totals?|sum|average|avg|mean|median|overall|итого|всего|среднее|totaal|gemiddelde?|medie?a?"
    r"|gesamt|summe|mittelwert|totale|moyenne|promedio)( wer)?\W*(\s\(?\d+ \w+\)?)?",
    re.IGNORECASE,
)
# A figure, perhaps with its unit, or a dash in its place.
FIGURE = re.compile(r"[\W\d]*|\W*\d[\W\d]*+\w+\W*")


def read(path: Path, roles: Roles) -> Table:
    """Read a table whose header is the row that names the most of these roles."""
    suffix = suffix_of(path)
    if suffix in {".jsonl", ".ndjson", ".json"}:
        return from_objects(path, json_records(path, read_lines(path)), roles)
    if suffix == ".parquet":
        return from_objects(path, _parquet(path), roles)
    if suffix == ".xlsx":
        from earmark.tables import workbook

        return _from_grid(path, roles, *workbook.read(path, roles))
    return from_lines(path, read_lines(path), roles)


def from_lines(path: Path, lines: list[str], roles: Roles) -> Table:
    """Parse the lines of a CSV or TSV file."""
    header, at, mark = _likeliest_header(lines, roles)
    if not named_roles(header, roles):
        raise no_header(path, roles)
    return _from_grid(path, roles, header, list(delimited.records(path, lines, at, mark)), {})


def from_objects(path: Path, objects: Iterable[tuple[int, dict[str, Any]]], roles: Roles) -> Table:
    numbered = list(objects)
    columns = list(dict.fromkeys(name for _, content in numbered for name in content))
    rows = [Row(line, {name: as_text(content.get(name)) for name in columns}) for line, content in numbered]
    return Table(path, columns, rows, roles)


def has_header(lines: list[str], roles: Roles) -> bool:
    """Return whether a text file has a header. One known name is enough only if it starts its line or a TSV."""
    header, at, _ = _likeliest_header(lines, roles)
    first_in_tabs = "\t" in "".join(lines[at : at + 1]) and not "".join(lines[:at]).strip()
    named = named_roles(header, roles)
    return len(header) > 1 and (named > 1 or bool(named_roles(header[:1], roles)) or (named == 1 and first_in_tabs))


def _likeliest_header(lines: list[str], roles: Roles) -> tuple[list[str], int, str]:
    """Return the cells, line index and delimiter of the line that names the most roles."""
    top = islice((index for index, line in enumerate(lines) if line.strip()), HEADER_WITHIN)
    candidates = [(delimited.header_cells(lines[at], mark), at, mark) for at in top for mark in delimited.DELIMITERS]
    # In a line with tabs, commas are punctuation.
    candidates = [(cells, at, mark) for cells, at, mark in candidates if not any("\t" in c.strip() for c in cells)]
    return max(candidates, key=lambda found: named_roles(found[0], roles), default=([], 0, ""))


def _from_grid(path: Path, roles: Roles, header: list[str], grid: Grid, faults: Faults) -> Table:
    named = [(index, name.strip()) for index, name in enumerate(header) if name.strip()]
    columns = [name for _, name in named]
    width = named[-1][0] + 1
    problems = [
        f"{path}: two columns are named '{name}'. Rename one." for name in set(columns) if columns.count(name) > 1
    ]
    grid = [(line, cells) for line, cells in grid if _filled(cells) and cells != header]
    while len(grid) > 1 and _is_total(grid[-1][1], [roles_of(name, roles) for name in header]):
        log.info("%s line %d sums up the rows above, so it is left out.", path, grid.pop()[0])
    rows = []
    for line, cells in grid:
        if len(cells) < width or _filled(cells[len(header) :]):
            problems.append(
                f"{path} line {line}: {len(cells)} cells under a header of {width}. "
                "Give every column a cell, and put text that holds the separator in quotes."
            )
            continue
        rows.append(row := Row(line, {name: cells[index] for index, name in named}))
        for name, cell in row.cells.items():
            if cell in ERRORS:
                row.cells[name], faults[line, name] = None, f"the cell holds the error {cell}. Fill it in, or clear it."
    refuse_all(problems)
    return Table(path, columns, rows, roles, faults)


def _filled(cells: Sequence[str | None]) -> bool:
    return any(cell and not cell.isspace() for cell in cells)


def _is_total(cells: Sequence[str | None], roles: list[set[str]]) -> bool:
    """Return whether a row is a label such as `Total` and figures, and not a clip in which that word is said."""
    filled = [(at, cell.strip()) for at, cell in enumerate(cells[: len(roles)]) if cell and cell.strip()]
    (at, label), *rest = filled or [(0, "")]
    if not TOTAL.fullmatch(label) or not all(cell in ERRORS or FIGURE.fullmatch(cell) for _, cell in rest):
        return False
    names = {at for at, own in enumerate(roles) if own & {"id", "audio"}}
    if names:
        return at in names or not any(other in names for other, _ in rest)
    return bool(rest or not roles[at]) and not any(roles[other] & {"hypothesis", "text"} for other, _ in rest)


def json_records(path: Path, lines: list[str]) -> Iterator[tuple[int, dict[str, Any]]]:
    """Yield each object with its line number, from JSON Lines or from one JSON array."""
    text = "\n".join(lines).rstrip()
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
