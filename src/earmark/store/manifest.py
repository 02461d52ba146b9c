"""Checksums of every corpus, noise and model that the workspace has used.

They stand in for sources that a machine lacks. The manifest also pins what would otherwise change as a corpus grows or
moves: selections, second voices, seeds, joined groups and the order of noise.
"""

from collections.abc import Iterator
from typing import Any

import polars as pl

from earmark.errors import EarmarkError
from earmark.exchange.blanks import UNSPOKEN
from earmark.io.files import replacing
from earmark.io.json_files import read_json, write_json
from earmark.io.parquet import read_table, write_table
from earmark.schemas import CLIPS, completed
from earmark.store.forgotten import Forgotten, Source
from earmark.store.pointers import differs_from_lock
from earmark.workspace import Workspace

FORMAT_1_IMPORTS = f"imported.{'?' * 16}.parquet"
# The pins whose keys start with the name of a corpus.
PINS = ["second_voices", "selections", "seed_ids", "joins"]
SOUNDS = ["source_sha256", "second_voice_sha256"]


class Manifest:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._folder = workspace, workspace.manifest
        self._file = self._folder / "checksums.json"
        self.forgotten = Forgotten.read(workspace)
        stored = read_json(self._file) if self._file.exists() else {}
        # For each study, the tables of clips that it has planned.
        self.studies: dict[str, list[str]] = stored.get("studies", {})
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
        # By the checksum of each clip, whether its audio needs repair. One that is not here is yet to be decoded.
        self.repaired: dict[str, bool] = stored.get("repaired", {})
        self.new_tables: dict[str, pl.DataFrame] = {}
        # The pins of deleted studies stay on this machine, in case a study comes back.
        self._withdrawn = workspace.state / "withdrawn-pins.json"
        if self._withdrawn.exists():
            for name, pins in read_json(self._withdrawn).items():
                setattr(self, name, pins | getattr(self, name))
        self._decoded = workspace.state / "decoded.txt"
        noted = self._decoded.read_text(errors="replace").split() if self._decoded.exists() else []
        self._ahead = {line[:-2]: line.endswith("1") for line in noted if line.endswith((":0", ":1"))}
        self.repaired |= self._ahead
        self._plan, self._renders = workspace.plan, workspace.known_renders

    def decodable(self, corpus: str) -> set[str]:
        """Return the checksums of clips that have been decoded without a fault."""
        return {*self._ahead, *_audio_checksums(self.clips(corpus))} & self.repaired.keys()

    def note_decoded(self, clips: pl.DataFrame) -> None:
        """Record the files that `earmark run` has decoded, so that the plan stage skips them."""
        with replacing(self._decoded) as scratch:
            decoded = sorted(_audio_checksums(clips) & self.repaired.keys())
            scratch.write_text("\n".join(f"{checksum}:{self.repaired[checksum]:d}" for checksum in decoded))

    def clips(self, corpus: str) -> pl.DataFrame:
        path = self._folder / f"{corpus}.parquet"
        return completed(read_table(path), CLIPS) if path.exists() else CLIPS.to_frame()

    def tables_of(self, name: str) -> list[pl.DataFrame]:
        """Return the clips that were last planned for the corpus of this name, under each of its paths and settings."""
        tables = (key.removeprefix("corpus:") for key in self.checksums if key.startswith(f"corpus:{name}."))
        return [self.clips(table) for table in tables]

    def rendered_recipes(self) -> set[str]:
        return set(read_table(self._renders)["recipe"]) if self._renders.exists() else set()

    def last_planned_steps(self) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
        """Yield the settings and the identity of each condition in data/plan, or of each step if it is a chain."""
        if (self._plan / "score.json").exists():
            identities = read_json(self._plan / "score.json")["study"]["conditions"]
            for name, planned in read_json(self._plan / "prepare.json")["conditions"].items():
                steps = identities[name]["steps"].values() if planned["settings"]["kind"] == "chain" else None
                yield from zip(_steps(planned["settings"]), steps or [identities[name]], strict=True)

    def tables(self) -> list[str]:
        return sorted(file.stem for file in self._folder.glob("*.parquet") if not file.match(FORMAT_1_IMPORTS))

    def save(self, study: str | None = None) -> None:
        """Write the manifest, without what is forgotten and what only deleted studies used."""
        if study:
            self.studies[study] = sorted({*self.studies.get(study, []), *self.new_tables})
        self.studies = {name: own for name, own in sorted(self.studies.items()) if self._workspace.has_study(name)}
        kept = {table for own in self.studies.values() for table in own}
        for name, table in self.new_tables.items():
            write_table(table, self._folder / f"{name}.parquet")
        dropped = [name for name in self.tables() if name not in kept]
        left, staying = ({(_corpus(n), c) for n in names for c in _ids(self.clips(n))} for names in (dropped, kept))
        corpora = {_corpus(name) for name in kept}
        # A deleted study's corpus may have had the same name as one that stays.
        alone = (Source(*clip, None, None) for clip in left - staying if clip[0] in corpora)
        self._unpin(self.forgotten | Forgotten.of(alone))
        shared = {name: {k: v for k, v in getattr(self, name).items() if _corpus(k) in corpora} for name in PINS}
        withdrawn = {name: {k: v for k, v in getattr(self, name).items() if k not in shared[name]} for name in PINS}
        write_json(withdrawn, self._withdrawn)
        of_tables = {key: key.partition(":")[2] for key in self.checksums if key.startswith(("corpus:", "listing:"))}
        sources = {k: v for k, v in sorted(self.checksums.items()) if k not in of_tables or of_tables[k] in kept}
        used = {each for name in kept for column in self.clips(name).select(SOUNDS) for each in column}
        repaired = {checksum: needed for checksum, needed in sorted(self.repaired.items()) if checksum in used}
        stored = {"studies": self.studies, "sources": sources, **shared, "noise_orders": self.noise_orders}
        write_json(stored | {"repaired": repaired}, self._file)
        for file in (*(self._folder / f"{name}.parquet" for name in dropped), *self._folder.glob(FORMAT_1_IMPORTS)):
            file.unlink()

    def _unpin(self, gone: Forgotten) -> None:
        def stays(key: str, clip_id: str) -> bool:
            return not gone.has(Source(_corpus(key), clip_id, None, None))

        def without(key: str, by_clip: dict[str, Any]) -> dict[str, Any]:
            return {clip_id: value for clip_id, value in by_clip.items() if stays(key, clip_id)}

        if not gone.hashes:
            return
        for key, voices in self.second_voices.items():
            self.second_voices[key] = {k: [v for v in ids if stays(key, v)] for k, ids in without(key, voices).items()}
        self.selections = {key: [pin for pin in pins if stays(key, pin[0])] for key, pins in self.selections.items()}
        self.seed_ids = {key: without(key, seeds) for key, seeds in self.seed_ids.items()}
        self.joins = {key: [g for g in groups if all(stays(key, c) for c in g)] for key, groups in self.joins.items()}
        for key, listing in self.checksums.items():
            if key.startswith("listing:"):
                for part in ("parts", "paths"):
                    listing[part] = without(key.removeprefix("listing:"), listing.get(part, {}))

    def check_current(self) -> None:
        """Refuse a manifest that git has moved on from: its references would undo a colleague's corrections."""
        if differs_from_lock(self._workspace.root, "plan", "data/manifest"):
            raise EarmarkError("data/ is not of the revision that dvc.lock records. Run `dvc pull` or `dvc checkout`.")


def _corpus(key: str) -> str:
    return key.partition(".")[0]


def _ids(clips: pl.DataFrame) -> set[str]:
    return {*clips["clip_id"], *clips["second_voice_id"].drop_nulls()}


def _steps(settings: dict[str, Any]) -> list[dict[str, Any]]:
    return [part for step in settings["steps"] for part in _steps(step)] if settings["kind"] == "chain" else [settings]


def _audio_checksums(clips: pl.DataFrame) -> set[str]:
    """A clip with no words may be digital silence, which becomes a fault once it has some. So it is left out."""
    worded = pl.col("reference").str.replace_all(UNSPOKEN, "") != ""
    heard = clips.filter(worded | pl.col("measurement").is_not_null())
    return {*heard["source_sha256"].drop_nulls(), *clips["second_voice_sha256"].drop_nulls()}
