"""A Kaldi data directory: `wav.scp` and `text`, and optionally `segments`, `spk2gender` and `utt2*` files."""

from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from earmark import tables
from earmark.corpora.base import Clip, Layout
from earmark.corpora.commands import REFUSAL, decoded_by
from earmark.corpora.files import with_audio
from earmark.errors import BadInput, refuse_all
from earmark.exchange.cells import seconds
from earmark.schemas import speaker_key
from earmark.workspace import Locate


class Line(NamedTuple):
    where: str
    key: str
    value: str


class Kaldi(Layout):
    @classmethod
    def recognize(cls, path: Path, language: str) -> dict[str, Any] | None:
        is_part = path.is_file() and (path.name == "wav.scp" or not path.suffix)
        folder = path.parent if is_part else path
        return {"path": folder} if (folder / "wav.scp").is_file() else None

    def clips_at(self, path: Path, beside: Locate) -> list[Clip]:
        recordings, segments, speakers, genders = (
            _by_key(path / name) for name in ("wav.scp", "segments", "utt2spk", "spk2gender")
        )
        further = {file.name[4:]: _by_key(file) for file in sorted(path.glob("utt2*")) if file.name != "utt2spk"}
        texts = _lines(path / "text")
        written = {line.key for line in texts}
        untranscribed = [
            (line.where, key, None) for key, line in (segments or recordings).items() if key not in written
        ]
        clips = []
        for where, key, text in [*texts, *untranscribed]:
            speaker = speakers[key].value if key in speakers else None
            columns: dict[str, str | None] = {name: by[key].value for name, by in further.items() if key in by}
            columns |= {"gender": genders[speaker].value} if speaker in genders else {}
            clip = Clip(key, Path(), text, speaker_key(speaker) or None, where, columns)
            try:
                clips.append(_with_recording(clip, recordings, segments))
            except BadInput as error:
                clips.append(replace(clip, fault=str(error)))
        return with_audio(clips, beside, upward=not self.root)


def _with_recording(clip: Clip, recordings: dict[str, Line], segments: dict[str, Line]) -> Clip:
    name = clip.clip_id
    if segments:
        fields = segments[name].value.split() if name in segments else []
        if len(fields) not in {3, 4}:
            raise BadInput(f"segments has no line `{name} RECORDING START END`. Add or correct it.")
        name, start, end, *channel = fields
        if channel and not (channel[0].isdecimal() and len(channel[0]) <= 3):
            raise BadInput(f"segments gives '{channel[0]}' as its channel. Write 0 or 1.")
        end_s = None if end in {"-1", "-1.0"} else seconds(end)
        clip = replace(clip, start_s=seconds(start) or 0, end_s=end_s, channel=int(channel[0]) + 1 if channel else None)
    if name not in recordings:
        raise BadInput(f"wav.scp has no recording '{name}'. Add it.")
    where, _, source = recordings[name]
    if source.endswith("|") or source.startswith("|"):
        if not (decoded := decoded_by(source)):
            raise BadInput(f"{where} {REFUSAL}")
        return replace(clip, audio=decoded[0], channel=decoded[1] or clip.channel)
    if ".ark:" in source:
        raise BadInput(f"{where} points into a Kaldi archive. Write the audio to a file with wav-copy, and name it.")
    return replace(clip, audio=Path(source))


def _lines(path: Path) -> list[Line]:
    fields = ((number, line.split(maxsplit=1)) for number, line in enumerate(tables.read_lines(path), start=1))
    return [Line(f"{path} line {number}", cells[0], "".join(cells[1:]).strip()) for number, cells in fields if cells]


def _by_key(path: Path) -> dict[str, Line]:
    if not path.is_file():
        return {}
    first: dict[str, Line] = {}
    repeats = [line for line in _lines(path) if first.setdefault(line.key, line) != line]
    refuse_all([f"{line.where}: '{line.key}' is also at {first[line.key].where}. Keep one." for line in repeats])
    return first
