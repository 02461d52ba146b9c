"""What scoring the same hypotheses again has changed."""

import polars as pl

from earmark import methodologies
from earmark.methodologies import Definition
from earmark.schemas import RUN


def runs(old: pl.DataFrame, new: pl.DataFrame) -> pl.DataFrame:
    """Return each run's WER and its rank among the engines under the same condition, before and after."""
    rank = pl.col("wer").rank("min").over("corpus", "condition")
    before, after = (summary.select(*RUN, "signature", "wer", rank=rank) for summary in (old, new))
    return after.join(before, on=RUN, suffix="_old", how="left", maintain_order="left")


def moved_clips(old: pl.DataFrame, new: pl.DataFrame, count: int) -> pl.DataFrame:
    """Return the clips whose errors changed most, each for the run in which it changed most."""
    keys = [*RUN, "clip_id"]
    both = new.join(old.select(*keys, "errors"), on=keys, suffix="_old", maintain_order="left")
    change = (pl.col("errors") - pl.col("errors_old")).abs()
    moved = both.filter(change > 0).sort(change, descending=True, maintain_order=True)
    return moved.unique(["corpus", "clip_id"], keep="first", maintain_order=True).head(count)


def rule_effects(clips: pl.DataFrame, definition: Definition) -> pl.DataFrame:
    """Return a column per rule for each engine and corpus: the WER with all rules minus the WER without that one."""
    inputs = ["reference", "hypothesis", "language"]
    base = clips.filter("in_base")
    distinct = base.select(inputs).unique().sort("reference")
    effects = base.select("corpus", "engine").unique(maintain_order=True)
    for rule in methodologies.RULES[definition.base]:
        if rule not in definition.rules:
            continue
        reduced = definition.without(rule)
        counts = [methodologies.load(reduced, lang).count(ref, hyp)[:2] for ref, hyp, lang in distinct.iter_rows()]
        without = distinct.hstack(pl.DataFrame(counts, schema={"e": pl.Int64, "n": pl.Int64}, orient="row"))
        effect = pl.col("errors").sum() / pl.col("ref_words").sum() - pl.col("e").sum() / pl.col("n").sum()
        by_engine = (
            base.join(without, on=inputs)
            .group_by("corpus", "engine")
            .agg(pl.when(effect.is_finite()).then(effect).alias(rule))
        )
        effects = effects.join(by_engine, on=["corpus", "engine"], maintain_order="left")
    return effects
