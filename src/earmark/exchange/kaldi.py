"""An id and a text on each line, with no header: Kaldi's `text`, or a TSV of two columns."""

import logging
import re
from pathlib import Path

from earmark import tables
from earmark.errors import BadInput, refuse_all
from earmark.exchange.entries import Entry
from earmark.exchange.segments import UNSPACED
from earmark.tables.delimited import unquote

log = logging.getLogger(__name__)

# A sentence may start with a number, or with a word such as Q3 or COVID-19.
NO_ID = re.compile(r"(\W?[1-9][\d.,:]*(st|nd|rd|th|s|%|-[a-z-]+)?|[A-Z]+-?[1-9]\d?[A-Z]?|[^\s_]+[,.?!]|\W\S*)( |$)")


def is_text_file(path: Path) -> bool:
    return path.name.lower().removesuffix(".gz") == "text"


def starts_with_ids(lines: list[str], *, strictly: bool) -> bool:
    """Return whether most of these filled lines start with an id, and not with a word of running text.

    `strictly` is for a file that should be one recording's text, where a number or a lone line proves nothing.
    """
    ids = [line for line in lines if "\t" in line or re.search(r"[\d_]", line.split()[0])]
    if strictly or len(lines) == 1:
        timings = len(lines) > 1 and all(re.match(r"\d+\s+\d+\s", line) for line in lines)
        ids = [
            line
            for line in ids
            if timings or "\t" in line or not (NO_ID.match(line) or UNSPACED.search(line.split()[0]))
        ]
    return 2 * len(ids) > len(lines) and not (strictly and len(lines) == 1 and "\t" not in lines[0])


def read(path: Path) -> list[Entry]:
    """Read a file of ids and texts. Kaldi's `text` gets its speakers and durations from the files beside it."""
    entries = pairs(path, tables.read_lines(path))
    if not is_text_file(path):
        return entries
    speakers, durations = (_beside(path, name) for name in ("utt2spk", "utt2dur"))
    refuse_all(
        [
            f"{entry.where}: '{entry.clip_id}' is not in {path.with_name('utt2spk')}. Add its speaker there."
            for entry in entries
            if speakers and entry.clip_id not in speakers
        ]
    )
    return [
        entry._replace(speaker=speakers.get(entry.clip_id), duration_s=_seconds(durations.get(entry.clip_id)))
        for entry in entries
    ]


def _seconds(written: str | None) -> float | None:
    """Return None for what is no duration, since durations affect no score."""
    return float(written) if written and re.fullmatch(r"\d{1,9}(\.\d*)?", written) else None


def _beside(path: Path, name: str) -> dict[str, str | None]:
    files = [file for file in (path.with_name(name), path.with_name(f"{name}.gz")) if file.is_file()]
    return {entry.clip_id: entry.text for entry in pairs(files[0], tables.read_lines(files[0]))} if files else {}


def pairs(path: Path, lines: list[str]) -> list[Entry]:
    numbered = [(number, line) for number, line in enumerate(lines, start=1) if line.strip()]
    tabbed = tables.suffix_of(path) == ".tsv" or all("\t" in line.strip() for _, line in numbered)
    if tabbed and numbered:
        numbered = _below_title(path, numbered)
    entries, problems = [], []
    for number, line in numbered:
        where = f"{path} line {number}"
        cells = [unquote(cell.strip()) for cell in line.rstrip().split("\t")] if tabbed else line.split(maxsplit=1)
        if len(cells) > 2:
            problems.append(f"{where}: {len(cells)} cells and no header. Add a row that names id, text and the others.")
        elif tabbed and (not cells[0] or ("\t" not in line and " " in cells[0])):
            problems.append(f"{where}: this is not an id, a tab and a text. Fix the line, or add a header row.")
        else:
            entries.append(Entry(where, cells[0], "".join(cells[1:]).strip()))
    refuse_all(problems)
    return entries


def _below_title(path: Path, numbered: list[tuple[int, str]]) -> list[tuple[int, str]]:
    """Drop the first line if it is a title: several words with no tab, while no id below has a space."""
    if not any("\t" in line for _, line in numbered):
        raise BadInput(f"{path} has no header row and no tabs. Add a row that names the columns id and text.")
    (number, first), *rest = numbered
    if " " in first.strip() and "\t" not in first.strip() and not any(" " in line.split("\t")[0] for _, line in rest):
        log.warning("%s line %d: skipping '%s' as a title.", path, number, first.strip())
        return rest
    return numbered
