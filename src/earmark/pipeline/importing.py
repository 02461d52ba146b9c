"""`earmark import`: storing transcripts that were made elsewhere, and adding them to a study's file."""

import json
import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import polars as pl

from earmark import methodologies
from earmark.config import params, study_file
from earmark.config.overrides import names_in
from earmark.config.params import Params
from earmark.config.study import NAME, Study, check_name, check_preset, load_study
from earmark.corpora.base import Clip
from earmark.corpora.imported import ImportedReferences
from earmark.engines.imported import ImportedSystem
from earmark.errors import Absent, BadInput, refuse_all, unknown
from earmark.exchange import blanks, places, row_languages
from earmark.exchange.entries import Entry, scored, without_audio_suffix
from earmark.exchange.matching import Matcher
from earmark.exchange.transcripts import Systems, Transcripts, with_speakers
from earmark.languages import language_code
from earmark.pipeline import upkeep
from earmark.pipeline.planning.imported import Imported, imported_table
from earmark.pipeline.planning.sources import Sources
from earmark.schemas import Row
from earmark.scoring.measurement import Importer, named
from earmark.store import imports
from earmark.store.answers import open_answers
from earmark.store.forgotten import Source
from earmark.store.manifest import Manifest
from earmark.tables import suffix_of
from earmark.turns import Turn, text_of
from earmark.turns import stored as stored_turns
from earmark.workspace import Workspace

log = logging.getLogger(__name__)

DEFAULT_STUDY = KIND = "imported"


@dataclass(frozen=True)
class Options:
    files: Sequence[Path]
    reference_file: Path | None
    columns: Sequence[str]
    study: str | None
    lang: str | None
    corpus: str | None
    condition: str
    system: str | None
    replace: bool
    replace_all: bool
    blank: blanks.Blank | None


def run(workspace: Workspace, options: Options) -> list[str]:
    """Check the whole import, then write it. Return lines that say what was done."""
    if measured := _measured_target(workspace, options):
        chosen, study, turns_of = measured
        importer = _Importer(workspace, options, chosen, study)
        importer.add_turns(turns_of)
    else:
        given = Transcripts(options.files, options.reference_file, options.columns)
        chosen, study = _target(workspace, options, standalone=_stands_alone(workspace, options, given))
        importer = _Importer(workspace, options, chosen, study)
        importer.add(given)
    refuse_all(importer.conflicts)
    chosen = _showing(chosen, importer.names)
    with open_answers(workspace) as answers:
        for table in importer.tables:
            imports.keep(answers.journal, chosen.study, table, importer.clips_of)
        if study:
            study_file.copy_if_shipped(workspace, study.name)
        if importer.edits:
            study_file.write(workspace, chosen, importer.edits)
        upkeep.refresh(answers)
    params.save(chosen, workspace.params)
    made = "Made and selected" if study is None else "Selected"
    return [*importer.report, f"{made} the study {chosen.study}, in conf/study/{chosen.study}.yaml."]


def _measured_target(workspace: Workspace, options: Options) -> tuple[Params, Study | None, Importer] | None:
    """Return the params, the study and the importer of its corpus's measurement, if that takes the files."""
    try:
        chosen, study = _target(workspace, options, standalone=False)
    except BadInput:
        return None  # the study may be one that this import makes
    corpora = study.corpora if study and not options.reference_file else {}
    for own in (named(corpus.MEASUREMENT) for name, corpus in corpora.items() if options.corpus in {None, name}):
        if own and (turns_of := own.importer(options.files)):
            return chosen, study, turns_of
    if timed := [file for file in options.files if suffix_of(file) == ".rttm"]:
        raise BadInput(
            f"{timed[0]} says who spoke when, which only a study of meetings scores. "
            "Make one with `earmark new NAME --corpus FOLDER`, and import into it without --ref."
        )
    return None


