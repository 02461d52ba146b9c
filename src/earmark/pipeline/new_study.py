"""Writing a new study of a corpus, and selecting it."""

import logging
import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import polars as pl
from omegaconf import OmegaConf

from earmark.config import params, study_file
from earmark.config.scaffold import written
from earmark.config.study import check_name, check_preset, load_study
from earmark.corpora.base import Sided, language_codes
from earmark.corpora.checks import BadRows
from earmark.corpora.layouts import recognize
from earmark.environment import with_texts
from earmark.errors import BadInput
from earmark.exchange import blanks
from earmark.io.digests import file_digest
from earmark.io.json_files import read_json, write_json
from earmark.pipeline.planning.sources import Sources
from earmark.settings import class_of
from earmark.store.manifest import Manifest
from earmark.workspace import Workspace

log = logging.getLogger(__name__)

FAILURE = "unmade-study.json"


def draft_study(
    workspace: Workspace,
    name: str,
    corpus: Path,
    lang: str | None,
    engines: Sequence[str],
    conditions: Sequence[str],
    choices: Mapping[str, Any],
    seed: int | None,
) -> dict[str, Any]:
    """Return the content of the study's file. `choices` override the corpus's recognized settings."""
    check_name(name, "study")
    if study_file.path_of(workspace, name).exists():
        raise BadInput(f"conf/study/{name}.yaml exists. Edit it, or choose another name.")
    for group, presets in (("engines", engines), ("conditions", conditions)):
        for preset in presets:
            check_preset(workspace.conf, group, preset)
    sided = "sides" in choices or "channel" in choices
    settings: dict[str, Any] = recognize(corpus.expanduser(), language_codes(lang), sided=sided) | {"clips": None}
    if "sides" in choices and not issubclass(class_of("corpora", settings["kind"]), Sided):
        raise BadInput(f"{corpus} is read as `{settings['kind']}`, which has no sides. Drop --sides.")
    where = {**settings.get("where", {}), **choices.get("where", {})}
    settings = {**settings, **choices} | ({"where": where} if where else {})
    paths = {key: written(value, workspace) for key, value in settings.items() if isinstance(value, Path)}
    return {
        "defaults": [{"/engines": list(engines)}, {"/conditions": list(conditions)}, "_self_"],
        **({} if seed is None else {"seed": seed}),
        "corpora": {name: settings | paths},
    }


def start_study(workspace: Workspace, name: str, study: dict[str, Any], *, exclude_bad: bool) -> pl.DataFrame:
    """Write the study and select it, if its clips pass their checks. Return the clips."""
    path, settings = study_file.path_of(workspace, name), study["corpora"][name]
    path.parent.mkdir(exist_ok=True)
    try:
        # Repeat, since excluding clips selects others, which must be checked too.
        while True:
            # Escape `${`, which OmegaConf would read as an interpolation.
            literal = with_texts(study, lambda text: text.replace("${", r"\${"))
            path.write_text("# @package _global_\n" + OmegaConf.to_yaml(literal), encoding="utf-8")
            chosen, loaded = params.changed(workspace.params, [f"study={name}"]), load_study(workspace.conf, name)
            sources = Sources(workspace.locate, Manifest(workspace), download=False)
            try:
                clips = sources.clips(name, loaded.corpora[name], loaded.seed, blanks.OPTION)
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
    """Record a failure to make this study, so that a plain `earmark run` does not run the previous one instead."""
    try:
        yield
    except BaseException:
        note_failure(name, workspace)
        raise


def note_failure(name: str | None, workspace: Workspace | None = None) -> None:
    with suppress(BadInput, OSError):  # do not hide the original error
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
