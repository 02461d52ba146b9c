"""The score stage: stored hypotheses and current references in, `data/scores` out. No engine, audio or network."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import polars as pl

from earmark import methodologies
from earmark.analysis.latency import EDGES, with_clean_edges, with_latencies
from earmark.analysis.predictors import NEEDED, predictors
from earmark.config.params import Params
from earmark.errors import BadInput
from earmark.io.digests import digest
from earmark.io.files import replacing
from earmark.io.json_files import read_json, write_json
from earmark.io.parquet import LargeTable, Shelf, read_table, write_parts, write_table
from earmark.pipeline.batches import batches
from earmark.results.history import CLIPS, Result
from earmark.schemas import BASELINE, GROUPS, MATERIAL, RUN
from earmark.scoring.joined import parted
from earmark.scoring.summary import OUTLINE, Summary, score_corpus
from earmark.tables import read_lines
from earmark.workspace import Workspace


def read_terms(path: Path) -> tuple[str, ...]:
    lines = (line.strip() for line in read_lines(path))
    return tuple(dict.fromkeys(line for line in lines if line and not line.startswith("#")))


def stored_basis(workspace: Workspace) -> str | None:
    return read_json(workspace.basis)["basis"] if workspace.basis.exists() else None


def planned_score(workspace: Workspace) -> dict[str, Any]:
    plan = read_json(workspace.planned().plan / "score.json")
    if stored_basis(workspace) != plan["basis"]:
        raise BadInput("The stored hypotheses do not answer the planned study. Finish it with `dvc repro`.")
    return plan


def inputs(plan: dict[str, Any], clips: pl.DataFrame, params: Params, workspace: Workspace) -> str:
    """The digest of what decides a study's WERs, by which stale scores are known."""
    definition = methodologies.resolve(params.methodology, workspace.methodologies)
    texts = clips.select("corpus", "clip_id", "reference", "speaker", "truth").rows()
    return digest(plan["basis"], texts, definition.stored(), params.statistics.model_dump())


def score(workspace: Workspace, params: Params) -> Result:
    plan = planned_score(workspace)
    clips = read_table(workspace.plan / "clips.parquet").select(
        "corpus",
        "clip_id",
        "reference",
        "language",
        "speaker",
        "columns",
        "source_sha256",
        "measurement",
        "truth",
        "second_voice_id",
        "second_voice_text",
    )
    definition, terms = methodologies.resolve(params.methodology, workspace.methodologies), read_terms(workspace.terms)
    study = plan["study"] | {"statistics": params.statistics.model_dump(), "terms": terms, "prices": plan["prices"]}
    study |= {
        "methodology": definition.stored(),
        "inputs": inputs(plan, read_table(workspace.plan / "clips.parquet"), params, workspace),
    }
    summary = Summary(params.statistics)
    checksums: dict[tuple[str, ...], tuple[str, str]] = {}

    def scored() -> Iterator[pl.DataFrame]:
        earlier: list[pl.DataFrame] = []
        stored = LargeTable(workspace.hypotheses)
        streamed = stored.read(["corpus", "clip_id", "duration_s", *EDGES], condition=BASELINE, mode="streaming")
        for batch in batches(stored, clips, plan):
            rows = parted(with_latencies(with_clean_edges(_under_conditions(batch, plan["conditions"]), streamed)))
            rows = rows.with_columns(trained_on=_trained_on(plan["study"])).select(*MATERIAL, pl.exclude(*MATERIAL))
            yield from score_corpus(rows, definition, terms, earlier).partition_by(RUN)

    def noted(run: pl.DataFrame) -> pl.DataFrame:
        checksums[run.select(RUN).row(0)] = _checksums(run)
        return run

    (workspace.scores / CLIPS).unlink(missing_ok=True)
    with replacing(workspace.scores / CLIPS) as path, TemporaryFile(dir=workspace.scores) as scratch:
        write_parts(map(noted, _summarized(scored(), summary, Shelf(scratch))), path)
        table, written = _with_keys(summary.table(), checksums, study), LargeTable(path)
        engines = table.select("corpus", "engine").unique(maintain_order=True).iter_rows(named=True)
        predicted = pl.concat(predictors(written.read(NEEDED, **engine)) for engine in engines)
        write_table(predicted, workspace.scores / "predictors.parquet")
        write_json(study, workspace.scores / "study.json")
        write_table(table, workspace.scores / "summary.parquet")
    return Result(workspace.scores)


