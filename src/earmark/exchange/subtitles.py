"""Subtitles: SubRip, WebVTT and SBV, which are parsed here, and ASS and TTML, which pysubs2 parses."""

import html
import re
import warnings
from pathlib import Path

from earmark.errors import BadInput
from earmark.exchange import labels, rolling
from earmark.exchange.rolling import Cue
from earmark.exchange.segments import CLOCK, Segment, clock_seconds, in_order

TIMING = re.compile(rf"({CLOCK})\s*-->\s*({CLOCK})|(\d+:\d\d:\d\d\.\d+),(\d+:\d\d:\d\d\.\d+)$")
MARKUP = re.compile(
    rf"</?(?:[biucv]|font|lang|ruby|span)(?:[.\s][^<>]*)?>|<rt>[^<>]*</rt>|<{CLOCK}>|\{{\\[^{{}}]*\}}", re.IGNORECASE
)
VOICE = re.compile(r"<v(?:\.[^\s<>]+)?\s+([^<>]+)>")
VTT_BLOCK = re.compile(r"(WEBVTT|NOTE|STYLE|REGION)\b")


def has_cues(lines: list[str]) -> bool:
    """Return whether these filled lines start as subtitles do."""
    timings = (TIMING.match(line) and TIMING.sub("", line).split() for line in lines[:2])
    # A cue's settings, such as `align:start`, may follow its times. Words may not.
    return lines[0].startswith("WEBVTT") or any(
        rest is not None and all(":" in s[:-1] for s in rest) for rest in timings
    )


def read(path: Path, lines: list[str]) -> list[Segment]:
    return _segments(path, _cues(path, lines))


def read_styled(path: Path, text: str, kind: str) -> list[Segment]:
    """Read ASS or TTML. `kind` is the name that pysubs2 gives it."""
    import pysubs2

    try:
        # pysubs2 only warns of a field that it cannot parse, though the text may have slipped into it.
        with warnings.catch_warnings(action="error", category=RuntimeWarning):
            events = pysubs2.SSAFile.from_string(re.sub("\r\n?", "\n", text), format_=kind).get_text_events()
    except Exception as error:  # pysubs2 lets through whatever a bad time or bad XML raises
        raise BadInput(f"{path} is no readable {kind.upper()} ({error}). Save it as SRT or WebVTT.") from None
    if kind == "ttml" and len(events) != len(re.findall(r"<(?:\w+:)?p[\s>/]", text)):
        raise BadInput(f"{path}: some paragraphs of this TTML cannot be read. Save it as SRT or WebVTT.")
    return _segments(
        path, [Cue(e.start / 1000, e.end / 1000, e.plaintext.splitlines(), e.name.strip() or None) for e in events]
    )


def _cues(path: Path, written: list[str]) -> list[Cue]:
    lines = [line.strip() for line in written]
    filled = [(at, line) for at, line in enumerate(lines) if line]
    vtt = path.name.lower().removesuffix(".gz").endswith(".vtt") or (bool(filled) and filled[0][1].startswith("WEBVTT"))
    cues: list[Cue] = []
    in_note = False
    for (at, line), (next_at, following) in zip(filled, [*filled[1:], (0, "")], strict=False):
        opens_block = at == 0 or not lines[at - 1]
        if timing := TIMING.match(line):
            start_s, end_s = (clock_seconds(time) for time in timing.groups() if time)
            cues.append(Cue(start_s, end_s, []))
            in_note = False
        elif vtt and opens_block and VTT_BLOCK.match(line) and not (at and written[at - 1]):
            in_note = True
        elif in_note and not opens_block:
            continue
        elif cues and line == str(len(cues) + 1) and filled[0][1] == "1" and TIMING.match(following):
            continue  # the next cue's number, even if the cue above is empty
        elif TIMING.match(following) and (
            # In YouTube's captions, a line of one space stands between the times and the text.
            (opens_block and next_at == at + 1 and not (at and written[at - 1] and TIMING.match(lines[at - 2])))
            or (line.isdigit() and not vtt and not TIMING.match(lines[at - 1]))
        ):
            continue  # the next cue's number or name
        elif "-->" in line or re.match(rf"{CLOCK}\s*[-–—>]+\s*{CLOCK}$", line) or not cues:
            raise BadInput(f"{path} line {at + 1}: a cue must start with `00:00:01.000 --> 00:00:02.500`. Fix it.")
        else:
            cues[-1].lines.extend(re.split(r"(?i)<br ?/?>|\[br\]|\\N", line))
            cues[-1] = cues[-1]._replace(padded="".join(written[at + 1 : at + 2]).isspace())
    return cues


def _segments(path: Path, cues: list[Cue]) -> list[Segment]:
    cues = _with_name_lines(rolling.said_once(sorted(cues, key=lambda cue: cue.start_s)))
    try:
        voiced = [(cue, *part) for cue in cues for part in _voices(cue)]
    except ValueError:
        raise BadInput(f"{path}: a `&#…;` is too long to be a character. Fix it.") from None
    # Where the format itself names the speakers, whatever stands before a colon was said.
    named = any(voice for _, voice, _ in voiced)
    blocks = [lines for _, _, lines in voiced]
    split = [list(map(labels.Line, lines)) for lines in blocks] if named else labels.split(path, blocks, captions=True)
    segments: list[Segment] = []
    speaker = None
    for (cue, voice, _), lines in zip(voiced, split, strict=True):
        speaker = voice if named else speaker
        for at, line in enumerate(lines):
            speaker = line.speaker if line.changed else speaker
            text = f"{segments.pop().text} {line.text}" if at and not line.changed else line.text
            segments.append(Segment(text.strip(), speaker, None, cue.start_s, cue.end_s))
    return in_order(each for each in segments if each.text)


def _voices(cue: Cue) -> list[tuple[str | None, list[str]]]:
    """Return each voice of a cue, with its lines as plain text."""
    first, *rest = VOICE.split("\n".join(cue.lines))
    parts = [(cue.speaker, first), *zip(rest[::2], rest[1::2], strict=True)]
    plain = [(voice, html.unescape(MARKUP.sub("", text)).split("\n")) for voice, text in parts]
    return [
        (voice and html.unescape(voice).strip(), filled)
        for voice, lines in plain
        if (filled := [" ".join(line.split()) for line in lines if line.strip()])
    ]


def _with_name_lines(cues: list[Cue]) -> list[Cue]:
    """Take the first line of every cue as its speaker, if each is a name, as in the text that Teams exports."""
    names = [cue.lines[0] if len(cue.lines) > 1 else "" for cue in cues]
    if labels.are_speakers(names):
        return [cue._replace(speaker=cue.lines[0], lines=cue.lines[1:]) for cue in cues]
    return cues
