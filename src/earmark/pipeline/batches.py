"""Reading the stored hypotheses with their clips and costs, a few whole runs at a time."""

from collections.abc import Iterator

import polars as pl

from earmark.billing.costs import ADDED, NEEDED, with_costs
from earmark.config.planned import ScorePlan
from earmark.io.parquet import Table
from earmark.schemas import RUN
from earmark.scoring.measurement import measurement_of

BATCH_ROWS = 50_000
CLIP = ["corpus", "clip_id"]


def batches(hypotheses: Table, clips: pl.DataFrame, plan: ScorePlan) -> Iterator[pl.DataFrame]:
    """Yield batches of one corpus each. A measurement gets its corpus whole, since it may look across runs."""
    # An answer that several runs share is paid for once, so costs need every row.
    costs = with_costs(
        hypotheses.read([*RUN, *CLIP, *NEEDED]).with_row_index().join(clips, CLIP, "semi", maintain_order="left"),
        plan["prices"],
        plan["study"]["rate_hz"],
    ).select("index", *RUN, *ADDED)
    spans = costs.group_by(RUN, maintain_order=True).agg(first=pl.min("index"), last=pl.max("index"))
    costs = costs.drop(RUN)

    def run(name: dict[str, str], first: int, last: int) -> pl.DataFrame:
        rows = hypotheses.rows(first, last + 1 - first).with_row_index(offset=first).filter(**name)
        own = costs.filter(pl.col("index").is_between(first, last))
        return rows.join(clips, CLIP, maintain_order="left").join(own, "index", maintain_order="left").drop("index")

    for (corpus,), runs in spans.group_by("corpus", maintain_order=True):
        planned = clips.filter(corpus=corpus)
        size = len(runs) if measurement_of(planned) else max(1, BATCH_ROWS // len(planned))
        for batch in runs.iter_slices(size):
            yield pl.concat(run(dict(zip(RUN, name, strict=True)), first, last) for *name, first, last in batch.rows())
