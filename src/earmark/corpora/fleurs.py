"""FLEURS: for each locale, `SPLIT.tsv` with no header, and `audio/SPLIT/` or `audio/SPLIT.tar.gz`."""

import re
from pathlib import Path
from typing import Any

from earmark import tables
from earmark.corpora.base import Clip, Layout, listing
from earmark.io.downloads import extracted, unpack
from earmark.tables.delimited import unquote
from earmark.workspace import Locate

# The sentence's id, the file, the raw text, the normalized text, its letters, the samples and the gender.
ROW = re.compile(r"(\d+)\t([^\t/\\]+\.wav)\t([^\t]*)\t([^\t]*)\t[^\t]*\t(\d{1,15})\t(\w*)\s*")
RATE_HZ = 16_000


class Fleurs(Layout):
    @classmethod
    def recognize(cls, path: Path, language: str) -> dict[str, Any] | None:
        folders = ("", f"{language or '*'}_*/", f"data/{language or '*'}_*/")
        file = listing(path, *(f"{folder}{split}.tsv" for split in ("test", "dev") for folder in folders))
        return {"path": file, "dataset": "fleurs"} if file and ROW.fullmatch(tables.first_line(file)) else None

    def clips_at(self, path: Path, beside: Locate) -> list[Clip]:
        split = tables.stem_of(path)
        folder, archive = beside(f"audio/{split}"), beside(f"audio/{split}.tar.gz")
        if not folder.is_dir() and beside(split).is_dir():
            folder = beside(split)
        elif not folder.is_dir() and archive.is_file():
            folder = extracted(archive, unpack) / split
        clips = []
        for line, text in enumerate(tables.read_lines(path), start=1):
            where = f"{path} line {line}"
            if row := ROW.fullmatch(text):
                sentence, name, raw, normalized, samples, gender = row.groups()
                columns: dict[str, str | None] = {"sentence_id": sentence, "normalized": normalized, "gender": gender}
                stated_s = int(samples) / RATE_HZ
                clips.append(Clip(name[:-4], folder / name, unquote(raw), None, where, columns, stated_s=stated_s))
            elif text.strip():
                fault = "these are not the seven cells of FLEURS. Download the file again."
                clips.append(Clip(f"line-{line}", folder, "", None, where, fault=fault))
        return clips
