"""`earmark forget`: finding a speaker, clip or study, saying what goes and what remains, and erasing it."""

import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from typing import Literal

from earmark.config import params
from earmark.config.study import load_study
from earmark.corpora.imported import ImportedReferences
from earmark.erasure.catalogue import mentions
from earmark.erasure.reports import report_copies
from earmark.erasure.traces import Traces
from earmark.errors import BadInput, EarmarkError, unknown
from earmark.io.file_states import checksum
from earmark.io.files import remove
from earmark.io.json_files import read_json, write_json
from earmark.pipeline import upkeep
from earmark.pipeline.report import report
from earmark.pipeline.transcribe import claimed
from earmark.results import history, upgrade
from earmark.results.result import CLIPS, Result
from earmark.schemas import now, speaker_key
from earmark.store import shards
from earmark.store.answers import Answers
from earmark.store.forgotten import EARLIEST, LATEST, Forgotten, Source
from earmark.store.manifest import Manifest
from earmark.store.pointers import record_as_not_run, record_outputs
from earmark.views import mlflow_erasure

Kind = Literal["speaker", "clip", "study"]

UNFINISHED = "forgetting"
REMOTES = """\
Commit all changed files, and push with git and DVC. data/forgotten holds only hashes, and makes every clone erase \
the same at its next run.

This remains, since Earmark cannot reach it:
- DVC remotes keep whatever was pushed. After the push, `dvc gc --workspace --cloud` deletes all that the current \
commit does not use, so the data of earlier commits and other branches goes too, for every pipeline of the DVC \
project. Add `--all-branches` once every \
branch has this commit. A bucket with versioning keeps old versions until you delete those.
- Colleagues' clones, until they pull this commit and run `earmark run`.
- Your own files: the corpus, imported files, and any corpus unpacked in Earmark's cache. A name or id in a \
study's settings, such as `exclude` or `enrolled`, also stays in the plans and results that were made with it.
- Bundles, reports, scores and review sheets that were written to places that you named.
- Whatever a provider keeps of the audio."""


