"""Whether the workspace's scores are those of its study, and re-scoring that study through DVC."""

import json
import logging

from earmark import methodologies
from earmark.analysis import comparison
from earmark.config import consent, params
from earmark.config.params import Params
from earmark.errors import BadInput, EarmarkError, explained
from earmark.io.dvc import dvc_repro
from earmark.io.json_files import read_json
from earmark.io.parquet import read_table
from earmark.methodologies import detectors
from earmark.pipeline import plan
from earmark.pipeline.score import inputs, planned_score, read_terms, stored_basis
from earmark.results.history import Result
from earmark.store.manifest import Manifest
from earmark.workspace import Workspace

log = logging.getLogger(__name__)

OUTDATED = "The scores in data/ are not those of the study as it is now. Run `earmark run` first."


def rescore(workspace: Workspace, methodology: str) -> None:
    """Whatever can be refused is refused before params.yaml or the old scores are touched."""
    definition = methodologies.resolve(methodology, workspace.methodologies)
    chosen = params.changed(workspace.params, [f"methodology={definition.name}"])
    if not (workspace.hypotheses.exists() and workspace.plan.exists()):
        raise BadInput("There are no stored hypotheses. Get them with `dvc pull`, or make them with `earmark run`.")
    Manifest(workspace).check_current()
    planned_score(workspace)
    read_terms(workspace.terms)
    for language in read_table(workspace.plan / "clips.parquet")["language"].unique():
        methodologies.load(definition, language)
    consent.require(workspace, consent.stage_programs(workspace))
    try:
        refreshing = _stages_that_ask_no_engine(workspace, plan.check(workspace, chosen, download=False))
    except BadInput as reason:
        refreshing = []
        log.warning("Scoring the study as it was last planned, references included, and not as it is now. %s", reason)
    params.save(chosen, workspace.params)
    with consent.withheld():
        dvc_repro(workspace.root, "--single-item", *refreshing, "score", "report")


def check_up_to_date(workspace: Workspace) -> plan.Plan:
    """A gate passes only on scores that are shown to be those of the study as it is now."""
    now = check_not_outdated(workspace)
    if now.unchecked:
        raise BadInput("\n".join(["A gate cannot pass on scores that may be outdated.", *now.unchecked]))
    return now


def check_not_outdated(workspace: Workspace) -> plan.Plan:
    """Refuse scores that anything on this machine contradicts. The manifest stands in for what is absent."""
    chosen = params.load(workspace.params)
    try:
        now = plan.check(workspace, chosen, download=False)
    except (EarmarkError, OSError) as reason:
        # These would end with status 1, which the gate uses for a regression.
        raise BadInput(explained(reason)) from None
    if not _same_inputs(workspace, chosen, now):
        raise BadInput(OUTDATED)
    return now


def outdated(workspace: Workspace) -> str | None:
    """A sentence if data/scores is not of the study as it is now, or if that cannot be told. It never raises."""
    try:
        chosen = params.load(workspace.params)
        now = plan.check(workspace, chosen, download=False, quick=True)
        if not (_same_inputs(workspace, chosen, now) and _same_beside_errors(workspace, now)):
            return OUTDATED
        reason = " ".join(now.unchecked)
    except Exception as error:  # a plugin may raise anything, and the scores must still be shown
        reason = " ".join(explained(error).splitlines()[:2]) or type(error).__name__
    return f"The scores in data/ may not be those of the study as it is now. {reason}" if reason else None


def _same_inputs(workspace: Workspace, chosen: Params, now: plan.Plan) -> bool:
    return bool(inputs(now.score, now.clips, chosen, workspace) == Result(workspace.scores).study["inputs"])


def _same_beside_errors(workspace: Workspace, now: plan.Plan) -> bool:
    """Whether all else that a report shows is current: the description, prices, terms, baselines and columns."""
    scores = Result(workspace.scores)
    versions = {"statistics": comparison.VERSION, "detectors": detectors.VERSION}
    if any(scores.summary.get_column(name, default=[1])[0] != version for name, version in versions.items()):
        return False
    told = now.score["study"] | {"prices": now.score["prices"], "terms": read_terms(workspace.terms)}
    if any(scores.study.get(key, value) != value for key, value in json.loads(json.dumps(told)).items()):
        return False
    baselines = {name: traits["baseline"] for name, traits in now.score["conditions"].items()}
    used = scores.summary.select("condition", "baseline").drop_nulls().rows()
    columns = ["corpus", "clip_id", "columns"]
    stored = set(scores.stored_clips.read(columns).select(columns).unique().rows())
    return all(baselines.get(name, old) == old for name, old in used) and stored <= set(now.clips[columns].rows())


def _stages_that_ask_no_engine(workspace: Workspace, now: plan.Plan) -> list[str]:
    """`plan` brings in corrected references, and `transcribe` reads the stored responses with a fixed collector."""
    if now.score["basis"] == stored_basis(workspace):
        return ["plan"]
    planned = read_json(workspace.plan / "transcribe.json")
    before, after = (
        {name: (each["identity"], each.get("take")) for name, each in stage["engines"].items()}
        for stage in (planned, now.transcribe)
    )
    stored = read_table(workspace.plan / "recipes.parquet")
    if before == after and now.recipes.select(stored.columns).equals(stored):
        return ["plan", "transcribe"]
    raise BadInput("Its audio, conditions or engines have changed; `earmark run` brings it up to date.")
