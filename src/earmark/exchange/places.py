"""Which clip a table's row is about: a file, or a side or span of one, under the id that a corpus would give it."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from earmark.errors import BadInput
from earmark.exchange import cells
from earmark.exchange.entries import Entry, without_audio_suffix
from earmark.exchange.label_studio import UPLOADED
from earmark.exchange.reshaping import channel_of
from earmark.tables import Table

SPAN_ID = re.compile(r"_\d+\.\d{3}$")


class Place(NamedTuple):
    entry: Entry  # with the id of the whole file or side
    start_s: float = 0

    def with_text(self, text: str | None) -> "Place":
        return Place(self.entry._replace(text=text), self.start_s)

    def span(self) -> Entry:
        if not self.start_s:
            return self.entry
        clip_id = self.entry.clip_id + suffix(self.entry.channel_number, self.start_s)
        return self.entry._replace(clip_id=clip_id, channel_number=None)

    def whole(self) -> tuple[object, ...]:
        return self.entry.system, self.entry.clip_id, self.entry.channel_number


def suffix(channel: int | None, start_s: float) -> str:
    """Return what follows a file's name in the id of a part of it."""
    return (f"_{channel}" if channel else "") + (f"_{start_s:.3f}" if start_s else "")


def places(table: Table, columns: Mapping[str, str | None]) -> list[Place]:
    """Return each row's place. `columns` maps roles to columns, and `file` to the audio of rows that have an id."""
    rows = [{role: (row.cells[name] or "").strip() for role, name in columns.items() if name} for row in table.rows]
    numbers = {line: number for number, line in enumerate(dict.fromkeys(row.line for row in table.rows), start=1)}
    entries = [
        _entry(f"{table.path} line {line}", row, numbers[line]) for (line, _), row in zip(table.rows, rows, strict=True)
    ]
    repeated = len({(entry.system, entry.clip_id) for entry in entries}) < len(entries)
    wholes = [Place(entry) for entry in entries]
    if not (repeated or columns["audio"]):
        return wholes  # each row has an id of its own
    found = []
    for entry, row in zip(entries, rows, strict=True):
        side = row.get("side", "").casefold() if repeated else ""
        try:
            channel = cells.channel(row.get("channel", "")) or (channel_of(side) if side else None)
            timed = "start" in row and "end" in row  # one without the other is probably a time of day
            start_s, end_s = (cells.seconds(row[edge]) if timed else None for edge in ("start", "end"))
        except BadInput as error:
            if not repeated:
                return wholes  # these columns say something else, and are not needed
            raise BadInput(f"{entry.where}: {error}") from None
        placed = entry._replace(
            clip_id=entry.clip_id + (f".{side}" if side and not channel else ""),
            channel_number=channel,
            duration_s=entry.duration_s or (end_s - (start_s or 0) if end_s and end_s > (start_s or 0) else None),
        )
        found.append(Place(placed, start_s or 0))
    return found


def _entry(where: str, row: Mapping[str, str], number: int) -> Entry:
    clip_id = row.get("id", f"row {number}")
    if "audio" in row:
        offset = f"@{row['offset']}" if cells.duration(row.get("offset")) else ""
        clip_id = row["audio"] and without_audio_suffix(row["audio"]) + offset
    if not clip_id or row.get("system") == "":
        raise BadInput(f"{where}: the {'system' if clip_id else 'id'} is empty. Fill it in.")
    others = tuple({file, UPLOADED.sub(r"\1", file)}) if (file := row.get("file")) else ()
    speaker, language = row.get("speaker") or None, row.get("language") or None
    return Entry(
        where,
        clip_id,
        None,
        speaker,
        row.get("system"),
        cells.duration(row.get("duration")),
        language=language,
        other_ids=others,
    )


def as_references(found: Sequence[Place]) -> list[Entry]:
    """Return the references. Their ids state their spans only if some file has several."""
    several = len({place.whole() for place in found}) < len(found)
    return [place.span() if several else place.entry for place in found]


def as_hypotheses(found: Sequence[Place], clip_ids: Iterable[str], matches: Callable[[str], list[str]]) -> list[Entry]:
    """Each span is a clip if the references are spans. Otherwise a file's rows are its segments, and are joined."""
    timed = [place for place in found if place.start_s]
    if not timed or any(map(SPAN_ID.search, clip_ids)) or any(matches(place.span().clip_id) for place in timed):
        return [place.span() for place in found]
    files: dict[object, list[Place]] = defaultdict(list)
    sided = {p.entry.clip_id for p in found if (at := p.entry.channel_number) and matches(f"{p.entry.clip_id}_{at}")}
    for place in found:
        # Against one reference for a whole call, the channels are joined too.
        whole = place.entry.clip_id not in sided and len(matches(place.entry.clip_id)) == 1
        files[place.whole()[: 2 if whole else 3]].append(place)
    joined = []
    for own in files.values():
        texts = [text for _, text in dict.fromkeys((p.start_s, p.entry.text) for p in sorted(own, key=lambda p: p[1]))]
        text = None if None in texts else " ".join(filter(None, texts))
        joined.append(own[0].entry._replace(text=text, speaker=None, duration_s=None) if own[1:] else own[0].entry)
    return joined


def refuse_wholes(entries: Sequence[Entry], clip_ids: Iterable[str], matches: Callable[[str], list[str]]) -> None:
    """Refuse whole recordings against spans, since the span that starts at 0 has its recording's id."""
    parted = {SPAN_ID.sub("", clip_id) for clip_id in clip_ids if SPAN_ID.search(clip_id)}
    if parted and not any(SPAN_ID.search(entry.clip_id) for entry in entries):
        for entry in entries:
            if not parted.isdisjoint(matches(entry.clip_id + suffix(entry.channel_number, 0))):
                raise BadInput(
                    f"{entry.where}: the references cut '{entry.clip_id}' into spans, and this row has no times. "
                    "Give a row for each span, with `start` and `end`."
                )
