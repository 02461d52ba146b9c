"""Measures beside WER. A package is loaded only for a corpus that names it."""

from importlib import import_module
from typing import Any, Protocol, cast

import polars as pl

from earmark.analysis.comparison import Statistics
from earmark.errors import BadInput
from earmark.methodologies import Definition

NAMES = ("meetings", "agents")


class Measurement(Protocol):
    """The module `scoring` of each package."""

    SCHEMA: pl.Schema  # what it adds to the summary

    def score_clips(self, rows: pl.DataFrame, definition: Definition, terms: tuple[str, ...]) -> pl.DataFrame:
        """As `clips.score_clips`, with its own columns added. The rows may hold those from an earlier scoring."""

    def figures(self, run: pl.DataFrame, baseline: pl.DataFrame | None, statistics: Statistics) -> dict[str, Any]:
        """Of one run, from its scored clips alone. `baseline` is the same engine under the baseline condition."""


def name_of(rows: pl.DataFrame) -> str | None:
    """For rows of one corpus."""
    name: str | None = rows.get_column("measurement", default=[None])[0]
    return name


def of(rows: pl.DataFrame) -> Measurement | None:
    return cast(Measurement, load(name, "scoring")) if (name := name_of(rows)) else None


def load(name: str, module: str) -> Any:
    if name not in NAMES:
        raise BadInput(f"These clips are measured by '{name}', which this Earmark does not know. Upgrade Earmark.")
    try:
        return import_module(f"earmark.{name}.{module}")
    except ModuleNotFoundError as error:
        raise BadInput(f"Measuring {name} needs {error.name}. Run `pip install 'earmark[{name}]'`.") from None
