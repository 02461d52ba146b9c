"""Finding the answers that the planned study still needs, and what they would cost."""

import json
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from earmark import environment
from earmark.config.planned import PlannedEngine, TranscribePlan, transcribe_plan
from earmark.engines import clip_columns
from earmark.engines.base import Engine
from earmark.engines.service import Service, price_of
from earmark.errors import BadInput, refuse_all
from earmark.io.digests import digest
from earmark.io.parquet import read_table
from earmark.money import Rate, exchange
from earmark.schemas import ANSWERED, FAILED, Row
from earmark.settings import build
from earmark.store.journal import Journal
from earmark.store.keys import hypothesis_key, piece_key
from earmark.workspace import Workspace

# These settings may change under an approval, since the cap holds whatever they are.
PACE = {"concurrency", "attempts", "timeout_s"}
USUAL_S = 5  # no engine needs more audio than this
TOO_SHORT = "Leave such clips out with the corpus's min_duration_s."
TOO_LONG = "Cut clips with the condition vad, or leave them out with the corpus's max_duration_s."


@dataclass(frozen=True)
class EngineQuote:
    """One engine's part of a quote."""

    name: str
    engine: Engine
    planned: PlannedEngine
    rows: pl.DataFrame  # every rendered recording, with its key and the columns that the engine is `given`
    # `left` and `failed` have a row for each key, with its call's longest `duration_s` and the `cost` of that.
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
    engines: list[EngineQuote]

    def estimate(self, *, retry_failed: bool) -> float:
        return float(sum(part.wanted(retry_failed=retry_failed)["cost"].sum() for part in self.engines))

    def gated(self, *, retry_failed: bool) -> list[EngineQuote]:
        """Return the engines that have clips to answer and need an approval."""
        return [part for part in self.engines if part.gated and len(part.wanted(retry_failed=retry_failed))]


@environment.masking_errors()
def quote(workspace: Workspace, journal: Journal) -> Quote:
    """Return the quote for the rendered audio. Raise if a clip is outside an engine's limits."""
    plan, renders = transcribe_plan(workspace), read_table(workspace.renders)
    rates = {name: Rate.parse(rate, "rates") for name, rate in plan["rates"].items()}
    parts: list[EngineQuote] = []
    for name, planned in plan["engines"].items():
        if "settings" in planned:
            rows = _with_given(workspace, name, planned, renders)
            parts.append(_engine_quote(name, planned, rows, journal, plan, rates, parts))
    refuse_all([problem for part in parts for problem in _past_limits(part, plan["rate_hz"])])
    return Quote(_digest(workspace.home, parts, plan), plan["currency"], rates, parts)


def one_call(name: str, engine: Engine, duration_s: float, currency: str, rates: dict[str, Rate]) -> Quote:
    """Return the quote for one call that is no part of a study."""
    price, cost = price_of(engine), 0.0
    if price:
        cost = price.of(engine.longest_call_s(duration_s, None)) * exchange(price.currency, currency, rates)
    rows = pl.DataFrame({"duration_s": [duration_s], "cost": [cost]})
    planned: PlannedEngine = {"identity": engine.identity(), "collector": engine.COLLECTOR}
    part = EngineQuote(name, engine, planned, rows, rows, rows.clear(), 0)
    return Quote(digest(planned["identity"]), currency, rates, [part])


def check_priced(name: str, engine: object) -> None:
    if isinstance(engine, Service) and engine.price is None:
        raise BadInput(
            f"{name} has no price, so no cap could hold. Set engines.{name}.price to "
            "{amount: …, currency: …, per_s: 60, date: …}, or to `free` if nobody bills for it."
        )


def _with_given(workspace: Workspace, name: str, planned: PlannedEngine, renders: pl.DataFrame) -> pl.DataFrame:
    if "given" not in planned:
        return renders.with_columns(given=pl.lit(None, pl.String))
    engine, clips = build("engines", planned["settings"], name), read_table(workspace.plan / "clips.parquet")
    return renders.with_columns(clip_columns.given(name, engine, clips, renders))


def _engine_quote(
    name: str,
    planned: PlannedEngine,
    renders: pl.DataFrame,
    journal: Journal,
    plan: TranscribePlan,
    rates: dict[str, Rate],
    earlier: list[EngineQuote],
) -> EngineQuote:
    engine: Engine = build("engines", planned["settings"], name)
    identity, price = digest(planned["identity"]), price_of(engine)
    keys = [
        audio and hypothesis_key(identity, audio, lang, cuts, script, planned["take"], given)
        for audio, lang, cuts, script, given in renders["audio_sha256", "language", "cuts", "script", "given"].rows()
    ]
    rows = renders.with_columns(engine=pl.lit(name), key=pl.Series(keys, dtype=pl.String))
    distinct = rows.drop_nulls("key").unique("key", maintain_order=True)
    longest_s = [engine.longest_call_s(*call) for call in distinct.select("duration_s", "script").rows()]
    distinct = distinct.with_columns(duration_s=pl.Series(longest_s, dtype=pl.Float64))
    states = distinct.join(journal.states(distinct["key"]), on="key", how="left", maintain_order="left")
    wanted = states.filter(pl.col("status").ne_missing(ANSWERED))
    for twin in earlier:  # skip the keys that the same engine, under an earlier name, already asks for
        wanted = wanted.join(twin.rows.select("key"), on="key", how="anti", maintain_order="left")
    rate = exchange(price.currency, plan["currency"], rates) if price else 0
    costs = [
        rate * sum(map(price.of, _unpaid_s(journal, row, plan["rate_hz"]))) if price else 0.0
        for row in wanted.iter_rows(named=True)
    ]
    wanted = wanted.with_columns(cost=pl.Series(costs, dtype=pl.Float64))
    left, failed = wanted.filter(pl.col("status").is_null()), wanted.filter(status=FAILED)
    return EngineQuote(name, engine, planned, rows, left, failed, len(distinct) - len(wanted))


def _calls_s(row: Row, rate_hz: int) -> dict[str, float]:
    """Return the length of each call that a recording takes, by the key that its answer gets."""
    if row["cuts"] is None:
        return {row["key"]: row["duration_s"]}
    cuts = enumerate(json.loads(row["cuts"]))
    return {piece_key(row["key"], index): (end - start) / rate_hz for index, (start, end) in cuts}


def _unpaid_s(journal: Journal, row: Row, rate_hz: int) -> list[float]:
    calls = _calls_s(row, rate_hz).items()
    return [
        length_s for piece, length_s in calls if not (journal.answer(piece) or journal.ledger.job(row["key"], piece))
    ]


def _past_limits(part: EngineQuote, rate_hz: int) -> list[str]:
    return [
        f"{row['corpus']}, clip {row['clip_id']} under {row['condition']}: {part.name} takes {limit}, and would get "
        f"{length_s:.2f} s. {TOO_SHORT if length_s < USUAL_S and not part.engine.limit(USUAL_S, rate_hz) else TOO_LONG}"
        for row in part.left.iter_rows(named=True)
        for length_s in _calls_s(row, rate_hz).values()
        if (limit := part.engine.limit(length_s, rate_hz))
    ]


def _digest(home: Path, parts: list[EngineQuote], plan: TranscribePlan) -> str:
    """Return the id that an approval is bound to. It covers all keys, so a resumed run keeps it."""
    engines = [
        [
            part.rows["key"].drop_nulls().unique().sort().to_list(),
            {name: value for name, value in part.planned["settings"].items() if name not in PACE},
        ]
        for part in parts
    ]
    return digest(str(home), engines, plan["currency"], plan["rates"])
