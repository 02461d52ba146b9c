"""Reading users' references and hypotheses, in any supported format, into rows that can be scored."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from pathlib import Path

import polars as pl

from earmark import tables
from earmark.errors import BadInput, refuse_all, unknown
from earmark.exchange import assigning, blanks, columns, console, documents, formats, kaldi, placing, row_languages
from earmark.exchange.columns import Columns
from earmark.exchange.entries import Entry, Side, scored, without_audio_suffix
from earmark.exchange.formats import Content, Listing
from earmark.exchange.matching import Matcher
from earmark.exchange.segments import Document
from earmark.schemas import ANSWERED, BASELINE, FAILED, MATERIAL, speaker_key

log = logging.getLogger(__name__)

LIBRISPEECH_ID = re.compile(r"(?:.*[/\\])?(\d+)-\d+-\d{4}")
SURROGATE = re.compile("[\ud800-\udfff]")

# Each system's hypotheses by clip id.
Systems = dict[str, dict[str, Entry]]


def read(
    files: Sequence[Path | tables.Table],
    reference_file: Path | None,
    lang: str | None,
    choices: Sequence[str] = (),
    blank: blanks.Blank | None = None,
) -> pl.DataFrame:
    """Return a row for each system and reference. A clip that a system has no text for is a failure.

    `choices` name columns, as ROLE=NAME. `lang` is for the rows that state no language.
    """
    given = Transcripts(files, reference_file, choices)
    if not given.references:
        found = f", only {', '.join(given.headers)}" if given.headers else ""
        raise BadInput(
            f"{given.files[0]} has no reference column{found}. Name one 'reference', "
            "choose with --column reference=NAME, or give the references with --ref FILE."
        )
    settled = blanks.in_references(given.references, blank)
    systems = given.systems(settled)
    references = blanks.transcribed(scored(with_speakers(settled, systems).values()))
    references = row_languages.with_languages(references, systems, lang)
    rows, unanswered = [], Entry("", "", None)
    for system, answers in systems.items():
        for reference in references:
            answer = answers.get(reference.clip_id, unanswered)
            rows.append(
                {
                    "engine": system,
                    "condition": BASELINE,
                    "corpus": "transcripts",
                    "clip_id": reference.clip_id,
                    "reference": reference.text,
                    "hypothesis": answer.text,
                    "status": FAILED if answer.text is None else ANSWERED,
                    "language": reference.language,
                    "speaker": reference.speaker,
                    "duration_s": reference.duration_s or answer.duration_s,
                }
            )
    return pl.DataFrame(rows, schema=MATERIAL)


def reference_texts(path: Path) -> dict[str, str]:
    """Return the references in a file or folder, by clip id."""
    return blanks.corrections(scored(Transcripts([], path).references.values()))


class Transcripts:
    """Files of hypotheses, with the references that came beside them or in them."""

    def __init__(
        self, files: Sequence[Path | tables.Table], reference_file: Path | None, choices: Sequence[str] = ()
    ) -> None:
        self._chosen = columns.parse_choices(choices)
        self._roles = columns.roles(self._chosen)
        self.headers: dict[str, None] = {}  # the columns of all the tables, in order
        self._lone: str | None = None  # the recording, if the references are one file about one
        given = {each.path: each for each in files if isinstance(each, tables.Table)}  # these need no reading
        self.headers |= dict.fromkeys(column for table in given.values() for column in table.columns)
        self.files = list(dict.fromkeys(each.path if isinstance(each, tables.Table) else each for each in files))
        self.references: dict[str, Entry] = {}
        problems: list[str] = []
        if reference_file:
            _warn_of_repeats(self._add_references(self._reference_file(reference_file), problems))
            if not scored(self.references.values()) and not problems:
                raise BadInput(f"{reference_file} holds no references. Name another file.")
        names = Matcher(self.references)
        self._contents = {
            file: given.get(file) or self._read(file, "hypothesis", names) for file in self.files if not file.is_dir()
        }
        self._check_choices()
        if not reference_file:
            for table in (each for each in self._contents.values() if isinstance(each, tables.Table)):
                self._add_references(Columns(table, self._chosen).references(alone=False), problems)
        refuse_all(problems)

    def systems(self, references: Mapping[str, Entry], audio_paths: Iterable[tuple[str, str]] = ()) -> Systems:
        """Return each system's hypotheses, keyed by the ids of these references."""
        clips = scored(references.values())
        matcher = Matcher((entry.clip_id for entry in clips), audio_paths, clips)
        systems: Systems = defaultdict(dict)
        problems, repeats = [], []
        for file, name in zip(self.files, _names(self.files), strict=True):
            try:
                entries = self._hypotheses(file, references, matcher)
            except BadInput as error:
                problems.append(str(error))
                continue
            if not entries:
                problems.append(f"{file} holds no hypotheses. Name another file.")
            for entry in map(_checked, entries):
                system, found = entry.system or name, _clips_of(entry, matcher)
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
        headers = set(map(tables.plain, self.headers))
        for role, names in self._chosen.items():
            if name := next((name for name in names if tables.plain(name) not in headers), None):
                reason = unknown("column", name, self.headers) if headers else "No file is a table. Drop the option."
                raise BadInput(f"--column {role}={name}: {reason}")

    def _add_references(self, entries: Iterable[Entry], problems: list[str]) -> list[tuple[Entry, Entry]]:
        """Add one file's references, and return those that it repeats. Repeats across files are not reported."""
        own: dict[str, Entry] = {}
        repeats = []
        for entry in map(_with_side, map(_checked, entries)):
            first, twin = self.references.setdefault(entry.clip_id, entry), own.setdefault(entry.clip_id, entry)
            if (first.text, first.speaker) != (entry.text, entry.speaker):
                problems.append(
                    f"{entry.where}: '{entry.clip_id}' has another reference or speaker at {first.where}. "
                    "Keep one, or give each clip its own id."
                )
            elif twin is not entry and not entry.system:
                repeats.append((twin, entry))
        return repeats

    def _read(self, path: Path, side: Side, clips: Matcher) -> Content:
        """Read a file. It is about one recording if it is named after a clip, or if the references are one text."""
        alone = bool(self._lone) and tables.first_line(path).split()[:1] != [self._lone]
        content = formats.read(path, side, self._roles, one=alone or clips.knows(tables.stem_of(path)))
        if isinstance(content, Listing) and content.kind in {"rttm", "uem"}:
            raise BadInput(
                f"{path} holds times and no words, which only a study of meetings scores. Give a transcript."
            )
        if isinstance(content, tables.Table):
            self.headers |= dict.fromkeys(content.columns)
        return content

    def _reference_file(self, path: Path) -> list[Entry]:
        nothing = Matcher(())
        contents = _folder(path, "reference", nothing) if path.is_dir() else [self._read(path, "reference", nothing)]
        entries = []
        for content in contents:
            if isinstance(content, tables.Table):
                entries += Columns(content, self._chosen).references(alone=True)
            elif isinstance(content, list):
                if len(content) == 1 and content[0].name is None:
                    self._lone = without_audio_suffix(tables.stem_of(path))
                    content = [content[0]._replace(name=self._lone)]
                entries += [entry for each in content for entry in assigning.as_references(each)]
            elif content.kind == "ctm":
                entries += assigning.by_recording(content.entries)
            elif content.kind == "seglst":
                whole = documents.of_recordings([entry._replace(channel="1") for entry in content.entries])
                entries += [entry for each in whole for entry in assigning.as_references(each)]
            elif content.kind == "trn":  # by NIST's rules, a line with only an id is silence
                entries += [entry._replace(text=entry.text or blanks.SILENCE) for entry in content.entries]
            else:
                entries += content.entries
        return entries

    def _hypotheses(self, path: Path, references: Mapping[str, Entry], matcher: Matcher) -> list[Entry]:
        contents = _folder(path, "hypothesis", matcher) if path.is_dir() else [self._contents[path]]
        first, own = contents[0], matcher.knows(tables.stem_of(path)) and not path.is_dir()
        if isinstance(first, Listing) and first.kind == "clips" and not path.is_dir():
            # Whether a line's first word is an id can depend on the clips, which may not have been known before.
            listed = any(matcher.candidates(entry.clip_id) for entry in first.entries)
            contents = [formats.read(path, "hypothesis", self._roles, one=True)] if own and not listed else contents
        entries = [entry for content in contents for entry in self._answers(content, path, references, matcher)]
        if all(isinstance(content, Listing) and content.kind == "ctm" for content in contents):
            entries = assigning.with_silent_clips(entries, str(path), references, matcher)
        if own and isinstance(contents[0], list) and not self._lone and len(references) > 1:
            # The file is named after its clip, as in `system/*.txt`, so its folder names the system.
            return [entry._replace(system=path.absolute().parent.name) for entry in entries]
        return entries

    def _answers(self, content: Content, path: Path, references: Mapping[str, Entry], matcher: Matcher) -> list[Entry]:
        if isinstance(content, tables.Table):
            texts = {clip_id: entry.text for clip_id, entry in references.items()}
            return Columns(content, self._chosen).hypotheses(texts, matcher.candidates)
        if isinstance(content, list):
            # Any name matches a lone reference.
            lone = self._lone or (next(iter(references)) if len(references) == 1 else None)
            named = [each._replace(name=each.name or lone or tables.stem_of(path)) for each in content]
            return _from_documents(named, matcher)
        if content.kind == "clips":
            return content.entries
        entries = content.entries if content.kind == "trn" else assigning.from_times(content, references, matcher)
        for at, entry in enumerate(entries):
            if entry.text and len(found := matcher.candidates(entry.clip_id)) == 1:
                entries[at] = entry._replace(text=placing.closest_reading(entry.text, references[found[0]].text or ""))
        return entries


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


