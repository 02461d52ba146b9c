"""Lhotse manifests: supervisions with their recordings beside them, or cuts. Each supervision is a clip."""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, NonNegativeInt, ValidationError

from earmark import tables
from earmark.corpora.base import Clip, Layout, listing
from earmark.corpora.commands import REFUSAL, decoded_by
from earmark.corpora.files import with_audio
from earmark.errors import BadInput
from earmark.schemas import speaker_key
from earmark.workspace import Locate

LISTS = [f"*{kind}*{split}.json*" for split in ("test*", "") for kind in ("supervisions", "cuts")]


class _Record(BaseModel):
    model_config = ConfigDict(extra="allow", allow_inf_nan=False, coerce_numbers_to_str=True)
    id: str


class _Source(BaseModel):
    type: str
    channels: list[int]
    source: str


class _Recording(_Record):
    sources: list[_Source]
    transforms: list[Any] | None = None


class _Supervision(_Record):
    recording_id: str
    start: float
    duration: float
    channel: NonNegativeInt | list[NonNegativeInt] = 0
    text: str | None = None
    speaker: str | None = None
    custom: dict[str, Any] | None = None


class _Cut(_Record):
    start: float
    duration: float
    supervisions: list[_Supervision]
    recording: _Recording


class Lhotse(Layout):
    @classmethod
    def recognize(cls, path: Path, language: str) -> dict[str, Any] | None:
        file = listing(path, *LISTS)
        if not file or tables.suffix_of(file) not in {".json", ".jsonl"}:
            return None
        first = tables.first_line(file)
        if '"sources"' in first and (other := _sibling(file, "recordings", "supervisions")).exists():
            return {"path": other}
        fits = '"supervisions"' in first or all(f'"{key}"' in first for key in ("recording_id", "start", "duration"))
        return {"path": file} if fits or (first.strip() == "[" and any(map(file.match, LISTS))) else None

    def clips_at(self, path: Path, beside: Locate) -> list[Clip]:
        records = list(tables.json_records(path, tables.read_lines(path)))
        recordings = _recordings(path) if any("recording_id" in record for _, record in records) else {}
        clips: list[Clip] = []
        for line, record in records:
            where = f"{path} line {line}"
            try:
                if "recording_id" in record:
                    part = _Supervision.model_validate(record)
                    clips.append(_clip(part, recordings.get(part.recording_id), where))
                else:
                    clips += _cut_clips(_Cut.model_validate(record), where)
            except ValidationError as error:
                fault = f"{_reason(error)}. Give supervisions, or cuts that hold a recording and are not mixed."
                clips.append(Clip(str(record.get("id", "")), Path(), "", None, where, fault=fault))
        return with_audio(clips, beside, upward=not self.root)


def _sibling(path: Path, own: str, other: str) -> Path:
    return path.with_name(path.name.replace(own, other))


def _recordings(supervisions: Path) -> dict[str, _Recording]:
    path = _sibling(supervisions, "supervisions", "recordings")
    if path == supervisions or not path.exists():
        name = "recordings manifest" if path == supervisions else path.name
        raise BadInput(f"{supervisions} names no audio, and no {name} lies beside it. Put it there, or give cuts.")
    recordings = {}
    for line, record in tables.json_records(path, tables.read_lines(path)):
        try:
            recording = _Recording.model_validate(record)
        except ValidationError as error:
            raise BadInput(f"{path} line {line}: {_reason(error)}. Write the manifest again with Lhotse.") from None
        recordings[recording.id] = recording
    return recordings


def _reason(error: ValidationError) -> str:
    problem = error.errors()[0]
    return f"{'.'.join(map(str, problem['loc']))}: {problem['msg'].lower()}"


def _cut_clips(cut: _Cut, where: str) -> Iterator[Clip]:
    if not cut.supervisions:
        yield Clip(cut.id, Path(), "", None, where, fault="the cut has no supervision. Add one.")
    for part in cut.supervisions:
        # Times count from the cut's start, and may reach outside it.
        yield _clip(part.model_copy(update={"start": round(cut.start + part.start, 6)}), cut.recording, where)


def _clip(part: _Supervision, recording: _Recording | None, where: str) -> Clip:
    further = (part.model_extra or {}) | (part.custom or {})
    columns = {
        k: v if v is None or isinstance(v, str) else json.dumps(v, ensure_ascii=False) for k, v in further.items()
    }
    clip = Clip(part.id, Path(), part.text, speaker_key(part.speaker) or None, where, columns)
    if recording is None:
        return replace(clip, fault=f"there is no recording '{part.recording_id}'. Add it to the recordings.")
    channels = part.channel if isinstance(part.channel, list) else [part.channel]
    source = next((source for source in recording.sources if channels and set(channels) <= set(source.channels)), None)
    if source is None or 1 < len(channels) < len(source.channels):
        return replace(clip, fault=f"no one file of '{recording.id}' is the channels {channels}. Choose one channel.")
    decoded = decoded_by(source.source) if source.type == "command" else (Path(source.source), None)
    if not decoded:
        return replace(clip, fault=f"the source of '{recording.id}' {REFUSAL}")
    if source.type not in {"file", "command"} or recording.transforms:
        return replace(clip, fault=f"'{recording.id}' is not a plain file. Save its audio with Lhotse's save_audios.")
    return replace(
        clip,
        audio=decoded[0],
        channel=source.channels.index(channels[0]) + 1 if len(channels) < len(source.channels) else decoded[1],
        start_s=max(part.start, 0),
        end_s=round(part.start + part.duration, 6),
    )
