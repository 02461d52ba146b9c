"""The synthetic corpus that ships in the package."""

from pathlib import Path

from earmark.corpora.base import Clip, Corpus
from earmark.corpora.table import read_clips
from earmark.workspace import Locate

FOLDER = Path(__file__).parent.parent / "presets" / "demo"


class Demo(Corpus):
    def read(self, locate: Locate, *, download: bool) -> list[Clip]:
        return read_clips(FOLDER / "clips.tsv", FOLDER.joinpath)
