"""Writing a new workspace, and a new study in one."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from omegaconf import OmegaConf

from earmark.config import check_name, check_preset
from earmark.corpora.layouts import recognize
from earmark.errors import BadInput
from earmark.languages import language_code
from earmark.tools import git
from earmark.workspace import Workspace

TEMPLATE = Path(__file__).parent / "template"


def template_files() -> dict[Path, bytes]:
    """The template's names are disguised so that git and DVC do not act on them inside the package."""
    return {
        Path(file.relative_to(TEMPLATE).as_posix().replace("dot-", ".").removesuffix(".in")): file.read_bytes()
        for file in sorted(TEMPLATE.rglob("*.in"))
    }


def init(folder: Path) -> bool:
    """Write a workspace, and return whether its first commit was made. Inside a repository it joins that one."""
    files = template_files()
    # The pipeline would overwrite whatever stands in the place of its outputs.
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


def new_study(
    workspace: Workspace,
    name: str,
    corpus: Path,
    lang: str,
    engines: Sequence[str],
    conditions: Sequence[str],
    choices: Mapping[str, Any],
) -> Path:
    """`choices` are settings of the corpus, and go before those that are recognized."""
    check_name(name, "study")
    path = workspace.conf / "study" / f"{name}.yaml"
    if path.exists():
        raise BadInput(f"conf/study/{name}.yaml exists. Edit it, or choose another name.")
    for group, presets in (("engines", engines), ("conditions", conditions)):
        for preset in presets:
            check_preset(workspace.conf, group, preset)
    settings = recognize(corpus.expanduser(), language_code(lang))
    source = settings["path"]
    # A relative path stays relative, so that the study works in a colleague's clone.
    inside = source.absolute().is_relative_to(workspace.root)
    written = Path(os.path.relpath(source, workspace.root)) if inside or not source.is_absolute() else source
    study: dict[str, Any] = {
        "defaults": [{"/engines": list(engines)}, {"/conditions": list(conditions)}, "_self_"],
        "corpora": {name: _literal(settings | {"path": written.as_posix()} | dict(choices))},
    }
    path.parent.mkdir(exist_ok=True)
    path.write_text("# @package _global_\n" + OmegaConf.to_yaml(study), encoding="utf-8")
    return path


def _literal(value: Any) -> Any:
    """OmegaConf would read `${` in a name as an interpolation."""
    if isinstance(value, dict):
        return {key: _literal(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(_literal, value))
    return value.replace("${", r"\${") if isinstance(value, str) else value
