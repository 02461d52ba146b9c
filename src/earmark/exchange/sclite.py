"""The formats of NIST's sclite: trn (utterances), STM (timed segments) and CTM (timed words)."""

import logging
import math
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, pairwise, product
from pathlib import Path

from earmark import tables
from earmark.errors import BadInput
from earmark.exchange.entries import Entry, Side, scored, without_audio_suffix

log = logging.getLogger(__name__)

UTTERANCE = re.compile(r"(.*)\(\s*([^()\s]+)\s*\)")
# A label has the shape of a tag, but `<unk>` is a word of the text.
LABEL = re.compile(r"<(?!unk>)[^<>\s]*>(\s+|$)", re.IGNORECASE)
CTM_MARKS = {"<ALT_BEGIN>": "{", "<ALT>": "/", "<ALT_END>": "}"}
MOST_ALTERNATIVES = 256

Track = tuple[str, str]  # a recording and one of its channels


def is_trn(lines: list[str]) -> bool:
    records = [line.strip() for line in lines if line.strip() and not line.lstrip().startswith(";;")]
    return bool(records) and all(map(UTTERANCE.fullmatch, records))


def read_trn(path: Path, side: Side) -> list[Entry]:
    entries = []
    for where, line in numbered_lines(path):
        if not (match := UTTERANCE.fullmatch(line)):
            raise BadInput(f"{where}: the line does not end in an id. Write it as `the words (speaker-001)`.")
        entries.append(Entry(where, match[2], _text(match[1], side, where)))
    speakers = [re.match(r"[^-]+(?=-.)|[^_]+(?=_.)", entry.clip_id) for entry in entries]
    if not all(speakers):
        return entries
    return [entry._replace(speaker=match[0]) for entry, match in zip(entries, speakers, strict=True) if match]


def read_stm(path: Path, side: Side) -> list[Entry]:
    entries: list[Entry] = []
    first: dict[str, Entry] = {}
    for where, line in numbered_lines(path):
        fields = line.split(maxsplit=5)
        if len(fields) < 5:
            raise BadInput(f"{where}: too few fields. Write `recording channel speaker start end words`.")
        recording, channel, speaker = fields[:3]
        start_s, end_s = (seconds(field, where) for field in fields[3:5])
        if end_s < start_s:
            raise BadInput(f"{where}: the segment ends before it starts. Give its start and its end, in seconds.")
        words = "".join(fields[5:])
        text = _text(words[label.end() :] if (label := LABEL.match(words)) else words, side, where)
        clip_id = f"{recording}_{channel}_{start_s:.3f}_{end_s:.3f}"
        entry = Entry(
            where, clip_id, text, speaker, None, round(end_s - start_s, 6), recording, channel, start_s, end_s
        )
        twin = first.setdefault(clip_id, entry)
        if twin.speaker != speaker:
            entries.append(entry._replace(clip_id=f"{clip_id}_{speaker}"))
        elif twin is entry or text or twin.text:  # one silence stated twice is no conflict
            entries.append(entry)
    return entries


def read_ctm(path: Path, side: Side) -> list[Entry]:
    """Return an entry for each word. An alternation counts as one word, with the times of its first word."""
    words = []
    records = numbered_lines(path)
    for where, line in records:
        fields = _ctm_fields(where, line)
        text = fields[4]
        if text.upper() in CTM_MARKS:
            if side == "hypothesis":
                raise BadInput(f"{where}: only a reference may hold alternatives. Keep one of them.")
            text, fields = _ctm_alternation(where, fields, records)
        start_s = seconds(fields[2], where)
        end_s = start_s + seconds(fields[3], where)
        words.append(
            Entry(where, fields[0], text, recording=fields[0], channel=fields[1], start_s=start_s, end_s=end_s)
        )
    return words


def by_recording(timed: Sequence[Entry]) -> list[Entry]:
    """Join words or segments into one clip per recording, or per channel if the recording has several."""
    tracks = _tracks(scored(timed))
    channels = defaultdict(list)
    for recording, channel in tracks:
        channels[recording].append(channel)
    entries = []
    for (recording, channel), parts in tracks.items():
        clip_id = str(parts[0].recording) + (f"_{parts[0].channel}" if channels[recording] != [channel] else "")
        entries.append(Entry(parts[0].where, clip_id, " ".join(part.text for part in parts if part.text)))
    return entries


