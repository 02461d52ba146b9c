"""Reading users' references and hypotheses, in any supported format, into rows that can be scored."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import polars as pl

from earmark import tables
from earmark.errors import BadInput, refuse_all, unknown
from earmark.exchange import columns, documents, kaldi, keyed_json, sclite
from earmark.exchange.columns import Columns
from earmark.exchange.entries import Entry, Side, scored, without_audio_suffix
from earmark.exchange.matching import Matcher
from earmark.schemas import ANSWERED, BASELINE, FAILED, MATERIAL, speaker_key

log = logging.getLogger(__name__)

LIBRISPEECH_ID = re.compile(r"(?:.*[/\\])?(\d+)-\d+-\d{4}")
SURROGATE = re.compile("[\ud800-\udfff]")

# Each system's hypotheses by clip id.
Systems = dict[str, dict[str, Entry]]


def read(files: Sequence[Path], reference_file: Path | None, lang: str, choices: Sequence[str] = ()) -> pl.DataFrame:
    """Return a row for each system and reference. A clip that a system has no text for is a failure.

    `choices` name columns, as ROLE=NAME.
    """
    given = Transcripts(files, reference_file, choices)
    if not given.references:
        raise BadInput(
            f"{files[0]} has no reference column. Name one 'reference', choose with --column reference=NAME, "
            "or give the references with --ref FILE."
        )
    systems = given.systems(given.references)
    references = scored(with_speakers(given.references, systems).values())
    rows = []
    for system, answers in systems.items():
        for reference in references:
            answer = answers.get(reference.clip_id, Entry("", "", None))
            rows.append(
                {"engine": system, "clip_id": reference.clip_id, "reference": reference.text}
                | {"hypothesis": answer.text, "status": FAILED if answer.text is None else ANSWERED}
                | {"speaker": reference.speaker, "duration_s": reference.duration_s or answer.duration_s}
                | {"condition": BASELINE, "corpus": "transcripts", "language": lang}
            )
    return pl.DataFrame(rows, schema=MATERIAL)


def reference_texts(path: Path) -> dict[str, str]:
    """Return the references in a file or folder, by clip id."""
    return {entry.clip_id: entry.text or "" for entry in scored(Transcripts([], path).references.values())}


class Transcripts:
    """Files of hypotheses, with the references that came beside them or in them."""

    def __init__(self, files: Sequence[Path], reference_file: Path | None, choices: Sequence[str] = ()) -> None:
        self._chosen = columns.parse_choices(choices)
        self._roles = columns.roles(self._chosen)
        self._headers: set[str] = set()
        self._tables: dict[Path, tables.Table] = {}
        self._files = list(dict.fromkeys(files))
        self.references: dict[str, Entry] = {}
        problems: list[str] = []
        if reference_file:
            _warn_of_repeats(self._add_references(self._reference_file(reference_file), problems))
            if not scored(self.references.values()) and not problems:
                raise BadInput(f"{reference_file} holds no references. Name another file.")
        for file in self._files:
            if table := self._table(file):
                self._tables[file] = table
        self._check_choices()
        if not reference_file:
            for table in self._tables.values():
                self._add_references(Columns(table, self._chosen).references(alone=False), problems)
        refuse_all(problems)

    def systems(self, references: Mapping[str, Entry], audio_paths: Iterable[tuple[str, str]] = ()) -> Systems:
        """Return each system's hypotheses, keyed by the ids of these references."""
        matcher = Matcher((entry.clip_id for entry in scored(references.values())), audio_paths)
        systems: Systems = defaultdict(dict)
        problems, repeats = [], []
        for file, name in zip(self._files, _names(self._files), strict=True):
            entries = self._hypotheses(file, references, matcher)
            if not entries:
                problems.append(f"{file} holds no hypotheses. Name another file.")
            for entry in map(_checked, entries):
                system, found = entry.system or name, matcher.candidates(entry.clip_id)
                if len(found) != 1:
                    problems.append(_unmatched(entry, found, references))
                elif (first := systems[system].setdefault(found[0], entry)) is entry:
                    continue
                elif (first.clip_id, first.text) == (entry.clip_id, entry.text):
                    repeats.append((first, entry))
                else:
                    problems.append(f"{entry.where}: {system} also answers '{found[0]}' at {first.where}. Keep one.")
        refuse_all(problems)
        _warn_of_repeats(repeats)
        return dict(systems)

    def _check_choices(self) -> None:
        headers = set(map(tables.plain, self._headers))
        for role, names in self._chosen.items():
            for name in (name for name in names if tables.plain(name) not in headers):
                reason = unknown("column", name, self._headers) if headers else "No file is a table. Drop the option."
                raise BadInput(f"--column {role}={name}: {reason}")

    def _add_references(self, entries: Iterable[Entry], problems: list[str]) -> list[tuple[Entry, Entry]]:
        """Add one file's references, and return those that it repeats. Repeats across files are not reported."""
        own: dict[str, Entry] = {}
        repeats = []
        for entry in map(_checked, entries):
            first, twin = self.references.setdefault(entry.clip_id, entry), own.setdefault(entry.clip_id, entry)
            if entry.text is None:
                problems.append(f'{entry.where}: the reference is missing. Write "" for silence, or remove the row.')
            elif (first.text, first.speaker) != (entry.text, entry.speaker):
                problems.append(
                    f"{entry.where}: '{entry.clip_id}' has another reference or speaker at {first.where}. "
                    "Keep one, or give each clip its own id."
                )
            elif twin is not entry and not entry.system:
                repeats.append((twin, entry))
        return repeats

    def _table(self, path: Path) -> tables.Table | None:
        """Read the file as a table, or return None if it is not one."""
        suffix = tables.suffix_of(path)
        if path.is_dir() or kaldi.is_text_file(path) or suffix in {".trn", ".stm", ".ctm", ".srt", ".vtt"}:
            return None
        if suffix in {".xls", ".ods", ".doc", ".docx", ".pdf", ".zip", ".tar"}:
            raise BadInput(f"{path}: Earmark does not read {suffix} files. Save or unpack it as CSV, xlsx or text.")
        if suffix == ".json":
            content = keyed_json.read(path, self._roles)
        elif suffix in tables.SUFFIXES - {".tsv"} or tables.has_header(path, self._roles):
            content = tables.read(path, self._roles)
        else:
            return None
        if isinstance(content, list):
            return None
        self._headers.update(content.columns)
        return content

    def _entries(self, path: Path, side: Side) -> list[Entry] | Entry:
        """Read a file or folder that is not a table. A file that is the text of one clip gives a bare Entry."""
        if path.is_dir():
            return _folder(path)
        suffix = tables.suffix_of(path)
        if suffix == ".json":
            content = keyed_json.read(path, self._roles)
            assert isinstance(content, list)
            return content
        if reader := {".trn": sclite.read_trn, ".stm": sclite.read_stm, ".ctm": sclite.read_ctm}.get(suffix):
            return reader(path, side)
        if suffix in {".srt", ".vtt"}:
            return documents.read(path, path.parent)
        lines = tables.read_lines(path)
        if suffix != ".tsv" and not kaldi.is_text_file(path) and any(map(str.strip, lines)):
            if sclite.is_trn(lines):
                return sclite.read_trn(path, side)
            if not kaldi.starts_with_ids(lines):
                log.warning("%s: its lines start with no ids, so it is read as the text of one clip.", path)
                return documents.read(path, path.parent)
        return kaldi.read(path)

    def _reference_file(self, path: Path) -> list[Entry]:
        if table := self._table(path):
            return Columns(table, self._chosen).references(alone=True)
        content = self._entries(path, "reference")
        if isinstance(content, Entry):
            return [content]
        return sclite.by_recording(content) if tables.suffix_of(path) == ".ctm" else content

    def _hypotheses(self, path: Path, references: Mapping[str, Entry], matcher: Matcher) -> list[Entry]:
        if path in self._tables:
            texts = {clip_id: entry.text for clip_id, entry in references.items()}
            return Columns(self._tables[path], self._chosen).hypotheses(texts)
        suffix = tables.suffix_of(path)
        if suffix in documents.SUFFIXES and len(references) > 1 and matcher.candidates(tables.stem_of(path)):
            # The file is named after its clip, as in `system/*.txt`, so its folder names the system.
            return [documents.read(path, path.parent)._replace(system=path.absolute().parent.name)]
        content = self._entries(path, "hypothesis")
        if isinstance(content, Entry):
            return [content._replace(clip_id=next(iter(references))) if len(references) == 1 else content]
        if suffix == ".ctm":
            return _from_words(path, content, references, matcher)
        if suffix == ".stm":
            return scored(content) if _are_segments(references) else sclite.by_recording(content)
        return content


