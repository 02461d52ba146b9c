"""Recognizing the format of a file of transcripts, and reading it. A file that fits no format is refused."""

import codecs
import json
import logging
import re
from pathlib import Path
from typing import Any, Literal, NamedTuple

from earmark import tables
from earmark.errors import BadInput
from earmark.exchange import (
    headers,
    kaldi,
    keyed_json,
    label_studio,
    labels,
    replies,
    rttm,
    sclite,
    seglst,
    segment_tables,
    subtitles,
    tiers,
    timed_text,
)
from earmark.exchange.entries import Entry, Side
from earmark.exchange.segments import CLOCK, Document, Numbered, Segment, Unrecognized
from earmark.tables.text import read_bytes

log = logging.getLogger(__name__)

UNREAD = set(".xls .ods .doc .docx .odt .pages .pdf .rtf .zip .tar .tgz .html .htm .cha .trs .scc .stl".split())
NUMBER = r"\d+(?:\.\d+)?"
# NIST's formats under another suffix, by the shape of every line.
NIST_LINES = {
    ".rttm": re.compile(rf"(?:SPEAKER|SPKR-INFO) \S+ \S+ (?:{NUMBER}|<NA>) (?:{NUMBER}|<NA>) .*"),
    ".ctm": re.compile(rf"\S+\s+\w\s+\d+\.\d+\s+{NUMBER}\s+\S+(?:\s+-?{NUMBER})?"),
    ".stm": re.compile(r"\S+\s+\w\s+\S+\s+\d+\.\d+\s+\d+\.\d+(?:\s.*)?"),
}
JSON_START = re.compile(r'(?:\[\s*)*(?:\{\s*(?:"[^"\n]*"\s*:|\}))|\[\s*(?:"[^"\n]*"\s*[,\]]|\]\s*$)')
# What a text is, if it matches. None of these is speech.
NO_TRANSCRIPT = {
    "RTF": r"\A\{\\rtf",
    "a PDF": r"\A%PDF-",
    "HTML or XML": r"(?i)\A<(?:\?xml|!doctype|!--|(?:html|head|body|div|p|table|h\d|span)[\s>])"
    r"|\A<([\w:]+)(?:\s[^<>]*)?>\s*<[\w:]+[^<>]*>[^<>]*</?[\w:]",
    "Markdown": r"\A(?:```|#+ \w.*\n.)",
    "YAML": r"(?m)^- (?:start|end|text): ",
    "an error message": r"\A[\w.]*(?:Error|Exception)(?: code)?: (?:\d{3}\b|\[Errno)",
    "a CHAT file": r"\A@(?:UTF8|Begin)\b",
    "a program's printout of an object": r"""\A[\[(]*(?:\{\s*'\w+':|\w+\(\w+=|'[^'\n]*'(?:, '|\]))|\A\w+ \{\n""",
    "a log": r"(?m)^Traceback \(most recent|^\W?\d{4}[-/]\d\d[-/]\d\d[ T]\d\d:\d\d:\d\d"
    rf"|^(?:\W?{CLOCK}\W{{1,4}})?(?:\[(?:DEBUG|INFO|WARN|WARNING|ERROR)\]|(?:DEBUG|INFO|WARNING|ERROR):\S|INFO: )"
    rf"|^\W?{CLOCK}\W{{1,4}}(?:DEBUG|INFO|WARN|WARNING|ERROR)\b",
    "a list of fields": rf"(?i)\A(?:transcript(?:ion)?|text): |\A(?:(?:{labels.FIELD}) ?[:=] .*\n+){{2}}",
    "a table with no known column": r"(?m)\A\|.*\|\s*\n\|",
}
COLOUR = re.compile(r"\x1b\[[\d;]*m")  # as in a saved console
TIMES = re.compile(r"\b\d+:\d\d:\d\d|\b\d+\.\d+s?[\s,-]+\d+\.\d|^[\[{]\d[^\]}]{0,30}[\]}]")
CELL_BREAK = re.compile(r"\||;(?=\S)|(?<![\u3000-\u9fff]),(?=[^\s\u3000-\u9fff])(?!(?<=\d,)\d+(?:[\s.%]|$))")


class Listing(NamedTuple):
    """A file whose every record names its clip. In all but `clips`, the records are timed parts of recordings."""

    kind: Literal["clips", "trn", "stm", "ctm", "seglst", "rttm", "uem"]
    entries: list[Entry]


Content = tables.Table | Listing | list[Document]


