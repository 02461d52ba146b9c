"""Writing a new workspace."""

import os
import re
import shlex
from pathlib import Path

from earmark.errors import BadInput
from earmark.io.git import git
from earmark.workspace import Workspace, project_of

TEMPLATE = Path(__file__).parent.parent / "template"
# What git must not ignore in a workspace, each with an example. Many repositories ignore every folder named data.
VERSIONED = {
    "/data/": "data/.gitignore",
    "/data/answers/**/*.dvc": "data/answers/study/answers.parquet.dvc",
    "/data/forgotten/*.json": "data/forgotten/record.json",
    "/conf/": "conf/config.yaml",
    "/conf/terms.txt": "conf/terms.txt",
    "/dvc.lock": "dvc.lock",
}


def template_files() -> dict[Path, bytes]:
    """Return a new workspace's files. They are packaged as `dot-*` and `*.in`, so that git and DVC ignore them."""
    return {
        Path(file.relative_to(TEMPLATE).as_posix().replace("dot-", ".").removesuffix(".in")): file.read_bytes()
        for file in sorted(TEMPLATE.rglob("*.in"))
    }


def init(folder: Path) -> bool:
    """Write a workspace, and return whether its first commit was made. It joins the git and DVC project it is in."""
    folder, files = folder.resolve(), template_files()
    nearest = next(each for each in (folder, *folder.parents) if each.is_dir())
    top = git(nearest, "rev-parse", "--show-toplevel")
    in_git = bool(top) and not _is_ignored(nearest, folder / "dvc.yaml")
    project = project_of(folder)
    # A git repository inside another's DVC project is no part of that project. Nor is a folder that git ignores.
    joins = (project / ".dvc/config").exists() and (not top or (in_git and project.is_relative_to(top)))
    if joins:
        files = {name: content for name, content in files.items() if name.parts[0] != ".dvc"}
    # Refuse existing files at the pipeline's outputs too, since it would overwrite them.
    outputs = sorted(set(re.findall(r"- (data/[\w.]+)", files[Path("dvc.yaml")].decode())))
    ours = [*(name.as_posix() for name in files if name.name not in {".gitignore", ".dvcignore"}), "dvc.lock", *outputs]
    remedy = f"Give the workspace a folder of its own, as in `earmark init {_shown(folder / 'eval')}`."
    if taken := [name for name in ours if (folder / name).exists()]:
        if (folder / "conf/methodology").is_dir():
            remedy = "It is a workspace: go into it, or choose another folder."
        raise BadInput(f"{folder} already holds {', '.join(taken)}. {remedy}")
    if ignored := [rule for rule, example in VERSIONED.items() if in_git and _is_ignored(nearest, folder / example)]:
        if (folder / ".gitignore").exists() or (folder / "data").exists():
            raise BadInput(f"git ignores {VERSIONED[ignored[0]]} in {folder}, which a workspace commits. {remedy}")
        rules = [
            "# The repository ignores these, but the workspace commits them.",
            *(f"!{each}" for each in ignored),
            "",
        ]
        files[Path(".gitignore")] = "\n".join(rules).encode() + files[Path(".gitignore")]
    if joins and project != folder:
        # DVC looks for a template in .dvc/plots and in the current folder, and it must find this one from any folder.
        files[Path("dvc.yaml")] = files[Path("dvc.yaml")].replace(b"template: conf/plot.json", b"template: earmark")
        template = files.pop(Path("conf/plot.json"))
        if not (shared := project / ".dvc/plots/earmark.json").exists():
            files[shared] = template
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with (folder / name).open("ab") as file:
            file.write(b"\n" + content if file.tell() else content)
    if in_git or joins:
        return False
    git(folder, "init")
    git(folder, "add", *map(str, files))
    return git(folder, "commit", "--message", "Start an Earmark workspace") is not None


def _is_ignored(inside: Path, path: Path) -> bool:
    return bool(git(inside, "check-ignore", "--", str(path)))


def _shown(path: Path) -> str:
    return shlex.quote(str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path))


def written(path: Path, workspace: Workspace) -> str:
    """Return a path as a study's file should hold it: relative where possible, so that it works in another clone."""
    inside = path.absolute().is_relative_to(git(workspace.root, "rev-parse", "--show-toplevel") or workspace.project)
    return (Path(os.path.relpath(path, workspace.root)) if inside or not path.is_absolute() else path).as_posix()
