"""Users' tables, as people really save them. Every cell is read as text."""

from earmark.tables.reader import (
    SUFFIXES,
    Roles,
    Table,
    from_objects,
    has_header,
    json_records,
    named_roles,
    plain,
    read,
)
from earmark.tables.text import first_line, read_lines, read_text, read_yaml, stem_of, suffix_of

__all__ = [
    "SUFFIXES",
    "Roles",
    "Table",
    "first_line",
    "from_objects",
    "has_header",
    "json_records",
    "named_roles",
    "plain",
    "read",
    "read_lines",
    "read_text",
    "read_yaml",
    "stem_of",
    "suffix_of",
]
