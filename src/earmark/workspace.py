"""Where things are in a workspace."""

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from earmark.errors import BadInput

# The environment variable by which `earmark run --retry-failed` reaches the stages, for that one run.
RETRY_FAILED = "EARMARK_RETRY_FAILED"

PRESETS = Path(__file__).parent / "presets"
# Each stage, with the folders under data/ that it writes and DVC stores.
STAGES = {
    "plan": ["manifest", "plan"],
    "prepare": ["rendered", "renders"],
    "transcribe": ["hypotheses"],
    "score": ["scores"],
    "report": ["history", "report"],
}

Locate = Callable[[str | Path], Path]


def project_of(folder: Path) -> Path:
    """Return the root of the DVC project that a folder is in, or else the folder."""
    return next((each for each in (folder, *folder.parents) if (each / ".dvc").is_dir()), folder)


def _is_workspace(folder: Path) -> bool:
    """Return whether Earmark made this folder. Other DVC projects also have a params.yaml and a conf/."""
    if not ((folder / "params.yaml").is_file() and (folder / "conf").is_dir()):
        return False
    marks = ("conf/methodology", "conf/terms.txt")
    return any((folder / mark).exists() for mark in marks) or not (folder / "dvc.yaml").exists()


def workspace_below(folder: Path) -> Path | None:
    """Return a workspace among the folder's own subfolders, for an error to point to."""
    with suppress(OSError):
        return next(filter(_is_workspace, sorted(folder.iterdir())), None)
    return None


@dataclass(frozen=True)
class _Place:
    path: str
    shared: bool = False  # whether a DVC experiment uses the main workspace's, and not its own

    def __get__(self, workspace: "Workspace", owner: type) -> Path:
        return (workspace.home if self.shared else workspace.root) / self.path


@dataclass(frozen=True)
class Workspace:
    root: Path  # holds conf/, params.yaml and the DVC outputs
    # Holds the journal and MLflow's store, and the sources that are not in git.
    # It differs from `root` under `dvc exp run --temp` and `--queue`, which work in a copy.
    home: Path
    temporary: bool = field(default=False, kw_only=True)  # whether `home` is deleted when this process is done

    params = _Place("params.yaml")
    conf = _Place("conf")
    methodologies = _Place("conf/methodology")
    terms = _Place("conf/terms.txt")
    manifest = _Place("data/manifest")
    plan = _Place("data/plan")
    audio = _Place("data/rendered")
    renders = _Place("data/renders/current.parquet")
    known_renders = _Place("data/renders/known.parquet")
    hypotheses = _Place("data/hypotheses/hypotheses.parquet")
    answered_plan = _Place("data/hypotheses/basis.json")
    scores = _Place("data/scores")
    report = _Place("data/report")
    history = _Place("data/history")
    results = _Place(".earmark/results", shared=True)
    answers = _Place("data/answers", shared=True)
    forgotten = _Place("data/forgotten", shared=True)
    state = _Place(".earmark", shared=True)

    @property
    def project(self) -> Path:
        """The folder that holds .dvc. It is above `root` where the workspace has joined a DVC project."""
        return project_of(self.root)

    @classmethod
    def at(cls, folder: Path) -> Self:
        main = Path(os.environ.get("DVC_ROOT", folder)).resolve()
        is_copy = folder.is_relative_to(main / ".dvc")
        return cls(folder, main / folder.relative_to(project_of(folder)) if is_copy else folder)

    @classmethod
    def find(cls) -> Self:
        for folder in (Path.cwd(), *Path.cwd().parents):
            if _is_workspace(folder):
                return cls.at(folder)
        if below := workspace_below(Path.cwd()):
            raise BadInput(f"This folder is no Earmark workspace, but {below.name} is one. Go into it.")
        raise BadInput("This folder is no Earmark workspace. Make one with `earmark init DIR`, and go into it.")

    @classmethod
    def here(cls) -> Self | None:
        """Return the workspace that we are in, if any."""
        with suppress(BadInput):
            return cls.find()
        return None

    def locate(self, written: str | Path) -> Path:
        """Return the file that a study means by a path. An experiment's copy goes before the main workspace's."""
        own = self.root / Path(written).expanduser()
        return own if own.exists() else self.home / Path(written).expanduser()

    def absolute(self, written: str) -> Path:
        """Return a study's path as DVC has it. Links stay, since DVC may check an output out as a link to its cache."""
        return Path(os.path.normpath(self.root / Path(written).expanduser()))

    def has_study(self, name: str) -> bool:
        return any((conf / f"study/{name}.yaml").exists() for conf in (self.conf, self.home / "conf"))

    def planned(self) -> Self:
        """Refuse a half-written plan. The plan stage removes score.json first and writes it last."""
        if not (self.plan / "score.json").exists():
            raise BadInput("The study's plan in data/plan is absent or unfinished. Run `dvc repro` or `dvc pull`.")
        return self
