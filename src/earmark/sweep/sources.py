"""Checksums of a study's clips, noise and weights: from the sources, or from the manifest where they are absent."""

import json
import logging
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import polars as pl

from earmark import audio
from earmark.conditions.base import Condition
from earmark.conditions.mixing import level
from earmark.corpora.base import Clip, Corpus
from earmark.corpora.selection import second_voices, select
from earmark.digests import digest, file_digest
from earmark.engines.base import Engine, Weights
from earmark.errors import Absent, BadInput, refuse_all
from earmark.records import CLIPS
from earmark.store.manifest import Manifest
from earmark.sweep.progress import progress
from earmark.workspace import Locate

log = logging.getLogger(__name__)


class Sources:
    def __init__(self, locate: Locate, manifest: Manifest, *, download: bool) -> None:
        self._locate, self._manifest, self._download = locate, manifest, download

    def weights(self, name: str, engine: Engine) -> Weights:
        def measure(download: bool) -> dict[str, Any]:
            return asdict(engine.weights(self._locate, download=download))

        return Weights(
            **self._recorded(f"weights:{digest(engine.kind, engine.source())}", f"weights of {name}", measure)
        )

    def recordings(self, name: str, condition: Condition) -> dict[str, str]:
        """The checksum of each recording that a condition mixes in."""
        key = f"recordings:{digest(condition.model_dump(mode='json'))}"

        def measure(download: bool) -> dict[str, str]:
            files = condition.recordings(self._locate, download=download)
            checksums = {label: file_digest(file) for label, file in files.items()}
            checked = set(self._manifest.checksums.get(key, {}).values())
            new = [file for label, file in files.items() if checksums[label] not in checked]
            silent = [file for file in new if level(audio.decode(file)) < audio.SILENCE_RMS]
            refuse_all(
                [f"{file} is silent, so it cannot be the noise of {name}. Remove or replace it." for file in silent]
            )
            return checksums

        return dict(self._recorded(key, f"noise of {name}", measure))

    def clips(self, name: str, corpus: Corpus, seed: int) -> pl.DataFrame:
        table = f"{name}.{digest(seed, corpus.model_dump(mode='json', exclude={'clips', *corpus.DESCRIPTIVE}))[:8]}"
        key, settings = f"corpus:{table}", digest(corpus.model_dump(mode="json", exclude=corpus.DESCRIPTIVE))
        before = self._manifest.clips(table)
        same_settings = self._manifest.checksums.get(key) == settings
        try:
            source = corpus.read(self._locate, download=self._download and not same_settings)
        except Absent:
            if not same_settings:
                raise
            self._say_absent(f"clips of {name}")
            return before
        _check_ids(source)
        if corpus.clips and corpus.clips > len(source):
            log.warning("%s has %d clips, fewer than the %d asked for. Taking all.", name, len(source), corpus.clips)
        chosen = select(source, corpus.clips, seed)
        pinned = self._manifest.second_voices.setdefault(f"{name}.{seed}", {})
        partners = second_voices(chosen, source, seed, pinned)
        for clip_id, partner in partners.items():
            pinned[clip_id] = list(dict.fromkeys([*pinned.get(clip_id, []), partner.clip_id]))
        used = list({clip.clip_id: clip for clip in [*chosen, *partners.values()]}.values())
        checksums = _remembered(used, before) if same_settings else None
        if checksums:
            self._say_absent(f"audio of {name}")
        checksums = checksums or _checked(used, {*before["source_sha256"], *before["second_voice_sha256"]})
        rows = [_row(clip, partners.get(clip.clip_id), checksums) for clip in chosen]
        clips = pl.DataFrame(rows, schema=CLIPS).with_columns(corpus=pl.lit(name), language=pl.lit(corpus.language))
        self._manifest.new_tables[table], self._manifest.checksums[key] = clips, settings
        return clips

    def _recorded(self, key: str, what: str, measure: Callable[[bool], Any]) -> Any:
        known = self._manifest.checksums
        try:
            known[key] = measure(self._download and key not in known)
        except Absent:
            if key not in known:
                raise
            self._say_absent(what)
        return known[key]

    def _say_absent(self, what: str) -> None:
        self._manifest.check_current()
        log.info("Not on this machine: the %s. Using the checksums in data/manifest.", what)


def _check_ids(clips: list[Clip]) -> None:
    first: dict[str, Clip] = {}
    repeats = [clip for clip in clips if first.setdefault(clip.clip_id, clip) is not clip]
    refuse_all(
        [f"{c.where}: '{c.clip_id}' is also at {first[c.clip_id].where}. Give each clip its own id." for c in repeats]
    )


def _remembered(clips: list[Clip], before: pl.DataFrame) -> dict[str, str] | None:
    """The recorded checksums, if the table is here without any of its audio, as after a `git clone`."""
    names = dict(before.select("clip_id", "source_name").rows())
    checksums = dict(before.select("second_voice_id", "second_voice_sha256").rows())
    checksums |= dict(before.select("clip_id", "source_sha256").rows())
    unchanged = (c.clip_id in checksums and names.get(c.clip_id, c.audio.name) == c.audio.name for c in clips)
    return checksums if all(unchanged) and not any(clip.audio.exists() for clip in clips) else None


def _checked(clips: list[Clip], decodable: set[str]) -> dict[str, str]:
    """Hash every file, and decode those that are new, so that all faults show before any engine runs."""
    checksums, problems = {}, []
    for clip in progress(clips, "Checking audio", len(clips)):
        try:
            checksums[clip.clip_id] = file_digest(clip.audio)
            if checksums[clip.clip_id] not in decodable:
                audio.decode(clip.audio)
        except (OSError, ValueError) as error:
            missing = f"no audio at {clip.audio}. Mend the path, set the corpus's root, or remove the row."
            problems.append(f"{clip.where}: {error if isinstance(error, BadInput | PermissionError) else missing}")
    refuse_all(problems)
    return checksums


def _row(clip: Clip, partner: Clip | None, checksums: dict[str, str]) -> dict[str, str | None]:
    return {
        "clip_id": clip.clip_id,
        "reference": clip.reference,
        "speaker": clip.speaker,
        "columns": json.dumps(clip.columns, ensure_ascii=False),
        "source_name": clip.audio.name,
        "source_sha256": checksums[clip.clip_id],
        "second_voice_id": partner.clip_id if partner else None,
        "second_voice_text": partner.reference if partner else None,
        "second_voice_sha256": checksums[partner.clip_id] if partner else None,
    }
