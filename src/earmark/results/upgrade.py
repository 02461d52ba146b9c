"""Upgrading what format 1 stored. Every step can be repeated, so a kill does no harm.

A checkout can bring files of format 1 back at any time, so each is read when it is first seen. Format 1 kept responses
in the tables of hypotheses and of scores, and imported transcripts in files of their own.
"""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import polars as pl

from earmark.config.planned import score_plan
from earmark.io.file_states import state
from earmark.io.files import replacing
from earmark.io.parquet import Table, read_table
from earmark.results import history
from earmark.results.result import PREDICTORS, Result
from earmark.schemas import GROUPS, Row, completed
from earmark.scoring.clips import STORED
from earmark.store import imports
from earmark.store.answers import FORMAT_2_DEPENDENCY
from earmark.store.forgotten import Source
from earmark.store.journal import Attempt, Journal
from earmark.store.keys import uses_of
from earmark.store.manifest import FORMAT_1_IMPORTS, Manifest
from earmark.tables import read_text, read_yaml, write_yaml
from earmark.workspace import Workspace


def upgrade_store(workspace: Workspace, journal: Journal) -> None:
    _upgrade_pipeline(workspace)
    _upgrade_answers(workspace, journal)
    upgrade_imports(workspace, journal)
    for cached in (workspace.state / "reported.json", workspace.report / "checksums.json"):
        cached.unlink(missing_ok=True)


def _upgrade_pipeline(workspace: Workspace) -> None:
    if not (file := workspace.root / "dvc.yaml").exists():
        return
    written = read_text(file)
    # A workspace has the folders of its own presets only once it needs them, and DVC warns of one that is absent.
    configs = ["params.yaml", *(f"conf/{name}" for name in ("config.yaml", "study", "methodology", *GROUPS))]
    pipeline = read_yaml(file, "rt") or {}
    listed = pipeline.get("params") or []
    lacking = [name for name in configs if (workspace.root / name).exists() and name not in listed]
    _point_hydra_at_params(workspace, released="conf/config.yaml" in lacking)
    if FORMAT_2_DEPENDENCY in written and not lacking:
        return
    if isinstance(needs := (pipeline.get("stages") or {}).get("transcribe", {}).get("deps"), list):
        if FORMAT_2_DEPENDENCY not in written:
            needs.insert(0, FORMAT_2_DEPENDENCY)
        pipeline["params"] = [*listed, *lacking]
        write_yaml(pipeline, file)


def _point_hydra_at_params(workspace: Workspace, *, released: bool) -> None:
    """Have DVC's Hydra composition start from params.yaml. By default it would replace that file with conf/config.yaml.

    The config of a project that the workspace has joined is changed only once it mentions Hydra.
    """
    if not (file := workspace.root / ".dvc/config").exists():
        return
    text, section = read_text(file), "[hydra]\n    config_dir = .\n    config_name = params"
    if (released or "[hydra]" in text) and not re.search(r"config_(dir|name|module)", text):
        text = text.replace("[hydra]", section) if "[hydra]" in text else f"{section}\n{text}"
        with replacing(file) as scratch:
            scratch.write_bytes(text.encode())


def _upgrade_answers(workspace: Workspace, journal: Journal) -> None:
    """Read the answers in tables of format 1 into the journal, with the studies and clips that they belong to."""
    history.refill(workspace)
    kept = history.kept(workspace)
    new = [result for result in kept if not journal.has_note(f"upgraded {history.name_of(result)}")]
    for result in (result for result in new if not _is_outside(result) and "response" in result.table.columns):
        for part in (completed(part, STORED) for part in result.table.parts()):
            rows = part.with_columns(compute_s="call_compute_s")
            journal.add(_attempts(rows), uses_of(result.study["name"], rows, result.origin["reported_at"]))
    if workspace.hypotheses.exists() and not journal.has_note(seen := f"upgraded {state(workspace.hypotheses)}"):
        if "response" in (table := Table(workspace.hypotheses)).columns:
            for part in table.parts(Attempt._fields):
                journal.add(_attempts(part))
            new = kept
        journal.note(seen)
    if not new:
        return
    # Format 1 also took in the answers of other people's results. Remove each that hides one of our own.
    for at, result in enumerate(kept):
        if _is_outside(result) and not result.study.get("outside"):
            own = {attempt for earlier in kept[:at] if not _is_outside(earlier) for attempt in _ids(earlier)}
            journal.remove_rivals(sorted(_ids(result) - own))
    for result in new:
        journal.note(f"upgraded {history.name_of(result)}")


