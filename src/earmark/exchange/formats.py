"""Recognizing the format of a file of transcripts, and reading it. A file that fits no format is refused.

The readers of subtitles, tiers and dialogues compile many patterns, so they are imported only when they are tried.
"""

import codecs
import json
import logging
import re
from pathlib import Path
from typing import Any, Literal, NamedTuple

from earmark import tables
from earmark.errors import BadInput
from earmark.exchange import kaldi, keyed_json, label_studio, replies, rttm, sclite, seglst, segment_tables
from earmark.exchange.console import CODE
from earmark.exchange.entries import Entry, Side
from earmark.exchange.segments import Document, Numbered, Segment, Unrecognized
from earmark.tables.text import decoded, read_bytes

log = logging.getLogger(__name__)

UNREAD = set(".xls .ods .doc .docx .odt .pages .pdf .rtf .zip .tar .tgz .html .htm .cha .trs .scc .stl".split())
NIST = {".trn", ".stm", ".ctm", ".rttm", ".uem"}
NUMBER = r"\d+(?:\.\d+)?"
# NIST's formats under another suffix, by the shape of every line.
NIST_LINES = {
    ".rttm": re.compile(rf"(?:SPEAKER|SPKR-INFO) \S+ \S+ (?:{NUMBER}|<NA>) (?:{NUMBER}|<NA>) .*"),
    ".ctm": re.compile(rf"\S+\s+\w\s+\d+\.\d+\s+{NUMBER}\s+\S+(?:\s+-?{NUMBER})?"),
    ".stm": re.compile(r"\S+\s+\w\s+\S+\s+\d+\.\d+\s+\d+\.\d+(?:\s.*)?"),
}
# An id with a digit, a tab and a text. Neither starts with a time, so the line is no part of a dialogue.
ID_AND_TEXT = re.compile(r"(?!\d+\.)(?=\S*\d)[\w./\\-]+\t(?!\s*\d*:)[^\t]*")
JSON_START = re.compile(r'(?:\[\s*)*(?:\{\s*(?:"[^"\n]*"\s*:|\}))|\[\s*(?:"[^"\n]*"\s*[,\]]|\]\s*$)')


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
    if suffix in tables.SUFFIXES - {".tsv", ".csv"}:
        return _table(tables.read(path, roles), one)
    text = _text(path)
    if suffix == ".json" or (suffix not in {".tsv", ".csv", *NIST} and JSON_START.match(text.lstrip())):
        return _json(path, text, roles, one)
    lines = tables.lines_of(text)
    if suffix in NIST:
        return _nist(path, lines, suffix, side)
    if suffix == ".tsv" and _has_ids_and_texts(lines) and not tables.has_header(lines, roles):
        return Listing("clips", kaldi.pairs(path, lines))
    if (segments := _marked_up(path, suffix, text.lstrip(), lines)) is not None:
        return _document(path, segments)
    cleaned = (CODE.sub("", line).replace("\xa0", " ").strip() for line in lines)  # a saved console has colours
    numbered = [(at, line) for at, line in enumerate(cleaned, start=1) if line]
    return _headed(path, lines, numbered, roles, one) or _by_shape(path, lines, numbered, side, one)


def _text(path: Path) -> str:
    """Return a file's text. Praat saves a TextGrid as UTF-16 as soon as it holds a letter outside ASCII."""
    content = read_bytes(path)
    has_mark = content.startswith((codecs.BOM_UTF16_BE, codecs.BOM_UTF16_LE))
    if has_mark and "ooTextFile" in content[:80].decode("utf-16", "ignore"):
        try:
            return content.decode("utf-16")
        except UnicodeDecodeError:
            raise BadInput(f"{path}: this TextGrid is cut short or damaged. Save it again from Praat.") from None
    return decoded(path, content)


def _has_ids_and_texts(lines: list[str]) -> bool:
    is_nist = any(all(shape.fullmatch(line.strip()) for line in lines) for shape in NIST_LINES.values())
    return not is_nist and all(map(ID_AND_TEXT.fullmatch, lines))


def _nist(path: Path, lines: list[str], suffix: str, side: Side) -> Listing:
    records = sclite.records(path, lines)
    match suffix:
        case ".trn":
            return Listing("trn", sclite.read_trn(records, side))
        case ".stm":
            return Listing("stm", sclite.read_stm(records, side))
        case ".ctm":
            return Listing("ctm", sclite.read_ctm(records, side))
        case ".rttm":
            return Listing("rttm", rttm.read(records))
    return Listing("uem", rttm.read_uem(records))


def _table(table: tables.Table, one: bool) -> Content:
    if segment_tables.recognizes(table, one=one):
        return [Document(str(table.path), segment_tables.read(table))]
    return table


