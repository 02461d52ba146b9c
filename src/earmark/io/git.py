"""Running git."""

import subprocess
from pathlib import Path

from earmark.errors import EarmarkError


def git(folder: Path, *arguments: str) -> str | None:
    """Return the command's output, or None if it fails."""
    try:
        done = subprocess.run(["git", *arguments], cwd=folder, capture_output=True, encoding="utf-8", check=False)
    except FileNotFoundError:
        raise EarmarkError("git is not installed, and DVC needs it. Install git.") from None
    return None if done.returncode else done.stdout.strip()


def git_state(folder: Path) -> tuple[str, str] | None:
    """Return the commit, and "true" or "false" for whether anything has changed since."""
    if not (commit := git(folder, "rev-parse", "HEAD")):
        return None
    # What the pipeline itself writes is no change to the code or the config.
    changes = git(folder, "status", "--porcelain", "--", ".", ":!dvc.lock", ":!data")
    return commit, "true" if changes else "false"
