"""The columns of the scored clips that the report and the terminal read: a fraction of a large table."""

import polars as pl

from earmark.results.history import Result
from earmark.views.report import explorer, spreadsheets

FURTHER = ["audio_sha256", "columns", "measurement"]


def shown_clips(result: Result) -> pl.DataFrame:
    """Every column where a corpus has a measurement, whose views may read any."""
    stored = result.stored_clips
    if "measurement" in stored.columns and stored.read(["measurement"])["measurement"].is_not_null().any():
        return result.clips
    totals = (name for name in stored.columns if name.endswith("_total"))
    return stored.read([*explorer.SHOWN, *spreadsheets.CLIPS, *FURTHER, *totals])
