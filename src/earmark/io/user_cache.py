"""The user's cache folder, which all workspaces share."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def cache_folder(name: str) -> Path:
    folder = Path(os.environ.get("EARMARK_CACHE") or user_cache_path("earmark")) / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder
