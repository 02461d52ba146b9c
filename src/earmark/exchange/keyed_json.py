"""JSON that is one object keyed by id: `{id: text}`, `{id: {column: value}}` or `{system: {id: text}}`."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from earmark import tables
from earmark.errors import BadInput
from earmark.exchange import texts
from earmark.exchange.entries import Entry
from earmark.exchange.segments import text_of

TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"(\s*:)?|[{}\[\]\n]')


def read(path: Path, text: str, roles: tables.Roles) -> list[Entry] | tables.Table:
    """Return the entries in a text that is valid JSON, or a table if it holds records with named columns."""
    # Parse objects as tuples of pairs, because a dict would keep only the last of a repeated key.
    content = json.loads(text, object_pairs_hook=tuple, parse_int=str, parse_float=str)
    if not isinstance(content, tuple) or tables.named_roles((key for key, _ in content), roles) > 1:
        return tables.from_objects(path, tables.json_records(path, tables.lines_of(text)), roles)
    lines = _key_lines(text, depth=1)
    if not (content and all(isinstance(value, tuple) for _, value in content)):
        return [_entry(path, line, *pair) for line, pair in zip(lines, content, strict=True)]
    if tables.named_roles({name for _, record in content for name, _ in record}, roles):
        records = ({"id": key} | dict(record) for key, record in content)
        return tables.from_objects(path, zip(lines, records, strict=True), roles)
    lines = _key_lines(text, depth=2)
    return [_entry(path, next(lines), *pair)._replace(system=system) for system, pairs in content for pair in pairs]


def _entry(path: Path, line: int, key: str, value: Any) -> Entry:
    where = f"{path} line {line}"
    if value != value:  # NaN, which is how pandas writes a missing value
        value = None
    if not (value is None or isinstance(value, str)):
        raise BadInput(
            f"{where}: the value of '{key}' is no text, and the file is no provider's reply that Earmark knows. "
            "Write {id: text}, with null for no answer."
        )
    try:
        return Entry(where, key.strip(), value and text_of(texts.read(value)))
    except BadInput as error:
        raise BadInput(f"{where}: {error}") from None


def _key_lines(text: str, depth: int) -> Iterator[int]:
    line, level = 1, 0
    for token in TOKEN.finditer(text):
        if token[1] and level == depth:
            yield line
        line += token[0].count("\n")
        level += (token[0] in "{[") - (token[0] in "}]")
