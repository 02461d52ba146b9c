"""Recordings with references that say who spoke when, or with one channel for each party."""

import logging
import unicodedata
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from earmark import audio, tables
from earmark.corpora.base import Clip, Layout, visible
from earmark.corpora.files import audio_under, folded
from earmark.errors import Absent, BadInput
from earmark.exchange import documents, subtitles
from earmark.io.digests import digest
from earmark.meetings import channels, formats
from earmark.meetings.base import BUILT, Measured, can_measure
from earmark.meetings.formats import Line
from earmark.meetings.truth import SPARE_S, Span, Truth, gaps, merged, said_within
from earmark.turns import Turn, in_order, text_of
from earmark.workspace import Locate

log = logging.getLogger(__name__)

# The reference lines of one recording, keyed by their role: "speech", "words", "noises" or "uem".
LinesByRole = dict[str, list[Line]]


@dataclass(frozen=True)
class Meeting(Clip):
    """A clip whose unscored parts are silenced, since words there could not be removed from a text without times."""

    silenced: tuple[Span, ...] = ()

    def samples(self, rate_hz: int) -> audio.Samples:
        samples = super().samples(rate_hz)
        for start_s, end_s in self.silenced:
            samples[round(start_s * rate_hz) : round(end_s * rate_hz)] = 0
        return samples

    def checksum(self, file_sha256: str) -> str:
        whole = super().checksum(file_sha256)
        return digest(whole, self.silenced) if self.silenced else whole


class Meetings(Measured, Layout):
    parties: Literal["speakers", "channels"] = "speakers"

    @classmethod
    def recognize(cls, path: Path, language: str) -> dict[str, Any] | None:
        recordings = _recordings(path if path.is_dir() else path.parent)
        if any(map(formats.is_for_meetings, _files(path))):
            return {"path": path} if recordings and recordings.keys() & _references(path, recordings).keys() else None
        voiced = _all_voiced(path, recordings)
        if voiced and path.is_dir() and not can_measure():
            log.warning("The subtitles name speakers. To score those too, run `pip install 'earmark[meetings]'` first.")
            return None
        return {"path": path} if voiced else None

    def read(self, locate: Locate, *, download: bool) -> list[Clip]:
        clips = super().read(locate, download=download)
        clips = [clip if clip.truth or clip.fault else self._detected(clip, locate(BUILT)) for clip in clips]
        truths = {clip.clip_id: Truth.model_validate_json(clip.truth) for clip in clips if clip.truth}
        if len(truths) == len(clips):
            self.check(turn.speaker for truth in truths.values() for turn in truth.speech)
        if any(truth.words is not None for clip_id, truth in truths.items() if clip_id not in self.exclude):
            fault = "other meetings have words, and this one has none. Add its STM, or make it a corpus of its own."
            bare = {clip_id for clip_id, truth in truths.items() if truth.words is None}
            clips = [replace(clip, fault=fault) if clip.clip_id in bare else clip for clip in clips]
        return clips

    def clips_at(self, path: Path, beside: Locate) -> list[Clip]:
        root = beside(".")
        recordings = _recordings(root)
        references = _references(path, recordings)
        if not recordings:
            raise Absent(f"No audio under {root}. Set the corpus's path or root.")
        files = sorted({file for found in recordings.values() for file in found})
        if not references and self.parties == "channels":
            names = (unicodedata.normalize("NFC", file.relative_to(root).with_suffix("").as_posix()) for file in files)
            return [Clip(name, file, "", None, str(file)) for name, file in zip(names, files, strict=True)]
        if not references:
            raise BadInput(f"{path} does not say who spoke when. Add RTTM, STM or WebVTT, or set `parties: channels`.")
        clips = [self._meeting(by_role, recordings.get(name, []), root) for name, by_role in sorted(references.items())]
        if spare := sorted(set(files) - {clip.audio for clip in clips}):
            log.warning("%d recordings have no reference and are left out, such as %s.", len(spare), spare[0])
        return clips

    def _meeting(self, by_role: LinesByRole, files: list[Path], root: Path) -> Clip:
        lines = [*by_role.get("speech", []), *by_role.get("words", [])]
        name = unicodedata.normalize("NFC", lines[0].recording)
        clip = Meeting(name, files[0] if files else root / f"{name}.wav", "", None, lines[0].where)
        try:
            if len(files) != 1:
                found = " and ".join(map(str, files[:2])) or f"no audio under {root}"
                raise BadInput(f"{found} would be {name}. Keep one recording of that name.")
            if self.channel and len({line.channel for line in lines}) > 1:
                raise BadInput("it has turns on several channels, and only one would be heard. Remove `channel`.")
            duration_s = audio.info(clip.audio).duration_s
        except BadInput as error:
            return replace(clip, fault=str(error))
        if late := next((line for line in by_role.get("uem", lines) if line.turn.end_s > duration_s + SPARE_S), None):
            fault = f"it ends at {late.turn.end_s:g} s, and {clip.audio} at {duration_s:.2f} s. Give times in seconds."
            return replace(clip, where=late.where, fault=fault)
        unscored = [line.turn[1:3] for line in lines if line.ignored]
        if "uem" in by_role:
            unscored += gaps((line.turn[1:3] for line in by_role["uem"]), duration_s)
        uem = gaps(unscored, duration_s)
        if not uem:
            return replace(clip, fault="none of it is to be scored. Correct its UEM.")
        speech, words = self._turns(by_role.get("speech") or by_role["words"]), self._turns(by_role.get("words", []))
        # A UEM's end is often the recording's, rounded.
        partial = any(end_s - start_s > 0.01 for start_s, end_s in gaps(uem, duration_s))
        words = said_within(words, uem) if partial else words
        truth = self.truth(
            origin="annotated",
            duration_s=duration_s,
            speech=[turn._replace(text=None) for turn in speech],
            words=words if "words" in by_role else None,
            uem=uem if partial else None,
            noises=merged(line.turn[1:3] for line in by_role.get("noises", [])),
        )
        clip = replace(clip, reference=text_of(words), truth=truth.model_dump_json())
        return replace(clip, end_s=uem[-1][1], silenced=tuple(gaps(uem, uem[-1][1]))) if partial else clip

    def _turns(self, lines: list[Line]) -> list[Turn]:
        """Return the spoken turns, fully sorted so that the order of a file's lines changes no score."""
        named = (
            line.turn._replace(speaker=channels.party(line.channel)) if self.parties == "channels" else line.turn
            for line in lines
            if line.spoken
        )
        return in_order(sorted(named, key=lambda turn: (turn.end_s, turn.speaker)))

    def _detected(self, clip: Clip, built: Path) -> Clip:
        try:
            duration_s, count = audio.info(clip.audio)
            if count < 2 or self.channel:
                raise BadInput("only one channel would be heard. Give a channel for each party, and no `channel`.")
            speech = channels.detected(clip.audio, built)
        except BadInput as error:
            return replace(clip, fault=str(error))
        truth = self.truth(origin="detected", duration_s=duration_s, speech=speech, words=None)
        return replace(clip, truth=truth.model_dump_json())


