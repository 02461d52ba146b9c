"""Text files whose passages start with a time, a speaker's name, or both."""

import re
from pathlib import Path
from typing import NamedTuple

from earmark.errors import BadInput
from earmark.exchange import labels
from earmark.exchange.segments import CLOCK, Segment, clock_seconds

TIME = rf"(?:{CLOCK}|\d{{1,6}}\.\d{{1,20}} ?s?|\d{{1,6}}s)"
RANGE = rf"(?P<start>{TIME}) ?(?:-{{1,2}}>|[-–—→,]| to ) ?(?P<end>{TIME})"
CLOCKS = rf"(?P<start>{CLOCK})(?:(?: ?(?:-{{0,2}}>|[-–—]) ?|\s+(?=\d+:\d\d:))(?P<end>{CLOCK}))?(?: [AP]M\b)?"
DECIMAL = r"\d{1,6}\.\d{1,20}"
WHO = r"(?P<name>[^\W\d][^:\[\]?!\t]{0,50}?)"
REST = r"(?:\s*[-–:|](?=\s|$))?\s*(?P<text>.*)"


class Stamp(NamedTuple):
    """A way in which a line starts a passage."""

    pattern: re.Pattern[str]
    distinct: bool = True  # False if speech can look so too, as "7:30 is too early" and "Monday 7:30" do
    any_name: bool = False  # whether the name is set off so clearly that it may have any shape


CONSOLE = Stamp(re.compile(rf"[\[(] ?{RANGE} ?[\])]{REST}"))  # Whisper's, which has each passage on one line
STAMPS = [
    CONSOLE,
    Stamp(re.compile(rf"(?P<start>{TIME}) ?-{{1,2}}> ?(?P<end>{TIME}){REST}")),
    Stamp(re.compile(rf"(?P<start>{DECIMAL})\t(?P<end>{DECIMAL})(?=\s|$){REST}")),  # Audacity
    Stamp(re.compile(rf"[\[(](?P<start>{CLOCK})[\])]{REST}")),
    Stamp(re.compile(rf"(?=0?0:\d\d:\d\d|\d+:\d\d:\d\d[.,:]\d){CLOCKS}(?=\s|$|: ){REST}")),
    Stamp(re.compile(rf"{WHO}(?:\s{{2,}}|\t){CLOCKS}(?:(?:\s{{2,}}|\t)(?P<text>.*))?"), any_name=True),  # Otter
    Stamp(re.compile(rf"\[(?P<name>[^\[\]]{{1,50}})\] {CLOCKS}"), any_name=True),  # Zoom's saved captions
    Stamp(re.compile(rf"{WHO}:? ?[\[(]{CLOCKS}[\])](?::|$)\s*(?P<text>.*)")),  # Rev
    Stamp(re.compile(rf"{CLOCKS}(?=\s|$|: ){REST}"), distinct=False),
    Stamp(re.compile(rf"(?P<start>{DECIMAL})s?(?: ?- ?| +)(?P<end>{DECIMAL})s?(?=\s|$|: ){REST}"), distinct=False),
    Stamp(re.compile(rf"{WHO}(?: [-–|•])? {CLOCKS}:?"), distinct=False),
    Stamp(re.compile(rf"{WHO} [\[(]{CLOCKS}[\])] (?P<text>.*)"), distinct=False),
]
INLINE = re.compile(rf"[\[(]\d+:\d\d:\d\d(?:[.,]\d+)?[\])]:?|^[\[(]{CLOCK}[\])]:?|\[{CLOCK}\]|#\d\d:\d\d:\d\d-\d#")
# What Whisper, whisper.cpp and Otter write around a transcript.
NOT_SAID = re.compile(
    r"Detect(?:ing language using|ed language)\b|(?:whisper|ggml|output)_\w+ ?:|(?:main|system_info): "
    r"|\S+\.py:\d+: \w*Warning|warnings\.warn\(|Transcribed by https?://|\[(?:by|ti|ar|al|length|offset):[^\]]*\]$"
)
OTTER_HEADER = "SUMMARY KEYWORDS"

Numbered = list[tuple[int, str]]


