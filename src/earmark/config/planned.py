"""The files in data/plan: a study as the plan stage has resolved it, one part for each later stage."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NotRequired, TypedDict, cast

import polars as pl

from earmark import environment
from earmark.errors import EarmarkError
from earmark.io.digests import digest
from earmark.io.json_files import read_json
from earmark.schemas import Description, Prices, Values
from earmark.workspace import Workspace

if TYPE_CHECKING:
    from earmark.engines.base import Engine

# Earmark puts these into an engine's identity. A plugin may have a setting of the same name.
RESERVED = {"adapter_revision", "mode", "weights_sha256"}


class PlannedCondition(TypedDict):
    settings: Values
    recordings: dict[str, str]  # the checksum of each recording that it mixes in
    files: NotRequired[list[str]]  # the checksum of each step's `files`


class PreparePlan(TypedDict):
    seed: int
    rate_hz: int
    corpora: dict[str, Values]
    conditions: dict[str, PlannedCondition]
    variables: list[str]  # the environment variables whose values are masked in this plan
    forgotten: str  # changes with every `earmark forget`, which renames the files of rendered audio


class PlannedEngine(TypedDict):
    identity: Values
    collector: int | str  # its version, or for an imported system the digest of its rows
    # An imported system has none of these.
    settings: NotRequired[Values]
    weights: NotRequired[Values]
    take: NotRequired[int]
    given: NotRequired[str]  # the digest of the clips' columns that it reads, if it reads any


class TranscribePlan(TypedDict):
    study: str
    engines: dict[str, PlannedEngine]
    workers: int | None
    rate_hz: int
    currency: str
    rates: dict[str, Values]
    variables: list[str]
    journal: NotRequired[str | None]  # changes when the journal has better answers than data/hypotheses


class Traits(TypedDict):
    """What scoring must know about a condition."""

    baseline: str
    overlapped: bool
    speechless: bool
    joined: bool


class ScorePlan(TypedDict):
    basis: str  # see `plan_id`
    code: str
    prices: Prices
    conditions: dict[str, Traits]
    study: Description


def engine_identity(engine: "Engine", weights_sha256: str | None) -> Values:
    """Return the identity. A setting with a reserved name is added unless it has its default, which keeps old keys."""
    from earmark.engines.placeholders import filled

    # A text with escaped braces has the identity of the text that the engine gets.
    plain = {text: filled(text, {}) for text in engine.templates()}
    identity: Values = engine.identity() | {"weights_sha256": weights_sha256}
    if any(text != sent for text, sent in plain.items()):
        identity = environment.with_texts(identity, lambda text: plain.get(text, text))
    own = engine.model_dump(mode="json", include=RESERVED, exclude_defaults=True)
    return identity | {f"declared_{name}": value for name, value in own.items() if identity.get(name) != value}


def plan_id(recipes: pl.DataFrame, engines: Mapping[str, PlannedEngine]) -> str:
    """Return a digest of the planned audio and engines. Hypotheses are current if they were made under the same id."""
    audio = recipes.select("corpus", "condition", "clip_id", "language", "script", "recipe").rows()
    asked = {name: [each["identity"], each["collector"], each.get("take")] for name, each in engines.items()}
    given = {name: each["given"] for name, each in engines.items() if "given" in each}
    return digest(audio, asked, *([given] if given else []))


def score_plan(workspace: Workspace) -> ScorePlan:
    return cast(ScorePlan, read_json(workspace.planned().plan / "score.json"))


def prepare_plan(workspace: Workspace) -> PreparePlan:
    return cast(PreparePlan, _unmasked(workspace, read_json(workspace.plan / "prepare.json")))


def transcribe_plan(workspace: Workspace, *, masked: bool = False) -> TranscribePlan:
    plan = read_json(workspace.plan / "transcribe.json")
    return cast(TranscribePlan, plan if masked else _unmasked(workspace, plan))


def _unmasked(workspace: Workspace, plan: dict[str, Any]) -> dict[str, Any]:
    """Put back the values that come from the environment, by composing the study again."""
    if not (variables := plan.get("variables")):
        environment.hide(environment.Hidden())
        return plan
    from earmark.config import params
    from earmark.config.study import load_study

    chosen = params.load(workspace.params)
    study = load_study(workspace.conf, chosen.study, chosen.overrides)

    def put_back(holder: dict[str, Any], key: str, clear: Values | None) -> None:
        if clear is None or study.hidden.masked(clear) != holder[key]:
            raise EarmarkError(
                f"The study, or the value of {' or '.join(variables)}, has changed since it was planned. "
                "Run `earmark run` again."
            )
        holder[key] = clear

    engines: dict[str, Any] = {take: each for name, each in study.engines.items() for take in study.takes(name)}
    for name, planned in plan.get("engines", {}).items():
        if "settings" in planned:
            engine = engines.get(name)
            put_back(planned, "settings", engine and engine.model_dump(mode="json"))
            put_back(planned, "identity", engine and engine_identity(engine, planned["weights"]["sha256"]))
    for name, planned in plan.get("conditions", {}).items():
        condition = study.conditions.get(name)
        put_back(planned, "settings", condition.model_dump(mode="json") if condition else None)
    for name in plan.get("corpora", {}):
        corpus = study.corpora.get(name)
        put_back(plan["corpora"], name, corpus.model_dump(mode="json", exclude=corpus.DESCRIPTIVE) if corpus else None)
    return plan
