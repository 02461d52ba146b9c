"""Editing a study's file for `earmark import`, without losing its comments."""

import re
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.scalarstring import DoubleQuotedScalarString

from earmark.config.params import Params
from earmark.config.study import load_study
from earmark.io.files import replacing
from earmark.tables import read_text
from earmark.workspace import PRESETS, Workspace

NEW_STUDY = """# @package _global_
# Written by `earmark import`. Each digest names a table of transcripts that the workspace keeps.
defaults:
  - /conditions: [clean]
  - _self_
"""

# Maps the keys that lead to a setting to its new value.
Edits = dict[tuple[str, ...], str]


def path_of(workspace: Workspace, study: str) -> Path:
    return workspace.conf / "study" / f"{study}.yaml"


def copy_if_shipped(workspace: Workspace, study: str) -> None:
    """Give a shipped study a file in the workspace, since a study is shared only while it has one."""
    if not (path := path_of(workspace, study)).exists():
        # A DVC experiment runs in a copy of the workspace, and its answers go to the original.
        for folder in {workspace.root, workspace.home}:
            if not (file := folder / path.relative_to(workspace.root)).exists():
                with replacing(file) as scratch:
                    scratch.write_bytes((PRESETS / "study" / path.name).read_bytes())


def write(workspace: Workspace, chosen: Params, edits: Edits) -> None:
    """Apply the edits to the study's file. Restore the file if the study no longer loads."""
    path = path_of(workspace, chosen.study)
    before = path.read_bytes() if path.exists() else None
    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, 4096
    yaml.indent(mapping=2, sequence=4, offset=2)
    document = yaml.load(NEW_STUDY if before is None else read_text(path))
    for place, value in edits.items():
        node = document
        for name in place[:-1]:
            if node.get(name) is None:
                node[_quoted(name)] = {}
            node = node[name]
        node[_quoted(place[-1])] = _quoted(value)
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8") as file:
        yaml.dump(document, file)
    try:
        load_study(workspace.conf, chosen.study, chosen.overrides)
    except BaseException:
        if before is None:
            path.unlink()
        else:
            path.write_bytes(before)
        raise


def _quoted(text: str) -> Any:
    """Quote a text that Hydra could misread. In its YAML 1.1, `no` is false, and `007` and `12e3` are numbers."""
    plain = text[0].isalpha() and text.lower() not in {"yes", "no", "on", "off"} and not re.fullmatch(r"\w{16}", text)
    return text if plain else DoubleQuotedScalarString(text)