def by_segment(words: Sequence[Entry], segments: Sequence[Entry]) -> list[Entry]:
    """Assign each word to the first reference segment that ends after the word's midpoint.

    A recording with no segments gets an entry under its own name, which then matches no reference.
    """
    tracks, entries = _tracks(segments), []
    for track, heard in _tracks(words).items():
        if track not in tracks:
            entries.append(Entry(heard[0].where, f"{heard[0].recording}, channel {heard[0].channel}", ""))
            continue
        kept = scored(tracks[track])
        ignored = [segment for segment in tracks[track] if segment.ignored]
        ends = list(accumulate((segment.end_s for segment in kept), max))
        texts: list[list[str]] = [[] for _ in kept]
        for word in heard:
            middle_s = (word.start_s + word.end_s) / 2
            if kept and not any(segment.start_s <= middle_s < segment.end_s for segment in ignored):
                texts[min(bisect_right(ends, middle_s), len(kept) - 1)].append(word.text or "")
        entries += [Entry(heard[0].where, s.clip_id, " ".join(text)) for s, text in zip(kept, texts, strict=True)]
        if overlaps := [later for earlier, later in pairwise(kept) if later.start_s < earlier.end_s]:
            log.warning(
                "%s: segments overlap on one channel. Words in an overlap go to the earlier one, which overstates WER.",
                overlaps[0].where,
            )
    return entries


def _tracks(timed: Iterable[Entry]) -> dict[Track, list[Entry]]:
    tracks = defaultdict(list)
    for entry in sorted(timed, key=lambda entry: entry.start_s):
        tracks[without_audio_suffix(str(entry.recording)).casefold(), str(entry.channel).casefold()].append(entry)
    return dict(tracks)


def numbered_lines(path: Path) -> Iterator[tuple[str, str]]:
    for number, line in enumerate(map(str.strip, tables.read_lines(path)), start=1):
        if line and not line.startswith(";;"):
            yield f"{path} line {number}", line


def seconds(field: str, where: str) -> float:
    try:
        if 0 <= float(field) < math.inf:
            return float(field)
    except ValueError:
        pass
    raise BadInput(f"{where}: '{field}' is no time. Write seconds, such as 12.5.")


def _ctm_fields(where: str, line: str) -> list[str]:
    fields = line.split()
    if len(fields) < 5 or (len(fields) > 5 and not re.fullmatch(r"[-+]?[\d.]+(e[-+]?\d+)?|<?NA>?", fields[5], re.I)):
        raise BadInput(f"{where}: this is not `recording channel start duration word [confidence]`. Fix the line.")
    return fields


def _ctm_alternation(where: str, opening: list[str], records: Iterator[tuple[str, str]]) -> tuple[str, list[str]]:
    """Return the text of the alternation that opens here, and the fields of its first word."""
    lines = [opening]
    tokens = [CTM_MARKS[opening[4].upper()]]
    while tokens.count("{") > tokens.count("}") and (record := next(records, None)):
        lines.append(_ctm_fields(*record))
        tokens.append(CTM_MARKS.get(lines[-1][4].upper(), lines[-1][4]))
    timed = [fields for fields in lines if fields[4].upper() not in CTM_MARKS]
    return _text(" ".join(tokens), "reference", where), (timed or lines)[0]


def _text(words: str, side: Side, where: str) -> str:
    """Return the text with a reference's nested alternations flattened, as methodologies read only `{ a / b / @ }`."""
    if side == "hypothesis" or not re.search(r"[{}]", words):
        return words.strip()
    # The stack has a list of alternatives per open brace. An alternative lists the choices at each of its positions.
    stack: list[list[list[list[str]]]] = [[[]]]
    for token in re.findall(r"[{}]|[^\s{}]+", words):
        if token == "{":
            stack.append([[]])
        elif token == "/" and len(stack) > 1:
            stack[-1].append([])
        elif token == "}" and len(stack) > 1:
            alternatives = stack.pop()
            if sum(math.prod(map(len, places)) for places in alternatives) > MOST_ALTERNATIVES:
                raise BadInput(f"{where}: an alternation has over {MOST_ALTERNATIVES} readings. Split it.")
            readings = (product(*places) for places in alternatives)
            stack[-1][-1].append([" ".join(w for w in each if w != "@") or "@" for some in readings for each in some])
        elif token == "}":
            raise BadInput(f"{where}: a `}}` closes nothing. Write alternatives as {{ a / b }}.")
        else:
            stack[-1][-1].append([token])
    if len(stack) > 1:
        raise BadInput(f"{where}: an alternation is not closed. Write alternatives as {{ a / b }}.")
    return " ".join(f"{{ {' / '.join(choices)} }}" if len(choices) > 1 else choices[0] for choices in stack[0][0])
