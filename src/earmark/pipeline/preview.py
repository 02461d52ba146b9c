"""Planning and rendering without DVC, for a study with a program that the user has not allowed yet."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from earmark.config import consent
from earmark.io.parquet import write_table
from earmark.pipeline import plan, prepare
from earmark.workspace import Workspace


@dataclass(frozen=True)
class Preview(Workspace):
    """A workspace whose plan and table of renders are temporary, so that DVC never records them."""

    scratch: Path

    @property
    def plan(self) -> Path:  # type: ignore[override]
        return self.scratch / "plan"

    @property
    def renders(self) -> Path:  # type: ignore[override]
        return self.scratch / "renders.parquet"


@contextmanager
def previewed(workspace: Workspace, planned: plan.Plan) -> Iterator[tuple[Workspace, dict[str, int]]]:
    """Yield a workspace that can be quoted, and the number of clips that each condition has left unrendered."""
    lacking = consent.lacking(workspace, planned.programs)
    with TemporaryDirectory(prefix="earmark-") as scratch:
        preview = Preview(workspace.root, workspace.home, Path(scratch))
        plan.write_for_stages(planned, preview)
        with consent.withheld():
            renders = prepare.render(preview, {program.name for program in lacking if program.role == "condition"})
        write_table(renders, preview.renders)
        left = planned.recipes.filter(~pl.col("recipe").is_in(renders["recipe"].to_list()))
        yield preview, dict(left.group_by("condition", maintain_order=True).len().rows())
