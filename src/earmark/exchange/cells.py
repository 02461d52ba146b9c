"""What a table's cell holds: words, a list or an object of them, a transcript's file name, a time or a channel."""

import ast
import json
import re
import warnings
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

from rapidfuzz import fuzz

from earmark import tables
from earmark.errors import BadInput
from earmark.exchange import blanks, documents, texts
from earmark.exchange.entries import AUDIO_SUFFIXES
from earmark.exchange.segments import Failed, Segment, text_of
from earmark.exchange.sides import CHANNELS

TIME = re.compile(r"(?:(?:(\d+):)?(\d+):)?(\d+(?:[.,]\d+)?(?:[eE][-+]?\d\d?)?)")
UNREAD_SUFFIXES = {".doc", ".docx", ".odt", ".rtf", ".pdf", ".xlsx", ".xml", ".html", ".json", *AUDIO_SUFFIXES}
QUOTED = r"""(?:"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+')"""
# NumPy writes a list without commas.
STRINGS = re.compile(rf"\[\s*(?:{QUOTED}[\s,]*+)*+\]|\(\s*(?:{QUOTED},\s*)++(?:{QUOTED})?\)|b{QUOTED}")
# Data starts with a key, a nested or quoted item, token ids or a class. `[noise]` and `{a / b}` do not.
DATA = re.compile(
    rf"\{{\s*(?:{QUOTED}\s*:|\}}$)|\[\s*(?:\{{\s*['\"]|[\[(]\s*['\"\d]|{QUOTED}\s*,|\d+,\s*\d+,)|\[?\w+\(\w+="
)
TEXT_KEYS = ("text", "transcript", "transcription")
# The items of a list are rival readings, and not parts, if each is this similar to the first, out of 100.
RIVALS = 75


class Content(NamedTuple):
    segments: list[Segment] | None  # None for a null, an error, or a fault
    file: Path | None = None
    fault: str | None = None  # why the cell cannot be used, and the remedy
    unanswered: bool = False  # the fault only says that there is no transcript, as `#N/A` does

    def text(self, channel: int | None = None) -> str | None:
        """Return the words. With a channel, return only that one's, if the transcript states channels."""
        if self.segments is None:
            return None
        own = [each for each in self.segments if not (channel and each.channel) or each.channel == channel]
        return own[0].text if len(own) == 1 else text_of(own)


def contents(table: tables.Table, column: str, find: Callable[[str], Path] | None = None) -> list[Content]:
    """Read a column of transcripts. `find` turns a file's name into its path, by default from the table's folder."""
    locate = find or (lambda name: _beside(table.path, name))
    filled = [text for row in table.rows if (text := (row.cells[column] or "").strip()) and blanks.spoken(text)]
    names = {text for text in filled if _ends_like_a_file(text)}
    present = {name for name in names if _is_file(locate, name)}
    # A sentence can end in a file's name too, as in "open notes.txt".
    likely = present or any(" " not in name or re.search(r"[/\\]", name) for name in names) or len(names) > 1
    of_files = likely and 2 * sum(text in names for text in filled) > len(filled)
    found = []
    for row in table.rows:
        text = (row.cells[column] or "").strip()
        if text in present:
            file = locate(_with_slashes(text))
            found.append(_attempted(partial(documents.read_segments, file), file))
        elif of_files and blanks.spoken(text):
            fault = (
                f"the column '{column}' names files, and there is none at '{text[:200]}'. "
                "Write its path from the table's folder, or put the words in the cell."
            )
            found.append(Content(None, fault=fault))
        else:
            content = _in_cell(table, row, column)
            found.append(content._replace(segments=None) if of_files and not text else content)
    return found


def _in_cell(table: tables.Table, row: tables.Row, column: str) -> Content:
    cell, fault = row.cells[column], table.faults.get((row.line, column))
    if cell is None or fault:
        return Content(None, fault=fault, unanswered=cell is None)
    return _attempted(lambda: _segments(cell, row.cells.values()))


def _attempted(read: Callable[[], list[Segment]], file: Path | None = None) -> Content:
    try:
        return Content(read(), file)
    except BadInput as error:
        return Content(None, file, str(error), isinstance(error, Failed))


