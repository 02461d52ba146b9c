"""The one way from a table of references and hypotheses to scored clips and a summary."""

import io
import os
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

import polars as pl

from earmark import methodologies
from earmark.analysis.comparison import Statistics
from earmark.io.parquet import Table, write_parts
from earmark.methodologies import Definition
from earmark.schemas import RUN
from earmark.scoring import reviewed
from earmark.scoring.clips import score_clips
from earmark.scoring.measurement import measurement_of
from earmark.scoring.summary import OUTLINE, Summary


def score_table(
    rows: pl.DataFrame | Iterable[pl.DataFrame],
    methodology: str | Definition,
    statistics: Statistics,
    terms: Iterable[str] = (),
    into: Path | None = None,
) -> tuple[pl.DataFrame, Table]:
    """Return the summary and the scored clips of rows that have the columns of `schemas.MATERIAL`.

    A large table can come in batches, each of whole runs of one corpus. With `into`, the clips go to that file, and
    only one batch is in memory at a time.
    """
    definition, wanted = methodologies.resolve(methodology), tuple(terms)
    earlier: list[pl.DataFrame] = []

    def scored(batch: pl.DataFrame) -> pl.DataFrame:
        own = measurement_of(batch)
        by_words = partial(score_clips, definition=definition, terms=wanted, earlier=earlier)
        if own:
            found = own.score_clips(batch, definition, wanted)
        elif "untranscribed" in batch.columns:
            found = reviewed.score_clips(batch, definition, by_words)
        else:
            found = by_words(batch)
        return found.drop("response", strict=False)

    batches = rows.partition_by("corpus") if isinstance(rows, pl.DataFrame) else rows
    return summarize((scored(batch) for batch in batches), statistics, into)


def summarize(
    scored: Iterable[pl.DataFrame], statistics: Statistics, into: Path | None = None
) -> tuple[pl.DataFrame, Table]:
    """Return the summary of clips that are already scored, and those clips with the column `in_base`."""
    summary = Summary(statistics)
    with TemporaryFile(dir=into.parent) if into else nullcontext() as scratch:
        runs = _summarized(scored, summary, _Waiting(scratch))
        clips = Table(into or pl.concat(runs))
        if into:
            write_parts(runs, into)
    return summary.table(), clips


class _Waiting:
    """Holds the scored runs until the common base is known, in a scratch file if there is one."""

    def __init__(self, file: IO[bytes] | None) -> None:
        self._file = file
        self._runs: dict[tuple[str, ...], pl.DataFrame | tuple[int, int]] = {}
        self._blank = pl.DataFrame()

    def put(self, name: tuple[str, ...], run: pl.DataFrame) -> None:
        self._runs[name], self._blank = run, pl.Schema(self._blank.schema | run.schema).to_frame()
        if self._file:
            run.write_parquet(content := io.BytesIO(), compression="lz4", statistics=False)
            self._runs[name] = self._file.seek(0, os.SEEK_END), self._file.write(content.getbuffer())

    def get(self, corpus: str, name: tuple[str, str]) -> pl.DataFrame:
        if isinstance(run := self._runs[*name, corpus], tuple):
            assert self._file
            self._file.seek(run[0])
            run = pl.read_parquet(self._file.read(run[1]))
        # The runs of other corpora get a measurement's columns too, so that all runs have one schema.
        return pl.concat([self._blank, run], how="diagonal", rechunk=True)


def _summarized(scored: Iterable[pl.DataFrame], summary: Summary, waiting: _Waiting) -> Iterator[pl.DataFrame]:
    outlines: dict[str, list[pl.DataFrame]] = {}
    for batch in scored:
        for name, run in batch.partition_by(RUN, as_dict=True).items():
            waiting.put(name, run)
            outlines.setdefault(name[-1], []).append(run.select(OUTLINE))
    for corpus, outline in outlines.items():
        yield from summary.add(pl.concat(outline), partial(waiting.get, corpus))
