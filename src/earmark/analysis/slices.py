"""WER within parts of the common base: by duration, speaker, language or a column of the corpus, and by numbers."""

import json
import math
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise
from typing import Any

import polars as pl

from earmark.analysis.entities import NUMBERS
from earmark.analysis.intervals import Method, wer_interval
from earmark.errors import BadInput, unknown
from earmark.schemas import RUN, joined
from earmark.tables import plain

EDGES_S = [3, 5, 10, 15, 20, 30, 45, 60]
RANGES = [f"under {EDGES_S[0]} s", *(f"{a}–{b} s" for a, b in pairwise(EDGES_S)), f"{EDGES_S[-1]} s and over"]
OWN = {"duration", "speaker", "language", "numbers"}
UNKNOWN = "(unknown)"
# A column with more values than this is probably an id or a measurement, and is sliced only on request.
MOST_SPEAKERS, MOST_VALUES = 60, 12
SCHEMA = pl.Schema(
    {
        **dict.fromkeys([*RUN, "signature", "by", "value"], pl.String),
        **dict.fromkeys(["clips", "speakers", "errors", "ref_words"], pl.Int64),
        **dict.fromkeys(["wer", "wer_low", "wer_high", "length_ratio"], pl.Float64),
        "unit": pl.String,
    }
)


def labels(clips: pl.DataFrame, wanted: Sequence[str] = ()) -> dict[str, pl.Series]:
    """Return each clip's value for each slicing in `wanted`, or by default for each that splits the clips usefully."""
    range_ = pl.sum_horizontal(pl.col("duration_s") >= edge for edge in EDGES_S).replace_strict(dict(enumerate(RANGES)))
    ways = clips.select(
        duration=pl.when(pl.col("duration_s").is_not_null()).then(range_),
        speaker="speaker",
        language="language",
        numbers=pl.when(NUMBERS > 0).then(pl.lit("with numbers")).otherwise(pl.lit("without numbers")),
    ).to_dict()
    written = clips.get_column("columns", default=pl.Series([None] * len(clips), dtype=pl.String))
    cells = {text: json.loads(text or "{}") for text in written.unique(maintain_order=True)}
    for title in dict.fromkeys(title for row in cells.values() for title in row):
        values = {text: " ".join((row.get(title) or "").split()) for text, row in cells.items()}
        # `Shop` and `shop` are one value, under its first spelling.
        spellings = {value.casefold(): value or None for value in reversed(values.values())}
        column = pl.Series([spellings[values[text].casefold()] for text in written], dtype=pl.String)
        ways[f"column {title}" if plain(title) in OWN else title] = column
    titles = {plain(title): title for title in ways}
    if absent := [title for title in wanted if plain(title) not in titles]:
        raise BadInput(unknown("slice", absent[0], ways))
    chosen = [titles[plain(each)] for each in wanted] or [title for title in ways if _is_useful(title, ways)]
    return {title: ways[title].fill_null(UNKNOWN) for title in chosen}


def _is_useful(title: str, ways: dict[str, pl.Series]) -> bool:
    values, languages = ways[title], ways["language"]
    if not 1 < values.drop_nulls().n_unique() <= (MOST_SPEAKERS if title == "speaker" else MOST_VALUES):
        return False
    # A column that splits the clips just as their languages do adds nothing.
    both = pl.DataFrame({"value": values, "language": languages})
    return title in OWN or not values.n_unique() == languages.n_unique() == both.n_unique()


def parts(clips: pl.DataFrame, wanted: Sequence[str] = ()) -> Iterator[tuple[str, str, pl.DataFrame]]:
    """Yield each slicing, each of its values, and the clips that have that value."""
    for by, values in labels(clips, wanted).items():
        groups = clips.with_columns(slice_value=values).partition_by("slice_value", as_dict=True)
        order = [*RANGES, UNKNOWN].index if by == "duration" else str.casefold
        for value in sorted((str(value) for (value,) in groups), key=order):
            yield by, value, groups[value,]


def slices(
    clips: pl.DataFrame, method: Method, wanted: Sequence[str] = (), bounded: Collection[str] | None = None
) -> pl.DataFrame:
    """Return the WER per run and slice. Unbounded ends are null. `length_ratio` is hypothesis over reference words.

    If `bounded` is given, only those engines get intervals.
    """
    needed = [*RUN, "signature", "language", "speaker", "duration_s", "errors", "ref_words", "insertions", "deletions"]
    # An imported system seldom states durations, and its clips belong in the same slices as the other engines'.
    known = pl.coalesce("duration_s", pl.max("duration_s").over("corpus", "condition", "clip_id"))
    base = clips.with_columns(known).filter("in_base").select(*needed, r"^(columns|.*_total)$")
    rows = [
        {name: run[name][0] for name in RUN}
        | {"signature": joined(run["signature"]), "by": by, "value": value}
        | _figures(run, method if bounded is None or run["engine"][0] in bounded else None)
        for by, value, part in parts(base, wanted)
        for run in part.partition_by(RUN)
    ]
    return pl.DataFrame(rows, schema=SCHEMA)


def _figures(clips: pl.DataFrame, method: Method | None) -> dict[str, Any]:
    errors, words = clips["errors"].to_numpy(), clips["ref_words"].to_numpy()
    wrong, total = int(errors.sum()), int(words.sum())
    speakers = clips["speaker"].drop_nulls().n_unique() or None
    found = {"clips": len(clips), "speakers": speakers, "errors": wrong, "ref_words": total}
    if not total:
        return found
    written = total + int(clips["insertions"].sum()) - int(clips["deletions"].sum())
    rates = {"wer": wrong / total, "length_ratio": written / total}
    if method is None:
        return found | rates
    low, high, _, unit = wer_interval(errors, words, clips["speaker"].to_list(), method)
    return found | rates | {"unit": unit} | ({"wer_low": low, "wer_high": high} if math.isfinite(high) else {})