def seconds(cell: str | None) -> float | None:
    if not cell:
        return None
    if not (match := TIME.fullmatch(cell)):
        raise BadInput(f"'{cell}' is no time. Write seconds, such as 72.5, or 1:12.5.")
    return sum(float(part.replace(",", ".")) * 60**place for place, part in enumerate(match.groups("0")[::-1]))


def duration(cell: str | None) -> float | None:
    """Parse a duration. Return None for what is none, since durations affect no score."""
    try:
        return seconds((cell or "").strip())
    except BadInput:
        return None


def channel(cell: str) -> int | None:
    if number := re.fullmatch(r"([1-9]\d?)([.,]0+)?", cell):
        return int(number[1])
    if cell and cell.casefold() not in CHANNELS:
        raise BadInput(f"'{cell}' is no channel. Write 1 (left) or 2 (right), or ignore it with `--column channel=`.")
    return CHANNELS.get(cell.casefold())


def _ends_like_a_file(text: str) -> bool:
    suffix = re.search(r"(?<=.)\.\w+$", text[-20:].lower().removesuffix(".gz"))
    return bool(suffix and (suffix[0] in documents.SUFFIXES or suffix[0] in UNREAD_SUFFIXES))


def _with_slashes(name: str) -> str:
    return PureWindowsPath(name).as_posix()


def _beside(table: Path, name: str) -> Path:
    return path if (path := table.parent / name).is_file() else Path(name)


def _is_file(locate: Callable[[str], Path], name: str) -> bool:
    try:
        return locate(_with_slashes(name)).is_file()
    except (OSError, RuntimeError, ValueError):  # the cell is too long for a name, or starts with `~` and no user
        return False


def _segments(cell: str, row: Iterable[str | None]) -> list[Segment]:
    text = cell.strip()
    if not (STRINGS.fullmatch(text) or DATA.match(text)):
        # A script that copies a workbook into a CSV keeps the escape for a carriage return.
        return texts.read(cell.replace("_x000D_", " "))
    content = _parsed(text)
    if isinstance(content, dict) and (found := documents.from_json(content, "the cell")) is not None:
        return found
    items = content if isinstance(content, list) else [content]
    said = [each for each in map(_words, items) if each is not None]
    if len(said) < len(items):
        raise BadInput(
            f"the cell holds data that Earmark does not recognize, `{text[:40]}…`. Put only the words in the cell."
        )
    if _are_rivals(said) and not _starts(items):
        raise BadInput("the cell lists texts so alike that they could be rival readings. Keep one, or join them.")
    # Label Studio lists regions in the order in which they were drawn, and puts their times in another column.
    others = (_starts(_parsed(other)) for other in row if other and other.startswith("[{"))
    starts = _starts(items) or next((each for each in others if len(each) == len(said)), [0.0] * len(said))
    return [Segment(each) for _, each in sorted(zip(starts, said, strict=True), key=lambda pair: pair[0])]


def _parsed(text: str) -> Any:
    """Parse JSON or a Python literal. Return None if it is neither."""
    with suppress(ValueError, RecursionError):
        content = json.loads(text)
        json.dumps(content, ensure_ascii=False).encode()  # fails on half of a Unicode character
        return content
    faults = ValueError, SyntaxError, TypeError, RecursionError, MemoryError
    with suppress(*faults), warnings.catch_warnings(action="ignore"):
        if not STRINGS.fullmatch(text):
            return ast.literal_eval(text)
        if text.startswith("b"):
            return ast.literal_eval(text).decode()
        return [ast.literal_eval(each) for each in re.findall(QUOTED, text)]
    return None


def _words(item: object) -> str | None:
    if isinstance(item, dict):
        item = next((item[key] for key in TEXT_KEYS if key in item), None)
        if isinstance(item, list) and all(isinstance(each, str) for each in item):
            item = " ".join(item)
    return item.strip() if isinstance(item, str) else None


def _starts(items: object) -> list[float]:
    if not isinstance(items, list):
        return []
    starts = [item.get("start") if isinstance(item, dict) else None for item in items]
    numbers = [start for start in starts if isinstance(start, int | float)]
    return numbers if len(numbers) == len(starts) else []


def _are_rivals(said: list[str]) -> bool:
    return len(set(said)) > 1 and all(" " in text and fuzz.ratio(said[0], text) >= RIVALS for text in said)
