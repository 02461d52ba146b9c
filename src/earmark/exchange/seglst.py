"""SegLST, the JSON of meeteval and the CHiME challenges: a list of segments from any number of recordings."""

from pathlib import Path
from typing import Any

from earmark.errors import BadInput
from earmark.exchange.entries import Entry
from earmark.exchange.sclite import span

KEYS = ("session_id", "speaker", "start_time", "end_time", "words")


def recognizes(path: Path, content: Any) -> bool:
    first = content[0] if isinstance(content, list) and content else None
    shaped = isinstance(first, dict) and "session_id" in first and ("words" in first or "start_time" in first)
    return (shaped and "text" not in (first or ())) or ".seglst" in path.name.lower()


def read(path: Path, content: Any) -> list[Entry]:
    if not isinstance(content, list) or not all(isinstance(segment, dict) for segment in content):
        raise BadInput(f"{path} is no SegLST. Write a list of objects with {', '.join(KEYS)}.")
    # A key that one segment fills is needed in all.
    needed = [key for key in KEYS if key == KEYS[0] or any(each.get(key) not in (None, "") for each in content)]
    entries = []
    for number, segment in enumerate(content, start=1):
        where = f"{path} segment {number}"
        for key in needed:
            if not isinstance(segment.get(key), str if key == "words" else str | int | float):
                raise BadInput(f"{where}: it has no {key}. Fill it in, or remove the segment.")
        name, speaker, start, end, words = (str(segment[key]).strip() if key in needed else "" for key in KEYS)
        start_s, end_s = span(start or "0", end or "0", where)
        channel = str(segment.get("channel", 1))
        entries.append(
            Entry(where, name, " ".join(words.split()), speaker or None, None, None, name, channel, start_s, end_s)
        )
    return entries