def _stands_alone(workspace: Workspace, options: Options, given: Transcripts) -> bool:
    """Return whether the files can be a study of their own, which takes references and their language."""
    if options.lang or not any(entry.language for entry in given.references.values()):
        return bool(options.lang and given.references)
    if options.reference_file or options.study:
        return True
    # A vendor's sheet for the selected study's recordings may repeat their references and languages.
    chosen = params.load(workspace.params)
    if not study_file.path_of(workspace, chosen.study).exists():
        return True
    paths: list[tuple[str, str]] = []
    for name, corpus in load_study(workspace.conf, chosen.study, chosen.overrides).corpora.items():
        try:
            paths += _paths(corpus.read(workspace.locate, download=False))
        except BadInput:
            paths += [row for t in Manifest(workspace).tables_of(name) for row in t["clip_id", "source_name"].rows()]
    matcher = Matcher((clip_id for clip_id, _ in paths), paths)
    return not any(map(matcher.candidates, given.references))


def _paths(clips: Sequence[Clip]) -> Iterator[tuple[str, str]]:
    """Yield each clip's id with every path by which a vendor could name it: of its file, its side and its span."""
    parts = Counter((clip.audio, clip.channel) for clip in clips)
    for clip in clips:
        file = without_audio_suffix(clip.audio.as_posix())
        if not clip.start_s or parts[clip.audio, clip.channel] == 1:
            yield clip.clip_id, clip.audio.as_posix()
        if clip.channel or clip.start_s:
            yield clip.clip_id, file + places.suffix(clip.channel, clip.start_s)
        if side := clip.columns.get("side"):
            for name in (file, clip.clip_id.removesuffix(places.suffix(clip.channel, clip.start_s))):
                yield clip.clip_id, f"{name}.{side.casefold()}{places.suffix(None, clip.start_s)}"


def _target(workspace: Workspace, options: Options, *, standalone: bool) -> tuple[Params, Study | None]:
    """Return the params that select the study to import into, and that study, or None if it is new."""
    current = params.load(workspace.params)
    name = options.study or current.study
    if standalone and not options.study and not _is_imported(workspace, current):
        name = DEFAULT_STUDY
    check_name(name, "study")
    chosen = current if name == current.study else params.changed(workspace.params, [f"study={name}"])
    if standalone and not study_file.path_of(workspace, name).exists():
        return chosen, None
    try:
        check_preset(workspace.conf, "study", name)
    except BadInput as error:
        raise BadInput(f"{error} To make a study, give references and --lang.") from None
    return chosen, load_study(workspace.conf, name, chosen.overrides)


def _is_imported(workspace: Workspace, chosen: Params) -> bool:
    if not study_file.path_of(workspace, chosen.study).exists():
        return False
    corpora = load_study(workspace.conf, chosen.study, chosen.overrides).corpora
    return all(isinstance(corpus, ImportedReferences) for corpus in corpora.values())


