"""The runs of all of a study's results: the name of each, whether it is superseded, and whether it is comparable."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import TypeVar

from earmark.analysis.comparison import shown_verdict
from earmark.io.digests import digest
from earmark.results.result import Result
from earmark.schemas import Label, Row, Values
from earmark.views.checkpoints import assignment, flat, of_last_training, settings_of

SUPERSEDED, COMPARABLE = "superseded", "comparable"
# A run's base_id covers only the ids of its clips.
MATERIAL = ["clip_id", "reference", "truth", "source_sha256"]
# An engine's tag that has the name of one of Earmark's or MLflow's gets a prefix.
RESERVED = re.compile(
    r"superseded|comparable|verdict|family|step|machine|report|trained_on|references|dvc_experiment"
    r"|(mlflow|earmark|checksum|end_points)\..*",
    re.IGNORECASE,
)
DIGEST = re.compile(r"[0-9a-f]{32}")
LONGEST_VALUE = 40

Item = TypeVar("Item")


@dataclass(eq=False)
class StudyRun:
    """A run, with what follows from the study's other results."""

    result: Result  # the latest that has the run
    row: Row
    name: str = ""
    current: bool = False
    comparable: bool = False
    scoring: str = ""  # of a current run: a digest of its methodology, clips and references

    @property
    def label(self) -> Label:
        return self.result.engine_label(self.row["engine"])

    @property
    def experiment(self) -> str | None:
        """The DVC experiment that made the run, unless it has been applied."""
        return self.result.origin.get("experiment")

    @cached_property
    def settings(self) -> Values:
        study, row = self.result.study, self.row
        condition = flat(study["conditions"][row["condition"]], "condition.")
        return settings_of(self.result, row["engine"]) | dict(condition) | self.label["swept"]

    @cached_property
    def answers_digest(self) -> str:
        """A digest of the engine's identity, its answers and their scoring. It leaves out the engine's name."""
        row = self.row
        place = row["condition"], row["corpus"], self.scoring
        return digest(self.result.study["engines"][row["engine"]], self.label["step"], place, row["inputs_key"])

    @property
    def tags(self) -> dict[str, str]:
        """The tags that can change after the run is logged."""
        label = self.label
        tags = {
            **{_tag_name(name): value for name, value in label["tags"].items()},
            SUPERSEDED: json.dumps(not self.current),
            COMPARABLE: json.dumps(self.comparable),
            # Whether a verdict may be chance depends on the other runs of its latest result.
            "verdict": shown_verdict(self.row),
            "family": label["family"],
            "step": label["step"],
        }
        return {name: str(value) for name, value in tags.items() if value is not None}


def study_runs(results: Sequence[Result]) -> dict[str, StudyRun]:
    """Return every run by its key. `results` are those of one study, oldest first."""
    # A DVC experiment replaces nothing until it is applied.
    ordered = sorted(results, key=lambda result: not result.origin.get("experiment"))
    runs: dict[str, StudyRun] = {}
    for result in ordered:
        for row in result.summary.iter_rows(named=True):
            earlier = runs.pop(row["run_key"], None)
            of_an_experiment = bool(result.origin.get("experiment") or (earlier and earlier.current))
            runs[row["run_key"]] = StudyRun(result, row, current=of_an_experiment)
    latest = ordered[-1]
    applied = [result for result in ordered if not result.origin.get("experiment")]
    training = cache(lambda family: of_last_training(family, applied))
    for run in _unreplaced([run for run in runs.values() if not run.experiment], latest):
        step = run.label["step"]
        run.current = step is None or (run.result, step) in training(run.label["family"])

    base = cache(_base_digest)
    for run in (run for run in runs.values() if run.current):
        run.scoring = digest(run.row["methodology"], run.row["signature"], base(run.result, run.row["corpus"]))
    scorings = {(run.row["corpus"], run.scoring) for run in runs.values() if run.result is latest}
    for run in runs.values():
        # An experiment's name says how its condition differs, and an earlier checkpoint's does not.
        condition = run.row["condition"]
        same_audio = bool(run.experiment) or audio_settings(run.result, condition) == audio_settings(latest, condition)
        run.comparable = run.current and same_audio and (run.row["corpus"], run.scoring) in scorings
    # A sweep or an experiment can repeat an engine under another name. The view shows the last result's run of it.
    for same in grouped([run for run in runs.values() if run.comparable], lambda run: run.answers_digest):
        for run in same:
            run.comparable = run.result is same[-1].result
    _set_names(list(runs.values()))
    return runs


