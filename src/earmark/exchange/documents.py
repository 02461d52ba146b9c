"""A file for each clip: plain text, SubRip or WebVTT."""

import html
import re
from collections.abc import Iterable
from pathlib import Path

from earmark import tables
from earmark.errors import BadInput
from earmark.exchange.entries import Entry
from earmark.exchange.segments import Segment

SUFFIXES = {".txt", ".srt", ".vtt"}
TIME = r"(?:\d+:)?\d+:\d+(?:[.,:]\d+)?"
TIMING = re.compile(rf"{TIME}\s*-->\s*{TIME}")
MARKUP = re.compile(rf"</?(?:[biucv]|font|lang|ruby)(?:[.\s][^<>]*)?>|<rt>.*?</rt>|<{TIME}>|\{{\\[^{{}}]*\}}", re.I)
VOICE = re.compile(r"<v(?:\.\S+)?\s+([^<>]+)>")
VTT_BLOCK = re.compile(r"(WEBVTT|NOTE|STYLE|REGION)\b")


def files_in(folder: Path) -> list[Path]:
    files = (file for file in folder.rglob("*") if tables.suffix_of(file) in SUFFIXES and file.is_file())
    return sorted(file for file in files if not any(part.startswith(".") for part in file.relative_to(folder).parts))


def read(path: Path, folder: Path) -> Entry:
    """Read a file as one clip, whose id is the file's path below the folder without the suffix."""
    clip_id = path.relative_to(folder).with_name(tables.stem_of(path)).as_posix()
    lines = [line.strip() for line in tables.read_lines(path)]
    if tables.suffix_of(path) not in {".srt", ".vtt"}:
        return Entry(str(path), clip_id, " ".join(filter(None, lines)))
    marked = " ".join(_cue_lines(path, lines))
    voices = set(VOICE.findall(marked))
    try:
        text = " ".join(html.unescape(MARKUP.sub("", marked)).split())
    except ValueError:
        raise BadInput(f"{path}: a `&#…;` is too long to be a character. Fix it.") from None
    return Entry(str(path), clip_id, text, voices.pop() if len(voices) == 1 else None)


def read_segments(path: Path) -> list[Segment]:
    """Read a file that is one recording's transcript."""
    entry = read(path, path.parent)
    return [Segment(entry.text or "", entry.speaker)]


def text_of(segments: Iterable[Segment]) -> str:
    return " ".join(segment.text for segment in segments if segment.text)


def _cue_lines(path: Path, lines: list[str]) -> list[str]:
    vtt = tables.suffix_of(path) == ".vtt"
    filled = [(at, line) for at, line in enumerate(lines) if line]
    spoken: list[str] = []
    in_cue = in_note = False
    for (at, line), (next_at, following) in zip(filled, [*filled[1:], (0, "")], strict=False):
        opens_block = at == 0 or not lines[at - 1]
        if TIMING.match(line):
            in_cue, in_note = True, False
        elif vtt and opens_block and VTT_BLOCK.match(line):
            in_note = True
        elif in_note and not opens_block:
            continue
        elif TIMING.match(following) and (
            (opens_block and next_at == at + 1) or (line.isdigit() and not vtt and not TIMING.match(lines[at - 1]))
        ):
            continue  # the next cue's number or name
        elif "-->" in line or not in_cue:
            raise BadInput(f"{path} line {at + 1}: a cue must start with `00:00:01.000 --> 00:00:02.500`. Fix it.")
        else:
            spoken.append(line)
    return spoken
