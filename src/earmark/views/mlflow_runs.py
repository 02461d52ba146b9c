"""Bringing MLflow in line with the results that a workspace keeps."""

import json
import shutil
import time
from collections.abc import Collection, Iterator, Mapping
from datetime import datetime
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import polars as pl
from filelock import FileLock

from earmark.analysis.comparison import shown_verdict
from earmark.analysis.latency import END_POINTS
from earmark.errors import EarmarkError
from earmark.io.digests import digest
from earmark.io.parquet import write_table
from earmark.results.history import Result
from earmark.schemas import GROUPS, RUN
from earmark.scoring import measurements
from earmark.scoring.summary import SCHEMA
from earmark.store.mlflow_store import Store, explained
from earmark.views import mlflow_reports
from earmark.views.report.document import Document
from earmark.workspace import Workspace

if TYPE_CHECKING:
    from mlflow.entities import Run

KEY, SUPERSEDED = "earmark.run_key", "superseded"
PARAMS = [
    *RUN,
    "methodology",
    "signature",
    "language",
    "base_id",
    "unit",
    "delta_unit",
    "statistics",
    "detectors",
    "entities",
    "currency",
    "noise",
    "note",
    "baseline",
    "unprobed_reasons",
    "mode",
    "timed_at",
    "answered_from",
    "answered_to",
]
# p_holm depends on which other runs share the table, so it is no figure of one run.
METRICS = [name for name, kind in SCHEMA.items() if kind.is_numeric() and name not in {"p_holm", *PARAMS}]
PREVIEWED = ["clip_id", "errors", "wer", "reference", "hypothesis", "loop", "hallucination", "second_voice", "error"]
PREVIEW_ROWS = 200
CHECKSUMS = {"audio": "audio_sha256", "references": "reference", "hypotheses": "hypothesis"}


def sync(workspace: Workspace, results: list[Result], ready: Document | None = None) -> tuple[Store, int]:
    """Log the runs that MLflow lacks, and mark those that a later result replaced. Also returns how many were new."""
    by_study = groupby(sorted(results, key=lambda result: result.study["name"]), lambda result: result.study["name"])
    with FileLock(workspace.state / "mlflow.lock"):
        try:
            store = Store(workspace.home)
            return store, sum(_sync_study(store, name, list(group), ready) for name, group in by_study)
        except Exception as error:  # MLflow lets its database's and its artifact stores' own errors through
            raise EarmarkError(
                f"Cannot log to MLflow: {explained(error)}\n"
                "The scores are safe in data/scores, and the next `dvc repro` logs them."
            ) from None


def _sync_study(store: Store, name: str, results: list[Result], ready: Document | None) -> int:
    experiment = store.experiment(name)
    runs: dict[str, tuple[Result, dict[str, Any]]] = {}
    verdicts: dict[str, str | None] = {}
    for result in results:
        for run in result.summary.iter_rows(named=True):
            runs.setdefault(run["run_key"], (result, run))
            verdicts[run["run_key"]] = shown_verdict(run)
    current = _current(results)
    logged = _logged(store, experiment, runs.keys())
    active: dict[str, tuple[str, str | None]] = {}
    for key, (result, run) in runs.items():
        superseded = json.dumps(key not in current)
        if key not in logged:
            active[key] = _log(store, experiment, result, run, {SUPERSEDED: superseded, "verdict": verdicts[key]}), None
        elif logged[key].info.lifecycle_stage == "active":
            run_id, tags = logged[key].info.run_id, logged[key].data.tags
            active[key] = run_id, tags.get(mlflow_reports.REPORT)
            # Whether a verdict may be chance depends on the other runs of its latest result.
            for tag, value in {SUPERSEDED: superseded, "verdict": verdicts[key]}.items():
                if value and tags.get(tag) != value:
                    store.client.set_tag(run_id, tag, value)
    mlflow_reports.attach(store, results, active, ready)
    return len(runs.keys() - logged.keys())


def _logged(store: Store, experiment: str, keys: Collection[str]) -> dict[str, "Run"]:
    """The finished runs by key. A run with one of these keys that a kill left half logged is deleted."""
    logged = {}
    for found in _search(store, experiment):
        key = found.data.tags.get(KEY, "")
        if found.info.status == "FINISHED":
            logged[key] = found
        elif key in keys and found.info.lifecycle_stage == "active":
            store.client.delete_run(found.info.run_id)
    return logged


