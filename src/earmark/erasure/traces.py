"""Finding all that a workspace still holds of what is forgotten. Nothing here changes a file."""

import json
import re
import zipfile
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from earmark.erasure.catalogue import Mention, clips_of
from earmark.errors import BadInput
from earmark.io.json_files import read_json
from earmark.io.parquet import Table, check_table
from earmark.results import history
from earmark.results.result import CLIPS, PREDICTORS, STUDY, SUMMARY, Result
from earmark.store.answers import Answers
from earmark.store.forgotten import IDENTIFYING, LATEST, Forgotten, Source, imported_recipe
from earmark.store.journal import Use
from earmark.store.manifest import PINS

RESULT = [CLIPS, STUDY, SUMMARY, PREDICTORS]
COMPARED = [*IDENTIFYING, "overlapped", "key"]
JSON_TEXT = re.compile(r'"(?:[^"\\]|\\.)*"')
SHARD_MEMBER = re.compile(r"([0-9a-f]{32})\.flac")


class Traces:
    def __init__(
        self,
        answers: Answers,
        forgotten: Forgotten,
        mentions: set[Mention],
        undated: str = LATEST,
        cached_since_ns: int = 0,
    ) -> None:
        """`undated` is the time to assume for the manifest's mentions, which have none."""
        self._since_ns = cached_since_ns  # older objects of DVC's cache are not searched
        self._answers, self._workspace, self._forgotten = answers, answers.workspace, forgotten
        old = {each for each in mentions if forgotten.has_study(each.study, each.time or undated)}
        # A forgotten study takes along the clips that no other study has.
        others = Forgotten.of(each.clip for each in mentions - old)
        self.gone = forgotten | Forgotten.of(each.clip for each in old if not others.has(each.clip))
        self.mentions = old | {each for each in mentions if forgotten.has(each.clip)}
        self._old_studies = {each.study for each in old}

    @cached_property
    def _all_uses(self) -> list[Use]:
        return self._answers.journal.uses()

    @cached_property
    def uses(self) -> list[Use]:
        every = self._all_uses
        heard = {use.key for use in every if self._is_heard(use)}
        return [use for use in every if use.key in heard or self._forgotten.has_study(use.study, use.since)]

    @cached_property
    def keys(self) -> set[str]:
        """The keys whose answers go. A forgotten study's answer stays if another study uses it."""
        return {use.key for use in self.uses} - {use.key for use in set(self._all_uses) - set(self.uses)}

    @cached_property
    def sealed(self) -> list[Path]:
        return [file for file in self._answers.files() if self._holds_answers(Table(file), file.parent.name)]

    @cached_property
    def results(self) -> dict[Result, bool]:
        """The kept results that change, each with whether it goes as a whole."""
        found = {
            result: self._forgotten.has_study(history.study_of(result.study["name"]), result.origin["reported_at"])
            for result in history.kept(self._workspace)
        }
        return {result: whole for result, whole in found.items() if whole or self._forgotten.are_in(result.table)}

    @cached_property
    def outputs(self) -> list[Path]:
        """The tables that the stages before `score` have written."""
        folders = [self._workspace.manifest, self._workspace.plan, self._workspace.renders.parent]
        return [file for folder in [*folders, self._workspace.hypotheses.parent] for file in folder.glob("*.parquet")]

    @cached_property
    def recipes(self) -> set[str]:
        tables = [*map(Table, self.outputs), *(result.table for result in self.results), *self._cached_tables.values()]
        found = {recipe for table in tables for recipe in self.gone.recipes_in(table.read(COMPARED))}
        return found | {imported_recipe(*each.clip[:2]) for each in self.mentions if self.gone.has(each.clip)}

    @cached_property
    def cached(self) -> list[Path]:
        """The objects in DVC's cache, of any revision. Tables go last, since only they say whose the audio is."""
        objects = [path for path in self._objects if not path.suffix]
        tables = {path for path, table in self._cached_tables.items() if self._holds_rows(table)}
        folders = [self._files_in(listing) for listing in self._objects if listing.suffix == ".dir"]
        results = [
            (_own_json(path).get("name", ""), [files.get(name.replace(STUDY, part)) for part in RESULT])
            for files in folders
            for name, path in files.items()
            if Path(name).name == STUDY and name.replace(STUDY, SUMMARY) in files
        ]
        studies = {each.study for each in self.mentions} | {name for name, files in results if files[0] in tables}
        others = {path for name, files in results if history.study_of(name) in self._old_studies for path in files}
        for files in folders:
            if "report.md" in files and "clips.csv" in files and _study_of_report(files["report.md"]) in studies:
                others |= set(files.values())
            elif "checksums.json" in files and self._pins_a_clip(_own_json(files["checksums.json"])):
                others.add(files["checksums.json"])
        return [*filter(self._holds_audio, objects), *filter(None, others - tables), *tables]

    def _files_in(self, listing: Path) -> dict[str, Path]:
        paths = {each["relpath"]: self._answers.cache.path(each["md5"]) for each in json.loads(listing.read_bytes())}
        return {name: path for name, path in paths.items() if path.exists()}

    @cached_property
    def _objects(self) -> list[Path]:
        return [path for path in self._answers.cache.folder.glob("??/*") if path.stat().st_ctime_ns >= self._since_ns]

    @cached_property
    def _cached_tables(self) -> dict[Path, Table]:
        """Earmark's own tables in the cache, which other projects may share."""
        found = {}
        for path in self._objects:
            with suppress(BadInput), path.open("rb") as file:
                if file.read(4) == b"PAR1" and check_table(path):
                    found[path] = Table(path)
        return found

    def _pins_a_clip(self, manifest: dict[str, Any]) -> bool:
        pinned = ((key.partition(".")[0], pins) for name in PINS for key, pins in manifest.get(name, {}).items())
        texts = ((corpus, text) for corpus, pins in pinned for text in JSON_TEXT.findall(json.dumps(pins)))
        return any(self.gone.has(Source(corpus, json.loads(text), None, None)) for corpus, text in texts)

    def _is_heard(self, use: Use) -> bool:
        return bool(self._forgotten.hashes) and any(map(self._forgotten.has, clips_of(use)))

    def _holds_answers(self, table: Table, study: str) -> bool:
        uses = (Use(study, *row) for row in table.read(["used_key", "clips", "since"]).rows())
        return any(u.key in self.keys or self._is_heard(u) or self._forgotten.has_study(study, u.since) for u in uses)

    def _holds_rows(self, table: Table) -> bool:
        if "used_key" in table.columns:
            return self._holds_answers(table, "")
        if not (rows := table.read(COMPARED)).width:
            return False
        if "corpus" not in rows and "clip_id" in rows:  # transcripts that format 1 imported
            return any(each.clip.clip_id in rows["clip_id"] for each in self.mentions)
        keys = rows.get_column("key", default=pl.Series())
        return not (self.keys.isdisjoint(keys) and self.gone.removed_from(rows, self.recipes).equals(rows))

    def _holds_audio(self, path: Path) -> bool:
        with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as shard:
            return any((name := SHARD_MEMBER.fullmatch(each)) and name[1] in self.recipes for each in shard.namelist())
        return False


def _own_json(path: Path) -> dict[str, Any]:
    """Read an object of the cache. Another project's file of the same name counts as empty."""
    with suppress(BadInput):
        return read_json(path)
    return {}


def _study_of_report(markdown: Path) -> str:
    return markdown.read_text("utf-8", "replace").partition("\n")[0].replace("\\", "").partition(" study: ")[2]
