"""Describing a user's program without its checkpoint, so that a curve joins only checkpoints that were run alike."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import pairwise
from pathlib import PurePath

from earmark.config.options import option_of
from earmark.config.sweeps import CHECKPOINT, STEP_PLACEHOLDER, Point, overlap
from earmark.environment import Hidden
from earmark.io.digests import digest
from earmark.schemas import Values

SCRIPTS = {".py", ".sh", ".bash", ".bat", ".ps1", ".js", ".mjs", ".ts", ".pl", ".rb", ".r", ".jl", ".jar", ".exe"}
NAMES_CHECKPOINT = "(?:step|iter|iteration|epoch|checkpoint|ckpt|model|weight|adapter|revision)s?"
# A longer number could be an account or a key, and a result is published.
SMALL_NUMBER = re.compile(r"-?\d{1,3}(\.\d{1,4})?")


def program(point: Point, step: int | None, checksums: Mapping[str, str], hidden: Hidden) -> Values:
    """Return a command's numeric options and, for a checkpoint, a digest of all that does not name the checkpoint."""
    command = list(map(str, point.written["command"])) if point.written.get("kind") == "command" else []
    options = list(_options(hidden.masked(command)))
    names = [name for name, _ in options]
    found: Values = {
        f"command.{name}": float(value) if "." in value else int(value)
        for name, value in options
        if name and names.count(name) == 1 and SMALL_NUMBER.fullmatch(value) and not _about_checkpoint(name)
    }
    if step is None:
        return found
    return found | {"program": _without_checkpoint(point.written, command, step, checksums)}


def _without_checkpoint(settings: Values, command: list[str], step: int, checksums: Mapping[str, str]) -> str:
    """Return a digest of the program's words, files and revision, leaving out those that name the checkpoint."""
    files, revision = [str(each) for each in settings.get("files", [])], str(settings.get("revision"))
    # A plugin has no command. Its paths are its words, and its other settings are compared one by one.
    paths = [(k, v) for k, v in sorted(settings.items()) if k not in CHECKPOINT and isinstance(v, str) and "/" in v]
    words = list(_options(command)) or paths
    templated = any(map(STEP_PLACEHOLDER.search, [*files, *(value for _, value in words)]))
    states_step = partial(_states_step, step=step, templated=templated)

    # The weights are the files whose names state the step. If none does, they are all files but the scripts.
    stepped = [file for file in files if states_step("checkpoint", file)]
    weights = stepped or [file for file in files if not _is_script(file, command)]
    others = [file for file in files if file not in weights]

    # A word names the checkpoint if it states the step, is the revision, or is a path to the weights.
    pieces = [piece for file in weights if " " in file for piece in file.split()]  # such a path is several words
    naming = {
        (option, value)
        for option, value in words
        if states_step(option or ("revision" if value == revision else ""), value)
        or (value == revision and not value.isdecimal())
        or overlap(value, [*weights, *pieces])
    }
    if not (naming or weights):  # then only an option such as `--model` can name it
        naming = {(option, value) for option, value in words if _about_checkpoint(option) and not value.isdecimal()}
    return digest(
        [(option, None if (option, value) in naming else value) for option, value in words],
        sorted(checksum for file, checksum in checksums.items() if any(map(PurePath(file).is_relative_to, others))),
        # The revision is the program's only if the files name the checkpoint, and it does not.
        revision if stepped and not states_step("revision", revision) else None,
    )


def _states_step(option: str, value: str, *, step: int, templated: bool) -> bool:
    """Return whether a value holds `{step}` or the step's number. In a `templated` entry, a path needs `{step}`."""
    if STEP_PLACEHOLDER.search(value):
        return True
    if value.isdecimal():  # `--beam 5` is no checkpoint, even at step 5
        return int(value) == step and _about_checkpoint(option)
    in_path = rf"(?:^|[/\\_=-]|{NAMES_CHECKPOINT})0*{step}(?![^\W_]|\.\d)"
    return not templated and bool(re.search(in_path, value, re.IGNORECASE))


def _is_script(file: str, command: list[str]) -> bool:
    return PurePath(file).suffix.lower() in SCRIPTS or file in command[:1]


def _about_checkpoint(option: str) -> bool:
    return bool(re.fullmatch(rf"(global[_-])?{NAMES_CHECKPOINT}([_-](dir|path|file|name|id))?", option, re.IGNORECASE))


def _options(command: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Yield each word with its option, if it has one: `beam` in `--beam 5` or `--beam=5`. Code is split into words."""
    words = [word for argument in command for word in argument.split() or [""]]
    for before, word in pairwise(["", *words]):
        yield option_of(before, word)
