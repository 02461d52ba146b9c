"""Bringing MLflow in line with the results that a workspace keeps."""

import json
import time
from collections.abc import Collection, Mapping
from dataclasses import replace
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import polars as pl
from filelock import FileLock

from earmark.analysis.latency import END_POINTS
from earmark.errors import EarmarkError
from earmark.io.digests import digest
from earmark.io.json_files import write_json
from earmark.io.parquet import Table, write_table
from earmark.results import history
from earmark.results.result import Result
from earmark.schemas import ANSWERED, GROUPS, Row, speaker_key
from earmark.scoring.measurement import measurement_of
from earmark.scoring.summary import SCHEMA
from earmark.store.forgotten import Forgotten
from earmark.store.mlflow_store import CURVE, KEY, Store, explained
from earmark.views import mlflow_curves, mlflow_erasure, mlflow_reports
from earmark.views.checkpoints import flat
from earmark.views.mlflow_study import COMPARABLE, SUPERSEDED, StudyRun, run_name, study_runs
from earmark.views.mlflow_view import PERCENT, view
from earmark.views.report.document import Document
from earmark.workspace import Workspace

if TYPE_CHECKING:
    from mlflow.entities import Run

# The name and the changing tags that a run was last given. What a user has changed or added since then stays.
NAME, TAGS = "earmark.name", "earmark.tags"
PARAMS = """
    engine condition corpus methodology signature language base_id unit delta_unit statistics detectors entities
    currency noise note baseline unprobed_reasons mode timed_at answered_from answered_to
""".split()
# p_holm depends on which other runs share the table, so it is no figure of one run.
METRICS = [name for name, kind in SCHEMA.items() if kind.is_numeric() and name not in {"p_holm", *PARAMS}]
PREVIEWED = ["clip_id", "errors", "wer", "reference", "hypothesis", "loop", "hallucination", "second_voice", "error"]
PRIVATE = ["columns", "second_voice_speaker"]
PREVIEW, PREVIEW_ROWS = "worst_clips.json", 200
CHECKSUMS = {"audio": "audio_sha256", "references": "reference", "hypotheses": "hypothesis"}


def sync(workspace: Workspace, study: str, ready: Document | None = None) -> tuple[Store, int]:
    """Log the runs that MLflow lacks, and mark those that a later result replaced. Also return how many were new.

    A server gets only this study. `ready` is the report of one result, whose charts then need not be drawn again.
    """
    by_study: dict[str, list[Result]] = {}
    for result in history.kept(workspace):
        by_study.setdefault(result.study["name"], []).append(result)
    forgotten = Forgotten.read(workspace)
    with FileLock(workspace.state / "mlflow.lock"):
        try:
            store = Store(workspace.home)
            mlflow_erasure.erase(store, forgotten, [history.study_of(study)] if store.server else None)
            wanted = by_study.keys() & {study} if store.server else by_study.keys()
            return store, sum(_sync_study(store, name, by_study[name], ready) for name in sorted(wanted))
        except Exception as error:  # MLflow lets its database's and its artifact stores' own errors through
            raise EarmarkError(
                f"Cannot log to MLflow: {explained(error)}\n"
                "The scores are safe in data/scores, and the next `dvc repro` logs them."
            ) from None