def _recordings(root: Path) -> dict[str, list[Path]]:
    """Return the audio files by name. AMI's `ES2003a.Mix-Headset.wav` is also `ES2003a`, unless another file is."""
    exact, short = defaultdict(list), defaultdict(list)
    for file in audio_under(root):
        exact[folded(file.stem)].append(file)
        short[folded(file.name.partition(".")[0])].append(file)
    return dict(short | exact)


def _files(path: Path) -> list[Path]:
    """Return the files in a folder, or one file and its siblings of the same name."""
    if path.is_dir():
        return list(visible(path, "**/*"))
    return [file for file in visible(path.parent, "*") if formats.name_of(file) == formats.name_of(path)]


def _all_voiced(path: Path, recordings: dict[str, list[Path]]) -> bool:
    """Return whether every recording has only a WebVTT with voices that fits it, and one has several voices."""
    files = [file for file in _files(path) if tables.suffix_of(file) in documents.SUFFIXES]
    named = {file: recordings[name][0] for file in files if (name := folded(formats.name_of(file))) in recordings}
    if set(named.values()) != {file for own in recordings.values() for file in own}:
        return False
    voices = []
    for file, recording in named.items():
        try:
            voiced = tables.suffix_of(file) == ".vtt" and subtitles.VOICE.search(tables.read_text(file))
            timed = formats.read(file, "reference") if voiced else None
            if not timed or max(line.turn.end_s for line in timed.lines) > audio.info(recording).duration_s + SPARE_S:
                return False
        except BadInput:
            return False
        voices.append({line.turn.speaker for line in timed.lines})
    return any(len(own) > 1 for own in voices)


def _references(path: Path, recordings: dict[str, list[Path]]) -> dict[str, LinesByRole]:
    """Read the references at a path, keyed by recording."""
    read = {file: timed for file in _files(path) if (timed := formats.read(file, "reference"))}
    found: dict[str, LinesByRole] = defaultdict(dict)
    # Subtitles and the like count only for a recording whose words no file made for meetings gives.
    worded = {
        folded(line.recording)
        for kind, lines, *_ in read.values()
        if kind != "document"
        for line in lines
        if line.turn.text
    }
    for file, (kind, lines, noises, _) in read.items():
        if kind == "document":
            lines = [line for line in lines if (name := folded(line.recording)) in recordings and name not in worded]
        elif not lines:
            raise BadInput(f"{file} holds no segment. Export it again, or remove it.")
        timed_only = kind == "rttm" or any(line.turn.text is None for line in lines)
        role = "uem" if kind == "uem" else "speech" if timed_only else "words"
        own = defaultdict(list)
        for line in lines:
            own[folded(line.recording)].append(line)
        for name, listed in own.items():
            if (earlier := found[name].setdefault(role, listed)) is not listed:
                raise BadInput(
                    f"{listed[0].where}: {listed[0].recording} is also at {earlier[0].where}. "
                    "Keep one reference, and move hypotheses out of the corpus's folder."
                )
        for line in noises:
            found[folded(line.recording)].setdefault("noises", []).append(line)
    meetings = {name: by_role for name, by_role in found.items() if by_role.keys() != {"uem"}}
    if len(meetings) < len(found) and (bare := [name for name, by_role in meetings.items() if "uem" not in by_role]):
        stray = next(by_role["uem"][0] for name, by_role in found.items() if name not in meetings)
        raise BadInput(
            f"{stray.where}: no reference names {stray.recording}, and {bare[0]} has no UEM. Correct the name."
        )
    return meetings
