"""Which words went wrong, as the methodology reads them."""

import re
from collections import Counter
from functools import cache
from itertools import pairwise, starmap

import polars as pl

from earmark import methodologies
from earmark.methodologies import Definition
from earmark.schemas import RUN

# `of_clips` is the number of clips that were searched.
CONFUSIONS = pl.Schema(
    dict.fromkeys([*RUN, "said", "written"], pl.String) | dict.fromkeys(["count", "clips", "of_clips"], pl.Int64)
)
MOST_PARTS = 4


def aligned(reference: str, hypothesis: str, lang: str, definition: Definition) -> list[tuple[str, str]]:
    """Return aligned (reference word, hypothesis word) pairs. One side is empty for a deletion or an insertion."""
    return methodologies.load(definition, lang).aligned(reference, hypothesis)


def rejoined(pairs: list[tuple[str, str]], reference: str) -> list[tuple[str, str]]:
    """Join matching parts of what the reference writes as one word. v3 may read "midnight" as "mid night"."""
    written = re.findall(r"[\w']+", reference.lower())
    whole, apart = set(written), set(pairwise(written))
    found: list[tuple[str, str]] = []
    for pair in pairs:
        found.append(pair)
        for size in range(2, min(MOST_PARTS, len(found)) + 1):
            parts = [said for said, heard in found[-size:] if said == heard]
            if len(parts) == size and (word := "".join(parts)) in whole and (parts[0], parts[1]) not in apart:
                found[-size:] = [(word, word)]
                break
    return found


def confusions(clips: pl.DataFrame, definition: Definition, count: int) -> pl.DataFrame:
    """Return each run's commonest errors, ranked by number of clips so that one loop does not fill the list."""

    @cache
    def wrong(reference: str, hypothesis: str, lang: str) -> list[tuple[str, str]]:
        return [pair for pair in aligned(reference, hypothesis, lang, definition) if pair[0] != pair[1]]

    rows = []
    texts = ["reference", "hypothesis", "language"]
    for name, run in clips.filter("in_base").select(*RUN, *texts, "errors").group_by(RUN, maintain_order=True):
        times: Counter[tuple[str, str]] = Counter()
        spread: Counter[tuple[str, str]] = Counter()
        for errors in starmap(wrong, run.filter(pl.col("errors") > 0).select(texts).iter_rows()):
            times.update(errors)
            spread.update(set(errors))
        commonest = sorted(times, key=lambda pair: (-spread[pair], -times[pair], pair))[:count]
        rows += [(*name, *pair, times[pair], spread[pair], len(run)) for pair in commonest]
    return pl.DataFrame(rows, schema=CONFUSIONS, orient="row")
