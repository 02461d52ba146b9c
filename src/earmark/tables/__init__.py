"""Users' tables, as people really save them. Every cell is read as text."""

from earmark.tables.reader import SUFFIXES, Row, Table, read
from earmark.tables.text import read_lines, read_text, suffix_of

__all__ = ["SUFFIXES", "Row", "Table", "read", "read_lines", "read_text", "suffix_of"]
