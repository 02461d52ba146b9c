"""The version of the stored formats."""

from pathlib import Path

from earmark.errors import BadInput

FORMAT_VERSION = 2


def check_version(version: int, path: Path) -> None:
    if version > FORMAT_VERSION:
        raise BadInput(f"{path} has format {version}; this Earmark reads up to {FORMAT_VERSION}. Upgrade Earmark.")
