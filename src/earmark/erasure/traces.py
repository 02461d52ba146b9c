"""Finding all that a workspace still holds of what is forgotten. Nothing here changes a file."""

import json
import re
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from earmark.erasure.catalogue import Mention, clips_of
from earmark.errors import BadInput
from earmark.io.parquet import Table, check_table
from earmark.results import history
from earmark.results.result import CLIPS, PREDICTORS, STUDY, SUMMARY, Result
from earmark.store.answers import Answers
from earmark.store.forgotten import IDENTIFYING, Forgotten, Source
from earmark.store.journal import Use
from earmark.store.manifest import PINS

COMPARED = [*IDENTIFYING, "overlapped", "key"]
JSON_TEXT = re.compile(r'"(?:[^"\\]|\\.)*"')
SHARD_MEMBER = re.compile(r"([0-9a-f]{32})\.flac")


class Traces:
    def __init__(self, answers: Answers, forgotten: Forgotten, mentions: set[Mention], undated: str = "~") -> None:
        """`undated` is the time to assume for the manifest's mentions. By default it is later than any."""
        self._answers, self._workspace, self._forgotten = answers, answers.workspace, forgotten
        old = {each for each in mentions if forgotten.has_study(each.study, each.time or undated)}
        # A forgotten study takes along the clips that no other study has.
        others = Forgotten.of(each.clip for each in mentions - old)
        self.gone = forgotten | Forgotten.of(each.clip for each in old if not others.has(each.clip))
        self.mentions = old | {each for each in mentions if forgotten.has(each.clip)}
        self._old_studies = {each.study for each in old}

    @cached_property
    def uses(self) -> list[Use]:
        every = self._answers.journal.uses()
        heard = {use.key for use in every if self._is_heard(use)}
        return [use for use in every if use.key in heard or self._forgotten.has_study(use.study, use.since)]

    @cached_property
    def keys(self) -> set[str]:
        """The keys whose answers go. A forgotten study's answer stays if another study uses it."""
        return {use.key for use in self.uses} - {use.key for use in set(self._answers.journal.uses()) - set(self.uses)}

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
        return {recipe for table in tables for recipe in self.gone.recipes_in(table.read(COMPARED))}

    @cached_property
    def cached(self) -> list[Path]:
        """The objects in DVC's cache, of any revision. Audio comes first, since only the tables tell whose it is."""
        cache = self._answers.cache
        audio = [path for path in self._objects if self._holds_audio(path)]
        tables = {path for path, table in self._cached_tables.items() if self._holds_rows(table)}
        others: set[Path] = set()
        for listing in cache.folder.glob("??/*.dir"):
            files = {each["relpath"]: cache.path(each["md5"]) for each in json.loads(listing.read_bytes())}
            others |= set(self._further_files({name: path for name, path in files.items() if path.exists()}))
        return [*audio, *(others - tables), *tables]

    def _further_files(self, files: dict[str, Path]) -> Iterator[Path]:
        """Yield those files of a versioned folder that name a forgotten clip or study, and are no table of clips."""
        if "report.md" in files and "clips.csv" in files:
            title = files["report.md"].read_text(encoding="utf-8").partition("\n")[0].replace("\\", "")
            if title.partition(" study: ")[2] in {each.study for each in self.mentions}:
                yield from files.values()
        elif "checksums.json" in files and self._pins_a_clip(json.loads(files["checksums.json"].read_bytes())):
            yield files["checksums.json"]
        for name in (name for name in files if Path(name).name == STUDY and name.replace(STUDY, CLIPS) in files):
            if history.study_of(json.loads(files[name].read_bytes()).get("name", "")) in self._old_studies:
                parts = (name.replace(STUDY, part) for part in (STUDY, SUMMARY, PREDICTORS, CLIPS))
                yield from (files[part] for part in parts if part in files)

    @cached_property
    def _objects(self) -> list[Path]:
        return [path for path in self._answers.cache.folder.glob("??/*") if not path.suffix]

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
            corpora = pl.DataFrame({"corpus": [*{each.clip.corpus for each in self.mentions}]}, {"corpus": pl.String})
            rows = rows.join(corpora, how="cross")
        keys = rows.get_column("key", default=pl.Series())
        return not (self.keys.isdisjoint(keys) and self.gone.removed_from(rows, self.recipes).equals(rows))

    def _holds_audio(self, path: Path) -> bool:
        with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as shard:
            return any((name := SHARD_MEMBER.fullmatch(each)) and name[1] in self.recipes for each in shard.namelist())
        return False
