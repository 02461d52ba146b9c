"""Rendering one planned recipe from the sources on this machine."""

from collections.abc import Callable
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from earmark import audio
from earmark.conditions.base import Condition, Scene
from earmark.digests import file_digest, seed_from
from earmark.errors import Absent, EarmarkError
from earmark.records import read_json
from earmark.settings import build
from earmark.workspace import Workspace


class Renderer:
    def __init__(self, workspace: Workspace) -> None:
        self._locate = workspace.locate
        self._plan = read_json(workspace.plan / "prepare.json")
        self._conditions: dict[str, Condition] = {
            name: build("conditions", planned["settings"], name) for name, planned in self._plan["conditions"].items()
        }
        self._files = cache(self._corpus_files)
        self._recordings = cache(self._condition_recordings)
        self._decode_recording = lru_cache(maxsize=16)(_decode)

    def render(self, row: dict[str, Any], *, download: bool) -> tuple[audio.Pcm, dict[str, Any]]:
        """The samples and measures for a row of recipes.parquet. Raises Absent or Unrenderable."""
        files = self._files(row["corpus"], download)
        other = row["second_voice_id"]
        scene = Scene(
            speech=_decode(files.get(row["clip_id"]), row["source_sha256"]),
            rng=np.random.default_rng(seed_from(self._plan["seed"], row["clip_id"])),
            second_voice=_decode(files.get(other), row["second_voice_sha256"]) if other else None,
            recordings=self._recordings(row["condition"], download),
        )
        rendered = self._conditions[row["condition"]].render(scene)
        pcm = audio.to_pcm(rendered.samples)
        measures = {"audio_sha256": audio.pcm_digest(pcm), "duration_s": len(pcm) / audio.RATE_HZ}
        return pcm, measures | {"snr_db": rendered.snr_db, "noise": rendered.noise}

    def _corpus_files(self, name: str, download: bool) -> dict[str, Path]:
        corpus = build("corpora", self._plan["corpora"][name], name)
        return {clip.clip_id: clip.audio for clip in corpus.read(self._locate, download=download)}

    def _condition_recordings(self, name: str, download: bool) -> dict[str, Callable[[], audio.Samples]]:
        files = self._conditions[name].recordings(self._locate, download=download)
        planned = self._plan["conditions"][name]["recordings"]
        return {
            label: partial(self._decode_recording, files.get(label), checksum) for label, checksum in planned.items()
        }


def _decode(path: Path | None, checksum: str) -> audio.Samples:
    if path is None or not path.exists():
        raise Absent(
            f"No audio at {path or 'the planned place'}. Put it back, or run `dvc pull` for the rendered audio."
        )
    if file_digest(path) != checksum:
        raise EarmarkError(f"{path} has changed since the study was planned. Run `dvc repro` again.")
    return audio.decode(path)