def _current(results: list[Result]) -> set[str]:
    """The keys of runs that no later result has replaced. A DVC experiment that was not applied replaces none."""
    experiments, latest, inputs = set(), {}, {}
    for result in results:
        for run in result.summary.iter_rows(named=True):
            if result.origin.get("experiment"):
                experiments.add(run["run_key"])
            else:
                place = tuple(run[part] for part in RUN)
                latest[place, run["methodology"]], inputs[place] = run, run["inputs_key"]
    # Corrected references outdate a run under every methodology, not only the one that was scored again.
    return experiments | {run["run_key"] for (place, _), run in latest.items() if run["inputs_key"] == inputs[place]}


def _search(store: Store, experiment: str) -> Iterator["Run"]:
    """Deleted runs too: one that the user deleted stays deleted."""
    from mlflow.entities import ViewType

    token = None
    while True:
        page = store.client.search_runs([experiment], run_view_type=ViewType.ALL, page_token=token)
        yield from page
        if not (token := page.token):
            return


def _log(store: Store, experiment: str, result: Result, run: dict[str, Any], standing: dict[str, str | None]) -> str:
    from mlflow.entities import Metric, Param

    study, origin = result.study, result.origin
    own, baseline = (
        result.stored_clips.read(engine=run["engine"], condition=condition, corpus=run["corpus"])
        for condition in (run["condition"], run["baseline"] or "")
    )
    settings = {name: study[group][run[name]] for group, name in GROUPS.items()}
    prices = study.get("prices", {})
    if price := prices.get("engines", {}).get(run["engine"]):
        settings |= {"price": price} | ({"rates": prices["rates"]} if price["currency"] != run["currency"] else {})
    # What meetings and agents add.
    further = {
        name: kind for name, kind in result.summary.schema.items() if name not in {*SCHEMA, "run_key", "inputs_key"}
    }
    metrics = [*METRICS, *(name for name, kind in further.items() if kind.is_numeric())]
    named = [*PARAMS, *(name for name in further if name not in metrics)]
    if store.server and measurements.name_of(own) == "agents":
        # A call's response holds its audio. Its measures stay, in `call`.
        own, baseline = (rows.with_columns(response=pl.lit(None, pl.String)) for rows in (own, baseline))
    params = (
        {name: run.get(name) for name in named} | {"seed": study["seed"]} | study["statistics"] | dict(_flat(settings))
    )
    tags = {
        KEY: run["run_key"],
        **standing,
        "machine": run["machine"],
        **{f"end_points.{name}": f"from {a} to {b}" for name, (a, b) in END_POINTS.items() if run[f"{name}_n"]},
        "trained_on": run.get("trained_on") and "true",
        "dvc_experiment": origin.get("experiment"),
        "mlflow.source.name": "earmark",
        "mlflow.source.git.commit": origin.get("git_commit"),
        "mlflow.source.git.dirty": origin.get("git_dirty"),
        **{f"checksum.{name}": digest(own.select("clip_id", column).rows()) for name, column in CHECKSUMS.items()},
    }
    name = " · ".join(run[part] for part in (*RUN, "methodology"))
    started = int(datetime.fromisoformat(origin["reported_at"]).timestamp() * 1000)
    run_id = store.client.create_run(experiment, started, {k: v for k, v in tags.items() if v}, name).info.run_id
    now = int(time.time() * 1000)
    store.client.log_batch(
        run_id,
        metrics=[Metric(name, run[name], now, 0) for name in metrics if run.get(name) is not None],
        params=[Param(name, str(value)) for name, value in params.items() if value is not None],
    )
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_table(own, folder / "clips.parquet")
        if len(baseline):
            write_table(baseline, folder / "baseline.parquet")
        shutil.copyfile(result.folder / "study.json", folder / "study.json")
        store.client.log_artifacts(run_id, scratch)
    # The UI has no preview of Parquet.
    worst = own.sort("errors", descending=True, maintain_order=True).select(PREVIEWED).head(PREVIEW_ROWS)
    store.client.log_table(
        run_id, worst.with_columns(pl.col("wer").round(4)).to_dict(as_series=False), "worst_clips.json"
    )
    store.client.set_terminated(run_id, end_time=started + round(1000 * (run["compute_s"] or 0)))
    return str(run_id)


def _flat(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in settings.items():
        if isinstance(value, Mapping):
            yield from _flat(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", value
