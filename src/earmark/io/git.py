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
