"""Counts, entities and flags for each hypothesis."""

from collections.abc import Callable, Iterable
from functools import partial

import polars as pl

from earmark import methodologies
from earmark.analysis.latency import END_POINTS
from earmark.io.garbage import collect_rarely
from earmark.methodologies import Counts, Definition, detectors, entities, writing
from earmark.methodologies.detectors import Events, Flags
from earmark.schemas import CLIPS, HYPOTHESES, MATERIAL, completed
from earmark.scoring import pairs
from earmark.scoring.pairs import Rows

# A worker takes about as long to start as to score this much text, which is some 2,500 pairs of sentences.
WORKER_CHARACTERS = 600_000
PART_CHARACTERS, MOST_WORKERS = 50_000, 8
REMEMBERED_PAIRS = 500_000
COUNTS = pl.Schema(dict.fromkeys(Counts._fields, pl.Int64))
FLAGS = pl.Schema(dict.fromkeys(Flags._fields, pl.Boolean))
EVENTS = pl.Schema(dict.fromkeys(Events._fields, pl.Int64))
TALLY = pl.Schema(dict.fromkeys(entities.Tally._fields, pl.Int64))
WRITING = pl.Schema(dict.fromkeys(writing.Writing._fields, pl.Int64))
FURTHER = pl.Schema(dict.fromkeys(pairs.FURTHER, pl.Int64))
AT_STOP = pl.Schema({"errors_at_stop": pl.Int64})
VERSIONS = pl.Schema({"detectors": pl.Int64, "entities": pl.Int64})
# The columns that scoring adds to each row.
SCORES = pl.Schema(
    dict.fromkeys(["methodology", "signature", "note"], pl.String)
    | {**COUNTS, "wer": pl.Float64, **FURTHER, **FLAGS, **EVENTS, **TALLY, **WRITING, **VERSIONS, **AT_STOP}
)
SCORED = SCORES.names()
LABELS = ["methodology", "signature", "note", "detectors", "entities"]
# Results and bundles of format 1 lack these columns, and get them as nulls.
LATER = [*EVENTS, *WRITING, *AT_STOP]
# Every column of data/scores/clips.parquet, apart from those of a measurement.
STORED = pl.Schema(
    MATERIAL
    | HYPOTHESES
    | {name: kind for name, kind in CLIPS.items() if name not in {"script", "source_name"}}
    | dict.fromkeys(["spent", "possibly_spent", "price_per_hour", "call_compute_s", *END_POINTS], pl.Float64)
    | {"joined_text": pl.String, **dict.fromkeys(["speechless", "trained_on", "in_base"], pl.Boolean)}
    | SCORES
)
WER = pl.when(pl.col("ref_words") > 0).then(pl.col("errors") / pl.col("ref_words")).alias("wer")


def table(rows: Iterable[tuple[object, ...]], *schemas: pl.Schema) -> pl.DataFrame:
    return pl.DataFrame(list(rows), schema=[column for schema in schemas for column in schema.items()], orient="row")


def _with_scores(texts: pl.DataFrame, score: Callable[[Rows], Rows], *schemas: pl.Schema) -> pl.DataFrame:
    """Add the scores to rows that start with two texts. Workers are started only if there is enough text."""
    sizes = texts.select(pl.sum_horizontal(pl.nth(0, 1).cast(pl.String).str.len_chars().cast(pl.Int64))).to_series()
    starts = sizes.cum_sum() - sizes
    parts = texts.with_columns(part=starts // PART_CHARACTERS).partition_by("part", include_key=False)
    if (wanted := min(int(sizes.sum()) // WORKER_CHARACTERS, len(parts), MOST_WORKERS)) < 2:
        return texts.hstack(table(score(texts.rows()), *schemas))
    from joblib import Parallel, cpu_count, delayed

    workers = Parallel(min(cpu_count(), wanted), return_as="generator", initializer=collect_rarely)
    found = workers(delayed(score)(part.rows()) for part in parts)
    return texts.hstack(pl.concat([table(rows, *schemas) for rows in found], rechunk=True))


def _scored_once(distinct: pl.DataFrame, score: Callable[[Rows], Rows], earlier: list[pl.DataFrame]) -> pl.DataFrame:
    """Score the pairs that the cache `earlier` lacks, and add them to it. One cache serves one set of settings."""
    known = [part.join(distinct, distinct.columns, "semi", nulls_equal=True) for part in earlier]
    new = distinct.join(pl.concat(known), distinct.columns, "anti", nulls_equal=True) if known else distinct
    # Sorting puts equal references together, so that each is normalized once.
    new = new.sort("reference")
    earlier.append(fresh := _with_scores(new, score, COUNTS, FURTHER, FLAGS, EVENTS, TALLY, WRITING))
    while sum(map(len, earlier)) > REMEMBERED_PAIRS:
        del earlier[0]
    return pl.concat([*known, fresh])


def score_clips(
    rows: pl.DataFrame,
    definition: Definition,
    terms: tuple[str, ...],
    earlier: list[pl.DataFrame] | None = None,
    *,
    choices: bool = True,
    detectors_version: int = detectors.VERSION,
    entities_version: int = entities.VERSION,
) -> pl.DataFrame:
    """Add the scores to rows of reference and hypothesis. A row with no hypothesis gets the reference's sizes alone.

    `choices` and the versions are for recounting older scores. See `methodologies.load` for the first.
    """
    inputs = ["reference", "hypothesis", "language", "second_voice_text", "overlapped"]
    score = partial(pairs.figures, definition, terms, choices, detectors_version, entities_version)
    # Engines and conditions mostly agree, so each distinct pair is scored once.
    found = _scored_once(rows.select(inputs).unique(), score, [] if earlier is None else earlier)
    distinct, figures = found.select(inputs), found.drop(inputs).with_columns(WER)
    answered = pl.when(pl.col("hypothesis").is_not_null())
    scorers = {lang: methodologies.load(definition, lang) for lang in distinct["language"].unique()}
    scored = distinct.with_columns(*figures).with_columns(
        answered.then(pl.col([name for name in figures.columns if not (name.startswith("ref_") or "_total" in name)])),
        methodology=pl.lit(definition.name),
        signature=pl.col("language").replace_strict({lang: each.signature for lang, each in scorers.items()}),
        note=pl.col("language").replace_strict(
            {lang: each.note for lang, each in scorers.items()}, return_dtype=pl.String
        ),
        detectors=pl.lit(detectors_version, pl.Int64),
        entities=pl.lit(entities_version, pl.Int64),
    )
    rows = rows.drop(SCORED, strict=False).join(scored, on=inputs, nulls_equal=True, maintain_order="left")
    return _with_errors_at_stop(rows, definition)


def _with_errors_at_stop(rows: pl.DataFrame, definition: Definition) -> pl.DataFrame:
    inputs = ["reference", "text_at_stop", "language"]
    if "text_at_stop" not in rows or (texts := rows.select(inputs).drop_nulls().unique()).is_empty():
        return completed(rows, AT_STOP)
    counted = _with_scores(texts, partial(pairs.errors, definition), AT_STOP)
    return rows.join(counted, inputs, "left", maintain_order="left")
