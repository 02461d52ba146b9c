"""Audio files, each with its transcript beside it as `.txt`. SOVA RuDevices has this layout."""

import unicodedata
from dataclasses import replace
from pathlib import Path
from typing import Any

from earmark import tables
from earmark.audio import SUFFIXES
from earmark.corpora.base import Clip, Layout, visible
from earmark.corpora.datasets import named_in
from earmark.corpora.files import audio_under, folded
from earmark.errors import Absent, BadInput
from earmark.workspace import Locate

NOTES = {"readme", "license", "licence"}


class Folder(Layout):
    @classmethod
    def recognize(cls, path: Path, language: str) -> dict[str, Any] | None:
        texts = _texts(path)
        if not any(_key(file, path) in texts for file in audio_under(path)):
            return None
        return {"path": path} | ({"dataset": "sova"} if named_in(path) == "sova" else {})

    def clips_at(self, path: Path, beside: Locate) -> list[Clip]:
        root = beside(".")
        texts, recordings = _texts(path), audio_under(root)
        pairs = [(file, root, file, texts.get(_key(file, root))) for file in recordings]
        paired = {text for *_, text in pairs}
        alone = (text for text in texts.values() if text not in paired and text.stem.lower() not in NOTES)
        pairs += [(text, path, root / text.relative_to(path).with_suffix(".wav"), text) for text in alone]
        if not pairs:
            raise Absent(f"No audio under {root}. Set the corpus's path.")
        return [_clip(file.relative_to(top), audio, text) for file, top, audio, text in pairs]


def _clip(name: Path, audio: Path, text: Path | None) -> Clip:
    clip_id = unicodedata.normalize("NFC", name.with_suffix("").as_posix())
    clip = Clip(clip_id, audio, "", None, str(text or audio), {"folder": clip_id.rpartition("/")[0]})
    if not text:
        return replace(clip, fault=f"it has no transcript. Write one in {audio.stem}.txt.")
    try:
        return replace(clip, reference=" ".join(tables.read_text(text).split()))
    except BadInput as error:
        return replace(clip, fault=str(error).removeprefix(f"{text} "))


def _texts(folder: Path) -> dict[str, Path]:
    return {_key(file, folder): file for file in visible(folder, "**/*.[tT][xX][tT]")}


def _key(file: Path, folder: Path) -> str:
    """Return a key that is the same for `a.wav`, `a.txt` and `a.wav.txt`."""
    name = file.relative_to(folder).with_suffix("")
    return folded((name.with_suffix("") if name.suffix.lower() in SUFFIXES else name).as_posix())
