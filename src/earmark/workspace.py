"""Where things are in a workspace."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from earmark.errors import BadInput


@dataclass(frozen=True)
class Workspace:
    root: Path  # holds conf/, params.yaml and the DVC outputs
    # Holds the journal and MLflow's store, and anchors the relative paths of a study.
    # It differs from `root` under `dvc exp run --temp` and `--queue`, which work in a copy.
    home: Path

    @classmethod
    def find(cls) -> Self:
        for folder in (Path.cwd(), *Path.cwd().parents):
            if (folder / "params.yaml").is_file() and (folder / "conf").is_dir():
                main = Path(os.environ.get("DVC_ROOT", folder)).resolve()
                return cls(folder, main if folder.is_relative_to(main / ".dvc") else folder)
        raise BadInput("This folder is no Earmark workspace. Make one with `earmark init DIR`, and go into it.")

    @property
    def params(self) -> Path:
        return self.root / "params.yaml"

    @property
    def conf(self) -> Path:
        return self.root / "conf"

    @property
    def manifest(self) -> Path:
        return self.root / "data/manifest"

    @property
    def plan(self) -> Path:
        return self.root / "data/plan"

    @property
    def audio(self) -> Path:
        return self.root / "data/audio"

    @property
    def renders(self) -> Path:
        return self.root / "data/renders.parquet"

    @property
    def hypotheses(self) -> Path:
        return self.root / "data/hypotheses/hypotheses.parquet"

    @property
    def basis(self) -> Path:
        return self.root / "data/hypotheses/basis.json"

    @property
    def scores(self) -> Path:
        return self.root / "data/scores"

    @property
    def history(self) -> Path:
        return self.root / "data/history"

    @property
    def state(self) -> Path:
        return self.home / ".earmark"