def with_speakers(references: Mapping[str, Entry], systems: Systems) -> dict[str, Entry]:
    """If no reference has a speaker, fill speakers in from the hypotheses if they agree, or from LibriSpeech ids."""
    if any(entry.speaker for entry in references.values()):
        return dict(references)
    stated = {
        clip_id: {answers[clip_id].speaker for answers in systems.values() if clip_id in answers} - {None}
        for clip_id in references
    }
    shapes = {clip_id: LIBRISPEECH_ID.fullmatch(without_audio_suffix(clip_id)) for clip_id in references}
    speakers: dict[str, str | None] = {}
    if any(stated.values()) and all(len(names) <= 1 for names in stated.values()):
        speakers = {clip_id: names.pop() for clip_id, names in stated.items() if names}
    elif all(shapes.values()):
        speakers = {clip_id: match[1] for clip_id, match in shapes.items() if match}
    return {clip_id: entry._replace(speaker=speakers.get(clip_id)) for clip_id, entry in references.items()}


def _folder(folder: Path) -> list[Entry]:
    for text in (folder / "text", folder / "text.gz"):
        if text.is_file():
            return kaldi.read(text)
    files = documents.files_in(folder)
    if not files:
        raise BadInput(f"{folder} holds no .txt, .srt or .vtt files, and no Kaldi `text`. Name the files themselves.")
    chapters = [file for file in files if tables.stem_of(file).endswith(".trans")]
    return [entry for file in chapters for entry in kaldi.read(file)] or [documents.read(f, folder) for f in files]


