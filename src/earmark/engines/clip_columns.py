"""The values of a clip's columns that an engine is given."""

import json

import polars as pl

from earmark.engines.base import Engine
from earmark.errors import BadInput, unknown

BUILT_IN = ["clip_id", "language", "speaker"]


def given(name: str, engine: Engine, clips: pl.DataFrame) -> pl.DataFrame:
    """Return `corpus`, `clip_id` and `given`: the columns that the engine reads, as JSON, or null if it reads none."""
    ids = clips.select("corpus", "clip_id")
    if not (wanted := engine.columns_read()):
        return ids.with_columns(given=pl.lit(None, pl.String))
    known: dict[str, set[str]] = {}
    values = []
    for row in clips.select("corpus", "columns", *BUILT_IN).iter_rows(named=True):
        own = json.loads(row["columns"] or "{}") | {key: row[key] for key in BUILT_IN if row[key] is not None}
        known.setdefault(row["corpus"], set()).update(own)
        values.append(json.dumps({key: own.get(key) or "" for key in wanted}, ensure_ascii=False, sort_keys=True))
    for corpus, columns in known.items():
        for column in (column for column in wanted if column not in columns):
            raise BadInput(
                f"{name} takes {{{column}}}, which the clips of {corpus} lack. {unknown('column', column, columns)} "
                f"If the braces are text, write {{{{{column}}}}}."
            )
    return ids.with_columns(given=pl.Series(values, dtype=pl.String))


def check_joins(name: str, values: pl.DataFrame, recipes: pl.DataFrame) -> None:
    """Refuse clips that are joined into one recording and would give the engine different values."""
    rows = recipes.join(values, ["corpus", "clip_id"], maintain_order="left")
    mixed = rows.filter(pl.col("given").n_unique().over("corpus", "condition", "recipe") > 1)
    if len(mixed):
        raise BadInput(
            f"{mixed['condition'][0]} joins clips of {mixed['corpus'][0]} that differ in a column which {name} takes. "
            "Drop the condition, or select clips with one value by the corpus's `where`."
        )
