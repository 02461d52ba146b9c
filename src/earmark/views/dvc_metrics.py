"""The files behind `dvc metrics` and `dvc plots`."""

import json
from pathlib import Path
from typing import Any

import polars as pl

from earmark.records import replacing

METRICS = ["wer", "wer_raw", "cer", "delta", "clips", "failed", "loops", "hallucinations", "second_voice", "cost"]


def write(summary: pl.DataFrame, folder: Path) -> None:
    metrics: dict[str, Any] = {}
    plots = []
    for run in summary.iter_rows(named=True):
        # The signature leads the path, so that a diff never subtracts figures that were scored differently.
        node = metrics
        for name in ("signature", "corpus", "engine", "condition"):
            node = node.setdefault(run[name], {})
        node |= {name: round(run[name], 6) for name in METRICS if run[name] is not None}
        if run["wer"] is not None:
            label = " ".join(run[name] for name in ("corpus", "condition", "engine", "signature"))
            rates = {
                f"{name}_percent": run[name] and round(100 * run[name], 4) for name in ("wer", "wer_low", "wer_high")
            }
            plots.append({"run": label} | rates)
    for name, content in (("metrics.json", metrics), ("plots.json", plots)):
        with replacing(folder / name) as scratch:
            scratch.write_text(json.dumps(content, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")