def _are_segments(references: Mapping[str, Entry]) -> bool:
    return any(entry.recording for entry in references.values())


def _from_words(path: Path, words: list[Entry], references: Mapping[str, Entry], matcher: Matcher) -> list[Entry]:
    """Group a CTM's words into clips. A clip with no words is an empty answer, since a CTM cannot state one."""
    segmented = _are_segments(references)
    entries = sclite.by_segment(words, list(references.values())) if segmented else sclite.by_recording(words)
    heard = {clip_id for entry in entries for clip_id in matcher.candidates(entry.clip_id)}
    silent = [entry.clip_id for entry in scored(references.values()) if entry.clip_id not in heard and heard]
    if silent:
        log.warning(
            "%s has no words for %d clips, such as %s. They count as empty answers.", path, len(silent), silent[0]
        )
    return entries + [Entry(str(path), clip_id, "") for clip_id in silent]


def _warn_of_repeats(repeats: list[tuple[Entry, Entry]]) -> None:
    """Warn about rows that occur twice with the same text. They are unambiguous, so they are not an error."""
    if repeats:
        first, again = repeats[0]
        log.warning(
            "%s: '%s' is also at %s, with the same text. Ids that repeat so (%d) count once; "
            "if they are different clips, give each its own id.",
            *(again.where, again.clip_id, first.where, len({entry.clip_id for _, entry in repeats})),
        )


def _checked(entry: Entry) -> Entry:
    if any(SURROGATE.search(text or "") for text in (entry.clip_id, entry.text, entry.speaker, entry.system)):
        raise BadInput(f"{entry.where!a}: the text holds half of a Unicode character. Export it again as UTF-8.")
    if not entry.clip_id:
        raise BadInput(f"{entry.where}: the id is empty. Fill it in.")
    return entry._replace(speaker=speaker_key(entry.speaker) or None)


def _unmatched(entry: Entry, found: list[str], references: Mapping[str, Entry]) -> str:
    if found:
        return f"{entry.where}: '{entry.clip_id}' could be {' or '.join(map(repr, found[:3]))}. Write the whole id."
    remedy = "Add one, or remove the row."
    if _are_segments(references):
        remedy = "Against STM segments, give a CTM of the same recordings and channels, or an STM of the same times."
    example = next(iter(references))
    return f"{entry.where}: '{entry.clip_id}' has no reference. {remedy} Reference ids look like '{example}'."


def _names(files: Sequence[Path]) -> list[str]:
    """Name each file's system after the file, or after its folder if the file is `text` or its name is not unique."""
    places = [file.resolve() if file.name in {"", ".."} else file.absolute() for file in files]
    stems = [p.name if p.is_dir() else p.parent.name if kaldi.is_text_file(p) else tables.stem_of(p) for p in places]
    names = [stem if stems.count(stem) == 1 else p.parent.name for p, stem in zip(places, stems, strict=True)]
    return [name if names.count(name) == 1 else file.as_posix() for file, name in zip(files, names, strict=True)]
