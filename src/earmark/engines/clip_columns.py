"""The values of a clip's columns that an engine is given."""

import json

import polars as pl

from earmark.engines.base import Engine
from earmark.errors import BadInput, unknown

BUILT_IN = ["clip_id", "language", "speaker"]


def given(name: str, engine: Engine, clips: pl.DataFrame, recordings: pl.DataFrame) -> pl.Series:
    """Return the columns that the engine reads, as JSON, for each row of a table of recipes or renders.

    Clips that are joined into one recording must agree in them. An engine that reads all gets those in which they do.
    """
    wanted = engine.columns_read()
    values = _of_clips(name, wanted, clips)
    rows = recordings.select("corpus", "condition", "recipe", "clip_id").rows()
    shared: dict[tuple[str, str, str], dict[str, str]] = {}
    for corpus, condition, recipe, clip_id in rows:
        own = values.get((corpus, clip_id), {})
        if (others := shared.setdefault((corpus, condition, recipe), own)) != own:
            if wanted is not None:
                raise BadInput(
                    f"{condition} joins clips of {corpus} that differ in a column which {name} takes. "
                    "Drop the condition, or select clips with one value by the corpus's `where`."
                )
            shared[corpus, condition, recipe] = dict(own.items() & others.items())
    texts = [json.dumps(shared[row[:3]], ensure_ascii=False, sort_keys=True) for row in rows]
    return pl.Series("given", texts, dtype=pl.String)


def _of_clips(name: str, wanted: list[str] | None, clips: pl.DataFrame) -> dict[tuple[str, str], dict[str, str]]:
    known: dict[str, set[str]] = {}
    values = {}
    for row in clips.select("corpus", "columns", *BUILT_IN).iter_rows(named=True):
        own = json.loads(row["columns"] or "{}") | {key: row[key] for key in BUILT_IN if row[key] is not None}
        known.setdefault(row["corpus"], set()).update(own)
        values[row["corpus"], row["clip_id"]] = {key: own.get(key) or "" for key in wanted or own}
    for corpus, columns in known.items():
        if absent := [column for column in wanted or () if column not in columns]:
            raise BadInput(
                f"{name} takes {{{absent[0]}}}, which the clips of {corpus} lack. "
                f"{unknown('column', absent[0], columns)} If the braces are text, write {{{{{absent[0]}}}}}."
            )
    return values
