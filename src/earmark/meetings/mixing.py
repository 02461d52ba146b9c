"""Meetings built from the clips of single speakers, so that who speaks when is known to the sample."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any, Self

import numpy as np
import soundfile
from pydantic import Field, model_validator

from earmark.audio import RATE_HZ, SILENCE_RMS, Samples, to_pcm
from earmark.conditions.mixing import at_level, level
from earmark.corpora.base import Clip, Corpus
from earmark.corpora.checks import Checker
from earmark.corpora.selection import eligible, select
from earmark.errors import Absent, BadInput
from earmark.io import file_states
from earmark.io.digests import digest, seed_from
from earmark.io.files import replacing
from earmark.io.json_files import read_json, write_json
from earmark.meetings.base import BUILT, Measured
from earmark.meetings.truth import length_s, overlaps
from earmark.settings import build
from earmark.turns import Turn, text_of
from earmark.workspace import Locate

log = logging.getLogger(__name__)

# Raise this when the same clips start to give different audio.
REVISION = 1
LEVEL = 10 ** (-26 / 20)
FRAME = RATE_HZ // 100
FLOOR = 10 ** (-35 / 20)  # of the loudest frame
PAUSE = (RATE_HZ // 5, RATE_HZ * 3 // 5)
MARGIN = RATE_HZ // 2


class MixedMeetings(Measured):
    source: dict[str, Any]  # the settings of any corpus that names its speakers
    meetings: int = Field(default=6, ge=1)
    speakers: int = Field(default=3, ge=2)  # in each meeting
    turns: int = Field(default=6, ge=2)
    overlap: float = Field(default=0.1, ge=0, le=0.5)  # the share of the speech in which two people speak
    seed: int = Field(default=0, ge=0)

    @model_validator(mode="after")
    def _can_be_built(self) -> Self:
        if self.turns < self.speakers:
            raise ValueError(f"{self.speakers} speakers need as many turns. Raise `turns`.")
        if self._source().MEASUREMENT or self._source().language != self.language:
            raise ValueError(f"The source must hold clips of single speakers in '{self.language}'. Choose another.")
        return self

    def _source(self) -> Corpus:
        source: Corpus = build("corpora", {"language": self.language} | self.source, "source")
        return source

    def read(self, locate: Locate, *, download: bool) -> list[Clip]:
        source = self._source()
        pool = eligible(source.read(locate, download=download), source)
        if pool and not any(clip.audio.exists() for clip in pool):
            raise Absent(f"No audio at {pool[0].audio}. Set the source's path.")
        Checker(set()).check(pool, [])
        own = (clip for clip in pool if clip.language in {None, self.language})
        spoken = [clip for clip in own if clip.speaker and (clip.reference or "").strip()]
        casts = list(self._casts(select(spoken, source.clips, self.seed)))
        self.check(str(clip.speaker) for cast in casts for clip in cast)
        missing = [clip for cast in casts for clip in cast if not clip.audio.is_file()]
        Checker(set()).check(missing, missing)
        return [self._meeting(number, cast, locate(BUILT)) for number, cast in enumerate(casts, start=1)]

    def _casts(self, pool: list[Clip]) -> Iterator[list[Clip]]:
        """Yield the clips of each meeting. No clip is reused, so that the meetings stay independent samples."""
        left: dict[str | None, list[Clip]] = defaultdict(list)
        for clip in sorted(pool, key=lambda clip: digest(self.seed, clip.clip_id)):
            left[clip.speaker].append(clip)
        for number in range(self.meetings):
            people = sorted(left, key=lambda name: (-len(left[name]), digest(self.seed, number, name)))[: self.speakers]
            try:
                yield [left[people[turn % self.speakers]].pop() for turn in range(self.turns)]
            except IndexError:
                raise BadInput(
                    f"The source's {len(pool)} clips with a text and a speaker make {number} meetings of "
                    f"{self.speakers} speakers and {self.turns} turns, not {self.meetings}. Lower one of these."
                ) from None

    def _meeting(self, number: int, cast: list[Clip], built: Path) -> Clip:
        checksums = [clip.checksum(file_states.checksum(clip.audio)) for clip in cast]
        name, key = f"meeting-{number:03}", digest(REVISION, self.seed, self.overlap, checksums)[:32]
        sound, placing = built / f"{key}.wav", built / f"{key}.json"
        if not (sound.exists() and placing.exists()):
            parts = list(map(_trimmed, cast))
            rng = np.random.default_rng(seed_from(self.seed, checksums))
            starts = placed(list(map(len, parts)), self.overlap, rng)
            mixture = np.zeros(starts[-1] + len(parts[-1]) + MARGIN)
            for start, part in zip(starts, parts, strict=True):
                mixture[start : start + len(part)] += part
            with replacing(sound) as scratch:
                soundfile.write(scratch, to_pcm(mixture), RATE_HZ, format="WAV")
            write_json({"spans": [(at, at + len(part)) for at, part in zip(starts, parts, strict=True)]}, placing)
        spans = read_json(placing)["spans"]
        words = [
            Turn(str(clip.speaker), start / RATE_HZ, end / RATE_HZ, clip.reference or "")
            for clip, (start, end) in zip(cast, spans, strict=True)
        ]
        share = length_s(overlaps(words)) / length_s(turn[1:3] for turn in words)
        if share < self.overlap - 0.005:
            log.warning("%s has an overlap of only %.2f: its turns differ too much in length for more.", name, share)
        speech = [turn._replace(text=None) for turn in words]
        truth = self.truth(origin="mixed", duration_s=(spans[-1][1] + MARGIN) / RATE_HZ, speech=speech, words=words)
        return Clip(name, sound, text_of(words), None, name, truth=truth.model_dump_json())


def placed(lengths: list[int], overlap: float, rng: np.random.Generator) -> list[int]:
    """Return where each turn starts. A neighbour covers at most half of a turn, so three never speak at once."""
    wanted = round(sum(lengths) * overlap / (1 + overlap))
    room = [min(pair) // 2 for pair in pairwise(lengths)]
    pauses = rng.integers(*PAUSE, len(room))
    for change in rng.permutation(len(room)):
        if taken := min(wanted, room[change]):
            pauses[change], wanted = -taken, wanted - taken
    return [MARGIN, *(MARGIN + np.cumsum(lengths[:-1] + pauses)).tolist()]


def _trimmed(clip: Clip) -> Samples:
    """Return the clip trimmed to its first and last sound, and scaled to the common level."""
    samples = clip.samples(RATE_HZ)
    if len(samples) < FRAME or level(samples) < SILENCE_RMS:
        raise BadInput(f"{clip.where}: {clip.audio} is silent. List '{clip.clip_id}' in the source's `exclude`.")
    frames = samples[: len(samples) // FRAME * FRAME].reshape(-1, FRAME).std(axis=1)
    loud = np.flatnonzero(frames >= FLOOR * frames.max())
    return at_level(samples[loud[0] * FRAME : (loud[-1] + 1) * FRAME], LEVEL)
