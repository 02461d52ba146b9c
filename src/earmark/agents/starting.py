"""Writing a study that calls one agent."""

from pathlib import Path

from earmark.agents.pcm import PcmAgent
from earmark.config import scaffold
from earmark.config.study import check_name
from earmark.engines.service import is_loopback
from earmark.errors import BadInput
from earmark.pipeline import new_study
from earmark.workspace import Workspace


def start(workspace: Workspace, scenarios: Path, language: str, url: str, revision: str, rate_hz: int | None) -> str:
    """Write the study, select it, and return its name."""
    check_name(name := scenarios.stem, "study")
    if (workspace.conf / "study" / f"{name}.yaml").exists():
        raise BadInput(
            f"conf/study/{name}.yaml exists. Run it with `earmark agent run study={name}`, "
            "and add engines.agent.revision=NEW if the agent has changed."
        )
    url = f"http{url.removeprefix('ws')}" if url.startswith("ws") else url
    settings = {"kind": "agent-pcm", "url": url, "revision": revision} | ({"rate_hz": rate_hz} if rate_hz else {})
    free = is_loopback(PcmAgent.parse(settings, "The agent").url)
    study = {
        "defaults": [{"/conditions": ["clean"]}, "_self_"],
        "engines": {"agent": settings | {"price": "free" if free else None}},
        "corpora": {name: {"kind": "scenarios", "path": scaffold.written(scenarios, workspace), "language": language}},
    }
    new_study.start_study(workspace, name, study, exclude_bad=False)
    return name
