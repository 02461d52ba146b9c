"""The prepare stage: render each clip under each condition, unless that audio is already kept."""

import logging
from collections.abc import Collection, Iterator
from contextlib import ExitStack
from itertools import repeat

import polars as pl
from joblib import cpu_count

from earmark import environment
from earmark.conditions.base import Unrenderable
from earmark.config.execution import Execution
from earmark.errors import Absent
from earmark.io.parquet import read_table, write_table
from earmark.io.progress import progress
from earmark.pipeline.render import Renderer
from earmark.pipeline.render_on_cluster import ClusterRenderer
from earmark.pipeline.render_on_threads import ThreadRenderer
from earmark.schemas import AUDIO, RENDERS, Row
from earmark.store import shards
from earmark.workspace import Workspace

log = logging.getLogger(__name__)

# These columns are kept for every recipe ever rendered, so that a clone without the audio can rerun an old study.
REMEMBERED = ["recipe", *AUDIO, "error"]


def prepare(workspace: Workspace) -> None:
    renders = render(workspace)
    shards.keep_only(workspace.audio, set(renders["recipe"]))
    # Dropping audio rewrites shards under other names.
    places = {recipe: row["shard"] for recipe, row in shards.contents(workspace.audio).items()}
    renders = renders.with_columns(shard=pl.Series(list(map(places.get, renders["recipe"])), dtype=pl.String))
    write_table(renders, workspace.renders)
    ever = pl.concat([_remembered(workspace), renders.select(REMEMBERED)])
    write_table(ever.unique("recipe", keep="last").sort("recipe"), workspace.known_renders)


@environment.masking_errors()
def render(workspace: Workspace, skipped: Collection[str] = ()) -> pl.DataFrame:
    """Add the planned audio to what is kept, and return a row for each clip under each condition.

    Nothing is rendered under the conditions in `skipped`. They have rows only for audio that was rendered before.
    """
    recipes = read_table(workspace.plan / "recipes.parquet")
    remembered = _remembered(workspace).rows_by_key("recipe", named=True, unique=True)
    workspace.audio.mkdir(parents=True, exist_ok=True)
    shards.drop_damaged(workspace.audio)
    stored = shards.contents(workspace.audio)
    lacking = recipes.filter(~pl.col("recipe").is_in(list(stored)))
    to_render = lacking.filter(~pl.col("condition").is_in(list(skipped))).unique("recipe", maintain_order=True)
    renderer = Renderer(workspace)
    without_audio: dict[str, Row] = {}

    def rendered(rows: pl.DataFrame, label: str) -> Iterator[shards.Member]:
        wanted = ((recipe, recipe not in remembered) for recipe in rows["recipe"])
        made = parallel.members(wanted) if parallel else repeat(None, len(rows))
        for row, member in progress(label, len(rows), zip(rows.iter_rows(named=True), made, strict=True)):
            recipe = row["recipe"]
            try:
                yield member or shards.member(
                    recipe, renderer.rate_hz, *renderer.render(recipe, download=recipe not in remembered)
                )
            except Unrenderable as error:
                without_audio[recipe] = {"error": (reason := environment.hidden().in_message(str(error)))}
                log.warning("%s under %s: %s", row["clip_id"], row["condition"], reason)
            except Absent:
                if recipe not in remembered:
                    raise
                # The source is absent, but the recorded checksum is enough to find the stored answers.
                without_audio[recipe] = remembered[recipe]

    with ExitStack() as stack:
        parallel = _parallel(renderer, Execution.planned(workspace.plan), stack)
        for (corpus, condition), rows in to_render.group_by("corpus", "condition", maintain_order=True):
            shards.write(workspace.audio, rendered(rows, f"{corpus}, {condition}"))
    log.info("Rendered %d of %d recordings.", len(to_render) - len(without_audio), len(recipes))
    known = remembered | shards.contents(workspace.audio) | without_audio
    found = [row | known[row["recipe"]] for row in recipes.iter_rows(named=True) if row["recipe"] in known]
    return pl.DataFrame(found, schema=RENDERS)


def _remembered(workspace: Workspace) -> pl.DataFrame:
    known = workspace.known_renders
    return (read_table(known) if known.exists() else RENDERS.to_frame()).select(REMEMBERED)


def _parallel(renderer: Renderer, execution: Execution, stack: ExitStack) -> ClusterRenderer | ThreadRenderer | None:
    if execution.executor == "dask":
        return ClusterRenderer(renderer, execution, stack)
    threads = execution.workers or cpu_count()
    return ThreadRenderer(renderer, threads, stack) if threads > 1 else None
