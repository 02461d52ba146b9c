"""Writing a new workspace, and a new study in one."""

import logging
import os
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import polars as pl
from omegaconf import OmegaConf

from earmark import params
from earmark.config import check_name, check_preset, load_study
from earmark.corpora.checks import BadRows
from earmark.corpora.layouts import recognize
from earmark.digests import file_digest
from earmark.errors import BadInput
from earmark.languages import language_code
from earmark.records import read_json, write_json
from earmark.store.manifest import Manifest
from earmark.sweep.sources import Sources
from earmark.tools import git
from earmark.workspace import Workspace

log = logging.getLogger(__name__)

TEMPLATE = Path(__file__).parent / "template"
FAILURE = "unmade-study.json"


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


def draft_study(
    workspace: Workspace,
    name: str,
    corpus: Path,
    lang: str,
    engines: Sequence[str],
    conditions: Sequence[str],
    choices: Mapping[str, Any],
    seed: int | None,
) -> dict[str, Any]:
    """`choices` are settings of the corpus, and go before those that are recognized."""
    check_name(name, "study")
    if (workspace.conf / "study" / f"{name}.yaml").exists():
        raise BadInput(f"conf/study/{name}.yaml exists. Edit it, or choose another name.")
    for group, presets in (("engines", engines), ("conditions", conditions)):
        for preset in presets:
            check_preset(workspace.conf, group, preset)
    settings: dict[str, Any] = recognize(corpus.expanduser(), language_code(lang)) | {"clips": None}
    where = {**settings.get("where", {}), **choices.get("where", {})}
    settings = {**settings, **choices} | ({"where": where} if where else {})
    paths = {key: written(value, workspace) for key, value in settings.items() if isinstance(value, Path)}
    return {
        "defaults": [{"/engines": list(engines)}, {"/conditions": list(conditions)}, "_self_"],
        **({} if seed is None else {"seed": seed}),
        "corpora": {name: settings | paths},
    }


def start_study(workspace: Workspace, name: str, study: dict[str, Any], *, exclude_bad: bool) -> pl.DataFrame:
    """Write the study and select it, if its clips pass their checks. Returns them."""
    path, settings = workspace.conf / "study" / f"{name}.yaml", study["corpora"][name]
    path.parent.mkdir(exist_ok=True)
    try:
        # Other clips take the places of the excluded ones, and are checked in their turn.
        while True:
            path.write_text("# @package _global_\n" + OmegaConf.to_yaml(_literal(study)), encoding="utf-8")
            chosen, loaded = params.changed(workspace.params, [f"study={name}"]), load_study(workspace.conf, name)
            sources = Sources(workspace.locate, Manifest(workspace), download=False)
            try:
                clips = sources.clips(name, loaded.corpora[name], loaded.seed)
            except BadRows as bad:
                if not exclude_bad or not bad.any_sound:
                    raise
                log.warning("Excluding these rows:\n%s", "\n".join(bad.problems))
                settings["exclude"] = [*settings.get("exclude", []), *bad.clip_ids]
            else:
                params.save(chosen, workspace.params)
                forget_failure(workspace)
                return clips
    except BaseException:
        path.unlink(missing_ok=True)  # so that the same command works once the corpus is fixed
        raise


@contextmanager
def making(workspace: Workspace, name: str | None) -> Iterator[None]:
    """Note it if the study of this name is not made, so that a plain run does not start another in its place."""
    try:
        yield
    except BaseException:
        note_failure(name, workspace)
        raise


def note_failure(name: str | None, workspace: Workspace | None = None) -> None:
    with suppress(BadInput, OSError):  # the reason for the failure matters more
        workspace = workspace or Workspace.find()
        if params.load(workspace.params).study != name:
            write_json({"study": name, "params": file_digest(workspace.params)}, workspace.state / FAILURE)


def check_no_failure(workspace: Workspace) -> None:
    """Refuse to go on after a study could not be made, unless params.yaml has been changed since."""
    if not (note := workspace.state / FAILURE).exists():
        return
    failure = read_json(note)
    if failure["params"] == file_digest(workspace.params):
        selected, wanted = params.load(workspace.params), failure["study"] or "that you last asked for"
        command = shlex.join(["earmark", "run", f"study={selected.study}", *selected.overrides])
        raise BadInput(
            f"The study {wanted} was not made, so {selected.study} is still selected. Correct that command and "
            f"give it again, or choose a study by name, as in `{command}`."
        )


def forget_failure(workspace: Workspace) -> None:
    (workspace.state / FAILURE).unlink(missing_ok=True)


def written(path: Path, workspace: Workspace) -> str:
    """A relative path stays relative, so that the study works in a colleague's clone."""
    inside = path.absolute().is_relative_to(workspace.root)
    return (Path(os.path.relpath(path, workspace.root)) if inside or not path.is_absolute() else path).as_posix()


def _literal(value: Any) -> Any:
    """OmegaConf would read `${` in a name as an interpolation."""
    if isinstance(value, dict):
        return {key: _literal(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_literal, value))
    return value.replace("${", r"\${") if isinstance(value, str) else value
