"""VoxPopuli as its `get_asr_data` writes it: for each language, `asr_SPLIT.tsv` and `YEAR/ID.ogg`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from earmark import tables
from earmark.corpora.base import Clip, Layout, listing
from earmark.corpora.table import rows_as_clips
from earmark.workspace import Locate

ROLES = {"audio": ["id"], "text": ["raw_text"], "speaker": ["speaker_id"]}


class VoxPopuli(Layout):
    @classmethod
    def recognize(cls, path: Path, language: str) -> dict[str, Any] | None:
        folders = ("", f"{language or '*'}/", f"transcribed_data/{language or '*'}/")
        file = listing(path, *(f"{folder}asr_{split}.tsv" for split in ("test", "dev") for folder in folders))
        fits = file and tables.first_line(file).startswith("id\traw_text\tnormalized_text")
        return {"path": file, "dataset": "voxpopuli"} if fits else None

    def clips_at(self, path: Path, beside: Locate) -> list[Clip]:
        return [
            replace(
                clip,
                clip_id=clip.audio.name,
                audio=beside(f"{clip.audio.name[:4]}/{clip.audio.name}.ogg"),
                reference=clip.reference or clip.columns.get("normalized_text") or "",
                speaker=None if clip.speaker == "none" else clip.speaker,
            )
            for clip in rows_as_clips(tables.read(path, ROLES))
        ]
