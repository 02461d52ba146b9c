"""`earmark.evaluate`: the pipeline's stages, run in this process and in a temporary folder.

A workspace lends that folder its conf/, its answers and its approval, as it does to a DVC experiment. Its params.yaml
and its last run stay as they are.
"""

import inspect
import json
import logging
import shutil
import uuid
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from earmark.billing.budget import HOW
from earmark.config import params, scaffold, study_file
from earmark.config.study import check_name, check_preset
from earmark.engines.base import Recognizer
from earmark.engines.function import offering
from earmark.environment import with_texts
from earmark.errors import BadInput, EarmarkError
from earmark.io.files import replacing
from earmark.methodologies import definition_of
from earmark.notebook.arguments import naming_arguments
from earmark.notebook.result import Result
from earmark.pipeline import new_study, plan, upkeep
from earmark.pipeline.prepare import prepare
from earmark.pipeline.score import score
from earmark.pipeline.transcribe import transcribe
from earmark.results import result as stored
from earmark.schemas import ANSWERED, BASELINE, FAILED, Values
from earmark.store.answers import open_answers
from earmark.tables import read_text, read_yaml
from earmark.workspace import PRESETS, Workspace

# faster-whisper imports this module, which asks in Jupyter for widgets that Earmark does not use.
with warnings.catch_warnings():
    warnings.filterwarnings("ignore", "IProgress not found")
    import tqdm.auto  # type: ignore[import-untyped]  # noqa: F401

log = logging.getLogger(__name__)

HEADER = "# @package _global_\n# Written by earmark.evaluate, whose next call with this name replaces it.\n"
RETRY = "Failures that a workspace keeps are asked for again with retry_failed=True."
# Presets and functions, or a mapping from names to those or to settings.
Entries = str | Recognizer | Iterable[str | Recognizer] | Mapping[str, str | Recognizer | Mapping[str, Any]]


def evaluate(
    engines: Entries,
    corpus: str | Path,
    lang: str | None = None,
    conditions: Entries = (BASELINE,),
    *,
    methodology: str | Path | None = None,
    workspace: str | Path | None = None,
    revision: str | Mapping[str, str] | None = None,
    name: str = "notebook",
    seed: int | None = None,
    retry_failed: bool = False,
    **corpus_settings: Any,
) -> Result:
    """Run engines on a corpus under some conditions, and return the scores.

    An engine is a function from a request to its text, a preset's name, or a mapping of settings. With `workspace`,
    answers are kept there, under the study `name`, and are not asked for again; a function then needs a `revision`,
    to be changed whenever the function does. Further arguments are settings of the corpus, such as `clips=50`.
    """
    if not isinstance(corpus, str | Path):
        raise BadInput(f"corpus must be the path of a table or a folder, not a {type(corpus).__name__}.")
    check_name(name, "study")
    named = _by_name(engines, "engine")
    functions = {key: each for key, each in named.items() if callable(each)}
    if waiting := [key for key, each in functions.items() if inspect.iscoroutinefunction(each)]:
        raise BadInput(f"{waiting[0]} is async. Give a plain function, such as `lambda r: asyncio.run(your_call(r))`.")
    named |= {key: _function(key, revision, kept=workspace is not None) for key in functions}
    with TemporaryDirectory() as folder, offering(functions), naming_arguments():
        home = None if workspace is None else _opened(Path(workspace).expanduser().resolve())
        scratch = _scratch(Path(folder).resolve(), home, name)
        study = new_study.draft_study(
            scratch, name, Path(corpus).expanduser().absolute(), lang, [], [], _plain(corpus_settings), seed
        )
        settings = study["corpora"][name]
        paths = {key: scaffold.written(Path(settings[key]), home) for key in settings.keys() & {"path"} if home}
        study["corpora"][name] = _literal(settings | paths)
        del study["defaults"]
        study["engines"] = _settings(scratch, "engines", named)
        study["conditions"] = _settings(scratch, "conditions", _by_name(conditions, "condition"))
        _write(study | ({"executor": "inline"} if functions else {}), scratch, name)
        result = Result(_run(scratch, _chosen(scratch, name, methodology), retry_failed), home)
    _tell_failures(result, kept=home is not None)
    return result


def _by_name(given: Any, what: str) -> dict[str, Any]:
    if not isinstance(given, Mapping):
        listed = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
        given = {each if isinstance(each, str) else getattr(each, "__name__", "<>"): each for each in listed}
        if len(given) < len(listed) or any(name.startswith("<") for name in given):
            raise BadInput(f'Give each {what} a name of its own, as in {{"mine": …}}.')
    if not given:
        raise BadInput(f"Name at least one {what}.")
    for name in given:
        check_name(str(name), what)
    return {str(name): each for name, each in given.items()}


def _function(name: str, revision: str | Mapping[str, str] | None, *, kept: bool) -> Values:
    own = revision.get(name) if isinstance(revision, Mapping) else revision
    if own is None or own == "":
        if kept:
            raise BadInput(
                f'Earmark cannot see when {name} changes. To keep its answers, give revision="1", and change that '
                "whenever the function or its model does. To keep none, leave out workspace."
            )
        own = uuid.uuid4().hex
    return {"kind": "function", "name": name, "revision": _literal(str(own))}


