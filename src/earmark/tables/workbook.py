"""Reading an .xlsx file's table, with its cells as they are shown."""

import io
import re
import warnings
import zipfile
from datetime import time, timedelta
from pathlib import Path
from typing import Any

from earmark.errors import BadInput
from earmark.tables import number_formats
from earmark.tables.model import HEADER_WITHIN, Faults, Grid, Roles, as_text, named_roles, no_header, roles_of
from earmark.tables.text import MAX_BYTES, read_bytes

# A format may round a measure or put commas in an id, so columns with these roles keep the number itself.
MEASURES = {"start", "end", "duration", "offset", "channel"}
NAMES = {"id", "audio", "speaker"}
GROUPED_OR_ROUNDED = re.compile(r"#,#|[#0]\.[#0]")
FORMULA = re.compile(rb"<(\w+:)?f[\s>/]")
ESCAPES = re.compile(r"(?:_x[0-9A-Fa-f]{4}_)+")
FIRST_CUSTOM_FORMAT = 164

Rows = dict[int, tuple[Any, ...]]  # openpyxl's cells, by line


def read(path: Path, roles: Roles) -> tuple[list[str], Grid, Faults]:
    """Return the header, the rows below it, and why a cell has no reliable text, by line and column."""
    content = read_bytes(path)
    try:
        with warnings.catch_warnings(action="ignore"):  # openpyxl warns of styles and extensions that it skips
            return _read(path, content, roles)
    except BadInput:
        raise
    except Exception as error:  # openpyxl lets the errors of its ZIP and XML readers through
        raise BadInput(f"{path} is no readable workbook ({error}). Save it again as .xlsx.") from None


def _read(path: Path, content: bytes, roles: Roles) -> tuple[list[str], Grid, Faults]:
    archive = zipfile.ZipFile(io.BytesIO(content))
    if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
        raise BadInput(f"{path} holds more than the limit of {MAX_BYTES >> 20} MiB. Split it.")
    sheet, at, header = _find_table(path, _sheets(content, values=True), roles)
    rows = _rows(sheet, at, len(header))
    uncalculated: set[tuple[int, int]] = set()
    if any(FORMULA.search(archive.read(name)) for name in archive.namelist() if "worksheets/" in name):
        formulas = next(each for each in _sheets(content, values=False) if each.title == sheet.title)
        uncalculated = _uncalculated(rows, _rows(formulas, at, len(header)))
    kinds = [roles_of(name, roles) for name in header]
    grid: Grid = []
    faults: Faults = {}
    for line, row in rows.items():
        cells: list[str | None] = []
        for index, cell in enumerate(row):
            text, fault = _text(cell, kinds[index])
            if (line, index) in uncalculated:
                text, fault = None, "the cell's formula has no stored value. Open the file in Excel and save it."
            if fault:
                faults[line, header[index].strip()] = fault
            cells.append(text)
        grid.append((line, cells))
    return header, grid, faults


def _sheets(content: bytes, *, values: bool) -> list[Any]:
    import openpyxl

    sheets: list[Any] = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=values).worksheets
    for sheet in sheets:
        sheet.reset_dimensions()  # the stated size counts cells that only have a format, and is sometimes too small
    return sheets


def _find_table(path: Path, sheets: list[Any], roles: Roles) -> tuple[Any, int, list[str]]:
    """Return the sheet, the line and the cells of the row that names the most roles."""
    found = []
    for sheet in sheets:
        top = [[_text(cell, set())[0] or "" for cell in row] for row in sheet.iter_rows(max_row=HEADER_WITHIN)]
        named = [named_roles(filter(None, cells), roles) for cells in top]
        if any(named):
            at = named.index(max(named))
            width = max(index for index, name in enumerate(top[at]) if name.strip()) + 1
            found.append((max(named), sheet, at + 1, top[at][:width]))
    if not found:
        raise no_header(path, roles)
    best = [each[1:] for each in found if each[0] == max(most for most, *_ in found)]
    if len(best) > 1:
        titles = " and ".join(sheet.title for sheet, *_ in best)
        raise BadInput(f"{path}: the sheets {titles} each hold a table. Save each as its own file.")
    return best[0]


def _rows(sheet: Any, header_line: int, width: int) -> Rows:
    rows, blank = {}, None
    for line, row in enumerate(sheet.iter_rows(min_row=header_line + 1, max_col=width), start=header_line + 1):
        # openpyxl yields one tuple for all the rows that the file lacks, which can be a million.
        if row is blank or all(cell.value is None for cell in row):
            blank = row
        else:
            rows[line] = row
    return rows


def _uncalculated(values: Rows, formulas: Rows) -> set[tuple[int, int]]:
    """Return the formulas that a script wrote and no spreadsheet calculated. XlsxWriter stores 0 for all of them."""
    stored = {
        (line, index): "" if cell.data_type == "str" else cell.value
        for line, row in values.items()
        for index, cell in enumerate(row)
        if line in formulas and formulas[line][index].data_type == "f"
    }
    placeholders = set(stored.values()) <= {0, None}
    return {place for place, value in stored.items() if placeholders or value is None}


def _text(cell: Any, roles: set[str]) -> tuple[str | None, str | None]:
    """Return a cell's text, and the reason if that may not be what the sheet shows."""
    value = cell.value
    if cell.data_type == "e":
        return None, f"the cell holds the error {value}. Fill it in, or clear it."
    if value is None or isinstance(value, str | bool):
        return ESCAPES.sub(_unescaped, as_text(value) or ""), None
    code = cell.number_format
    if isinstance(value, int | float):
        if roles & MEASURES or (roles & NAMES and GROUPED_OR_ROUNDED.search(code)):
            return as_text(value), None
    elif roles & MEASURES and isinstance(value, time | timedelta) and "s" in code.lower():
        # Without seconds, `1:12` is an hour and more to Excel, but stays as typed here, as it would in a CSV.
        return as_text(number_formats.seconds(value)), None
    try:
        # openpyxl gives General for the built-in formats of Asian regions.
        if code == "General" and 0 < cell.style_array.numFmtId < FIRST_CUSTOM_FORMAT:
            raise number_formats.Unshowable
        return number_formats.shown(value, code), None
    except number_formats.Unshowable:
        return as_text(value), (
            f"Earmark cannot tell how the sheet shows {value} in the format '{code}'. "
            "Format the cell as text and type it again, or save the sheet as CSV UTF-8."
        )


def _unescaped(run: re.Match[str]) -> str:
    """Decode UTF-16 units such as `_x000D_`, which is how a workbook stores a carriage return."""
    return bytes.fromhex(re.sub("[_x]", "", run[0])).decode("utf-16-be", "replace")
