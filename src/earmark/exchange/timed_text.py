"""Text files whose passages start with a time, a speaker's name, or both."""

import re
from pathlib import Path
from typing import NamedTuple

from earmark.errors import BadInput
from earmark.exchange import headers, labels, subtitles
from earmark.exchange.segments import CLOCK, Numbered, Segment, clock_seconds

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
    Stamp(re.compile(rf"\[(?P<start>{DECIMAL})s?\]{REST}")),
    Stamp(re.compile(rf"(?=0?0:\d\d:\d\d|\d+:\d\d:\d\d[.,:]\d){CLOCKS}(?=\s|$|: ){REST}")),
    Stamp(re.compile(rf"{WHO}:?(?:\s{{2,}}|\t){CLOCKS}(?:(?:\s{{2,}}|\t)(?P<text>.*))?"), any_name=True),  # Otter
    Stamp(re.compile(rf"\[(?P<name>[^\[\]]{{1,50}})\] {CLOCKS}"), any_name=True),  # Zoom's saved captions
    Stamp(re.compile(rf"{WHO}:? ?[\[(]{CLOCKS}[\])](?::|$)\s*(?P<text>.*)")),  # Rev
    Stamp(re.compile(rf"\[?{WHO}\]?:? [\[(]?{RANGE}(?:[\])]:?|:) (?P<text>.*)")),  # scripts around pyannote
    Stamp(re.compile(rf"{CLOCKS}(?=\s|$|: ){REST}"), distinct=False),
    Stamp(re.compile(rf"(?P<start>{DECIMAL})s?(?: ?- ?| +)(?P<end>{DECIMAL})s?(?=\s|$|: ){REST}"), distinct=False),
    Stamp(re.compile(rf"{WHO}(?: [-–|•])? {CLOCKS}:?"), distinct=False),
    Stamp(re.compile(rf"{WHO} [\[(]{CLOCKS}[\])] (?P<text>.*)"), distinct=False),
    Stamp(re.compile(rf"{WHO}:? {CLOCKS}:? (?P<text>.*)"), distinct=False),
]
INLINE = re.compile(
    rf"<{CLOCK}>|[\[(]\d+:\d\d:\d\d(?:[.,]\d+)?[\])]:?|^[\[(]{CLOCK}[\])]:?|\[{CLOCK}\]|#\d\d:\d\d:\d\d-\d#"
)
# YouTube repeats each time for screen readers, as in `1 minute, 4 seconds`.
TIME_IN_WORDS = re.compile(r"(?:\d+ (?:hour|minute|second)s?(?:, |$))+")
PART_OF_TIME = re.compile(r"[:.s](?<=\d.)")  # every stamp has one, and most lines of speech do not
BARE_TIME = re.compile(r"\d\d:\d\d:\d\d")
STARTS_WITH_TIME = re.compile(rf"\W?(?:{CLOCK}|{DECIMAL}s? ?-+>? ?\d)")
# A recording's first passage starts sooner than this, and a time of day that someone says is later.
FIRST_PASSAGE_S = 60
NO_FILE = Path("the text's")  # stands before `line 2` in a message


def read(path: Path, lines: Numbered, *, with_ids: bool) -> list[Segment] | None:
    """Read a file's filled lines, or return None if they have neither times nor speakers.

    `with_ids` means that the lines start with what may be ids. Then only the first line can show that they are not.
    """
    lines_said = [(number, line) for number, line in lines if not headers.NOTICE.match(line)]
    said = headers.below([(number, line) for number, line in lines_said if not headers.PRINTED.match(line)])
    if said and labels.NAMED.match(said[0][1]):  # Meet writes the time between turns, every five minutes
        said = [(number, line) for number, line in said if not BARE_TIME.fullmatch(line)]
    if stamp := _stamp([line for _, line in said], with_ids):
        return _timed(path, said, stamp)
    if turns := _dialogue(path, said, with_ids):
        return turns
    if with_ids:
        return None
    plain = [INLINE.sub(" ", line).strip() for _, line in lines_said]
    if plain[:1] == ["Audio file"] and plain[2:3] == ["Transcript"]:  # Word's header
        plain = plain[3:]
    return [Segment(" ".join(" ".join(plain).split()))] if plain != [line for _, line in lines] else None


