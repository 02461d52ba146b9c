"""Writing a new workspace."""

import os
import re
from pathlib import Path

from earmark.errors import BadInput
from earmark.io.git import git
from earmark.workspace import Workspace

TEMPLATE = Path(__file__).parent.parent / "template"


def template_files() -> dict[Path, bytes]:
    """Return a new workspace's files. They are packaged as `dot-*` and `*.in`, so that git and DVC ignore them."""
    return {
        Path(file.relative_to(TEMPLATE).as_posix().replace("dot-", ".").removesuffix(".in")): file.read_bytes()
        for file in sorted(TEMPLATE.rglob("*.in"))
    }


def init(folder: Path) -> bool:
    """Write a workspace, and return whether its first commit was made. Inside a repository it joins that one."""
    files = template_files()
    # Refuse existing files at the pipeline's outputs too, since it would overwrite them.
    outputs = sorted(set(re.findall(r"- (data/[\w.]+)", files[Path("dvc.yaml")].decode())))
    ours = [*(name.as_posix() for name in files if name.name != ".gitignore"), *outputs]
    if taken := [name for name in ours if (folder / name).exists()]:
        raise BadInput(f"{folder} already holds {', '.join(taken)}. Choose another folder.")
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with (folder / name).open("ab") as file:
            file.write(b"\n" + content if file.tell() else content)
    if git(folder, "rev-parse", "--git-dir") and not git(folder, "check-ignore", "dvc.yaml"):
        return False
    git(folder, "init")
    git(folder, "add", *map(str, files))
    return git(folder, "commit", "--message", "Start an Earmark workspace") is not None


def written(path: Path, workspace: Workspace) -> str:
    """Return a path as a study's file should hold it: relative where possible, so that it works in another clone."""
    inside = path.absolute().is_relative_to(workspace.root)
    return (Path(os.path.relpath(path, workspace.root)) if inside or not path.is_absolute() else path).as_posix()
