"""Writing a report's files, and knowing when they need not be written again."""

from collections.abc import Iterable
from pathlib import Path

from earmark.errors import BadInput
from earmark.io.digests import code_digest, digest, file_digest
from earmark.io.files import replacing
from earmark.io.json_files import read_json, write_json
from earmark.views.report.document import Document
from earmark.views.report.spreadsheets import spreadsheets

PAGE, STAMP = "report.html", "checksums.json"
COMMAND = "earmark report"


def write(document: Document, folder: Path, command: str, audio: Path | None, inputs: str | None = None) -> None:
    files: dict[str, Iterable[bytes]] = {
        **spreadsheets(document.subject),
        PAGE: [document.html(command, audio).encode()],
        "report.md": [document.markdown(command).encode()],
    }
    for name, content in files.items():
        with replacing(folder / name) as scratch, scratch.open("wb") as file:
            file.writelines(content)
    write_json({"inputs": inputs, "files": {name: file_digest(folder / name) for name in files}}, folder / STAMP)


def refresh(document: Document, folder: Path, scores: Path, audio: Path) -> None:
    """Write the report of a workspace's scores, unless it is there."""
    # A shard is named by its checksum.
    shards = sorted(path.name for path in audio.glob("*.zip"))
    inputs = digest([file_digest(path) for path in sorted(scores.iterdir())], shards, code_digest())
    if not _holds(folder, inputs):
        write(document, folder, COMMAND, audio, inputs)


def _holds(folder: Path, inputs: str) -> bool:
    try:
        stamp = read_json(folder / STAMP)
        return stamp["inputs"] == inputs and all(file_digest(folder / n) == sha for n, sha in stamp["files"].items())
    except (OSError, BadInput, KeyError):
        return False
