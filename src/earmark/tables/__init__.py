"""Users' tables, as people really save them. Every cell is read as text."""

from earmark.tables.model import Roles, Row, Table, named_roles, plain
from earmark.tables.reader import SUFFIXES, from_lines, from_objects, has_header, json_records, read
from earmark.tables.text import (
    files_under,
    first_line,
    lines_of,
    read_lines,
    read_text,
    read_yaml,
    stem_of,
    suffix_of,
    write_yaml,
)

__all__ = [
    "SUFFIXES",
    "Roles",
    "Row",
    "Table",
    "files_under",
    "first_line",
    "from_lines",
    "from_objects",
    "has_header",
    "json_records",
    "lines_of",
    "named_roles",
    "plain",
    "read",
    "read_lines",
    "read_text",
    "read_yaml",
    "stem_of",
    "suffix_of",
    "write_yaml",
]