def in_text(text: str) -> list[Segment]:
    """Read a text that is no file. It has a colon or a bracket, so it may have speakers, times or cues."""
    written = text.strip().splitlines()
    lines = [(number, line.strip()) for number, line in enumerate(written, start=1) if line.strip()]
    first = lines[0][1]
    if subtitles.has_cues([line for _, line in lines]):
        return subtitles.read(NO_FILE, written)
    # Among thousands of sentences, some start with a word and a colon.
    if not (lines[1:] or labels.starts_with_role(first) or (first[0] in "[(" and _stamp([first], False))):
        return [Segment(text)]
    return read(NO_FILE, lines, with_ids=False) or [Segment(text)]


def _dialogue(path: Path, lines: Numbered, with_ids: bool) -> list[Segment] | None:
    names = _name_lines(lines)
    plain = [f"[{line}]:" if number in names else INLINE.sub(" ", line).strip() for number, line in lines]
    if with_ids and not any(map(labels.may_have_label, plain[:1])):
        return None
    found = [line for block in labels.split(path, [[line] for line in plain], captions=False) for line in block]
    if not any(line.speaker for line in found) or (with_ids and not found[0].speaker):
        return None
    if not found[0].speaker:
        raise _preamble(path, lines[0], "speaker")
    turns = _turns([Segment("")], [found])
    if len(turns) > 1 and all(STARTS_WITH_TIME.match(turn.text) for turn in turns):
        raise BadInput(f"{path} line {lines[0][0]}: these times fit no format. Write `[00:01:02] Ann: Hello`.")
    return turns or [Segment("")]


def _name_lines(lines: Numbered) -> set[int]:
    """Return the numbers of the lines that are only a speaker's name: a role, or the first of every paragraph."""
    roles = {number for number, line in lines if labels.CERTAIN.fullmatch(line)}
    if len(roles) > 1 and lines[0][0] in roles and lines[1][0] not in roles:
        return roles
    filled = dict(lines)
    firsts = {number: line if number + 1 in filled else "" for number, line in lines if number - 1 not in filled}
    return set(firsts) if labels.are_speakers(list(firsts.values())) else set()


def _match(stamp: Stamp, line: str) -> dict[str, str | None] | None:
    parts = match.groupdict() if (match := stamp.pattern.fullmatch(line)) else {}
    name = (parts.get("name") or "").strip()
    fits = not name or labels.is_name(name) or (stamp.any_name and len(name.split()) <= 5)
    return parts if parts and fits else None


def _stamp(lines: list[str], with_ids: bool) -> Stamp | None:
    """Return the way in which most of the file's passages start."""
    counts = {}
    timed = [(at, line) for at, line in enumerate(lines) if PART_OF_TIME.search(line)]
    for stamp in STAMPS:
        found = {at: parts for at, line in timed if (parts := _match(stamp, line))}
        starts = [clock_seconds(str(parts["start"]).rstrip("s ")) for parts in found.values()]
        named = "name" in stamp.pattern.groupindex
        if named and with_ids and not all(found.get(at, {}).get("text") for at in range(len(lines))):
            continue  # an id and a text that is a time, as in `u1  7:30`
        if stamp.distinct:
            shown = len(found) > 1 or any(
                at == 0 or parts.get("end") or parts.get("name") for at, parts in found.items()
            )
        elif len(found) == 1:  # a clip so short that it has one passage, under a time near its start
            shown = 0 in found and len(lines) > 1 and starts[0] < 10 and not found[0].get("text")
        else:
            has_words = len(found) < len(lines) or any(parts.get("text") for parts in found.values())
            shown = (0 in found or len(found) > 2) and starts == sorted(starts) and has_words
            shown = shown and not (named and found[min(found)].get("text") and starts[0] > FIRST_PASSAGE_S)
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
        else:
            raise _preamble(path, (number, line), "time")
    if len(blocks) > 1 and all(block[1:] and TIME_IN_WORDS.fullmatch(block[0]) for block in blocks):
        blocks = [block[1:] for block in blocks]
    # Word's transcripts put the speaker after the time, and the words on the next line.
    if not any(head.speaker for head in heads) and all(len(b) > 1 and labels.is_name(b[0]) for b in blocks):
        heads = [head._replace(speaker=block.pop(0)) for head, block in zip(heads, blocks, strict=True)]
    blocks = [[plain for line in block if (plain := INLINE.sub(" ", line).strip())] for block in blocks]
    if any(head.speaker for head in heads):
        return _turns(heads, [list(map(labels.Line, block)) for block in blocks])
    return _turns(heads, labels.split(path, blocks, captions=True))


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