def read(path: Path, lines: Numbered, *, with_ids: bool) -> list[Segment] | None:
    """Read a file's filled lines, or return None if they have neither times nor speakers.

    `with_ids` means that the lines start with what may be ids. Then only the first line can show that they are not.
    """
    said = [(number, line) for number, line in lines if not NOT_SAID.match(line)]
    if stamp := _stamp([line for _, line in said]):
        return _timed(path, said, stamp)
    said = [(number, line) for number, line in lines if not line.startswith("Transcribed by http")]
    plain = [INLINE.sub(" ", line).strip() for _, line in said]
    blocks = labels.split([[line] for line in plain], captions=False)
    if with_ids and not (blocks and blocks[0][0].speaker):
        return None
    if any(line.speaker for block in blocks for line in block):
        if not blocks[0][0].speaker:
            raise _preamble(path, said[0], "speaker")
        return _turns([Segment("")], [[line for block in blocks for line in block]])
    return [Segment(" ".join(" ".join(plain).split()))] if plain != [line for _, line in lines] else None


def _match(stamp: Stamp, line: str) -> dict[str, str | None] | None:
    parts = match.groupdict() if (match := stamp.pattern.fullmatch(line)) else {}
    name = (parts.get("name") or "").strip()
    fits = not name or labels.is_name(name) or (stamp.any_name and len(name.split()) <= 5)
    return parts if parts and fits else None


def _stamp(lines: list[str]) -> Stamp | None:
    """Return the way in which most of the file's passages start."""
    counts = {}
    for stamp in STAMPS:
        found = {at: parts for at, line in enumerate(lines) if (parts := _match(stamp, line))}
        starts = [clock_seconds(str(parts["start"]).rstrip("s ")) for parts in found.values()]
        if stamp.distinct:
            shown = len(found) > 1 or any(
                at == 0 or parts.get("end") or parts.get("name") for at, parts in found.items()
            )
        elif len(found) == 1:  # a clip so short that it has one passage, under a time near its start
            shown = 0 in found and len(lines) > 1 and starts[0] < 10 and not found[0].get("text")
        else:
            has_words = len(found) < len(lines) or any(parts.get("text") for parts in found.values())
            shown = (0 in found or len(found) > 2) and starts == sorted(starts) and has_words
        if shown:
            counts[stamp] = len(found)
    return max(counts, key=counts.__getitem__, default=None)


def _timed(path: Path, lines: Numbered, stamp: Stamp) -> list[Segment]:
    heads: list[Segment] = []
    blocks: list[list[str]] = []
    whole_line = False
    for number, line in lines:
        if parts := _match(stamp, line):
            times = (clock_seconds(time.rstrip("s ")) for time in (parts["start"], parts.get("end")) if time)
            name = (parts.get("name") or "").strip() or None
            heads.append(Segment("", name, None, *times))
            blocks.append([text] if (text := parts.get("text")) else [])
            whole_line = stamp is CONSOLE and bool(text)
        elif whole_line:
            raise BadInput(f"{path} line {number}: this line has no times, unlike the others. Add them, or remove it.")
        elif blocks:
            blocks[-1].append(line)
        elif not any(line.upper() == OTTER_HEADER for _, line in lines[:6]):
            raise _preamble(path, (number, line), "time")
    # Word's transcripts put the speaker after the time, and the words on the next line.
    if not any(head.speaker for head in heads) and all(len(b) > 1 and labels.is_name(b[0]) for b in blocks):
        heads = [head._replace(speaker=block.pop(0)) for head, block in zip(heads, blocks, strict=True)]
    blocks = [[plain for line in block if (plain := INLINE.sub(" ", line).strip())] for block in blocks]
    if any(head.speaker for head in heads):
        return _turns(heads, [list(map(labels.Line, block)) for block in blocks])
    return _turns(heads, labels.split(blocks, captions=True))


def _turns(heads: list[Segment], blocks: list[list[labels.Line]]) -> list[Segment]:
    """Return a segment for each speaker in each block. A block with no label goes on with the speaker before it."""
    turns: list[tuple[Segment, list[str]]] = []
    speaker = None
    for head, lines in zip(heads, blocks, strict=True):
        speaker = head.speaker or speaker
        for at, line in enumerate(lines):
            speaker = line.speaker if line.changed else speaker
            if line.changed or not at:
                turns.append((head._replace(speaker=speaker), []))
            turns[-1][1].extend(line.text.split())
    return [head._replace(text=" ".join(words)) for head, words in turns if words]


def _preamble(path: Path, line: tuple[int, str], what: str) -> BadInput:
    return BadInput(
        f"{path} line {line[0]}: '{line[1][:40]}' stands before the first {what}. "
        f"If it is a header, remove it. If it was said, give it a {what} like the lines below."
    )
