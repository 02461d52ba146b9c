"""Writing a report's files."""

from collections.abc import Iterable
from pathlib import Path

from earmark.io.files import replacing
from earmark.views.report.document import Document
from earmark.views.report.spreadsheets import spreadsheets

PAGE = "report.html"
COMMAND = "earmark report"


def write(document: Document, folder: Path, command: str, audio: Path | None) -> None:
    files: dict[str, Iterable[bytes]] = {
        **spreadsheets(document),
        PAGE: [document.html(command, audio).encode()],
        "report.md": [document.markdown(command).encode()],
    }
    for name, content in files.items():
        with replacing(folder / name) as scratch, scratch.open("wb") as file:
            file.writelines(content)
