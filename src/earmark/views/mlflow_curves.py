"""A model's checkpoints as one further MLflow run, whose metrics have a value at each step."""

import json
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, NamedTuple

from earmark.io.digests import digest
from earmark.store.mlflow_store import CURVE, KEY, Store
from earmark.views.checkpoints import unlike
from earmark.views.mlflow_study import (
    COMPARABLE,
    SUPERSEDED,
    StudyRun,
    assignments,
    audio_settings,
    differing,
    grouped,
    run_name,
)

if TYPE_CHECKING:
    from mlflow.entities import Run

# MLflow draws metrics that have steps as lines, and gives those with a prefix a section above the others.
METRICS = {f"checkpoints/{name}": name for name in ("wer", "wer_low", "wer_high")}
PARAMS = ["condition", "corpus", "methodology", "signature", "base_id"]
Point = tuple[str, int, float]  # a metric, a step and a value


class Curve(NamedTuple):
    id: str  # stays the same as checkpoints are added
    name: str
    last: StudyRun
    points: set[Point]

    @property
    def key(self) -> str:
        return digest(self.id, sorted(self.points))[:32]

    @property
    def tags(self) -> dict[str, str]:
        return {SUPERSEDED: "false", COMPARABLE: json.dumps(self.last.comparable), "family": self.last.label["family"]}


class _Line(NamedTuple):
    runs: list[StudyRun]  # the last one has the swept settings that the words state
    words: list[str]


def curves(runs: Iterable[StudyRun]) -> dict[str, Curve]:
    """Return by key the curves of two or more checkpoints that were scored alike, on the same clips."""
    checkpoints = [run for run in runs if run.current and run.label["step"] is not None and run.row["wer"] is not None]
    lines = []
    for family in grouped(checkpoints, _swept_family_id):
        splitting = _splitting_settings(family)
        lines += [_Line(own, assignments(own[-1], splitting)) for own in _split(family, splitting)]
    found = [_curve(line) for line in _joined(lines) if len(set(map(_step, line.runs))) > 1]
    # Curves can differ in something that has no short spelling, such as an edited script.
    names = Counter(curve.name for curve in found)
    return {curve.key: _with_first_step(curve) if names[curve.name] > 1 else curve for curve in found}


def _curve(line: _Line) -> Curve:
    runs, named = line.runs, line.runs[-1]
    points = {
        (metric, step, row[column])
        for step, row in {_step(run): run.row for run in runs}.items()
        for metric, column in METRICS.items()
        if row[column] is not None
    }
    only_one = all(run.experiment == named.experiment for run in runs)
    experiment = [named.experiment] if named.experiment and only_one else []
    head = " ".join([named.label["family"], *line.words, *experiment, "checkpoints"])
    identity = digest(_swept_family_id(named), min(runs, key=_step).settings, experiment)
    last = next((run for run in reversed(runs) if run.comparable), named)
    return Curve(identity, run_name(head, named.row), last, points)


def _joined(lines: list[_Line]) -> list[_Line]:
    """Join the lines of one engine that was run both alone and in a sweep, or in two sweeps."""
    joined: list[_Line] = []
    for line in sorted(lines, key=lambda line: len(line.runs[-1].label["swept"])):
        for other in list(joined):
            if _are_one_curve(line.runs, other.runs):
                joined.remove(other)
                line.runs[:0] = other.runs
        joined.append(line)
    return joined


def _are_one_curve(ours: list[StudyRun], theirs: list[StudyRun]) -> bool:
    """Return whether lines of different sweeps share a step, and have the very same checkpoint at each shared one."""
    one, other = ours[-1], theirs[-1]
    if one.label["swept"].keys() == other.label["swept"].keys() or _family_id(one) != _family_id(other):
        return False
    first, second = ({_step(run): run.answers_digest for run in runs} for runs in (ours, theirs))
    shared = first.keys() & second.keys()
    return bool(shared) and all(first[step] == second[step] for step in shared)


def _with_first_step(curve: Curve) -> Curve:
    first = min(step for _, step, _ in curve.points)
    return curve._replace(name=curve.name.replace(" checkpoints · ", f" checkpoints from step {first} · ", 1))


def log(store: Store, experiment: str, curve: Curve, logged: Mapping[str, "Run"]) -> "Run":
    """Extend the curve's earlier run. If one of its points has changed, make a new run, since MLflow removes none."""
    from mlflow.entities import Metric, Param

    client, now = store.client, int(time.time() * 1000)
    for run in logged.values():
        if run.data.tags.get(CURVE) == curve.id and run.info.lifecycle_stage == "active":
            history = (each for name in METRICS for each in client.get_metric_history(run.info.run_id, name))
            if (had := {(each.key, each.step, each.value) for each in history}) <= curve.points:
                break
    else:
        run, had = client.create_run(experiment, now, {KEY: curve.key, CURVE: curve.id}, curve.name), set()
    params = {"engine": curve.last.label["family"]} | {name: curve.last.row[name] for name in PARAMS}
    client.log_batch(
        run.info.run_id,
        metrics=[Metric(name, value, now, step) for name, step, value in sorted(curve.points - had)],
        params=[Param(name, str(value)) for name, value in params.items()],
    )
    client.set_tag(run.info.run_id, KEY, curve.key)
    client.set_terminated(run.info.run_id, end_time=run.info.start_time)
    return client.get_run(run.info.run_id)


def _splitting_settings(family: list[StudyRun]) -> list[str]:
    """Return the settings that give a curve for each value: the swept ones, and those that differ between results."""
    varied = {name for same in grouped(family, _step) for name in differing(same)} - {"weights_sha256"}

    def spans_steps(name: str) -> bool:
        """A setting that names the checkpoint, such as its revision, has no value at two steps."""
        return any(len(set(map(_step, same))) > 1 for same in grouped(family, lambda run: str(run.settings.get(name))))

    first = family[0]
    changed = {name for run in family for name in unlike(first.settings, run.settings, (_step(first), _step(run)))}
    return sorted({*filter(spans_steps, varied), *changed, *(name for run in family for name in run.label["swept"])})


def _split(family: list[StudyRun], splitting: list[str]) -> Iterator[list[StudyRun]]:
    for own in grouped(family, lambda run: str([run.settings.get(name) for name in splitting])):
        # Experiments that trained the model again have other weights at the same step.
        retrained = any(map(differing, grouped(own, _step)))
        yield from grouped(own, lambda run: run.experiment) if retrained else [own]


def _step(run: StudyRun) -> int:
    return run.label["step"] or 0


def _swept_family_id(run: StudyRun) -> str:
    return digest(_family_id(run), run.label["swept"])


def _family_id(run: StudyRun) -> str:
    """Return a digest of the family, and of the audio and scoring that all points of a curve must share."""
    row = run.row
    condition = row["condition"], audio_settings(run.result, row["condition"])
    scoring = run.scoring, row.get("wer_shared"), run.result.study["statistics"]
    return digest(run.label["family"], condition, row["corpus"], scoring)
