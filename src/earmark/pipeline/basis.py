"""The digest by which a table of hypotheses is known to answer a plan."""

from typing import Any

import polars as pl

from earmark.io.digests import digest


def basis(renders: pl.DataFrame, engines: dict[str, Any]) -> str:
    audio = renders.select("corpus", "condition", "clip_id", "language", "script", "recipe").rows()
    return digest(
        audio, {name: [engine["identity"], engine["collector"], engine.get("take")] for name, engine in engines.items()}
    )
