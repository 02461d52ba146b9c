"""LJSpeech and its imitations: `metadata.csv` with no header and `ID|text|normalized text` on each line."""

from pathlib import Path
from typing import Any

from earmark import tables
from earmark.corpora.base import Clip, Layout, listing
from earmark.corpora.files import with_audio
from earmark.corpora.table import ROLES
from earmark.errors import BadInput
from earmark.workspace import Locate


class LjSpeech(Layout):
    @classmethod
    def recognize(cls, path: Path, language: str) -> dict[str, Any] | None:
        file = listing(path, "metadata.csv")
        if not file or not tables.stem_of(file).startswith("metadata"):
            return None
        name, *texts = tables.first_line(file).split("|")
        fits = texts and not set(name) & set(",;\t{") and not tables.named_roles([name], ROLES)
        return {"path": file} if fits and tables.named_roles(texts, ROLES) < len(texts) else None

    def clips_at(self, path: Path, beside: Locate) -> list[Clip]:
        # Quotes are part of the text, so this is no CSV.
        lines = enumerate(tables.read_lines(path), start=1)
        rows = {line: [cell.strip() for cell in text.split("|")] for line, text in lines if text.strip()}
        alike = [_alike(*cells[1:]) for cells in rows.values() if len(cells) == 3 and all(cells)]
        if 2 * sum(alike) < len(alike):
            raise BadInput(
                f"{path} does not have LJSpeech's text and normalized text after each id. "
                "Add a first line that names the columns, such as `audio|speaker|text`."
            )
        clips = []
        for line, (name, *texts) in rows.items():
            fault = None if len(texts) in {1, 2} else "this is not `ID|text|normalized text`. Correct the line."
            reference = next(filter(None, texts), "")
            clips.append(Clip("", Path(name), reference, None, f"{path} line {line}", fault=fault))
        return with_audio(clips, beside)


def _alike(text: str, normalized: str) -> bool:
    words, others = (set(tables.plain(each).split("_")) for each in (text, normalized))
    return 2 * len(words & others) >= len(words)
