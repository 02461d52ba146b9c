"""Which words went wrong, as the methodology reads them."""

from collections import Counter

import polars as pl

from earmark import methodologies
from earmark.methodologies import Definition
from earmark.schemas import RUN

CONFUSIONS = pl.Schema({**dict.fromkeys([*RUN, "said", "written"], pl.String), "count": pl.Int64, "clips": pl.Int64})


def aligned(reference: str, hypothesis: str, lang: str, definition: Definition) -> list[tuple[str, str]]:
    """Return aligned (reference word, hypothesis word) pairs. One side is empty for a deletion or an insertion."""
    return methodologies.load(definition, lang).aligned(reference, hypothesis)


def confusions(clips: pl.DataFrame, definition: Definition, count: int) -> pl.DataFrame:
    """Return each run's commonest errors, ranked by number of clips so that one loop does not fill the list."""
    rows = []
    wrong = clips.filter("in_base", pl.col("errors") > 0).select(*RUN, "reference", "hypothesis", "language")
    for name, run in wrong.group_by(RUN, maintain_order=True):
        times: Counter[tuple[str, str]] = Counter()
        spread: Counter[tuple[str, str]] = Counter()
        for reference, hypothesis, lang in run.drop(RUN).iter_rows():
            errors = [pair for pair in aligned(reference, hypothesis, lang, definition) if pair[0] != pair[1]]
            times.update(errors)
            spread.update(set(errors))
        commonest = sorted(times, key=lambda pair: (-spread[pair], -times[pair], pair))[:count]
        rows += [(*name, *pair, times[pair], spread[pair]) for pair in commonest]
    return pl.DataFrame(rows, schema=CONFUSIONS, orient="row")
