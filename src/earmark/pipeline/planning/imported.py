"""The part of a plan that was imported: clips with no audio, and hypotheses that no engine is asked for."""

import logging
from pathlib import Path

import polars as pl

from earmark.config.study import Study
from earmark.corpora.base import Clip
from earmark.corpora.imported import ImportedReferences
from earmark.corpora.selection import select
from earmark.engines.imported import ImportedSystem
from earmark.errors import BadInput
from earmark.exchange.entries import Entry, scored
from earmark.pipeline.planning.sources import eligible_clips
from earmark.results.upgrade import upgrade_imports
from earmark.schemas import ANSWERED, CLIPS, FAILED, HYPOTHESES
from earmark.store import imports
from earmark.store.answers import open_answers
from earmark.store.forgotten import Source
from earmark.store.manifest import Manifest
from earmark.workspace import Workspace

log = logging.getLogger(__name__)


class Imported:
    def __init__(self, workspace: Workspace, manifest: Manifest, study: Study) -> None:
        self._workspace, self._forgotten, self._study = workspace, manifest.forgotten, study
        self.tables: dict[str, pl.DataFrame] = {}  # those that have been read, by key

    def references(self, name: str, corpus: ImportedReferences) -> list[Entry]:
        table = self._table(corpus.references, f"references of {name}")
        return [Entry(f"the corpus {name}", **row) for row in table.iter_rows(named=True)]

    def clips(self, name: str, corpus: ImportedReferences) -> pl.DataFrame:
        kept = [
            entry
            for entry in scored(self.references(name, corpus))
            if not self._forgotten.has(Source.of(name, entry.clip_id, entry.speaker, None, entry.text))
        ]
        languages = {entry.clip_id: entry.language or corpus.language for entry in kept}
        source = [
            Clip(e.clip_id, Path(), e.text or "", e.speaker, e.where, stated_s=e.duration_s)
            for e in kept
            if e.text is not None
        ]
        if unwritten := len(kept) - len(source):
            log.warning("%s: %d of %d clips are not transcribed yet. They enter no figure.", name, unwritten, len(kept))
        rows = [
            {"corpus": name, "clip_id": clip.clip_id, "reference": clip.reference, "speaker": clip.speaker}
            | {"language": languages[clip.clip_id], "columns": "{}"}
            for clip in select(eligible_clips(name, corpus, source), corpus.clips, self._study.seed)
        ]
        return pl.DataFrame(rows, schema=CLIPS)

    def hypotheses(self, name: str, system: ImportedSystem, clips: pl.DataFrame) -> pl.DataFrame:
        """Return a row for every planned clip. A clip that the system has no text for counts as a failure."""
        runs = []
        for corpus, keys in system.hypotheses.items():
            for condition, key in keys.items():
                settings = self._study.corpora.get(corpus)
                # With no audio to render, a condition is only a label.
                if settings and (isinstance(settings, ImportedReferences) or condition in self._study.conditions):
                    runs.append(self._run(name, corpus, condition, key, clips))
                else:
                    log.warning("Leaving out %s on %s under %s, which the study lacks.", name, corpus, condition)
        if not runs:
            raise BadInput(f"Nothing that was imported for {name} is in this study. Take it out of `engines`.")
        return pl.concat(runs).with_columns(
            mode=pl.lit(system.mode, pl.String), machine=pl.lit(system.hardware, pl.String)
        )

    def _run(self, name: str, corpus: str, condition: str, key: str, clips: pl.DataFrame) -> pl.DataFrame:
        table = self._table(key, f"hypotheses of {name}")
        if changed := imports.other_audio(table, clips.filter(corpus=corpus).select("clip_id", "source_sha256")):
            raise BadInput(
                f"The audio of {len(changed)} clips of {corpus}, such as '{changed[0]}', has changed since {name} was "
                "imported. Import its transcripts of the new audio with --replace; if the speech is the same, the old "
                f"file will do. Or take {name} out of `engines`."
            )
        answers = table.select("clip_id", "duration_s", *{"turns"} & set(table.columns), hypothesis="text")
        rows = clips.filter(corpus=corpus).select("corpus", "clip_id")
        if unused := len(answers.join(rows, on="clip_id", how="anti")):
            log.info("%s: %d imported texts are of clips that are not selected or not transcribed.", name, unused)
        rows = rows.join(answers, on="clip_id", how="left", maintain_order="left")
        if isinstance(settings := self._study.corpora[corpus], ImportedReferences):
            stated = self._table(settings.references, f"references of {corpus}").select("clip_id", stated="duration_s")
            rows = rows.join(stated, on="clip_id", how="left", maintain_order="left")
            rows = rows.with_columns(duration_s=pl.coalesce("stated", "duration_s")).drop("stated")
        status = pl.when(pl.col("hypothesis").is_null()).then(pl.lit(FAILED)).otherwise(pl.lit(ANSWERED))
        rows = rows.with_columns(engine=pl.lit(name), condition=pl.lit(condition), status=status)
        return pl.concat([HYPOTHESES.to_frame(), rows], how="diagonal")

    def _table(self, key: str, what: str) -> pl.DataFrame:
        if key not in self.tables:
            self.tables[key] = imported_table(self._workspace, key, what)
        return self.tables[key]


def imported_table(workspace: Workspace, key: str, what: str) -> pl.DataFrame:
    with open_answers(workspace) as answers:
        if not answers.journal.starting_with(key, limit=1):
            upgrade_imports(workspace, answers.journal)
        return imports.load(answers.journal, key, what)
