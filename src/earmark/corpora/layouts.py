"""Recognizing the layout of the corpus at a path."""

from pathlib import Path

from earmark import tables
from earmark.corpora.librispeech import transcript_files
from earmark.errors import BadInput


def recognize(path: Path) -> tuple[str, Path]:
    """The corpus's `kind`, and the file or folder that this kind takes as its path."""
    if path.is_file():
        return "table", path
    if not path.is_dir():
        raise BadInput(f"Nothing at {path}. Give a table of audio and text, or a LibriSpeech folder.")
    if transcript_files(path):
        return "librispeech", path
    files = sorted(file for file in path.iterdir() if not file.name.startswith((".", "~$")))
    found = [file for file in files if tables.suffix_of(file) in tables.SUFFIXES]
    if len(found) > 1:
        raise BadInput(f"{path} holds several tables: {', '.join(file.name for file in found)}. Name one of them.")
    if not found:
        raise BadInput(f"{path} holds no known layout. Add a table with the columns audio, text and speaker.")
    return "table", found[0]