def _json(path: Path, text: str, roles: tables.Roles, one: bool) -> Content:
    try:
        content = json.loads(text, parse_int=_integer)
    except RecursionError:
        raise BadInput(f"{path} is nested too deeply. Write it as {{id: text}}.") from None
    except json.JSONDecodeError as error:
        if error.msg == "Extra data":
            return _table(tables.from_objects(path, tables.json_records(path, tables.lines_of(text)), roles), one)
        raise BadInput(f"{path} line {error.lineno}: this is no valid JSON ({error.msg}). Fix it there.") from None
    if seglst.recognizes(path, content):
        return Listing("seglst", seglst.read(path, content))
    if label_studio.recognizes(content):
        return label_studio.read(path, content)
    if not _is_record(content, roles, one) and (document := replies.read(content, str(path))):
        return [document]
    try:
        keyed = keyed_json.read(path, text, roles)
    except BadInput as error:
        raise Unrecognized(str(error)) from None
    return Listing("clips", keyed) if isinstance(keyed, list) else _table(keyed, one)


def _integer(digits: str) -> int | str:
    """Keep a very long number as text, since `int` refuses thousands of digits."""
    return int(digits) if len(digits) < 1000 else digits


def _is_record(content: Any, roles: tables.Roles, one: bool) -> bool:
    """Return whether an object with a `text` is a manifest of one row, and no reply."""
    if not isinstance(content, dict) or not isinstance(content.get("text"), str):
        return False
    names = set(map(tables.plain, content))
    has_parts = any(isinstance(content.get(key), list) for key in ("segments", "words", "tokens"))
    own = ["reference", "hypothesis"] + ([] if one or has_parts or "status" in names else ["id", "audio"])
    return any(not names.isdisjoint(roles.get(role, ())) for role in own)


def _marked_up(path: Path, suffix: str, text: str, lines: list[str]) -> list[Segment] | None:
    """Read the formats that announce themselves in their first lines."""
    from earmark.exchange import subtitles, tiers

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
        return subtitles.read(path, lines)
    return None


def _headed(path: Path, written: list[str], numbered: Numbered, roles: tables.Roles, one: bool) -> Content | None:
    """Read the formats whose columns a header names."""
    lines, suffix = [line for _, line in numbered], tables.suffix_of(path)
    if lines and lines[0].startswith("token|"):
        return _document(path, segment_tables.read_nlp(path, numbered))
    if suffix == ".nlp":
        raise BadInput(f"{path} has no header. Start it with `token|speaker|ts|endTs|punctuation|case|tags`.")
    if len(lines) == 1 and segment_tables.WHISPER_HEADER.fullmatch(lines[0]):
        return _document(path, [])
    headed = (suffix in {".csv", ".tsv"} or _names_columns(lines, roles)) and tables.has_header(written, roles)
    if not (headed or suffix == ".csv"):
        return None
    try:
        table = tables.from_lines(path, written, roles)
    except BadInput as error:
        raise error if headed else Unrecognized(str(error)) from None
    return _table(table, one)


def _by_shape(path: Path, written: list[str], numbered: Numbered, side: Side, one: bool) -> Content:
    """Read the formats that only the shape of their lines reveals. Plain sentences are the last of them."""
    from earmark.exchange import headers, lookalikes, timed_text

    lines, tabbed = [line for _, line in numbered], tables.suffix_of(path) == ".tsv"
    if not lines:
        return _document(path, []) if one and not tabbed else Listing("clips", [])
    records = [line for line in lines if not line.startswith(";;")]
    for suffix, shape in NIST_LINES.items():
        if records and all(map(shape.fullmatch, records)):
            return _nist(path, written, suffix, side)
    with_ids = tabbed or kaldi.starts_with_ids(lines, strictly=one)
    if not tabbed:
        lookalikes.refuse_other_kinds(path, headers.below(numbered))
    segments = timed_text.read(path, numbered, with_ids=with_ids)
    if not tabbed and not any(each.speaker or each.start_s is not None for each in segments or []):
        lookalikes.refuse_other_kinds(path, numbered)
    if segments is not None:
        return _document(path, segments)
    if not tabbed and sclite.is_trn(records):
        return _nist(path, written, ".trn", side)
    if with_ids or (lines[0].split()[0] == tables.stem_of(path) and re.search(r"\d", path.stem) and not lines[1:]):
        return Listing("clips", kaldi.pairs(path, written))
    lookalikes.refuse_columns(path, numbered)
    if not one:
        log.warning("%s: its lines start with no ids, so it is read as the text of one clip.", path)
    return _document(path, [Segment(" ".join(lines))])


def _document(path: Path, segments: list[Segment]) -> Content:
    return [Document(str(path), segments)]


def _names_columns(lines: list[str], roles: tables.Roles) -> bool:
    """Return whether a line names columns. "Truth, she said, is rare" does not, though `truth` is a column's name."""
    for line in lines[: min(20, len(lines) - 1)]:
        cells = re.split(r"[\t,;|]", line)
        short = len(cells) > 1 and all(len(cell.split()) <= 3 for cell in cells) and not line.endswith((".", "?", "!"))
        if short and tables.named_roles(cells, roles) > bool(re.search("[,;] ", line)):
            return True
    return False