def read(path: Path, side: Side, roles: tables.Roles | None = None, *, one: bool = False) -> Content:
    """Read a file. `one` means that it should be about one recording, so that a line's first word is seldom an id."""
    suffix, roles = tables.suffix_of(path), {**segment_tables.ROLES, **(roles or {})}
    if suffix in UNREAD:
        raise Unrecognized(f"{path}: Earmark does not read {suffix} files. Save or unpack it as CSV, xlsx or text.")
    if kaldi.is_text_file(path):
        return Listing("clips", kaldi.read(path))
    if listing := _nist(path, suffix, side):
        return listing
    if suffix in tables.SUFFIXES - {".tsv", ".csv"}:
        return _table(tables.read(path, roles), one)
    text = _text(path)
    if suffix == ".json" or (suffix not in {".tsv", ".csv"} and JSON_START.match(text.lstrip())):
        return _json(path, text, roles, one)
    if (segments := _marked_up(path, suffix, text.lstrip())) is not None:
        return _document(path, segments)
    lines = (COLOUR.sub("", line).replace("\xa0", " ").strip() for line in tables.read_lines(path))
    numbered = [(at, line) for at, line in enumerate(lines, start=1) if line]
    return _headed(path, suffix, numbered, roles, one) or _by_shape(path, suffix, numbered, side, one)


def _text(path: Path) -> str:
    """Return a file's text. Praat saves a TextGrid as UTF-16 as soon as it holds a letter outside ASCII."""
    content = read_bytes(path)
    has_mark = content.startswith((codecs.BOM_UTF16_BE, codecs.BOM_UTF16_LE))
    if has_mark and "ooTextFile" in content[:80].decode("utf-16", "ignore"):
        try:
            return content.decode("utf-16")
        except UnicodeDecodeError:
            raise BadInput(f"{path}: this TextGrid is cut short or damaged. Save it again from Praat.") from None
    return tables.read_text(path)


def _nist(path: Path, suffix: str, side: Side) -> Listing | None:
    match suffix:
        case ".trn":
            return Listing("trn", sclite.read_trn(path, side))
        case ".stm":
            return Listing("stm", sclite.read_stm(path, side))
        case ".ctm":
            return Listing("ctm", sclite.read_ctm(path, side))
        case ".rttm":
            return Listing("rttm", rttm.read(path))
        case ".uem":
            return Listing("uem", rttm.read_uem(path))
    return None


def _table(table: tables.Table, one: bool) -> Content:
    if segment_tables.recognizes(table, one=one):
        return [Document(str(table.path), segment_tables.read(table))]
    return table


def _json(path: Path, text: str, roles: tables.Roles, one: bool) -> Content:
    try:
        content: Any = json.loads(text)
    except RecursionError:
        raise BadInput(f"{path} is nested too deeply. Write it as {{id: text}}.") from None
    except json.JSONDecodeError as error:
        if error.msg == "Extra data":
            return _table(tables.from_objects(path, tables.json_records(path), roles), one)
        raise BadInput(f"{path} line {error.lineno}: this is no valid JSON ({error.msg}). Fix it there.") from None
    except ValueError:  # a number with thousands of digits, which is text to the readers of ids and records
        content = {}
    if seglst.recognizes(path, content):
        return Listing("seglst", seglst.read(path, content))
    if label_studio.recognizes(content):
        return label_studio.read(path, content)
    if not _is_record(content, roles, one) and (document := replies.read(content, str(path))):
        return [document]
    try:
        keyed = keyed_json.read(path, roles)
    except BadInput as error:
        raise Unrecognized(str(error)) from None
    return Listing("clips", keyed) if isinstance(keyed, list) else _table(keyed, one)


def _is_record(content: Any, roles: tables.Roles, one: bool) -> bool:
    """Return whether an object with a `text` is a manifest of one row, and no reply."""
    if not isinstance(content, dict) or not isinstance(content.get("text"), str):
        return False
    names = set(map(tables.plain, content))
    has_parts = any(isinstance(content.get(key), list) for key in ("segments", "words", "tokens"))
    own = ["reference", "hypothesis"] + ([] if one or has_parts or "status" in names else ["id", "audio"])
    return any(not names.isdisjoint(roles.get(role, ())) for role in own)


def _marked_up(path: Path, suffix: str, text: str) -> list[Segment] | None:
    """Read the formats that announce themselves in their first lines."""
    head = text[:2000]
    if re.match(r'(File type = )?"ooTextFile[^"]*"\s+(Object class = )?"TextGrid"', head):
        return tiers.read_textgrid(path, text)
    if head.startswith("<") and "<ANNOTATION_DOCUMENT" in head:
        return tiers.read_elan(path, text)
    if head.startswith("<") and "http://www.w3.org/ns/ttml" in head:
        return subtitles.read_styled(path, text, "ttml")
    if head.startswith("[Script Info]"):
        return subtitles.read_styled(path, text, "ass" if "v4+ styles" in text.lower() else "ssa")
    if suffix in {".textgrid", ".eaf", ".ttml", ".dfxp", ".ass", ".ssa"}:
        raise BadInput(f"{path} does not start as a {suffix} file does. Save it again as text, from its program.")
    first = [line.strip() for line in head.splitlines() if line.strip()]
    if suffix in {".srt", ".vtt", ".sbv"} or (first and subtitles.has_cues(first)):
        return subtitles.read(path, tables.read_lines(path))
    return None


