"""Reading the plan of a stage, with the values that it takes from the environment put back."""

from typing import Any

from earmark import environment
from earmark.errors import EarmarkError
from earmark.io.json_files import read_json
from earmark.workspace import Workspace


def read_planned(workspace: Workspace, stage: str) -> dict[str, Any]:
    """The plan of `prepare` or `transcribe`. Its file holds masks, so the values come from the study itself."""
    plan = read_json(workspace.plan / f"{stage}.json")
    if not (variables := plan.get("variables")):
        environment.hide(environment.Hidden())
        return plan
    from earmark.config import params
    from earmark.config.study import load_study
    from earmark.pipeline.planning.identities import engine_identity

    chosen = params.load(workspace.params)
    study = load_study(workspace.conf, chosen.study, chosen.overrides)

    def put_back(holder: dict[str, Any], key: str, clear: dict[str, Any] | None) -> None:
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