class _Importer:
    """Collects the tables and edits of an import, without writing anything."""

    def __init__(self, workspace: Workspace, options: Options, chosen: Params, study: Study | None) -> None:
        self._workspace, self._options, self._chosen, self._study = workspace, options, chosen, study
        self.corpus = self._corpus_name()
        self.tables: list[pl.DataFrame] = []
        self._references: Mapping[str, Entry] = {}  # of a corpus with no audio
        self.edits: study_file.Edits = {}
        self.names: list[str] = []
        self.conflicts: list[str] = []
        self.report: list[str] = []

    def add(self, given: Transcripts) -> None:
        check_name(self._options.condition, "condition")
        study = self._study
        corpus = study.corpora[self.corpus] if study else None
        if study and isinstance(corpus, ImportedReferences):
            self._check_lang(corpus.languages)
            imported = Imported(self._workspace, Manifest(self._workspace), study)
            try:
                stored = {entry.clip_id: entry for entry in imported.references(self.corpus, corpus)}
            except BadInput:
                if not given.references:
                    raise
                stored = {}  # they are being imported again
            self._add_to_references(given, stored, corpus)
        elif study:
            self._add_to_recordings(given, study)
        else:
            self.edits["corpora", self.corpus, "kind"] = KIND
            self._add_to_references(given, {}, None)
        if not (self.names or study):
            raise BadInput("A new study needs hypotheses. Give at least one FILE.")

    def _check_lang(self, languages: Sequence[str]) -> None:
        if self._options.lang and (lang := language_code(self._options.lang)) not in languages:
            raise BadInput(
                f"The study {self._chosen.study} is in '{'+'.join(languages)}', not '{lang}'. "
                "Drop --lang, or make another study with --study NAME."
            )

    def add_turns(self, turns_of: Importer) -> None:
        assert self._study
        options, planned = self._options, self._planned(self._study)
        corpus = self._study.corpora[self.corpus]
        try:
            truths = {clip.clip_id: clip.truth for clip in corpus.read(self._workspace.locate, download=False)}
        except Absent:
            truths = dict(planned.select("clip_id", "truth").rows())
        turns = turns_of(options.system, truths)
        systems = {
            name: {clip_id: Entry("", clip_id, text_of(own)) for clip_id, own in answers.items()}
            for name, answers in turns.items()
        }
        self._add_systems(systems, dict(planned.select("clip_id", "source_sha256").rows()), turns)

    def clips_of(self, row: Row) -> list[Source]:
        known = self._references.get(row["clip_id"]) or Entry("", row["clip_id"], None)
        return [Source.of(self.corpus, known.clip_id, known.speaker, row.get(imports.HEARD), known.text)]

    def _planned(self, study: Study) -> pl.DataFrame:
        if self._options.condition not in study.conditions:
            raise BadInput(f"{unknown('condition', self._options.condition, study.conditions)} (--condition)")
        sources = Sources(self._workspace.locate, Manifest(self._workspace), download=False)
        return sources.clips(self.corpus, study.corpora[self.corpus], study.seed)

    def _corpus_name(self) -> str:
        wanted = self._options.corpus
        if not self._study:
            check_name(wanted or self._chosen.study, "corpus")
            return wanted or self._chosen.study
        corpora = self._study.corpora
        if wanted and wanted not in corpora:
            raise BadInput(unknown("corpus", wanted, corpora))
        if not wanted and len(corpora) > 1:
            raise BadInput(
                f"The study {self._study.name} has the corpora {', '.join(corpora)}. Choose one with --corpus."
            )
        return wanted or next(iter(corpora))

    def _add_to_references(
        self, given: Transcripts, stored: dict[str, Entry], corpus: ImportedReferences | None
    ) -> None:
        references = self._merged(given.references, stored)
        systems = given.systems(references)
        if not stored or self._options.replace or self._options.replace_all:
            references = with_speakers(references, systems)
        self._references = references
        clips = [entry for entry in scored(references.values()) if entry.text is not None]
        if given.references:
            blanks.transcribed(scored(references.values()))
            table = self._with_languages(references, given, systems, corpus)
            speakers = len({clip.speaker for clip in clips} - {None})
            size = f"{len(clips)} clips, {speakers} known speakers"
            if self._options.reference_file and (kept := len(references) - len(given.references)):
                size += f", with {kept} clips that the file lacks (--replace-all would remove them)"
            place, what = ("corpora", self.corpus, "references"), f"References of {self.corpus}"
            self._set(place, table, corpus.references if corpus else None, what, size)
        self._add_systems(systems, {entry.clip_id: None for entry in clips})

    def _merged(self, given: dict[str, Entry], stored: dict[str, Entry]) -> dict[str, Entry]:
        """Return the stored references with the given ones applied. A file may hold all of them, or only some."""
        options = self._options
        if options.replace_all and not given:
            raise BadInput("--replace-all replaces references, and none are given. Give --ref, or use --replace.")
        references = {} if options.replace_all else dict(stored)
        added = given.keys() - stored.keys()
        if references and added and not options.files and added == given.keys():
            raise BadInput(
                f"{options.reference_file} names none of the study's clips, whose ids are like '{min(stored)}'. "
                "Use those ids, or give all the references with --replace-all."
            )
        recut = {given[key].recording for key in added} & {references[k].recording for k in references.keys() - given}
        if recut := recut - {None}:
            raise BadInput(
                f"The recording {recut.pop()} has new segments, which could overlap those that the study holds. "
                "Give all the references with --replace-all."
            )
        # A blank whose meaning an earlier import settled keeps it.
        known = {key for key, old in stored.items() if not (options.blank or old.text)}
        new = {key: entry for key, entry in given.items() if not (key in known and blanks.is_blank(entry.text))}
        settled = blanks.in_references({key: e for key, e in references.items() if e.text} | new, options.blank)
        for clip_id, entry in given.items():
            old = stored.get(clip_id, entry)
            references[clip_id] = (entry if entry.recording else old)._replace(
                where=entry.where,
                text=settled[clip_id].text if clip_id in new else old.text,
                speaker=entry.speaker or old.speaker,
                duration_s=old.duration_s or entry.duration_s,
                language=entry.language or old.language,
            )
        return references

    def _with_languages(
        self, references: dict[str, Entry], given: Transcripts, systems: Systems, corpus: ImportedReferences | None
    ) -> pl.DataFrame:
        """Return the table of the references, and set the corpus's languages to theirs."""
        before, lang = corpus.languages if corpus else [], self._options.lang
        if lang:
            row_languages.check(given.references.values(), language_code(lang))
        entries = list(references.values())
        if len(before) == 1:
            entries = [entry._replace(language=row_languages.stated(entry) or before[0]) for entry in entries]
        else:
            entries = row_languages.with_languages(entries, systems, lang)
        languages = sorted({str(entry.language) for entry in entries})
        if before and set(before).isdisjoint(languages):
            raise BadInput(
                f"The study {self._chosen.study} is in '{'+'.join(before)}', and these references are in "
                f"'{'+'.join(languages)}'. Make another study with --study NAME."
            )
        for language in set(languages) - set(before):
            methodologies.load(methodologies.resolve(self._chosen.methodology, self._workspace.methodologies), language)
        if languages != before:
            self.edits["corpora", self.corpus, "language"] = "+".join(languages)
        own = pl.Series(imports.LANGUAGE, [entry.language for entry in entries])
        return _table(entries).with_columns(own) if len(languages) > 1 else _table(entries)

    def _add_to_recordings(self, given: Transcripts, study: Study) -> None:
        if self._options.reference_file:
            raise BadInput(
                f"The study {study.name} takes its references from its corpus. Drop --ref, "
                "or make a study of these with --lang and --study NAME."
            )
        corpus, planned = study.corpora[self.corpus], self._planned(study)
        self._check_lang(sorted({*corpus.languages, *planned["language"]}))
        selected = dict(planned.select("clip_id", "source_sha256").rows())
        for clip_id, truth in planned.select("clip_id", "truth").drop_nulls().rows():
            if json.loads(truth).get("uem"):
                raise BadInput(
                    f"Only a part of '{clip_id}' is scored, and a text without times cannot be cut to that part. "
                    "Import STM or SegLST, which have times."
                )
        try:
            source = corpus.read(self._workspace.locate, download=False)
            texts = {clip.clip_id: clip.reference for clip in source}
            paths, channels = list(_paths(source)), {clip.clip_id: clip.channel for clip in source}
        except Absent:
            texts = dict(planned.select("clip_id", "reference").rows())
            paths, channels = planned.select("clip_id", "source_name").rows(), {}
        clips = {key: Entry("", key, text, channel_number=channels.get(key)) for key, text in texts.items()}
        try:
            systems = given.systems(clips, paths)
        except BadInput as error:
            raise BadInput(
                f"{error}\nThe ids were matched to the clips of the study {study.name}. --study NAME chooses another; "
                "references and --lang make one."
            ) from None
        own = {e.clip_id: texts[clip_id] for answers in systems.values() for clip_id, e in answers.items()}
        if other := [e for e in given.references.values() if (own.get(e.clip_id, e.text) or "") != (e.text or "")]:
            log.warning(
                "%d references differ from the corpus's, the first at %s. The corpus's count.",
                len(other),
                other[0].where,
            )
        self._add_systems(systems, selected)

    def _add_systems(
        self,
        systems: Systems,
        selected: Mapping[str, str | None],
        turns: Mapping[str, Mapping[str, list[Turn]]] | None = None,
    ) -> None:
        """Add each system's table. `selected` maps each selected clip to its audio's checksum, if it has audio."""
        options = self._options
        if options.system and len(systems) != 1:
            raise BadInput(f"--system names one system, and the files hold {len(systems)}. Drop it, or import one.")
        for written, answers in systems.items():
            name = options.system or re.sub(r"[^\w-]+", "_", written).strip("_-")
            if not NAME.fullmatch(name) or name in self.names:
                raise BadInput(
                    f"'{options.system or written}' makes no name of its own from 1 to 80 letters, digits, '-' and "
                    "'_'. Rename it, or import it alone with --system NAME."
                )
            self.names.append(name)
            answered = len({clip_id for clip_id, entry in answers.items() if entry.text is not None} & selected.keys())
            if not answered:
                raise BadInput(f"{name} answers none of the study's {len(selected)} clips. Leave it out.")
            spare = len(answers.keys() - selected.keys())
            size = f"{answered} of {len(selected)} clips" + (f", and {spare} that are not selected" if spare else "")
            place = ("engines", name, "hypotheses", self.corpus, options.condition)
            what = f"{name} under {options.condition}" + (f" (from '{written}')" if name != written else "")
            texts = [Entry("", clip_id, e.text, duration_s=e.duration_s) for clip_id, e in answers.items()]
            table = _table(texts)
            if turns:
                table = table.with_columns(turns=pl.Series([stored_turns(turns[written][each]) for each in answers]))
            if any(selected.values()):
                table = table.with_columns(pl.Series(imports.HEARD, list(map(selected.get, answers)), pl.String))
            self._set(place, table, self._key_of(name), what, size)

    @cached_property
    def _engines(self) -> Mapping[str, object]:
        """The study's engines, including any that an override hides, so that none is overwritten unnoticed."""
        return load_study(self._workspace.conf, self._study.name).engines | self._study.engines if self._study else {}

    def _key_of(self, name: str) -> str | None:
        """Return the key that the study already holds for this system, corpus and condition."""
        if (engine := self._engines.get(name)) is None:
            self.edits["engines", name, "kind"] = KIND
            return None
        if not isinstance(engine, ImportedSystem):
            raise BadInput(f"The study has an engine named {name}. Give the import another name with --system NAME.")
        return engine.hypotheses.get(self.corpus, {}).get(self._options.condition)

    def _set(self, place: tuple[str, ...], table: pl.DataFrame, old: str | None, what: str, size: str) -> None:
        self.tables.append(table)
        key = imports.key_of(table)
        changes = self._changes(old, table) if old and old != key else ""
        if old and not changes:
            self.report.append(f"{what}: unchanged, {size}.")
            return
        self.edits[place] = key
        if old is None:
            self.report.append(f"{what}: {size}.")
        elif self._options.replace or self._options.replace_all:
            self.report.append(f"{what}: {size}; {changes}. Replaces {old}.")
        else:
            other = "--system NAME" if place[0] == "engines" else "--study NAME"
            self.conflicts.append(
                f"{what}: already imported, and now {changes}. Add --replace to use the new, or {other} to keep both."
            )

    def _changes(self, old: str, table: pl.DataFrame) -> str:
        """Describe how the table differs from the stored one. Return an empty text if it does not."""
        try:
            stored = imported_table(self._workspace, old, "transcripts")
        except BadInput:
            return "unlike the earlier import, which is not on this machine"
        lone = {imports.LANGUAGE} & (set(stored.columns) ^ set(table.columns))
        before, after = (
            t.drop(imports.HEARD, *lone, strict=False).rows_by_key("clip_id", unique=True) for t in (stored, table)
        )
        heard = table.select("clip_id", imports.HEARD) if imports.HEARD in table.columns else None
        kinds = {
            "changed": [clip_id for clip_id in after if before.get(clip_id, after[clip_id]) != after[clip_id]],
            "added": after.keys() - before.keys(),
            "removed": before.keys() - after.keys(),
            "with other audio": [] if heard is None else imports.other_audio(stored, heard),
        }
        said = [f"{len(ids)} {kind} (such as '{min(ids)}')" for kind, ids in kinds.items() if ids]
        return ", ".join([*said, "other languages"] if lone else said)


def _table(entries: Iterable[Entry]) -> pl.DataFrame:
    return pl.DataFrame([entry._asdict() for entry in entries], schema=imports.TRANSCRIPTS)


def _showing(chosen: Params, names: Iterable[str]) -> Params:
    """Add the imported systems to a recorded `engines=a,b`, which would otherwise hide them."""
    overrides = list(chosen.overrides)
    for index, override in enumerate(overrides):
        if override.startswith("engines="):
            listed = names_in(override)
            if added := [name for name in names if name not in listed]:
                overrides[index] = f"engines=[{','.join([*listed, *added])}]"
                log.info("The override in params.yaml is now %s.", overrides[index])
    return chosen.model_copy(update={"overrides": overrides})
