"""Tables whose rows are the segments or words of one recording: Whisper's TSV, whisper.cpp's CSV and Rev's `.nlp`."""

import re
from pathlib import Path
from statistics import median

from earmark import tables
from earmark.errors import BadInput
from earmark.exchange.segments import CLOCK, Segment, clock_seconds, in_order, phrases, segment

UNITS = ("", "_time", "_s", "_sec", "_seconds", "_ms", "_time_ms", "_time_s")
ROLES = {
    "text": "text transcript transcription sentence utterance content word".split(),
    "start": [*(name + unit for name in ("start", "begin") for unit in UNITS), "from", "timestamp"],
    "end": [*(name + unit for name in ("end", "stop") for unit in UNITS), "to"],
    "speaker": "speaker speaker_id speaker_name speaker_label spk role".split(),
    "channel": ["channel"],
    "final": ["is_final", "final"],
}
# A table with such a column lists clips, or holds more than one text for each row.
OF_CLIPS = re.compile(r"(^|_)(audio|file|filename|filepath|path|clip|ref|reference|truth|gold|hyp\w*|pred\w*)(_|$)")
WHISPER_HEADER = re.compile(r"start[\t,]end[\t,](speaker[\t,])?text")
# Nobody takes this many seconds for each word, so such times are in milliseconds.
SLOWEST_WORD_S = 20


def recognizes(table: tables.Table, *, one: bool) -> bool:
    """`one` means that the file is known to be about one recording, so that an `id` may number its segments."""
    own, names = _columns(table), {tables.plain(column): column for column in table.columns}
    others = {name for name, column in names.items() if column not in own.values()}
    if "start" in own and (one or "seek" in names) and all((row.cells.get("id") or "").isdigit() for row in table.rows):
        others -= {"id"}
    roles = ["id", "audio", "reference", "hypothesis", "system"] + ([] if one else ["recording"])
    taken = {name for role in roles for name in table.roles.get(role, ())}
    of_clips = any(name in taken or name == "id" or OF_CLIPS.search(name) for name in others)
    return "text" in own and ("start" in own or "speaker" in own) and not of_clips and not taken & {*own.values()}


def read(table: tables.Table) -> list[Segment]:
    from earmark.exchange import labels

    own = _columns(table)
    if lacking := next((line for line, cells in table.rows if cells[own["text"]] is None), None):
        raise BadInput(f"{table.path} line {lacking}: the segment has no text. Fill it in, or remove the segment.")
    rows = [(line, {role: (cells[name] or "").strip() for role, name in own.items()}) for line, cells in table.rows]
    # A stream's later results repeat the words of its partial ones.
    rows = [(line, row) for line, row in rows if row.get("final", "").lower() not in {"false", "0"}]
    first = 0 if any(row.get("channel") == "0" for _, row in rows) else 1
    segments = []
    for line, row in rows:
        try:
            times = (clock_seconds(row[role]) if row.get(role) else None for role in ("start", "end"))
            channel = int(row["channel"]) + 1 - first if row.get("channel") else None
            segments.append(segment(row["text"], *times, speaker=row.get("speaker"), channel=channel))
        except (ValueError, OverflowError):
            raise BadInput(
                f"{table.path} line {line}: a time or a channel is no number. Write times as 12.5 or 0:12.5."
            ) from None
    if "speaker" not in own:  # the rows may start with their speakers, as subtitles do
        blocks = zip(segments, labels.split(table.path, [[each.text] for each in segments], captions=True), strict=True)
        segments = [each._replace(text=line.text, speaker=line.speaker) for each, lines in blocks for line in lines]
    paces = [(s.end_s - (s.start_s or 0)) / len(s.text.split()) for s in segments if s.text and s.end_s is not None]
    clocks = any(re.fullmatch(CLOCK, row.get("start", "")) for _, row in rows)
    if tables.plain(own.get("start", "")).endswith("_ms") or (paces and not clocks and median(paces) > SLOWEST_WORD_S):
        segments = [segment(s.text, *s[3:], per_s=1000, speaker=s.speaker, channel=s.channel) for s in segments]
    # Whisper's times can run backwards, so only the rows of several speakers or channels are sorted.
    return in_order(segments) if len({(each.speaker, each.channel) for each in segments}) > 1 else segments


def _columns(table: tables.Table) -> dict[str, str]:
    columns = {tables.plain(column): column for column in table.columns}
    found = {role: [columns[name] for name in names if name in columns] for role, names in ROLES.items()}
    return {role: names[0] for role, names in found.items() if names}


def read_nlp(path: Path, lines: list[tuple[int, str]]) -> list[Segment]:
    """Read `token|speaker|ts|endTs|punctuation|…`, which has a word on each line and no quoting."""
    header = lines[0][1].split("|")
    words = []
    for number, line in lines[1:]:
        try:
            row = dict(zip(header, line.split("|"), strict=True))
            text = row.get("prepunctuation", "") + row["token"] + row.get("punctuation", "")
            words.append(segment(text, row.get("ts"), row.get("endTs"), speaker=row.get("speaker")))
        except ValueError:
            raise BadInput(f"{path} line {number}: this is not `{lines[0][1]}`. Fix the line.") from None
    return phrases(words)
