"""A table beside a folder's recordings that says more about each, such as its language or its agent."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from earmark import tables
from earmark.corpora import calls, spoken
from earmark.corpora.base import Clip, only
from earmark.corpora.table import ROLES, TEXT_FILES
from earmark.errors import BadInput
from earmark.schemas import speaker_key

HEADER = {
    "audio": [*ROLES["audio"], "call", "call_id", "id"],
    "speaker": ROLES["speaker"],
    "language": spoken.TITLES,
    "text": [*ROLES["text"], *TEXT_FILES],
    "agent": ["agent", "agent_id", "agent_name"],
}
# Phone systems have many titles for the column that names the recording, such as `Interaction ID`.
NAMING = re.compile(r"(^|_)(call|recording|file|audio|clip|conversation|interaction|contact|session|meeting)(id)?(_|$)")

Rows = dict[str, dict[str, str | None]]


class Sheet:
    def __init__(self, files: list[Path], keys: list[str], key_of: Callable[[str], str], sides: Sequence[str]) -> None:
        """Find the sheet among `files`. `keys` are those of the recordings, and `key_of` turns a cell into one."""
        self._key_of, self._sides = key_of, sides
        self.misfit: str | None = None  # why a table of languages cannot be matched to the recordings
        stems = defaultdict(list)
        for key in keys:
            stems[_unpadded(key.rpartition("/")[2])].append(key)
        self._keys = {stem: key for stem, (key, *others) in stems.items() if not others} | {key: key for key in keys}
        sheets = {file: rows for file in files if (rows := self._read(file))}
        self._file = only(list(sheets), files[0].parent) if sheets else None
        self._rows = sheets[self._file] if self._file else {}
        self.side_columns = calls.side_columns(next(iter(self._rows.values()), {}), sides)
        missing = [key for key in keys if key not in self._rows]
        self._remark = f"{self._file} has no row for {len(missing)} recordings, such as '{min(missing, default='')}'."

    def describe(self, call: Clip, key: str) -> Clip:
        if key not in self._rows:
            return replace(call, remark=self._remark) if self._file else call
        cells = dict(self._rows[key])
        # Beside `agent_id`, `client_id` is one side's.
        sided = {title for titles in self.side_columns.values() for title in titles.values()}
        titles = [each for each in cells if tables.plain(each) in HEADER["speaker"]]
        title = next((each for each in titles if each not in sided or len(self.side_columns) < 2), None)
        speaker = speaker_key(cells.pop(title)) if title else None
        return replace(call, speaker=speaker or None, columns=call.columns | cells)

    def _recording(self, cell: str | None) -> str | None:
        key = self._key_of(cell or "")
        return self._keys.get(key) or self._keys.get(_unpadded(key))

    def _read(self, file: Path) -> Rows:
        """Return the rows by recording, or none if this is some other table."""
        try:
            table = tables.read(file, HEADER)
        except BadInput:
            # Passing over a damaged sheet would lose its languages and speakers.
            top = file.read_bytes()[:2_000].replace(b"\0", b"").decode(errors="replace").splitlines()
            if any(tables.named_roles(re.split(r"[,;|\t]", line), HEADER) > 1 for line in top):
                raise
            return {}
        titles = {tables.plain(title): title for title in table.columns}
        has_languages = not titles.keys().isdisjoint(spoken.TITLES)
        naming = [title for name, title in titles.items() if name in HEADER["audio"] or NAMING.search(name)]
        if not (
            naming and (has_languages or titles.keys() & HEADER["speaker"] or calls.side_columns(titles, self._sides))
        ):
            return {}
        named = {title: [self._recording(row.cells[title]) for row in table.rows] for title in naming}
        # A plain `id` may only count the rows, so it loses a tie.
        column = max(naming, key=lambda title: (len(set(named[title]) - {None}), tables.plain(title) != "id"))
        if has_languages and not any(named[column]) and tables.plain(column) != "id":
            line, cells = table.rows[0]
            self.misfit = (
                f"{file} gives languages, but no row names one recording: line {line} has '{cells[column]}'. Write "
                f"each one's path from the folder, such as '{min(self._keys.values())}', or move the table away."
            )
        rows: Rows = {}
        for (line, cells), key in zip(table.rows, named[column], strict=True):
            own = {title: cell for title, cell in cells.items() if title != column}
            if key and rows.setdefault(key, own) != own:
                if not has_languages:
                    return {}  # a table of turns, or of several engines' answers
                raise BadInput(f"{file} line {line}: '{cells[column]}' has two rows. Keep one, or move the table away.")
        return rows


def may_hold_texts(file: Path) -> bool:
    """Return False only for a table that has no transcripts, and says something else of the recordings or nothing."""
    try:
        table = tables.read(file, HEADER)
    except BadInput:
        return True
    roles = {role for role, titles in HEADER.items() if any(tables.plain(each) in titles for each in table.columns)}
    return "text" in roles or roles == {"audio"}


def _unpadded(name: str) -> str:
    """A spreadsheet saves `0042` as `42`, and pandas as `42.0`."""
    return re.sub(r"^0*(\d+)(\.0)?$", r"\1", name)
