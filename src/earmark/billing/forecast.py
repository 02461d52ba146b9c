"""Estimating the time and disk space that the rest of a study needs, from its engines' earlier answers."""

from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import polars as pl

from earmark.billing.quote import EngineQuote, Quote
from earmark.engines.service import Service
from earmark.io.digests import digest
from earmark.io.parquet import read_table
from earmark.schemas import ANSWERED
from earmark.store.journal import Attempt, Journal
from earmark.store.keys import hypothesis_key
from earmark.workspace import Workspace

SAMPLE = 500
# The bytes that an answer takes in the journal apart from its response, and that a hypothesis takes in all tables.
JOURNAL_BYTES, TABLE_BYTES = 700, 2_000
# data/answers and DVC's cache each hold a response at about a fifth of its size.
RESPONSE_COPIES = 0.4


class Need(NamedTuple):
    """The estimated time and disk space. A value is None if there are no earlier answers to estimate it from."""

    time_s: float | None
    disk_bytes: float | None


@dataclass(frozen=True)
class Forecast:
    engines: dict[str, Need]  # only the engines that have clips left to answer
    audio_bytes: int  # already rendered

    @property
    def total(self) -> Need:
        """The sum over all engines, since they run one after another."""
        needs = self.engines.values()
        return Need(_sum([need.time_s for need in needs]), _sum([need.disk_bytes for need in needs]))


def _sum(parts: list[float | None]) -> float | None:
    return None if None in parts else sum(filter(None, parts))


def forecast(workspace: Workspace, journal: Journal, quote: Quote) -> Forecast:
    ever = read_table(workspace.known_renders) if workspace.known_renders.exists() else None
    return Forecast(
        {part.name: _need(part, _answers(part, ever, journal)) for part in quote.engines if len(part.left)},
        sum(shard.stat().st_size for shard in workspace.audio.glob("*.zip")),
    )


def _answers(part: EngineQuote, ever: pl.DataFrame | None, journal: Journal) -> list[tuple[Attempt, float]]:
    """Return a sample of this engine's answers in any study, each with the length of its audio."""
    identity, take = digest(part.planned["identity"]), part.planned["take"]
    lengths_s = dict(part.rows.select("key", "duration_s").drop_nulls().rows())
    earlier = [] if ever is None else ever.drop_nulls("audio_sha256")["audio_sha256", "cuts", "duration_s"].rows()
    for (audio, cuts, length_s), language in product(earlier, part.rows["language"].unique().sort()):
        lengths_s[hypothesis_key(identity, audio, language, cuts, None, take)] = length_s
    keys = journal.states(lengths_s).filter(status=ANSWERED)["key"].sort().head(SAMPLE)
    return [(answer, lengths_s[key]) for key in keys if lengths_s[key] and (answer := journal.answer(key))]


def _need(part: EngineQuote, answers: list[tuple[Attempt, float]]) -> Need:
    def scaled(measured: list[tuple[float | None, float]]) -> float | None:
        known = [(value, length_s) for value, length_s in measured if value is not None]
        return audio_s * sum(value for value, _ in known) / sum(length_s for _, length_s in known) if known else None

    engine, audio_s = part.engine, float(part.left["duration_s"].sum())
    if isinstance(engine, Service):
        busy_s = audio_s if engine.MODE == "streaming" else scaled([(each.elapsed_s, s) for each, s in answers])
        time_s = busy_s and busy_s / min(engine.concurrency, len(part.left))
    else:
        time_s = scaled([(each.compute_s, length_s) for each, length_s in answers])
    responses = scaled([(len(each.response or ""), length_s) for each, length_s in answers])
    if responses is None:
        return Need(time_s, None)
    journalled = responses + JOURNAL_BYTES * len(part.left)
    return Need(time_s, journalled + len(part.rows) * (TABLE_BYTES + RESPONSE_COPIES * responses / len(part.left)))
