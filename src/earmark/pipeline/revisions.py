"""Checking that the scores which a git revision records are those of the study in that revision."""

import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory

from earmark.config import params
from earmark.errors import BadInput, EarmarkError, explained
from earmark.io.git import git
from earmark.io.json_files import read_json
from earmark.pipeline import plan
from earmark.pipeline.basis import basis
from earmark.pipeline.score import inputs
from earmark.results.sources import Source, fetch
from earmark.workspace import Workspace


def check_revision(workspace: Workspace, source: Source) -> None:
    """Plan the revision in a copy, as DVC does for an experiment. Files that are not in git are today's."""
    commit = str(source.git_commit)
    with TemporaryDirectory() as scratch:
        copy, archive = Workspace(Path(scratch, "copy"), workspace.home), Path(scratch, "copy.tar")
        try:
            git(workspace.root, "archive", "--output", str(archive), commit)
            with tarfile.open(archive) as files:
                files.extractall(copy.root, filter="tar")
            fetch(workspace, commit, ["data/manifest", "data/plan/transcribe.json"], copy.root)
            chosen = params.load(copy.params)
            now = plan.check(copy, chosen, download=False, quick=True)
            problems = now.unchecked
            if inputs({"basis": _basis_then(now, copy)}, now.clips, chosen, copy) != source.study["inputs"]:
                problems = ["Its study or its files have changed since. Run `earmark run`, and commit dvc.lock."]
        except (EarmarkError, OSError, tarfile.TarError) as reason:
            problems = [explained(reason).replace(f"{copy.root}/", "")]
    if problems:
        raise BadInput(
            "\n".join([f"A gate cannot pass on the scores of {commit[:8]}, which may be outdated.", *problems])
        )


def _basis_then(now: plan.Plan, copy: Workspace) -> str:
    """A collector that Earmark has changed since is no change to that revision's study."""
    then = read_json(copy.plan / "transcribe.json")["engines"]
    engines = {
        name: engine | ({"collector": then[name]["collector"]} if "settings" in then.get(name, {}) else {})
        for name, engine in now.transcribe["engines"].items()
    }
    return basis(now.recipes, engines)
