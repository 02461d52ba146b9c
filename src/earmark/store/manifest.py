"""Checksums of every corpus, noise and model that the workspace has used.

They stand in for sources that a machine lacks, and they pin each clip's second voice.
"""

from pathlib import Path
from typing import Any

import polars as pl

from earmark.records import CLIPS, read_json, read_table, write_json, write_table


class Manifest:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._file = folder / "checksums.json"
        self.checksums: dict[str, Any] = read_json(self._file)["sources"] if self._file.exists() else {}
        self.new_clips: dict[str, pl.DataFrame] = {}

    def clips(self, corpus: str) -> pl.DataFrame:
        path = self._folder / f"{corpus}.parquet"
        return read_table(path) if path.exists() else CLIPS.to_frame()

    def save(self) -> None:
        for corpus, clips in self.new_clips.items():
            write_table(clips, self._folder / f"{corpus}.parquet")
        write_json({"sources": dict(sorted(self.checksums.items()))}, self._file)