def _opened(folder: Path) -> Workspace:
    """Return the workspace in a folder, and make one if the folder is new or empty."""
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        scaffold.init(folder)
    home = Workspace(folder, folder)
    if not (home.params.is_file() and home.conf.is_dir()):
        raise BadInput(f"{folder} is no Earmark workspace. Give one, or a new folder in which to make one.")
    with open_answers(home) as answers:
        upkeep.refresh(answers)
    return home


def _scratch(folder: Path, home: Workspace | None, name: str) -> Workspace:
    if not home:
        scratch = Workspace(folder, folder, temporary=True)
        for path, content in scaffold.template_files().items():
            if path.parts[0] in {scratch.conf.name, scratch.params.name}:
                with replacing(folder / path) as file:
                    file.write_bytes(content)
    else:
        if (own := study_file.path_of(home, name)).exists() and not read_text(own).startswith(HEADER):
            raise BadInput(f"The workspace has a study {name} of its own. Give this one another, with name=.")
        # Repeat the workspace's path inside the temporary folder, so that a path such as ../calls stays inside it.
        scratch = Workspace(folder.joinpath(*home.root.parts[1:]), home.home)
        shutil.copytree(home.conf, scratch.conf)
        shutil.copyfile(home.params, scratch.params)
        if home.manifest.exists():  # so that the clips are those that `earmark plan` prices there
            shutil.copytree(home.manifest, scratch.manifest)
    study_file.path_of(scratch, name).unlink(missing_ok=True)
    return scratch


def _settings(workspace: Workspace, group: str, named: Mapping[str, Any]) -> dict[str, Values]:
    """Return each entry's settings. A preset is copied, so that it can go under any name."""
    found = {}
    for name, given in named.items():
        if isinstance(given, str):
            check_preset(workspace.conf, group, given)
            files = (folder / group / f"{given}.yaml" for folder in (workspace.conf, PRESETS))
            preset = read_yaml(next(filter(Path.exists, files)))
            if not (isinstance(preset, dict) and list(preset) == [given]):
                raise BadInput(f"conf/{group}/{given}.yaml must hold just one entry, '{given}'. Or give its settings.")
            found[name] = json.loads(json.dumps(preset[given], default=str))  # a price's date becomes text
        elif isinstance(given, Mapping):
            found[name] = _plain(given)
        else:
            raise BadInput(f"{group}: {name} is of type {type(given).__name__}. Give a preset's name, or its settings.")
    return found


def _plain(value: Any) -> Any:
    """Return a value as YAML can hold it. A Path starts at the working directory."""
    if isinstance(value, Mapping):
        return {str(key): _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple | set):
        return [_plain(each) for each in value]
    if isinstance(value, Path):
        return value.expanduser().absolute().as_posix()
    return value.item() if hasattr(value, "item") else value  # a number from numpy


def _literal(value: Any) -> Any:
    """Escape `${`, which would be read as an interpolation."""
    return with_texts(value, lambda text: text.replace("${", r"\${"))


def _write(study: Values, scratch: Workspace, name: str) -> None:
    try:
        content = HEADER + OmegaConf.to_yaml(study)
    except OmegaConfBaseException as error:
        raise BadInput(f"Settings must be texts, numbers, paths, lists or mappings. {error}") from None
    with replacing(study_file.path_of(scratch, name)) as path:
        path.write_text(content, encoding="utf-8")


def _chosen(scratch: Workspace, name: str, methodology: str | Path | None) -> params.Params:
    choices = [f"study={name}"]
    if methodology:
        choices.append(f"methodology={(definition := definition_of(methodology, scratch)).name}")
        if str(methodology).endswith((".yaml", ".yml")):
            with replacing(scratch.methodologies / f"{definition.name}.yaml") as path:
                shutil.copy(methodology, path)
    params.save(chosen := params.changed(scratch.params, choices), scratch.params)
    return chosen


def _run(scratch: Workspace, chosen: params.Params, retry_failed: bool) -> stored.Result:
    planned = plan.make(scratch, chosen)
    if planned.needs_approval and scratch.temporary:
        raise BadInput(
            "An engine of this study is a service, which needs an approval. No audio was sent. "
            "Give workspace=, in which the approval and the answers are kept."
        )
    # The workspace gets the file too, since answers are shared and plans approved only for a study that it has.
    with replacing(study_file.path_of(Workspace(scratch.home, scratch.home), chosen.study)) as path:
        shutil.copyfile(study_file.path_of(scratch, chosen.study), path)
    plan.write(planned, scratch)
    prepare(scratch)
    try:
        transcribe(scratch, retry_failed=retry_failed)
    except EarmarkError as error:
        if HOW not in str(error):
            raise
        steps = f"`earmark plan study={chosen.study}` and `earmark approve --max-cost AMOUNT`"
        how = f"In {scratch.home}, run {steps}. Then call evaluate again."
        raise EarmarkError(str(error).replace(HOW, how)) from None
    return score(scratch, chosen)


def _tell_failures(result: Result, *, kept: bool) -> None:
    clips = result.every_clip
    told = [
        f"{engine} failed on {len(rows)} of {len(clips.filter(engine=engine))} clips, "
        f"first on '{rows['clip_id'][0]}': {rows['error'][0]}"
        for (engine,), rows in clips.filter(status=FAILED).group_by("engine", maintain_order=True)
    ]
    if ANSWERED not in clips["status"]:
        raise EarmarkError("\n".join([*told, f"Fix the cause. {RETRY}"]))
    for line in [*told, RETRY] if told and kept else told:
        log.warning("%s", line)
