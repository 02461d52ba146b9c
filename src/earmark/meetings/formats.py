"""Reading RTTM, STM, SegLST and UEM files."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from earmark import tables
from earmark.errors import BadInput
from earmark.exchange.entries import IGNORED, Side, without_audio_suffix
from earmark.exchange.sclite import numbered_lines, read_stm, seconds
from earmark.turns import Turn

OTHER_RTTM_TYPES = set("SEGMENT NO_RT_METADATA LEXEME NON-LEX NON-SPEECH FILLER EDIT IP SU CB A/P SPKR-INFO".split())
CONFIDENCE = re.compile(r"<?NA>?|[01]?\.\d+|[01]", re.IGNORECASE)
SEGLST_KEYS = ("session_id", "speaker", "start_time", "end_time")


class Line(NamedTuple):
    where: str
    recording: str
    channel: str
    turn: Turn

    @property
    def ignored(self) -> bool:
        return (self.turn.text or "").upper() == IGNORED

    @property
    def spoken(self) -> bool:
        """Return whether this is speech. An empty text marks a silence, or only that the recording was processed."""
        return self.turn.text != "" and not self.ignored


def format_of(path: Path) -> str | None:
    suffix = tables.suffix_of(path)
    if suffix == ".json" and path.is_file():
        named = ".seglst" in path.name.lower()
        return "seglst" if named or re.match(r'\s*\[\s*\{[^{}]*"session_id"', tables.read_text(path)) else None
    return suffix[1:] if suffix in {".rttm", ".stm", ".uem"} else None


def name_of(path: Path) -> str:
    return tables.stem_of(path).removesuffix(".seglst")


def read(path: Path, side: Side) -> list[Line]:
    if (kind := format_of(path)) == "stm":
        lines = [
            Line(e.where, str(e.recording), str(e.channel), Turn(str(e.speaker), e.start_s, e.end_s, e.text or ""))
            for e in read_stm(path, side)
        ]
    else:
        lines = list({"rttm": _rttm, "uem": _uem, "seglst": _seglst}[str(kind)](path))
    # In a file converted from RTTM, every segment has an empty text but is still speech.
    if not any(line.spoken for line in lines):
        lines = [line if line.ignored else line._replace(turn=line.turn._replace(text=None)) for line in lines]
    return [line._replace(recording=without_audio_suffix(line.recording)) for line in lines]


def _rttm(path: Path) -> Iterator[Line]:
    for where, line in numbered_lines(path):
        kind, *fields = line.split()
        if kind.upper() in OTHER_RTTM_TYPES or kind.startswith(("#", ";")):
            continue
        if kind.upper() not in {"SPEAKER", "NOSCORE"} or len(fields) < 7:
            raise BadInput(
                f"{where}: this is no RTTM line. "
                "Write `SPEAKER recording 1 start duration <NA> <NA> speaker <NA> <NA>`."
            )
        if len(fields) > 9 or (len(fields) > 7 and not CONFIDENCE.fullmatch(fields[7])):
            raise BadInput(f"{where}: a name holds a space, or a field is spare. Write names as Anna_Pop.")
        ignored = kind.upper() == "NOSCORE"
        if fields[6].upper() == "<NA>" and not ignored:
            raise BadInput(f"{where}: the turn has no speaker. Name one in the eighth field.")
        start_s, duration_s = seconds(fields[2], where), seconds(fields[3], where)
        turn = Turn(fields[6], start_s, round(start_s + duration_s, 6), IGNORED if ignored else None)
        yield Line(where, fields[0], fields[1], turn)


def _uem(path: Path) -> Iterator[Line]:
    for where, line in numbered_lines(path):
        if line.startswith("#"):
            continue
        if len(fields := line.split()) != 4:
            raise BadInput(f"{where}: this is no UEM line. Write `recording 1 start end`.")
        yield Line(where, fields[0], fields[1], Turn("", *_span(fields[2], fields[3], where)))


def _seglst(path: Path) -> Iterator[Line]:
    try:
        segments = json.loads(tables.read_text(path))
    except json.JSONDecodeError as error:
        raise BadInput(f"{path} line {error.lineno}: this is no JSON ({error.msg}). Export it again.") from None
    if not isinstance(segments, list) or not all(isinstance(segment, dict) for segment in segments):
        raise BadInput(f"{path} is no SegLST. Write a list of objects with {', '.join(SEGLST_KEYS)} and words.")
    worded = any(segment.get("words") for segment in segments)
    for number, segment in enumerate(segments, start=1):
        where = f"{path} segment {number}"
        for key in (*SEGLST_KEYS, "words") if worded else SEGLST_KEYS:
            if not isinstance(segment.get(key), str if key == "words" else str | int | float):
                raise BadInput(f"{where}: it has no {key}. Fill it in, or remove the segment.")
        span = _span(str(segment["start_time"]), str(segment["end_time"]), where)
        turn = Turn(str(segment["speaker"]).strip(), *span, " ".join(segment["words"].split()) if worded else "")
        yield Line(where, str(segment["session_id"]).strip(), str(segment.get("channel", 1)), turn)


def _span(start: str, end: str, where: str) -> tuple[float, float]:
    start_s, end_s = seconds(start, where), seconds(end, where)
    if end_s < start_s:
        raise BadInput(f"{where}: it ends before it starts. Give its start and its end, in seconds.")
    return start_s, end_s