def _sync_study(store: Store, name: str, results: list[Result], ready: Document | None) -> int:
    @lru_cache(maxsize=1)
    def shared(result: Result) -> Result:
        return _without_people(result) if store.server else result

    def document(result: Result) -> Document:
        drawn = ready and not store.server and history.name_of(ready.result) == history.name_of(result)
        return ready if ready and drawn else Document(shared(result))

    experiment, runs = store.experiment(name), study_runs(results)
    curves = mlflow_curves.curves(runs.values())
    store.set_view(experiment, view(runs.values(), curves.values()))
    logged = _logged(store, experiment, runs.keys() | curves.keys())
    new = runs.keys() - logged.keys()
    for result, row in ((each, run) for each in results for run in each.summary.iter_rows(named=True)):
        if (key := row["run_key"]) not in logged:
            logged[key] = _log(store, experiment, shared(result), row, runs[key])
    for key, curve in curves.items():
        if key not in logged:
            made = mlflow_curves.log(store, experiment, curve, logged)
            logged = {other: run for other, run in logged.items() if run.info.run_id != made.info.run_id} | {key: made}

    active = {key: run for key, run in logged.items() if run.info.lifecycle_stage == "active"}
    for key, run in active.items():
        if study_run := runs.get(key):
            active[key] = _update(store, run, study_run.name, study_run.tags, _percent(study_run.row))
        elif key in curves:
            _update(store, run, curves[key].name, curves[key].tags, {})
        else:
            _hide(store, run)
    mlflow_reports.attach(store, runs, active, document)
    return len(new)


def _update(store: Store, run: "Run", name: str, tags: Mapping[str, str], metrics: Mapping[str, float]) -> "Run":
    """Give a run its present name and tags, and the metrics that it lacks."""
    from mlflow.entities import Metric, RunTag

    client, run_id, had = store.client, run.info.run_id, run.data.tags
    renamed = had.get(NAME, run_name(run.data.params["engine"], run.data.params)) != name
    if renamed:
        client.update_run(run_id, name=name)
    for tag in (set(json.loads(had.get(TAGS, "[]"))) & had.keys()) - tags.keys():
        client.delete_tag(run_id, tag)
    changed = [RunTag(tag, value) for tag, value in _recorded(name, tags).items() if had.get(tag) != value]
    lacking = [
        Metric(key, value, run.info.start_time, 0) for key, value in metrics.items() if key not in run.data.metrics
    ]
    if changed or lacking:
        client.log_batch(run_id, metrics=lacking, tags=changed)
    return client.get_run(run_id) if renamed else run


def _hide(store: Store, run: "Run") -> None:
    """Take out of the view a curve that has changed, or a colleague's run on a server, whose scoring is unknown."""
    if run.data.tags.get(COMPARABLE) == "true":
        store.client.set_tag(run.info.run_id, COMPARABLE, "false")
    if CURVE in run.data.tags and run.data.tags.get(SUPERSEDED) != "true":
        store.client.set_tag(run.info.run_id, SUPERSEDED, "true")


def _recorded(name: str, tags: Mapping[str, str]) -> dict[str, str]:
    return {**tags, NAME: name, TAGS: json.dumps(sorted(tags))}


def _percent(row: Row) -> dict[str, float]:
    return {} if row["wer"] is None else {PERCENT: 100 * row["wer"]}


def _without_people(result: Result) -> Result:
    """Return the result without the corpus's further columns, and with neutral labels for its speakers."""
    parts = []
    for clips in result.every_clip.drop("response", strict=False).partition_by("corpus"):
        own, speakers = measurement_of(clips), clips["speaker"].drop_nulls().unique(maintain_order=True).to_list()
        others = [name for truth in clips["truth"].drop_nulls().unique() for name in own.speakers(truth)] if own else []
        # The order comes from the clips and from a hash, and so does not follow the alphabet.
        keys = dict.fromkeys(map(speaker_key, [*speakers, *sorted(others, key=digest)]))
        names = {key: f"(speaker {number})" for number, key in enumerate(keys, 1)}
        labels = {speaker: names[speaker_key(speaker)] for speaker in speakers}
        clips = clips.with_columns(pl.col("speaker").replace(labels), **dict.fromkeys(PRIVATE, pl.lit(None, pl.String)))
        parts.append(own.renamed(clips, names) if own else clips)
    return replace(result, table=Table(pl.concat(parts)))


