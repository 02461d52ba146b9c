"""LibriSpeech: `SPEAKER/CHAPTER/` folders of FLAC files, each with a `.trans.txt`."""

from pathlib import Path
from typing import Any, Literal

from earmark.corpora.base import Clip, Corpus, Language
from earmark.errors import Absent, BadInput
from earmark.io.downloads import Archive
from earmark.tables import read_lines
from earmark.workspace import Locate

SHA256 = {
    "test-clean": "39fde525e59672dc6d1551919b1478f724438a95aa55f874b576be21967e6c23",
    "test-other": "d09c181bba5cf717b3dee7d4d592af11a3ee3a09e08ae025c5506f6ebe961c29",
    "dev-clean": "76f87d090650617fca0cac8f88b9416e0ebf80350acb97b343a85fa903728ab3",
}


class LibriSpeech(Corpus):
    language: Language = "en"
    path: str | None = None
    subset: Literal["test-clean", "test-other", "dev-clean"] = "test-clean"

    @classmethod
    def recognize(cls, path: Path, language: str) -> dict[str, Any] | None:
        return {"path": path, "dataset": "librispeech"} if path.is_dir() and _transcripts(path) else None

    def read(self, locate: Locate, *, download: bool) -> list[Clip]:
        if self.path:
            folder = locate(self.path)
        else:
            url = f"https://www.openslr.org/resources/12/{self.subset}.tar.gz"
            remedy = "To use a copy that you have, set corpora.librispeech.path to its folder."
            folder = Archive(url, f"sha256:{SHA256[self.subset]}", remedy).unpacked(download=download)
        files = _transcripts(folder)
        if not files:
            raise Absent(f"No LibriSpeech transcripts (*.trans.txt) under {folder}. Set the corpus's path.")
        subsets = {file.parents[2] for file in files}
        if len(subsets) > 1:
            # A whole download also holds the training sets, which must not slip into a test.
            files = [file for file in files if file.parents[2].name == self.subset]
        if not files:
            raise BadInput(f"{folder} holds several subsets, and no {self.subset}. Set the path to one of them.")
        return [clip for file in files for clip in _chapter(file)]


def _transcripts(folder: Path) -> list[Path]:
    return sorted(file for file in folder.absolute().rglob("*.trans.txt") if not file.name.startswith("."))


def _chapter(file: Path) -> list[Clip]:
    clips = []
    for line, text in enumerate(read_lines(file), start=1):
        if text.strip():
            clip_id, *reference = text.strip().split(maxsplit=1)
            audio = file.parent / f"{clip_id}.flac"
            clips.append(Clip(clip_id, audio, "".join(reference), clip_id.partition("-")[0], f"{file} line {line}"))
    return clips
