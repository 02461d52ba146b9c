"""Knowing that the report stage has nothing to do, without loading what would do it."""

import json
import os
import shutil
import sys
from contextlib import suppress

from earmark.io.digests import code_digest, digest, file_digest
from earmark.workspace import Workspace

COLOURS = ["TERM", "NO_COLOR", "FORCE_COLOR", "TTY_COMPATIBLE"]
NAME = "reported.json"


def recall(workspace: Workspace) -> str | None:
    """The tables that the last report printed, if all that it read and wrote is as it left it."""
    with suppress(OSError, ValueError, TypeError):
        stamp, printed = json.loads((workspace.state / NAME).read_bytes())
        if _all_here(workspace) and stamp == _stamp(workspace, printed):
            return str(printed)
    return None


def remember(workspace: Workspace, printed: str) -> None:
    if _all_here(workspace):
        (workspace.state / NAME).write_text(json.dumps([_stamp(workspace, printed), printed]))


def _all_here(workspace: Workspace) -> bool:
    """Only asking tells what a server holds."""
    return workspace.root == workspace.home and not os.environ.get("MLFLOW_TRACKING_URI")


def _stamp(workspace: Workspace, printed: str) -> str:
    # A kept result never changes but for its origin, and a shard is named by its checksum.
    kept = [*workspace.history.glob("*/*"), *workspace.state.glob("results/*/*")]
    read = [
        *workspace.scores.glob("*"),
        *workspace.report.glob("*"),
        *workspace.home.glob("mlflow.db*"),
        *(path for path in kept if path.suffix == ".json"),
    ]
    return digest(
        {str(path): file_digest(path) for path in read if path.is_file()},
        sorted(map(str, [*kept, *workspace.audio.glob("*.zip")])),
        [sys.stdout.isatty() and shutil.get_terminal_size(), sys.stdout.encoding.lower()],
        [os.environ.get(name) for name in COLOURS],
        code_digest(),
        printed,
    )
