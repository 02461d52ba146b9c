"""NeMo manifests, which Golos uses: a JSON object on each line, with `audio_filepath`, `text` and `duration`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from earmark import tables
from earmark.corpora.base import Clip, Layout, listing
from earmark.corpora.files import with_audio
from earmark.corpora.table import rows_as_clips
from earmark.errors import BadInput
from earmark.exchange.cells import seconds
from earmark.workspace import Locate

ROLES = {"audio": ["audio_filepath"], "text": ["text"], "speaker": ["speaker", "speaker_id"], "id": ["id"]}


class Nemo(Layout):
    @classmethod
    def recognize(cls, path: Path, language: str) -> dict[str, Any] | None:
        file = listing(path, "*test*manifest*.json*", "*manifest*.json*", "*/manifest.json*", "test/*/manifest.json*")
        if not file and len(found := list(path.glob("*.json*"))) == 1:
            file = found[0]
        if not file or tables.suffix_of(file) not in {".json", ".jsonl"}:
            return None
        first = tables.first_line(file).strip()
        indented = first in {"[", "{"}
        return {"path": file} if '"audio_filepath"' in (tables.read_text(file) if indented else first) else None

    def clips_at(self, path: Path, beside: Locate) -> list[Clip]:
        return with_audio(map(_timed, rows_as_clips(tables.read(path, ROLES))), beside)


def _timed(clip: Clip) -> Clip:
    """Apply the row's `offset` and `duration`. Without an offset, the duration describes the whole file."""
    try:
        offset_s, duration_s = (seconds(clip.columns.get(key)) for key in ("offset", "duration"))
    except BadInput as error:
        return replace(clip, fault=str(error))
    if offset_s is None:
        return replace(clip, stated_s=duration_s)
    return replace(clip, start_s=offset_s, end_s=offset_s + duration_s if duration_s else None)
