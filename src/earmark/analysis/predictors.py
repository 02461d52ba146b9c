"""How well each measure of the audio predicts an engine's errors."""

from statistics import NormalDist
from typing import Any

import numpy as np
import polars as pl

from earmark.analysis.intervals import ALPHA, FEWEST_SPEAKERS
from earmark.schemas import MEASURES

DRAWS = 1_000
FEW_RECORDINGS = 30
NEEDED = ["corpus", "engine", "clip_id", "speaker", "in_base", "wer", "joined_text", *MEASURES]
SCHEMA = pl.Schema(
    {
        **dict.fromkeys(["corpus", "engine", "measure"], pl.String),
        "recordings": pl.Int64,
        **dict.fromkeys(["rho", "rho_low", "rho_high"], pl.Float64),
    }
)


def predictors(clips: pl.DataFrame) -> pl.DataFrame:
    """Return Spearman's rho between each measure and a recording's WER, over all conditions."""
    # Skip joined clips, whose measures describe the whole joined file.
    usable = clips.filter("in_base", pl.col("wer").is_not_null(), pl.col("joined_text").is_null())
    rows = [
        {"corpus": corpus, "engine": engine, "measure": measure} | figures
        for (corpus, engine), recordings in usable.group_by("corpus", "engine", maintain_order=True)
        for measure in MEASURES
        if (figures := _correlation(recordings.drop_nulls(measure), measure))
    ]
    return pl.DataFrame(rows, schema=SCHEMA)


def _correlation(recordings: pl.DataFrame, measure: str) -> dict[str, Any]:
    """Return rho and its interval. Whole speakers or clips are resampled, since their recordings are correlated."""
    if min(recordings[measure].n_unique(), recordings["wer"].n_unique()) < 2:
        return {}
    unit = "speaker" if recordings["speaker"].drop_nulls().n_unique() >= FEWEST_SPEAKERS else "clip_id"
    x, y = (pl.col(name).rank() / pl.len() for name in (measure, "wer"))
    moments = recordings.select(unit, n=1.0, x=x, y=y, xx=x * x, yy=y * y, xy=x * y).group_by(unit).sum().drop(unit)
    sums = moments.select(pl.all().round(9)).sort(pl.all()).to_numpy()
    figures = {"recordings": len(recordings), "rho": float(_pearson(sums.sum(axis=0)))}
    if len(sums) < FEWEST_SPEAKERS:
        return figures
    rng = np.random.default_rng(0)
    draws = np.array([sums[rng.integers(len(sums), size=len(sums))].sum(axis=0) for _ in range(DRAWS)])
    # A draw in which nothing varies counts as a correlation of 0.
    low, high = np.quantile(np.nan_to_num(_pearson(draws.T), posinf=0, neginf=0), [ALPHA / 2, 1 - ALPHA / 2])
    if (count := len(recordings)) < FEW_RECORDINGS:
        # The bootstrap is too narrow on so few recordings. Widen it to Bonett and Wright's interval.
        rho = np.clip(figures["rho"], -0.999, 0.999)
        half = NormalDist().inv_cdf(1 - ALPHA / 2) * np.sqrt((1 + rho**2 / 2) / (count - 3))
        low, high = min(low, np.tanh(np.arctanh(rho) - half)), max(high, np.tanh(np.arctanh(rho) + half))
    return figures | {"rho_low": float(low), "rho_high": float(high)}


def _pearson(sums: np.ndarray) -> np.ndarray:
    n, x, y, xx, yy, xy = sums
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.asarray((n * xy - x * y) / np.sqrt((n * xx - x * x) * (n * yy - y * y)))
