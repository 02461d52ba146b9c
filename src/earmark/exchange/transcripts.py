"""Reading users' references and hypotheses into rows that can be scored."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import polars as pl

from earmark import tables
from earmark.errors import BadInput, refuse_all
from earmark.records import ANSWERED, BASELINE, FAILED, MATERIAL, speaker_key

ROLES = {
    "id": ["id", "clip_id", "utterance_id", "utt_id"],
    "reference": ["reference", "ref"],
    "hypothesis": ["hypothesis", "hyp"],
    "text": ["text", "transcript"],
    "system": ["system", "engine"],
    "speaker": ["speaker", "speaker_id"],
}


class Entry(NamedTuple):
    where: str
    clip_id: str
    text: str | None
    speaker: str | None
    system: str


def read(files: Sequence[Path], reference_file: Path | None, lang: str) -> pl.DataFrame:
    """A row for each system and referenced clip. A clip that a system has no text for is a failure."""
    apart = reference_file is not None
    problems: list[str] = []
    references = _references([reference_file] if reference_file else files, apart, problems)
    hypotheses: dict[tuple[str, str], Entry] = {}
    stems = [Path(file.name.removesuffix(".gz")).stem for file in files]
    for file, stem, entry in (
        (f, s, e) for f, s in zip(files, stems, strict=True) for e in _entries(f, "hypothesis", apart)
    ):
        entry = entry._replace(system=entry.system or (stem if stems.count(stem) == 1 else file.as_posix()))
        first = hypotheses.setdefault((entry.system, entry.clip_id), entry)
        if first is not entry:
            problems.append(f"{entry.where}: {entry.system} also answers '{entry.clip_id}' at {first.where}. Keep one.")
        elif entry.clip_id not in references:
            problems.append(f"{entry.where}: '{entry.clip_id}' has no reference. Add one, or remove the row.")
    refuse_all(problems)
    rows = []
    for system in dict.fromkeys(system for system, _ in hypotheses):
        for clip_id, reference in references.items():
            text = hypotheses[system, clip_id].text if (system, clip_id) in hypotheses else None
            rows.append(
                {"engine": system, "clip_id": clip_id, "reference": reference.text, "speaker": reference.speaker}
                | {"hypothesis": text, "status": FAILED if text is None else ANSWERED}
                | {"condition": BASELINE, "corpus": "transcripts", "language": lang}
            )
    return pl.DataFrame(rows, schema=MATERIAL)


def _references(files: Sequence[Path], apart: bool, problems: list[str]) -> dict[str, Entry]:
    references: dict[str, Entry] = {}
    for entry in (entry for file in files for entry in _entries(file, "reference", apart)):
        first = references.setdefault(entry.clip_id, entry)
        if entry.text is None:
            problems.append(f'{entry.where}: the reference is missing. Write "" for silence, or remove the row.')
        elif (first.text, first.speaker) != (entry.text, entry.speaker):
            problems.append(f"{entry.where}: '{entry.clip_id}' has another reference or speaker at {first.where}.")
    return references


def _entries(path: Path, side: str, apart: bool) -> Iterator[Entry]:
    """`apart`: references and hypotheses are in separate files, where a column named `text` is unambiguous."""
    table = tables.read(path, ROLES)
    identifier = table.required("id")
    text = table.column(side) or (apart and table.column("text")) or table.required(side)
    system, speaker = table.column("system"), table.column("speaker")
    for line, cells in table.rows:
        clip_id, name, speaker_id = (
            (cells[column] or "").strip() if column else "" for column in (identifier, system, speaker)
        )
        if not clip_id or (system and not name):
            raise BadInput(f"{path} line {line}: the {'system' if clip_id else 'id'} is empty. Fill it in.")
        yield Entry(f"{path} line {line}", clip_id, cells[text], speaker_key(speaker_id) or None, name)