def _logged(store: Store, experiment: str, keys: Collection[str]) -> dict[str, "Run"]:
    """Return the finished runs by key, even deleted ones. Delete any of these keys that a kill left half logged."""
    logged = {}
    for found in store.runs(experiment):
        key = found.data.tags.get(KEY, "")
        if found.info.status == "FINISHED":
            logged[key] = found
        elif key in keys and found.info.lifecycle_stage == "active":
            store.client.delete_run(found.info.run_id)
    return logged


def _log(store: Store, experiment: str, result: Result, run: Row, study_run: StudyRun) -> "Run":
    from mlflow.entities import Metric, Param

    study, origin = result.study, result.origin
    place = {"engine": run["engine"], "corpus": run["corpus"]}
    own = result.table.read(**place, condition=run["condition"]).drop("response", strict=False)
    baseline = result.table.read(**place, condition=run["baseline"] or "").drop("response", strict=False)
    settings = {part: study[group][run[part]] for group, part in GROUPS.items()}  # type: ignore[literal-required]
    if (prices := study.get("prices")) and (price := prices["engines"].get(run["engine"])):
        settings |= {"price": price} | ({"rates": prices["rates"]} if price["currency"] != run["currency"] else {})
    settings["swept"] = study_run.label["swept"]
    # A measurement adds further columns.
    further = {
        name: kind for name, kind in result.summary.schema.items() if name not in {*SCHEMA, "run_key", "inputs_key"}
    }
    metrics = [*METRICS, *(name for name, kind in further.items() if kind.is_numeric())]
    named = [*PARAMS, *(name for name in further if name not in metrics)]
    params = (
        {name: run.get(name) for name in named} | {"seed": study["seed"]} | study["statistics"] | dict(flat(settings))
    )
    tags = {
        KEY: run["run_key"],
        **_recorded(study_run.name, study_run.tags),
        "machine": run["machine"],
        **{f"end_points.{name}": f"from {a} to {b}" for name, (a, b) in END_POINTS.items() if run[f"{name}_n"]},
        "trained_on": run.get("trained_on") and "true",
        "references": run.get("reviewed_clips") and "review",
        "dvc_experiment": origin.get("experiment"),
        "mlflow.loggedArtifacts": json.dumps([{"path": PREVIEW, "type": "table"}]),
        "mlflow.source.name": "earmark",
        "mlflow.source.git.commit": origin.get("git_commit"),
        "mlflow.source.git.dirty": origin.get("git_dirty"),
        **{f"checksum.{name}": digest(own.select("clip_id", column).rows()) for name, column in CHECKSUMS.items()},
    }
    started = int(datetime.fromisoformat(origin["reported_at"]).timestamp() * 1000)
    made = store.client.create_run(experiment, started, {k: v for k, v in tags.items() if v}, study_run.name)
    run_id, now = made.info.run_id, int(time.time() * 1000)
    figures = {name: run[name] for name in metrics if run.get(name) is not None} | _percent(run)
    store.client.log_batch(
        run_id,
        metrics=[Metric(name, value, now, 0) for name, value in figures.items()],
        params=[Param(name, str(value)) for name, value in params.items() if value is not None],
    )
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_table(own, folder / "clips.parquet")
        if len(baseline):
            write_table(baseline, folder / "baseline.parquet")
        write_json(study, folder / "study.json")
        (folder / PREVIEW).write_text(_preview(own), encoding="utf-8")
        store.client.log_artifacts(run_id, scratch)
    store.client.set_terminated(run_id, end_time=started + round(1000 * (run["compute_s"] or 0)))
    return store.client.get_run(run_id)


def _preview(clips: pl.DataFrame) -> str:
    """Return the worst clips as an MLflow table, since its UI cannot show Parquet. `log_table` is much slower."""
    order = [pl.col("status") == ANSWERED, pl.col("errors")]
    worst = clips.sort(order, descending=True, nulls_last=True, maintain_order=True).head(PREVIEW_ROWS)
    rows = worst.select(PREVIEWED).with_columns(pl.col("wer").round(4)).rows()
    return json.dumps({"columns": PREVIEWED, "data": rows})