class Forgetting:
    """One `earmark forget`. Creating it upgrades the store and finds what will go; only `carry_out` erases."""

    def __init__(self, answers: Answers, kind: Kind, name: str, corpus: str | None) -> None:
        self._answers, self._workspace, self._kind, self._name = answers, answers.workspace, kind, name
        workspace, earlier = self._workspace, Forgotten.read(answers.workspace)
        if warning := answers.unpulled():
            raise BadInput(warning)
        manifest = Manifest(workspace)
        # dvc.lock is about to record data/, which must not undo a colleague's commit.
        if not answers.journal.has_note(UNFINISHED):
            manifest.check_current()
        upgrade.upgrade_store(workspace, answers.journal)
        upgrade.upgrade_manifest(workspace, manifest)
        with suppress(EarmarkError, OSError):  # format 1 did not record whose answers an unfinished run had got
            if answers.journal.untraced():
                claimed(workspace, answers)
        self._mentions = mentions(workspace, answers.journal, manifest)
        # An earlier command may have erased all of a study here, and nothing on an MLflow server.
        self._record = workspace.state / "erased-from.json"
        self._erased_from: dict[str, list[str]] = read_json(self._record)["corpora"] if self._record.exists() else {}
        self._studies = {each.study for each in self._mentions} | manifest.studies.keys() | self._erased_from.keys()
        self._listed: list[Source] = []
        self._new = self._study(earlier) if kind == "study" else self._clips(corpus, earlier)
        self._all = earlier | self._new
        self._traces = Traces(answers, self._all, self._mentions, EARLIEST if kind == "study" else LATEST)

    def preview(self) -> Iterator[str]:
        traces, journal = self._traces, self._answers.journal
        places: dict[tuple[str, str], set[str]] = {}
        for each in traces.mentions:
            places.setdefault((each.study, each.clip.corpus), set()).add(str(each.clip.clip_id))
        yield f"Forgetting the {self._kind} {self._name} erases:"
        for (study, corpus), ids in sorted(places.items()):
            shown = ", ".join(sorted(ids)[:5]) + (", …" if len(ids) > 5 else "")
            yield f"- Clips of {corpus} in the study {study or '(none)'}: {len(ids)} ({shown})"
        audio = traces.recipes & shards.contents(self._workspace.audio).keys()
        whole = sum(traces.results.values())
        yield f"- Answers and imported texts: {len(journal.states(traces.keys))}"
        yield f"- Rendered recordings, with the mixtures and joins in which those clips are heard: {len(audio)}"
        yield f"- Results that go, with their MLflow runs: {whole}"
        yield f"- Results that lose those clips: {len(traces.results) - whole}"
        yield f"- Files of this and other commits in DVC's cache: {len(traces.cached)}"
        home = self._workspace.home
        if copies := sorted({file.parent.relative_to(home).as_posix() for file in report_copies(home)}):
            yield f"- Copies of reports, which `earmark report` can write again: {', '.join(copies)}"
        yield "The money totals stay. Changed results are logged to MLflow anew, without the notes on their old runs."

    def carry_out(self) -> None:
        workspace = self._workspace
        self._answers.journal.note(UNFINISHED)
        self._record_places()
        if self._new:
            self._new.save(workspace)
        Forgotten.read(workspace)  # this copies the new record into .earmark, where no checkout removes it
        upkeep.erase(self._answers, self._all, self._traces)
        if self._kind == "study":
            self._drop_outputs()
        history.share(workspace)
        try:
            mlflow_erasure.erase_everywhere(workspace, self._all, self._studies, server=True)
            if (workspace.scores / CLIPS).exists():
                report(workspace, Result.read(workspace.scores))
        finally:
            record_outputs(workspace.root)
        self._answers.journal.note(UNFINISHED, done=False)

    def _record_places(self) -> None:
        """Record the corpora that each study loses clips of, so that a repeat searches them even if it is deleted."""
        corpora = defaultdict(set, {study: set(names) for study, names in self._erased_from.items()})
        for each in self._traces.mentions:
            corpora[each.study].add(each.clip.corpus)
        kept = {study: sorted(names) for study, names in corpora.items() if not self._new.when(study)}
        write_json({"corpora": kept}, self._record)

    def remains(self) -> Iterator[str]:
        yield REMOTES
        if os.environ.get("MLFLOW_TRACKING_URI"):
            yield "- The MLflow server has the deleted runs' figures and settings until its owner runs `mlflow gc`."
        else:
            yield "- An MLflow server that you have logged to. Set MLFLOW_TRACKING_URI, and give this command again."
        if untraced := self._answers.journal.untraced():
            yield (
                f"- {untraced} answers in the journal that an earlier Earmark stored without saying whose they are. "
                "Select their study with `earmark plan study=NAME`, and give this command again."
            )
        if self._listed:
            yield "\nThe corpus still lists some of these clips. Studies leave them out from now on."
        if self._kind != "study":
            yield (
                "\nNobody else's answers are asked for again. A clip that was mixed or joined with an erased one gets "
                "new audio, and another clip may take a free place: `earmark plan` shows what that costs."
            )
        elif (self._workspace.conf / f"study/{self._name}.yaml").exists():
            yield f"\nconf/study/{self._name}.yaml stays. Running it again needs new answers and imports."

    def _study(self, earlier: Forgotten) -> Forgotten:
        known = {each.study for each in self._mentions} - {""}
        if self._name in known:
            return Forgotten.of_study(self._name, now())
        if not earlier.has_study(self._name, EARLIEST):
            raise BadInput(f"Nothing is stored of that study. {unknown('study', self._name, known)}")
        return Forgotten()

    def _clips(self, corpus: str | None, earlier: Forgotten) -> Forgotten:
        def label(clip: Source) -> str:
            return speaker_key(clip.speaker) if self._kind == "speaker" else clip.clip_id or ""

        wanted = speaker_key(self._name) if self._kind == "speaker" else self._name
        if not wanted:
            raise BadInput(f"The name of the {self._kind} is empty.")
        stored = {each.clip for each in self._mentions}
        self._listed = [each for each in self._in_corpora(wanted) if corpus in {None, each.corpus}]
        found = {clip for clip in stored if label(clip) == wanted and corpus in {None, clip.corpus}} | set(self._listed)
        # A moved file has had several ids, and some rows are known only by their id.
        same, ids = {each for clip in found for each in clip.checksums}, {clip[:2] for clip in found}
        found |= {clip for clip in stored if same.intersection(clip.checksums) or (clip.is_vague and clip[:2] in ids)}
        if not found:
            # The command may be given again, to erase from a server or to finish after a kill.
            as_speaker, as_clip = (wanted, None) if self._kind == "speaker" else (None, wanted)
            corpora = chain({clip.corpus for clip in stored}, self._own_corpora(), *self._erased_from.values())
            if not any(earlier.has(Source(name, as_clip, as_speaker, None)) for name in corpora):
                known = {
                    str(clip.speaker if self._kind == "speaker" else clip.clip_id) for clip in stored if label(clip)
                }
                nearest = unknown(self._kind, self._name, known).partition(" Choose from")[0]
                raise BadInput(f"{nearest} Nothing is stored under that name, so nothing was erased.")
        speakers = [clip for clip in found if label(clip) == wanted] if self._kind == "speaker" else []
        return Forgotten.of(found, speakers)

    def _own_corpora(self) -> Iterator[str]:
        """Yield the names of all studies' corpora, including those of which nothing is stored any more."""
        for study in sorted(self._studies):
            with suppress(EarmarkError):  # its file may have been deleted
                yield from load_study(self._workspace.conf, study).corpora

    def _in_corpora(self, wanted: str) -> Iterator[Source]:
        """Yield the wanted clips that the selected study's corpora list, whether or not they were ever used."""
        workspace = self._workspace
        with suppress(EarmarkError, OSError):  # the corpus may be gone, or on another machine
            chosen = params.load(workspace.params)
            for name, corpus in load_study(workspace.conf, chosen.study, chosen.overrides).corpora.items():
                if isinstance(corpus, ImportedReferences):
                    continue
                for clip in corpus.read(workspace.locate, download=False):
                    if wanted == (speaker_key(clip.speaker) if self._kind == "speaker" else clip.clip_id):
                        audio = clip.checksum(checksum(clip.audio)) if clip.audio.is_file() else None
                        yield Source(name, clip.clip_id, clip.speaker, audio)

    def _drop_outputs(self) -> None:
        """Remove the study's tables of clips, and what the stages last wrote if that was for this study."""
        workspace = self._workspace
        if (manifest := Manifest(workspace)).studies.pop(self._name, None):
            manifest.save()
        plan, scores = workspace.plan / "score.json", workspace.scores / "study.json"
        if scores.exists() and read_json(scores)["name"] == self._name:
            upkeep.drop_outputs(workspace)
        if plan.exists() and read_json(plan)["study"]["name"] == self._name:
            record_as_not_run(workspace.root, ["prepare", "transcribe"])
            for path in (*workspace.plan.glob("*"), workspace.audio, workspace.renders, workspace.hypotheses.parent):
                remove(path)
