"""Running git."""

import re
import subprocess
from pathlib import Path

from earmark.errors import BadInput, EarmarkError


def git(folder: Path, *arguments: str) -> str | None:
    """Return the command's output, or None if it fails."""
    try:
        done = subprocess.run(["git", *arguments], cwd=folder, capture_output=True, encoding="utf-8", check=False)
    except FileNotFoundError:
        raise EarmarkError("git is not installed, and DVC needs it. Install git.") from None
    return None if done.returncode else done.stdout.strip()


def commit_of(folder: Path, revision: str) -> str | None:
    """Return the commit of a revision or of a DVC experiment. Like DVC, prefer an experiment that is based on HEAD."""
    if commit := git(folder, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}"):
        return commit
    listed = git(folder, "for-each-ref", "--format=%(objectname) %(refname)", "refs/exps") or ""
    found = re.findall(rf"^(\w+) (refs/exps/(\w\w)/(\w+)/{re.escape(revision)})$", listed, re.MULTILINE)
    head = git(folder, "rev-parse", "HEAD")
    found = [each for each in found if each[2] + each[3] == head] or found
    if len(found) > 1:
        names = ", ".join(each[1] for each in found)
        raise BadInput(f"Several commits have a DVC experiment named '{revision}'. Name one of {names}.")
    return found[0][0] if found else None