def run_name(engine: str, row: Row) -> str:
    return " · ".join([engine, row["condition"], row["corpus"], row["methodology"]])


def differing(runs: Sequence[StudyRun]) -> list[str]:
    """Return the settings in which the runs differ. Where swept settings tell them all apart, return only those."""
    names = {name for run in runs for name in run.settings}
    names = {name for name in names if len({str(run.settings.get(name)) for run in runs}) > 1}
    swept = sorted(names & {name for run in runs for name in run.label["swept"]})
    return (
        swept if len({str([run.settings.get(name) for name in swept]) for run in runs}) == len(runs) else sorted(names)
    )


def assignments(run: StudyRun, names: Iterable[str]) -> list[str]:
    """Return words such as `beam_size=5` for these settings, without checksums and long texts."""
    values = {name: str(run.settings[name]) for name in names if run.settings.get(name) is not None}
    short = {name: value for name, value in values.items() if len(value) <= LONGEST_VALUE and not DIGEST.search(value)}
    return [assignment(name, value) for name, value in short.items()]


def grouped(items: Iterable[Item], key: Callable[[Item], Hashable]) -> list[list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())


def audio_settings(result: Result, condition: str) -> object:
    """Return what decides the audio under a condition, beside the clips."""
    return result.study["conditions"].get(condition), result.study["seed"], result.study.get("rate_hz")


def _unreplaced(runs: list[StudyRun], latest: Result) -> Iterator[StudyRun]:
    """Yield the last run of each engine, step and methodology, if the study still has its engine or its family."""
    places = set(latest.summary["engine", "condition", "corpus"].rows())
    families = {(latest.engine_label(engine)["family"], *rest) for engine, *rest in places}
    for same in grouped(runs, _engine_run_id):
        row, label = same[-1].row, same[-1].label
        where = row["condition"], row["corpus"]
        if label["step"] is None:
            kept = (row["engine"], *where) in places and latest.engine_label(row["engine"])["step"] is None
        else:
            kept = (label["family"], *where) in families
        if kept:
            last = {run.row["methodology"]: run for run in same}
            # Corrected references outdate a run under every methodology, not only the one that was scored again.
            yield from (run for run in last.values() if run.row["inputs_key"] == row["inputs_key"])


def _engine_run_id(run: StudyRun) -> str:
    """Identify a run across results. A checkpoint goes by its family and step, since a sweep gives it another name."""
    label, row = run.label, run.row
    engine = row["engine"] if label["step"] is None else [label["family"], label["swept"], label["step"]]
    return digest(engine, row["condition"], row["corpus"])


def _base_digest(result: Result, corpus: str) -> str:
    columns = [name for name in MATERIAL if name in result.table.columns]
    return digest(result.table.read(columns, corpus=corpus, in_base=True).unique().sort(columns).rows())


def _set_names(runs: list[StudyRun]) -> None:
    """Put what tells an engine's runs apart right after its name, since MLflow cuts off the end of a long name."""
    for same in grouped(runs, lambda run: run_name(_with_step(run), run.row)):
        settings = differing(same)
        heads = [" ".join([_with_step(run), *assignments(run, settings)]) for run in same]
        counts = Counter(heads)
        for run, head in zip(same, heads, strict=True):
            run.name = run_name(f"{head} {run.experiment}" if run.experiment and counts[head] > 1 else head, run.row)


def _with_step(run: StudyRun) -> str:
    engine, step = str(run.row["engine"]), run.label["step"]
    return engine if step is None or str(step) in re.findall(r"\d+", engine) else f"{engine} step={step}"


def _tag_name(name: str) -> str:
    """MLflow refuses a whole batch for one name with other characters."""
    name = re.sub(r"[^\w. -]", "_", name).strip(". ")[:200] or "_"
    return f"engine.{name}" if RESERVED.fullmatch(name) else name