def _folder(folder: Path, side: Side, clips: Matcher) -> list[Content]:
    """Read a Kaldi or LibriSpeech folder, or else its files of one recording each, or else its files of NIST's."""
    texts = [text for text in (folder / "text", folder / "text.gz") if text.is_file()][:1]
    texts = texts or [file for file in tables.files_under(folder, {".txt"}) if tables.stem_of(file).endswith(".trans")]
    if texts:
        return [Listing("clips", [entry for file in texts for entry in kaldi.read(file)])]
    nist = tables.files_under(folder, {".trn", ".stm", ".ctm"})
    if nist and not tables.files_under(folder, documents.SUFFIXES - {".json", ".csv", ".tsv"}):
        return [formats.read(file, side) for file in nist]
    if found := documents.in_folder(folder, side, clips.knows):
        return [found]
    raise BadInput(f"{folder} holds no .txt, .srt, .json or other transcripts. Name the files themselves.")


def _from_documents(found: list[Document], matcher: Matcher) -> list[Entry]:
    entries, problems = [], []
    for document in found:
        try:
            entries += assigning.as_hypotheses(document, matcher)
        except BadInput as error:
            problems.append(str(error))
    refuse_all(problems)
    if failed := [document for document in found if document.failure]:
        log.warning(
            "%s is the reply of a job that failed (%s). Such replies (%d) count as failures.",
            *(failed[0].where, failed[0].failure, len(failed)),
        )
    return entries


