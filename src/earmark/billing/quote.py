"""What the journal already answers of the planned study, what is left, and what that would cost."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from earmark import environment
from earmark.engines.base import Engine
from earmark.engines.service import Service
from earmark.errors import refuse_all
from earmark.io.digests import digest
from earmark.io.parquet import read_table
from earmark.money import Price, Rate, exchange
from earmark.pipeline.planned import read_planned
from earmark.runners.tasks import piece_key
from earmark.schemas import ANSWERED, FAILED
from earmark.settings import build
from earmark.store import snapshots
from earmark.store.journal import Journal
from earmark.workspace import Workspace

# These may change under an approval: the cap holds whatever they are.
PACE = {"concurrency", "attempts", "timeout_s"}


def hypothesis_key(
    identity: str, audio_sha256: str, language: str, cuts: str | None, script: str | None, take: int
) -> str:
    return digest(identity, audio_sha256, language, script or cuts, take)[:32]


@dataclass(frozen=True)
class Work:
    """One engine's part."""

    name: str
    engine: Engine
    planned: dict[str, Any]
    rows: pl.DataFrame  # every rendered recording, with its key
    # These have a row for each key, and its `cost` in the study's currency, at its call's longest `duration_s`.
    left: pl.DataFrame
    failed: pl.DataFrame
    cached: int

    @property
    def gated(self) -> bool:
        return isinstance(self.engine, Service) and self.engine.needs_approval()

    def wanted(self, *, retry_failed: bool) -> pl.DataFrame:
        return pl.concat([self.left, self.failed]) if retry_failed else self.left


@dataclass(frozen=True)
class Quote:
    plan: str  # the digest that an approval is for
    currency: str
    rates: dict[str, Rate]
    works: list[Work]

    def estimate(self, *, retry_failed: bool) -> float:
        return float(sum(work.wanted(retry_failed=retry_failed)["cost"].sum() for work in self.works))

    def gated(self, *, retry_failed: bool) -> list[Work]:
        """The engines that would be asked for something, and may not be without an approval."""
        return [work for work in self.works if work.gated and len(work.wanted(retry_failed=retry_failed))]


@environment.masking_errors()
def quote(workspace: Workspace, journal: Journal) -> Quote:
    """Of the study as `prepare` left it. Refuses audio that an engine would refuse."""
    plan, renders = read_planned(workspace, "transcribe"), read_table(workspace.renders)
    if workspace.hypotheses.exists():
        snapshots.absorb(journal, workspace.hypotheses)
    rates = {name: Rate.parse(rate, "rates") for name, rate in plan["rates"].items()}
    works: list[Work] = []
    for name, planned in plan["engines"].items():
        if "settings" in planned:
            works.append(_work(name, planned, renders, journal, plan, rates, works))
    refuse_all([problem for work in works for problem in _past_limits(work, plan["rate_hz"])])
    return Quote(_digest(workspace.home, works, plan), plan["currency"], rates, works)


def price_of(engine: Engine) -> Price | None:
    return engine.price if isinstance(engine, Service) and isinstance(engine.price, Price) else None


def _work(
    name: str,
    planned: dict[str, Any],
    renders: pl.DataFrame,
    journal: Journal,
    plan: dict[str, Any],
    rates: dict[str, Rate],
    earlier: list[Work],
) -> Work:
    engine: Engine = build("engines", planned["settings"], name)
    identity, price = digest(planned["identity"]), price_of(engine)
    keys = [
        audio and hypothesis_key(identity, audio, lang, cuts, script, planned["take"])
        for audio, lang, cuts, script in renders.select("audio_sha256", "language", "cuts", "script").rows()
    ]
    rows = renders.with_columns(engine=pl.lit(name), key=pl.Series(keys, dtype=pl.String))
    distinct = rows.drop_nulls("key").unique("key", maintain_order=True)
    longest_s = [engine.longest_call_s(*call) for call in distinct.select("duration_s", "script").rows()]
    distinct = distinct.with_columns(duration_s=pl.Series(longest_s, dtype=pl.Float64))
    states = distinct.join(journal.states(distinct["key"]), on="key", how="left", maintain_order="left")
    wanted = states.filter(pl.col("status").ne_missing(ANSWERED))
    for twin in earlier:  # the same engine under another name asks for them
        wanted = wanted.join(twin.rows.select("key"), on="key", how="anti", maintain_order="left")
    rate = exchange(price.currency, plan["currency"], rates) if price else 0
    costs = [
        rate * sum(map(price.of, _unpaid_s(journal, row, plan["rate_hz"]))) if price else 0.0
        for row in wanted.iter_rows(named=True)
    ]
    wanted = wanted.with_columns(cost=pl.Series(costs, dtype=pl.Float64))
    left, failed = wanted.filter(pl.col("status").is_null()), wanted.filter(status=FAILED)
    return Work(name, engine, planned, rows, left, failed, len(distinct) - len(wanted))


def _calls_s(row: dict[str, Any], rate_hz: int) -> dict[str, float]:
    """The length of each call that a recording takes, by the key that its answer gets."""
    if row["cuts"] is None:
        return {row["key"]: row["duration_s"]}
    cuts = enumerate(json.loads(row["cuts"]))
    return {piece_key(row["key"], index): (end - start) / rate_hz for index, (start, end) in cuts}


def _unpaid_s(journal: Journal, row: dict[str, Any], rate_hz: int) -> list[float]:
    calls = _calls_s(row, rate_hz).items()
    return [
        length_s for piece, length_s in calls if not (journal.answer(piece) or journal.ledger.job(row["key"], piece))
    ]


def _past_limits(work: Work, rate_hz: int) -> list[str]:
    return [
        f"{row['corpus']}, clip {row['clip_id']} under {row['condition']}: {work.name} takes {limit}, and would get "
        f"{length_s:.2f} s. Set the corpus's max_duration_s or min_duration_s, or cut clips with the condition vad."
        for row in work.left.iter_rows(named=True)
        for length_s in _calls_s(row, rate_hz).values()
        if (limit := work.engine.limit(length_s, rate_hz))
    ]


def _digest(home: Path, works: list[Work], plan: dict[str, Any]) -> str:
    """The id that an approval is bound to. It covers all keys, so a resumed run keeps it, and the folder's path."""
    engines = [
        [
            work.rows["key"].drop_nulls().unique().sort().to_list(),
            {name: value for name, value in work.planned["settings"].items() if name not in PACE},
        ]
        for work in works
    ]
    return digest(str(home), engines, plan["currency"], plan["rates"])