def upgrade_imports(workspace: Workspace, journal: Journal) -> None:
    """Move each file of imported transcripts into the journal. Those in data/manifest go when it is next saved."""
    local = sorted(workspace.state.glob(f"imports/{FORMAT_1_IMPORTS}"))
    if not (files := [*local, *workspace.manifest.glob(FORMAT_1_IMPORTS)]):
        return
    every_corpus = sorted({name for result in history.kept(workspace) for name in result.study["corpora"]})
    for file in files:
        key = file.name.split(".")[1]
        # A table that no study names may be wanted on another branch.
        for study, corpora in list(_naming(workspace, key)) or [("", every_corpus)]:
            imports.keep(journal, study, read_table(file), partial(_clips_of_row, corpora), key)
    for file in local:
        file.unlink()


def upgrade_manifest(workspace: Workspace, manifest: Manifest) -> None:
    """Find the study of each table of clips: by its results, or else by the corpus's name in a study's file."""
    owned = {table for tables in manifest.studies.values() for table in tables}
    for table in (table for table in manifest.tables() if table not in owned):
        corpus, audio = table.partition(".")[0], set(manifest.clips(table)["source_sha256"])
        studies = {
            result.study["name"]
            for result in history.kept(workspace)
            if not _is_outside(result) and audio & set(result.table.read(["source_sha256"], corpus=corpus).to_series())
        }
        for study in studies or (file.stem for file in _study_files(workspace) if f"{corpus}:" in read_text(file)):
            manifest.studies.setdefault(study, []).append(table)


def pin_joins(workspace: Workspace, manifest: Manifest) -> None:
    """Pin the groups of joined clips. Format 1 left them to the order of the ids, which erasing a clip changes."""
    if manifest.joins:
        return
    studies = [(result.study, result.table) for result in history.kept(workspace) if not _is_outside(result)]
    if (workspace.plan / "score.json").exists():
        studies.append((score_plan(workspace)["study"], Table(workspace.plan / "recipes.parquet")))
    for study, table in reversed(studies):
        for name, identity in study["conditions"].items():
            if (first := identity.get("steps", {}).get("1", identity)).get("kind") == "join":
                rows = table.read(["corpus", "recipe", "clip_id"], condition=name).drop_nulls().unique().sort("clip_id")
                for (corpus, _), group in rows.group_by("corpus", "recipe", maintain_order=True):
                    pinned = manifest.joins.setdefault(f"{corpus}.{first['clips']}", [])
                    if len(ids := group["clip_id"].to_list()) == first["clips"] and ids not in pinned:
                        pinned.append(ids)


def _is_outside(result: Result) -> bool:
    """Return whether `earmark rescore` made it. Format 1 marked that only by the name, and by having no predictors."""
    unmarked = history.RESCORED_NAME.fullmatch(result.study["name"]) and result.folder
    return bool(result.study.get("outside") or (unmarked and not (unmarked / PREDICTORS).exists()))


def _attempts(rows: pl.DataFrame) -> Iterator[Attempt]:
    return map(Attempt._make, rows.drop_nulls("attempt").select(Attempt._fields).iter_rows())


def _ids(result: Result) -> set[str]:
    return set(result.table.read(["attempt"]).get_column("attempt", default=pl.Series()).drop_nulls())


def _clips_of_row(corpora: list[str], row: Row) -> list[Source]:
    return [Source(corpus, row["clip_id"], row["speaker"], row.get(imports.HEARD)) for corpus in corpora]


def _study_files(workspace: Workspace) -> list[Path]:
    return sorted((workspace.conf / "study").glob("*.yaml"))


def _naming(workspace: Workspace, key: str) -> Iterator[tuple[str, list[str]]]:
    """Yield each study whose file names an imported table, with the corpora for which it does."""
    for file in (file for file in _study_files(workspace) if key in read_text(file)):
        study = read_yaml(file)
        places = [*(study.get("corpora") or {}).items()]
        places += [
            each for engine in (study.get("engines") or {}).values() for each in engine.get("hypotheses", {}).items()
        ]
        yield file.stem, [str(corpus) for corpus, settings in places if key in map(str, settings.values())]
