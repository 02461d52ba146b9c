"""Checksums of every corpus, noise and model that the workspace has used.

They stand in for sources that a machine lacks, and they pin what would otherwise change as a corpus grows or moves:
selections, second voices, seeds, joined groups and the order of noise. Imported transcripts have no other source, so
they are here in full.
"""

import hashlib
import json
from collections.abc import Iterator
from typing import Any

import polars as pl

from earmark.errors import EarmarkError
from earmark.io.files import replacing
from earmark.io.json_files import read_json, write_json
from earmark.io.parquet import read_table, write_table
from earmark.schemas import CLIPS
from earmark.tables import read_yaml
from earmark.workspace import Workspace


class Manifest:
    def __init__(self, workspace: Workspace) -> None:
        self._folder, self._lock = workspace.manifest, workspace.root / "dvc.lock"
        self._file = self._folder / "checksums.json"
        stored = read_json(self._file) if self._file.exists() else {}
        self.checksums: dict[str, Any] = stored.get("sources", {})
        # For each corpus and clip, every second voice that it has had, oldest first.
        self.second_voices: dict[str, dict[str, list[str]]] = stored.get("second_voices", {})
        # For each corpus, the id and checksum of every clip that has been selected, in the order of selection.
        self.selections: dict[str, list[list[str]]] = stored.get("selections", {})
        # For each corpus, the id under which a clip was first planned, if it has another now.
        self.seed_ids: dict[str, dict[str, str]] = stored.get("seed_ids", {})
        # For each corpus and size of a join, every full group of clips that there has been, oldest first.
        self.joins: dict[str, list[list[str]]] = stored.get("joins", {})
        # The checksums of each set of noise recordings, in the order in which it was first drawn from.
        self.noise_orders: list[list[str]] = stored.get("noise_orders", [])
        self.new_tables: dict[str, pl.DataFrame] = {}
        self._decoded = workspace.state / "decoded.txt"
        self._plan, self._renders = workspace.plan, workspace.known_renders

    def decodable(self, corpus: str) -> set[str]:
        """The checksums of clips that have been decoded without a fault."""
        ahead = self._decoded.read_text(errors="replace").split() if self._decoded.exists() else []
        return {*ahead, *_audio_checksums(self.clips(corpus))}

    def note_decoded(self, clips: pl.DataFrame) -> None:
        """Record the files that `earmark run` has decoded, so that the plan stage skips them."""
        with replacing(self._decoded) as scratch:
            scratch.write_text("\n".join(sorted(_audio_checksums(clips))))

    def clips(self, corpus: str) -> pl.DataFrame:
        path = self._folder / f"{corpus}.parquet"
        return read_table(path) if path.exists() else CLIPS.to_frame()

    def tables_of(self, name: str) -> list[pl.DataFrame]:
        """The clips that were last planned for the corpus of this name, under each of its paths and settings."""
        tables = (key.removeprefix("corpus:") for key in self.checksums if key.startswith(f"corpus:{name}."))
        return [self.clips(table) for table in tables]

    def rendered_recipes(self) -> set[str]:
        return set(read_table(self._renders)["recipe"]) if self._renders.exists() else set()

    def last_planned_steps(self) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
        """The settings and the identity of each condition in data/plan, or of each step if it is a chain."""
        if (self._plan / "score.json").exists():
            identities = read_json(self._plan / "score.json")["study"]["conditions"]
            for name, planned in read_json(self._plan / "prepare.json")["conditions"].items():
                steps = identities[name]["steps"].values() if planned["settings"]["kind"] == "chain" else None
                yield from zip(_steps(planned["settings"]), steps or [identities[name]], strict=True)

    def save(self) -> None:
        for name, table in self.new_tables.items():
            write_table(table, self._folder / f"{name}.parquet")
        pinned: dict[str, Any] = {"second_voices": self.second_voices, "selections": self.selections}
        pinned |= {"seed_ids": self.seed_ids, "joins": self.joins, "noise_orders": self.noise_orders}
        write_json({"sources": dict(sorted(self.checksums.items()))} | pinned, self._file)

    def check_current(self) -> None:
        """Refuse a manifest that git has moved on from: its references would undo a colleague's corrections."""
        lock = read_yaml(self._lock) if self._lock.exists() else {}
        outputs = lock.get("stages", {}).get("plan", {}).get("outs", [])
        # DVC's hash of a folder is the MD5 of this listing.
        files = sorted(self._folder.glob("[!.]*"))
        listing = json.dumps([{"md5": _md5(file.read_bytes()), "relpath": file.name} for file in files])
        if any(out["path"] == "data/manifest" and out["md5"] != f"{_md5(listing.encode())}.dir" for out in outputs):
            raise EarmarkError("data/ is not of the revision that dvc.lock records. Run `dvc pull` or `dvc checkout`.")


def _steps(settings: dict[str, Any]) -> list[dict[str, Any]]:
    return [part for step in settings["steps"] for part in _steps(step)] if settings["kind"] == "chain" else [settings]


def _audio_checksums(clips: pl.DataFrame) -> set[str]:
    return {*clips["source_sha256"].drop_nulls(), *clips["second_voice_sha256"].drop_nulls()}


def _md5(content: bytes) -> str:
    return hashlib.md5(content, usedforsecurity=False).hexdigest()
