"""The files that `dvc metrics` and `dvc plots` read."""

import json
from pathlib import Path
from typing import Any

import polars as pl

from earmark.io.digests import digest
from earmark.io.files import replacing
from earmark.results.result import Result
from earmark.schemas import ANSWERED, Row

METRICS = ["wer", "wer_raw", "cer", "delta", "clips", "failed", "loops", "hallucinations", "second_voice", "cost"]
METRICS += ["loop_per_1000_words", "hallucination_per_1000_words", "wer_shared"]
MATERIAL = ["clip_id", "reference", "truth", "source_sha256", "detectors"]


def write(result: Result, folder: Path) -> None:
    """Write metrics.json and plots.json.

    `dvc metrics diff` subtracts figures that have the same path, so a path identifies the methodology and the clips.
    """
    metrics: dict[str, Any] = {}
    plots = []
    corpora = {name: f"{name}@{_base_id(result, name)}" for name in result.summary["corpus"].unique()}
    for run in result.summary.iter_rows(named=True):
        node = metrics
        for name in (run["signature"], corpora[run["corpus"]], run["engine"], run["condition"]):
            node = node.setdefault(name, {})
        node |= {name: round(run[name], 6) for name in METRICS if run[name] is not None}
        if "delta" in node and run["delta_clips"] != run["clips"]:
            node[f"delta@{_pair_id(result, run)}"] = node.pop("delta")
        if run["wer"] is not None:
            label = " ".join(run[name] for name in ("corpus", "condition", "engine", "signature"))
            rates = {
                f"{name}_percent": run[name] and round(100 * run[name], 4) for name in ("wer", "wer_low", "wer_high")
            }
            plots.append({"run": label} | rates)
    for name, content in (("metrics.json", metrics), ("plots.json", plots)):
        with replacing(folder / name) as scratch:
            scratch.write_text(json.dumps(content, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")


def _base_id(result: Result, corpus: str) -> str:
    return _id(result.table.read(MATERIAL, corpus=corpus, in_base=True, speechless=False))


def _pair_id(result: Result, run: Row) -> str:
    """Return an id of the clips that both the run and its baseline answered. They can differ from the common base."""
    before, after = (
        result.table.read(MATERIAL, corpus=run["corpus"], engine=run["engine"], condition=name, status=ANSWERED)
        for name in (run["baseline"], run["condition"])
    )
    return _id(after.join(before, "clip_id", "semi"))


def _id(clips: pl.DataFrame) -> str:
    return digest(clips.unique().sort("clip_id").rows())[:8]