def _summarized(runs: Iterator[pl.DataFrame], summary: Summary, shelf: Shelf) -> Iterator[pl.DataFrame]:
    """The common base is known only after the last run, so the runs wait on the shelf."""
    outlines: dict[str, list[pl.DataFrame]] = {}
    # A measurement's columns stand, empty, in the runs of other corpora too.
    blank = pl.DataFrame()
    for run in runs:
        shelf.put(name := run.select(RUN).row(0), run)
        outlines.setdefault(name[-1], []).append(run.select(OUTLINE))
        blank = pl.Schema(blank.schema | run.schema).to_frame()

    def load(corpus: str, name: tuple[str, str]) -> pl.DataFrame:
        return pl.concat([blank, shelf.get((*name, corpus))], how="diagonal", rechunk=True)

    for corpus, outline in outlines.items():
        yield from summary.add(pl.concat(outline), partial(load, corpus))


def _trained_on(study: dict[str, Any]) -> pl.Expr:
    """Null for an engine that declares no training sets. A corpus that names no data set goes by its own name."""

    def plain(name: str) -> str:
        return "".join(filter(str.isalnum, name.casefold()))

    datasets = {name: plain(corpus.get("dataset") or name) for name, corpus in study["corpora"].items()}
    marked = pl.lit(None, pl.Boolean)
    for engine, declared in study.get("training_sets", {}).items():
        seen = [name for name, dataset in datasets.items() if dataset in map(plain, declared)]
        marked = pl.when(pl.col("engine") == engine).then(pl.col("corpus").is_in(seen)).otherwise(marked)
    return marked


def _under_conditions(rows: pl.DataFrame, conditions: dict[str, dict[str, Any]]) -> pl.DataFrame:
    def trait(name: str) -> pl.Expr:
        return pl.col("condition").is_in([each for each, traits in conditions.items() if traits[name]])

    baselines = {name: traits["baseline"] for name, traits in conditions.items()}
    # Joined clips share one recording and one engine call. Imported texts have no recipe, and come clip by clip.
    joined = trait("joined") & pl.col("recipe").is_not_null()
    return rows.with_columns(
        pl.col("duration_s", "compute_s", "cost") / pl.when(joined).then(pl.len().over(*RUN, "recipe")).otherwise(1),
        call_compute_s=pl.col("compute_s"),
        baseline=pl.col("condition").replace_strict(baselines, default=BASELINE, return_dtype=pl.String),
        overlapped=trait("overlapped"),
        speechless=trait("speechless"),
        reference=pl.when(trait("speechless")).then(pl.lit("")).otherwise("reference"),
        joined_text=pl.when(joined).then("hypothesis"),
    )


def with_run_keys(summary: pl.DataFrame, clips: pl.DataFrame, study: dict[str, Any]) -> pl.DataFrame:
    """Add `run_key`, which changes with anything that a run shows or rests on, and `inputs_key`, for its texts."""
    runs = clips.partition_by(RUN, as_dict=True)
    return _with_keys(summary, {name: _checksums(run) for name, run in runs.items()}, study)


def _checksums(run: pl.DataFrame) -> tuple[str, str]:
    """Of all of a run's rows, and of their texts."""
    texts = ["clip_id", "reference", "hypothesis", "speaker", "key", "in_base"]
    return digest(_rounded(run).rows()), digest(run.select(texts).rows())[:32]


def _with_keys(
    summary: pl.DataFrame, checksums: dict[tuple[str, ...], tuple[str, str]], study: dict[str, Any]
) -> pl.DataFrame:
    contents = {run: whole for run, (whole, _) in checksums.items()}
    inputs = [checksums[run][1] for run in summary.select(RUN).rows()]
    # The correction belongs to the whole table: adding a condition must not make the other runs new.
    keys = [
        digest(
            row,
            [
                contents.get((row["engine"], condition, row["corpus"]))
                for condition in (row["condition"], row["baseline"])
            ],
            [study[group][row[name]] for group, name in GROUPS.items()],
            [study["name"], study["seed"], study["statistics"]],
        )[:32]
        for row in _rounded(summary.drop("p_holm", "may_be_chance")).iter_rows(named=True)
    ]
    return summary.with_columns(run_key=pl.Series(keys), inputs_key=pl.Series(inputs))


def _rounded(table: pl.DataFrame) -> pl.DataFrame:
    """Without the last bits of floats, which differ between machines."""
    return table.with_columns(pl.col(pl.Float64).round(9))
