"""Checking a bundle for keys, paths and ids before it is written. The user's texts and names may contain any."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import polars as pl

from earmark import credentials
from earmark.config.study import Study
from earmark.errors import EarmarkError
from earmark.schemas import Description
from earmark.workspace import Workspace

# Only ids of this form are searched for, since a shorter or plainer one could be a spoken word or number.
TELLING_ID = re.compile(r"(?=.*\d)(?=.*\D).{8,}")


def refuse_leaks(
    described: Description, rows: pl.DataFrame, original: pl.DataFrame, study: Study, workspace: Workspace
) -> None:
    """Raise if `described` or `rows` contains something private. The bundle's other text is derived from these two."""
    places = {f"{name} in study.json": "\n".join(_strings(value)) for name, value in described.items()}
    for column in rows.select(pl.col(pl.String)):
        places[f"the column {column.name}"] = "\n".join(column.drop_nulls().unique())
    variables = [name for engine in study.engines.values() if (name := getattr(engine, "key_variable", None))]
    keys, private = credentials.known(variables), dict(_private(study, workspace))
    names = (name for column in ("clip_id", "speaker", "second_voice_id") for name in original[column].unique())
    ids = set(filter(TELLING_ID.fullmatch, filter(None, names)))
    for place, text in places.items():
        found = [f"the value of {name}" for name, key in keys.items() if credentials.struck(text, [key]) != text]
        found += [what for written, what in private.items() if _holds(text, written)]
        if ids:
            words = {*re.findall(r"[\w-]+", text), *(word.strip(".,") for word in text.split())}
            found += [f"the id '{name}'" for name in sorted(ids & words)]
        if found:
            raise EarmarkError(
                f"Nothing was published: {place} holds {found[0]}. Take it out, or publish that corpus with no licence."
            )


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list | tuple):
        for each in value.items() if isinstance(value, dict) else value:
            yield from _strings(each)


def _private(study: Study, workspace: Workspace) -> Iterator[tuple[str, str]]:
    folders = {Path.home(): "your home folder", workspace.home: "the workspace", workspace.root: "the workspace"}
    for name, corpus in study.corpora.items():
        if path := getattr(corpus, "path", None):
            folders.setdefault(workspace.locate(path), f"the corpus {name}")
    for folder, what in folders.items():
        for path in (each for each in (folder, folder.resolve()) if each.name):
            for written in (str(path), path.as_posix(), json.dumps(str(path))[1:-1]):
                yield written, f"the path of {what}"
    for name, engine in study.engines.items():
        if url := getattr(engine, "url", None):
            yield f"//{urlsplit(url).netloc}", f"the endpoint of {name}"


def _holds(text: str, written: str) -> bool:
    return written in text and bool(re.search(rf"(?<!\w){re.escape(written)}(?!\w)", text))
