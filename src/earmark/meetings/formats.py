"""A meeting's turns and scored spans, from any file of transcripts that has speakers and times."""

import re
from pathlib import Path
from typing import NamedTuple

from earmark import tables
from earmark.errors import BadInput
from earmark.exchange import documents, formats
from earmark.exchange.entries import IGNORED, Side, without_audio_suffix
from earmark.exchange.rttm import NON_LEXICAL
from earmark.exchange.segments import Document
from earmark.turns import Turn

NIST = {".rttm", ".stm", ".uem"}
UNKNOWN = "(unknown)"
SOUND = re.compile(r"(?:\[[^\[\]]*\]|\([^()]*\)|\W)*+")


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


class Timed(NamedTuple):
    kind: str  # rttm, stm, seglst or uem, or `document` for a file that is about one recording
    lines: list[Line]
    noises: list[Line]  # laughs, coughs and the like, which DER leaves out
    failed: bool = False  # whether this is the reply of a job that failed


def name_of(path: Path) -> str:
    return without_audio_suffix(tables.stem_of(path).removesuffix(".seglst"))


def is_for_meetings(path: Path) -> bool:
    """Return whether a file's name says that it has turns or spans."""
    return tables.suffix_of(path) in NIST or ".seglst.json" in path.name.lower()


def read(path: Path, side: Side) -> Timed | None:
    """Read a file, or return None if it does not say who spoke when."""
    if not (is_for_meetings(path) or (tables.suffix_of(path) in documents.SUFFIXES and path.is_file())):
        return None
    try:
        content = formats.read(path, side, one=True)
    except BadInput:
        if is_for_meetings(path) or tables.suffix_of(path) in {".vtt", ".srt", ".textgrid", ".eaf"}:
            raise
        if tables.suffix_of(path) == ".json" and '"session_id"' in path.read_text("latin-1"):
            raise
        return None  # a meeting's folder may also hold notes and data
    if isinstance(content, list):
        return _of_documents(content, path, side)
    if not isinstance(content, formats.Listing) or content.kind not in {"rttm", "stm", "seglst", "uem"}:
        return None
    bare = not any(entry.speaker for entry in content.entries) or not any(entry.end_s for entry in content.entries)
    if content.kind == "seglst" and content.entries and bare:
        raise BadInput(f"{path} does not say who spoke when. Give each segment a speaker, start_time and end_time.")
    lines = [
        Line(
            e.where,
            without_audio_suffix(str(e.recording)),
            str(e.channel),
            Turn(e.speaker or "", e.start_s, e.end_s, e.text),
        )
        for e in content.entries
    ]
    noises = [line for line in lines if line.turn.text == NON_LEXICAL and content.kind == "rttm"]
    lines = [line for line in lines if line.turn.text != NON_LEXICAL or not noises]
    # In a file converted from RTTM, every segment has an empty text but is still speech.
    if not any(line.spoken for line in lines):
        lines = [line if line.ignored else line._replace(turn=line.turn._replace(text=None)) for line in lines]
    return Timed(content.kind, lines, noises)


def _of_documents(found: list[Document], path: Path, side: Side) -> Timed | None:
    if side == "reference" and tables.suffix_of(path) == ".json" and not found[0].name:
        return None  # an engine's answer that lies beside the audio
    lines = []
    for document in found:
        said = [each for each in document.segments or [] if each.text]
        several = len({each.channel for each in said}) > 1
        if said and (any(None in each[3:] for each in said) or not (several or any(each.speaker for each in said))):
            return None
        for each in said:
            speaker = each.speaker or (f"channel-{each.channel}" if several else None)
            start_s, end_s = each.start_s or 0, each.end_s or 0
            if not speaker and SOUND.fullmatch(each.text):
                continue
            if end_s < start_s or (not speaker and side == "reference"):
                fault = "ends before it starts" if speaker else "has no speaker"
                raise BadInput(f"{document.where}: '{each.text[:40]}', at {start_s:g} s, {fault}. Correct it.")
            # Providers number the speakers of each channel apart.
            if several and each.speaker and documents.person([each]) is None:
                speaker = f"channel-{each.channel} {each.speaker}"
            turn = Turn(speaker or UNKNOWN, start_s, end_s, each.text)
            lines.append(Line(document.where, document.name or name_of(path), str(each.channel or 1), turn))
    if not lines and side == "reference":
        return None
    return Timed("document", lines, [], failed=any(document.failure for document in found))
