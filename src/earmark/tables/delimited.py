"""Splitting CSV and TSV lines into cells, where quotes may or may not be CSV's own."""

import csv
import re
from collections.abc import Iterator
from pathlib import Path

from earmark.errors import BadInput
from earmark.tables.text import MAX_BYTES

DELIMITERS = "\t,;|"
QUOTED = re.compile(r'"((?:[^"]|"")*+)"')
NUMBERED = re.compile(r"(?=.*\d)\S+")  # an id, such as `7` or `call-7.wav`

# A whole call's transcript is one cell, and longer than the module's default limit.
csv.field_size_limit(MAX_BYTES)


def header_cells(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])


def records(path: Path, lines: list[str], header_at: int, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Yield the line number and cells of each record below the header."""
    width = len(header_cells(lines[header_at], delimiter))

    def fills_a_row(index: int) -> bool:
        return lines[index].count(delimiter) == width - 1

    index = header_at + 1
    while index < len(lines):
        cells, used = lines[index].split(delimiter), 1
        if '"' in lines[index]:
            parsed, span = _parse(lines, index, delimiter)
            # Two unmatched quotes would swallow the rows between them into one cell.
            swallows = span > 1 and all(fills_a_row(i) for i in range(index, index + span) if lines[i].strip())
            swallows = swallows and not _runs_on(lines[index : index + span], parsed, delimiter)
            valid_line = bool(parsed) and span == 1
            if len(parsed) == width and not swallows:
                cells, used = parsed, span
            elif fills_a_row(index) and (delimiter == "\t" or not (swallows or valid_line)):
                cells = [unquote(cell) for cell in cells]
            elif valid_line:
                cells = parsed
            else:
                raise BadInput(
                    f"{path} line {index + 1}: a quote is not closed. Put the cell in quotes and double those inside."
                )
        yield index + 1, cells
        index += used


def _runs_on(lines: list[str], cells: list[str], delimiter: str) -> bool:
    """Return whether the separators in a cell of several lines are punctuation, so that those lines are no rows."""
    if delimiter == "\t":
        return False
    inner = "\n".join(cell for cell in cells if "\n" in cell)
    spaced = f'{delimiter} "' in lines[0]  # then the file has a space after its separators too
    if not spaced and not re.search(rf"{re.escape(delimiter)}\S", inner):
        return True
    first, *later = (bool(NUMBERED.fullmatch(line.partition(delimiter)[0])) for line in lines)
    return first and not any(later)


def _parse(lines: list[str], start: int, delimiter: str) -> tuple[list[str], int]:
    """Parse one record by CSV's rules. Return its cells (none if it is malformed) and its number of lines."""
    rest = (lines[index] + "\n" for index in range(start, len(lines)))
    reader = csv.reader(rest, delimiter=delimiter, strict=True, skipinitialspace=True)
    try:
        return next(reader), reader.line_num
    except csv.Error:
        return [], 1


def unquote(cell: str) -> str:
    return match[1].replace('""', '"') if (match := QUOTED.fullmatch(cell)) else cell
