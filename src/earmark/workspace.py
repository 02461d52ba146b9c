"""Where things are in a workspace."""

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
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


@dataclass(frozen=True)
class Workspace:
    root: Path  # holds conf/, params.yaml and the DVC outputs
    # Holds the journal and MLflow's store, and the sources that are not in git.
    # It differs from `root` under `dvc exp run --temp` and `--queue`, which work in a copy.
    home: Path

    @classmethod
    def find(cls) -> Self:
        for folder in (Path.cwd(), *Path.cwd().parents):
            if (folder / "params.yaml").is_file() and (folder / "conf").is_dir():
                main = Path(os.environ.get("DVC_ROOT", folder)).resolve()
                return cls(folder, main if folder.is_relative_to(main / ".dvc") else folder)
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

    def has_study(self, name: str) -> bool:
        return any((conf / f"study/{name}.yaml").exists() for conf in (self.conf, self.home / "conf", PRESETS))

    def planned(self) -> Self:
        """Refuse a half-written plan. The plan stage removes score.json first and writes it last."""
        if not (self.plan / "score.json").exists():
            raise BadInput("The study's plan in data/plan is absent or unfinished. Run `dvc repro` or `dvc pull`.")
        return self

    @property
    def params(self) -> Path:
        return self.root / "params.yaml"

    @property
    def conf(self) -> Path:
        return self.root / "conf"

    @property
    def methodologies(self) -> Path:
        return self.conf / "methodology"

    @property
    def terms(self) -> Path:
        return self.conf / "terms.txt"

    @property
    def manifest(self) -> Path:
        return self.root / "data/manifest"

    @property
    def plan(self) -> Path:
        return self.root / "data/plan"

    @property
    def audio(self) -> Path:
        return self.root / "data/rendered"

    @property
    def renders(self) -> Path:
        return self.root / "data/renders/current.parquet"

    @property
    def known_renders(self) -> Path:
        return self.root / "data/renders/known.parquet"

    @property
    def hypotheses(self) -> Path:
        return self.root / "data/hypotheses/hypotheses.parquet"

    @property
    def answered_plan(self) -> Path:
        return self.root / "data/hypotheses/basis.json"

    @property
    def scores(self) -> Path:
        return self.root / "data/scores"

    @property
    def report(self) -> Path:
        return self.root / "data/report"

    @property
    def history(self) -> Path:
        return self.root / "data/history"

    @property
    def results(self) -> Path:
        return self.state / "results"

    @property
    def answers(self) -> Path:
        return self.home / "data/answers"

    @property
    def forgotten(self) -> Path:
        return self.home / "data/forgotten"

    @property
    def state(self) -> Path:
        return self.home / ".earmark"