def _headed(path: Path, suffix: str, numbered: Numbered, roles: tables.Roles, one: bool) -> Content | None:
    """Read the formats whose columns a header names."""
    lines = [line for _, line in numbered]
    if lines and lines[0].startswith("token|"):
        return _document(path, segment_tables.read_nlp(path, numbered))
    if suffix == ".nlp":
        raise BadInput(f"{path} has no header. Start it with `token|speaker|ts|endTs|punctuation|case|tags`.")
    if len(lines) == 1 and segment_tables.WHISPER_HEADER.fullmatch(lines[0]):
        return _document(path, [])
    if suffix == ".csv" or ((suffix == ".tsv" or _has_header(lines, roles)) and tables.has_header(path, roles)):
        return _table(_read_table(path, roles), one)
    return None


def _by_shape(path: Path, suffix: str, numbered: Numbered, side: Side, one: bool) -> Content:
    """Read the formats that only the shape of their lines reveals. Plain sentences are the last of them."""
    lines, tabbed = [line for _, line in numbered], suffix == ".tsv"
    if not lines:
        return _document(path, []) if one and not tabbed else Listing("clips", [])
    records = [line for line in lines if not line.startswith(";;")]
    kind = next((kind for kind, shape in NIST_LINES.items() if records and all(map(shape.fullmatch, records))), "")
    if listing := _nist(path, kind, side):
        return listing
    with_ids = tabbed or kaldi.starts_with_ids(lines, strictly=one)
    if not tabbed:
        _refuse_other_kinds(path, headers.below(numbered))
    segments = timed_text.read(path, numbered, with_ids=with_ids)
    if not tabbed and not any(each.speaker or each.start_s is not None for each in segments or []):
        _refuse_other_kinds(path, numbered)
    if segments is not None:
        return _document(path, segments)
    if not tabbed and sclite.is_trn(lines):
        return Listing("trn", sclite.read_trn(path, side))
    if with_ids or (lines[0].split()[0] == tables.stem_of(path) and re.search(r"\d", path.stem) and not lines[1:]):
        return Listing("clips", kaldi.read(path))
    _refuse_columns(path, numbered)
    if not one:
        log.warning("%s: its lines start with no ids, so it is read as the text of one clip.", path)
    return _document(path, [Segment(" ".join(lines))])


def _document(path: Path, segments: list[Segment]) -> Content:
    return [Document(str(path), segments)]


def _read_table(path: Path, roles: tables.Roles) -> tables.Table:
    try:
        return tables.read(path, roles)
    except BadInput as error:
        if tables.has_header(path, roles):
            raise
        raise Unrecognized(str(error)) from None


def _has_header(lines: list[str], roles: tables.Roles) -> bool:
    """Return whether a line names columns. "Truth, she said, is rare" does not, though `truth` is a column's name."""
    for line in lines[: min(20, len(lines) - 1)]:
        cells = re.split(r"[\t,;|]", line)
        short = len(cells) > 1 and all(len(cell.split()) <= 3 for cell in cells) and not line.endswith((".", "?", "!"))
        if short and tables.named_roles(cells, roles) > bool(re.search("[,;] ", line)):
            return True
    return False


def _refuse_other_kinds(path: Path, numbered: Numbered) -> None:
    text = "".join(f"{line}\n" for _, line in numbered)
    for name, pattern in NO_TRANSCRIPT.items():
        if match := re.search(pattern, text):
            raise Unrecognized(
                f"{path} is {name}, and no transcript that Earmark reads: see '{' '.join(match[0].split())[:40]}'. "
                "Save only the words that were said, as plain text, or give the program's own JSON."
            )


def _refuse_columns(path: Path, numbered: Numbered) -> None:
    """Refuse what would otherwise be plain sentences, if it holds times or cells."""
    for number, line in numbered:
        if re.search(r"\d\s*-->\s*\d", line):
            raise BadInput(f"{path} line {number}: these times fit no format. Save the file as SRT or WebVTT.")
    timed = [number for number, line in numbered if TIMES.search(line)]
    if len(timed) > 1 and 2 * len(timed) >= len(numbered):
        raise BadInput(f"{path} line {timed[0]}: these times fit no format. Start each line as in `[00:01:02] Hello`.")
    widths = {len(CELL_BREAK.findall(line)) for _, line in numbered}
    if len(numbered) > 1 and len(widths) == 1 and 0 not in widths:
        raise Unrecognized(f"{path} is a table with no known column. Add a header row, such as `id,text`.")
