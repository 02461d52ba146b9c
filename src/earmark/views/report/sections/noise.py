"""WER against the signal-to-noise ratio, for conditions that differ in that ratio alone."""

import re
from typing import Any

import polars as pl

from earmark.io.digests import digest
from earmark.schemas import Columns
from earmark.views.report.corpus import Context, Corpus
from earmark.views.report.plots import LINES, curves
from earmark.views.report.tables import table
from earmark.views.terminal import WER, fields

LEVEL_IN_NAME = re.compile(r"[-_]?(minus)?\d+(p\d+)?db")


def context(corpus: Corpus) -> Context | None:
    series: dict[tuple[str, str], dict[str, float]] = {}
    for name in corpus.conditions:
        levels: list[float] = []
        rest = _without_levels(corpus.study["conditions"].get(name, {}), levels)
        if len(levels) == 1:
            series.setdefault((LEVEL_IN_NAME.sub("", name), digest(rest)), {})[name] = levels[0]
    found = [_series(corpus, key, steps) for key, steps in series.items() if len(set(steps.values())) > 1]
    return {"series": drawn} if (drawn := [each for each in found if each]) else None


def _without_levels(settings: Any, levels: list[float]) -> Any:
    """Return the settings without `snr_db` at any depth, as in a chain's steps, and append its values to `levels`."""
    if not isinstance(settings, dict):
        return settings
    levels += [settings["snr_db"]] if settings.get("snr_db") is not None else []
    return {name: _without_levels(value, levels) for name, value in settings.items() if name != "snr_db"}


def _series(corpus: Corpus, key: tuple[str, str], steps: dict[str, float]) -> Context | None:
    runs = corpus.runs.drop_nulls("wer").filter(pl.col("condition").is_in(list(steps)))
    runs = runs.with_columns(level=pl.col("condition").replace_strict(steps, return_dtype=pl.Float64))
    runs = runs.sort("level", descending=True, maintain_order=True)
    engines = {name: own for name in corpus.engines if (own := runs.filter(engine=name).rows(named=True))}
    if not engines:
        return None
    # Sort by name, so that an engine has the same line style in every chart.
    drawn = {name: engines[name] for name in sorted(list(engines)[: len(LINES)])}
    columns: Columns = {
        "SNR set, dB": lambda run: f"{run['level']:g}",
        "achieved": lambda run: None if run["snr_db"] is None else f"{round(run['snr_db'], 1) + 0.0:.1f}",
    }
    return {
        "name": key[0] or "noise",
        "charts": [curves([corpus.name, key], drawn, "level", "Signal-to-noise ratio, dB (noisier to the right)")],
        "table": table([run for own in engines.values() for run in own], fields("engine") | columns | WER),
        "conditions": list(steps),
        "drawn": len(drawn),
        "engines": len(engines),
    }
