"""Checking a bundle for keys, paths and ids before it is published. The user's texts and names may contain any."""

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
from earmark.results.result import Result
from earmark.schemas import Description
from earmark.workspace import Workspace

# Only ids of this form are searched for, since a shorter or plainer one could be a spoken word or number.
DISTINCTIVE_ID = re.compile(r"(?=.*\d)(?=.*\D).{8,}")


class Guard:
    """Raises if a bundle's description or rows contain something private. Its other text is derived from these two."""

    def __init__(self, original: Result, study: Study, workspace: Workspace) -> None:
        variables = [name for engine in study.engines.values() if (name := getattr(engine, "key_variable", None))]
        self._keys, self._private = credentials.known(variables), dict(_private(study, workspace))
        columns = ["clip_id", "speaker", "second_voice_id"]
        names = (name for column in original.scored(columns).select(columns) for name in column.unique())
        self._ids = set(filter(DISTINCTIVE_ID.fullmatch, filter(None, names)))

    def check_description(self, described: Description) -> None:
        for name, value in described.items():
            self._check(f"{name} in study.json", "\n".join(_strings(value)))

    def check_rows(self, rows: pl.DataFrame) -> None:
        for column in rows.select(pl.col(pl.String)):
            self._check(f"the column {column.name}", "\n".join(column.drop_nulls().unique()))

    def _check(self, place: str, text: str) -> None:
        found = [f"the value of {name}" for name, key in self._keys.items() if credentials.struck(text, [key]) != text]
        found += [what for written, what in self._private.items() if _holds(text, written)]
        if self._ids:
            words = {*re.findall(r"[\w-]+", text), *(word.strip(".,") for word in text.split())}
            found += [f"the id '{name}'" for name in sorted(self._ids & words)]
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