def _with_side(reference: Entry) -> Entry:
    """Give a reference that states a channel the id that a corpus would give it."""
    if not reference.channel_number:
        return reference
    clip_id = f"{reference.clip_id}_{reference.channel_number}"
    return reference._replace(clip_id=clip_id, other_ids=(reference.clip_id, *reference.other_ids))


def _clips_of(hypothesis: Entry, matcher: Matcher) -> list[str]:
    if hypothesis.channel_number and (sides := matcher.sides(hypothesis.clip_id)):
        return sides.get(hypothesis.channel_number, [])
    return matcher.candidates(hypothesis.clip_id)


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
    texts = f"{entry.clip_id}{entry.text}{entry.speaker}{entry.system}"
    if not texts.isascii() and SURROGATE.search(texts):
        raise BadInput(f"{entry.where!a}: the text holds half of a Unicode character. Export it again as UTF-8.")
    if not entry.clip_id:
        raise BadInput(f"{entry.where}: the id is empty. Fill it in.")
    if entry.text and "\x1b" in entry.text:
        entry = entry._replace(text=console.CODE.sub("", entry.text))
    return entry if entry.speaker is None else entry._replace(speaker=speaker_key(entry.speaker) or None)


def _unmatched(entry: Entry, found: list[str], references: Mapping[str, Entry]) -> str:
    if found:
        return f"{entry.where}: '{entry.clip_id}' could be {' or '.join(map(repr, found[:3]))}. Write the whole id."
    remedy = "Add one, or remove the row."
    if any(f"{entry.clip_id}{mark}".casefold() in key.casefold() for key in islice(references, 500) for mark in "._"):
        remedy = "If the references are the sides of this call, name them after their channels, as in `call_1`."
    if any(reference.recording for reference in islice(references.values(), 1)):
        remedy = "Against STM segments, give a CTM of the same recordings and channels, or an STM of the same times."
    example = next(iter(references))
    channel = f" on channel {entry.channel_number}" if entry.channel_number else ""
    return f"{entry.where}: '{entry.clip_id}' has no reference{channel}. {remedy} Reference ids look like '{example}'."


def _names(files: Sequence[Path]) -> list[str]:
    """Name each file's system after the file, or after its folder if the file is `text` or its name is not unique."""
    places = [file.resolve() if file.name in {"", ".."} else file.absolute() for file in files]
    stems = [p.name if p.is_dir() else p.parent.name if kaldi.is_text_file(p) else tables.stem_of(p) for p in places]
    names = [stem if stems.count(stem) == 1 else p.parent.name for p, stem in zip(places, stems, strict=True)]
    return [name if names.count(name) == 1 else file.as_posix() for file, name in zip(files, names, strict=True)]
