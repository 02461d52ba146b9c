"""The formats of NIST's sclite: trn (utterances), STM (timed segments) and CTM (timed words)."""

import math
import re
from collections.abc import Iterator
from itertools import product
from pathlib import Path

from earmark.errors import BadInput
from earmark.exchange.entries import Entry, Side

UTTERANCE = re.compile(r"(.*)\(\s*([^()\s]+)\s*\)")
# A label has the shape of a tag, but `<unk>` is a word of the text.
LABEL = re.compile(r"<(?!unk>)[^<>\s]*>(\s+|$)", re.IGNORECASE)
CTM_MARKS = {"<ALT_BEGIN>": "{", "<ALT>": "/", "<ALT_END>": "}"}
MOST_ALTERNATIVES = 256
# A word in parentheses may be left out. Fragments, hesitations and marks of unclear speech are the methodology's.
OPTIONAL = re.compile(r"\((?!(?i:inaudible|unintelligible|redacted)\))([^\W_](?:[^\s(){}/]*[^\s(){}/-])?)\)")
ANY_OPTIONAL = re.compile(r"\(([^\s(){}/]+)\)")

# The place and the text of each line that is neither blank nor a comment.
Records = Iterator[tuple[str, str]]


def is_trn(lines: list[str]) -> bool:
    """Return whether each of these stripped lines ends in an id."""
    ids = [match[2] for line in lines if (match := UTTERANCE.fullmatch(line))]
    # A sentence may end in "(laughs)" or "(2019)".
    remark = r"[^\W\d_]+" + (r"|[1-9]\d*" if len(ids) == 1 else "")
    return 0 < len(ids) == len(lines) and not all(re.fullmatch(remark, each) for each in ids)


def read_trn(lines: Records, side: Side) -> list[Entry]:
    entries = []
    for where, line in lines:
        if not (match := UTTERANCE.fullmatch(line)):
            raise BadInput(f"{where}: the line does not end in an id. Write it as `the words (speaker-001)`.")
        entries.append(Entry(where, match[2], _text(match[1], side, where)))
    speakers = [re.match(r"[^-]+(?=-.)|[^_]+(?=_.)", entry.clip_id) for entry in entries]
    if not all(speakers):
        return entries
    return [entry._replace(speaker=match[0]) for entry, match in zip(entries, speakers, strict=True) if match]


def read_stm(lines: Records, side: Side) -> list[Entry]:
    entries: list[Entry] = []
    first: dict[str, Entry] = {}
    for where, line in lines:
        fields = line.split(maxsplit=5)
        if len(fields) < 5:
            raise BadInput(f"{where}: too few fields. Write `recording channel speaker start end words`.")
        recording, channel, speaker = fields[:3]
        start_s, end_s = span(fields[3], fields[4], where, "the segment")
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


def read_ctm(lines: Records, side: Side) -> list[Entry]:
    """Return an entry for each word. An alternation counts as one word, with the times of its first word."""
    words = []
    for where, line in lines:
        fields = _ctm_fields(where, line)
        text = fields[4]
        if text.upper() in CTM_MARKS:
            text, fields = _ctm_alternation(where, fields, lines, side)
        elif ANY_OPTIONAL.fullmatch(text):
            text = _text(text, side, where)
        if text == "@":  # the null word
            continue
        start_s = seconds(fields[2], where)
        end_s = start_s + seconds(fields[3], where)
        words.append(
            Entry(where, fields[0], text, recording=fields[0], channel=fields[1], start_s=start_s, end_s=end_s)
        )
    return words


def records(path: Path, lines: list[str]) -> Records:
    for number, line in enumerate(map(str.strip, lines), start=1):
        if line and not line.startswith(";;"):
            yield f"{path} line {number}", line


def seconds(field: str, where: str) -> float:
    try:
        if 0 <= float(field) < math.inf:
            return float(field)
    except ValueError:
        pass
    raise BadInput(f"{where}: '{field}' is no time. Write seconds, such as 12.5.")


def span(start: str, end: str, where: str, what: str = "it") -> tuple[float, float]:
    start_s, end_s = seconds(start, where), seconds(end, where)
    if end_s < start_s:
        raise BadInput(f"{where}: {what} ends before it starts. Give its start and its end, in seconds.")
    return start_s, end_s


def _ctm_fields(where: str, line: str) -> list[str]:
    fields = line.split()
    if len(fields) < 5 or (len(fields) > 5 and not re.fullmatch(r"[-+]?[\d.]+(e[-+]?\d+)?|<?NA>?", fields[5], re.I)):
        raise BadInput(f"{where}: this is not `recording channel start duration word [confidence]`. Fix the line.")
    return fields


def _ctm_alternation(where: str, opening: list[str], rest: Records, side: Side) -> tuple[str, list[str]]:
    """Return the text of the alternation that opens here, and the fields of its first word."""
    lines = [opening]
    tokens = [CTM_MARKS[opening[4].upper()]]
    while tokens.count("{") > tokens.count("}") and (record := next(rest, None)):
        lines.append(_ctm_fields(*record))
        tokens.append(CTM_MARKS.get(lines[-1][4].upper(), lines[-1][4]))
    timed = [fields for fields in lines if fields[4].upper() not in CTM_MARKS]
    return _text(" ".join(tokens), side, where), (timed or lines)[0]


def _text(words: str, side: Side, where: str) -> str:
    """Return the text with optional words and nested alternations all written as `{ a / b / @ }`."""
    optional = OPTIONAL if side == "reference" else ANY_OPTIONAL
    # An engine may write a brace of its own.
    if side == "hypothesis" and not ("/" in words and words.count("{") == words.count("}")):
        return " ".join(f"{{ {m[1]} / @ }}" if (m := optional.fullmatch(word)) else word for word in words.split())
    if not re.search(r"[{}(]", words):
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
            stack[-1][-1].append([match[1], "@"] if (match := optional.fullmatch(token)) else [token])
    if len(stack) > 1:
        raise BadInput(f"{where}: an alternation is not closed. Write alternatives as {{ a / b }}.")
    return " ".join(f"{{ {' / '.join(choices)} }}" if len(choices) > 1 else choices[0] for choices in stack[0][0])
