"""WER against the training step, for each model that has checkpoints in this result or in earlier ones."""

from collections.abc import Iterator
from operator import itemgetter

from earmark.analysis.ranking import repeats
from earmark.results.result import Result
from earmark.schemas import Columns, Row
from earmark.views.checkpoints import assignment, of_last_training, settings_of, unlike
from earmark.views.report.corpus import Context, Corpus
from earmark.views.report.plots import LINES, curves
from earmark.views.report.tables import table
from earmark.views.terminal import WER, fields

# An earlier run joins a curve only if it agrees with this result in all of these.
OF_THE_RUN = ["signature", "base_id", "interval", "wer_shared"]
OF_EACH_CLIP = ["clip_id", "reference", "speaker", "audio_sha256"]
COLUMNS: Columns = {
    **fields("step", "engine"),
    "settings": lambda run: run["curve"] or None,
    **WER,
    "source": itemgetter("source"),
}


def context(corpus: Corpus) -> Context | None:
    if not (current := list(_points(corpus.result, corpus))):
        return None
    points = [*current, *_earlier(corpus, current)]
    families = [
        _family(corpus, name, lines)
        for name in dict.fromkeys(run["family"] for run in current)
        if (lines := _curves([run for run in points if run["family"] == name]))
    ]
    return {"families": families} if families else None


def _points(result: Result, corpus: Corpus) -> Iterator[Row]:
    """Yield the result's runs that have a step and a WER, on this corpus and under its main condition."""
    runs = result.summary.filter(corpus=corpus.name, condition=corpus.condition).drop_nulls("wer")
    for run in runs.iter_rows(named=True):
        label = result.engine_label(run["engine"])
        if label["step"] is not None and run["engine"] not in repeats(result.study):
            settings = settings_of(result, run["engine"])
            curve = ", ".join(assignment(name, value) for name, value in sorted(label["swept"].items()))
            yield run | dict(label) | {"curve": curve, "source": None, "settings": settings}


def _earlier(corpus: Corpus, current: list[Row]) -> Iterator[Row]:
    """Yield the steps that this result lacks, each from the latest earlier result that compares with it."""

    def material(result: Result, run: Row) -> object:
        place = {name: run[name] for name in ("engine", "condition", "corpus")}
        return result.table.read(OF_EACH_CLIP, in_base=True, **place).sort("clip_id").rows()

    known = {(run["family"], run["curve"], run["step"]) for run in current}
    ours = {(run["family"], run["curve"]): run for run in current}
    earlier = corpus.earlier()
    experiments = [each for each in earlier if each.origin.get("experiment")]
    applied = [*(each for each in earlier if not each.origin.get("experiment")), corpus.result]
    training = {family: of_last_training(family, applied, experiments) for family, _ in ours}
    wanted = material(corpus.result, current[0])
    for result in reversed(earlier):
        source = f"DVC experiment {name}" if (name := result.origin.get("experiment")) else "an earlier run"
        found = [
            run | {"source": f"{source}, {result.origin['reported_at'][:10]}"}
            for run in _points(result, corpus)
            if (run["family"], run["curve"], run["step"]) not in known
            and (own := ours.get((run["family"], run["curve"])))
            and (result, run["step"]) in training[run["family"]]
            and not unlike(own["settings"], run["settings"], (own["step"], run["step"]))
            and all(run.get(name) == current[0].get(name) for name in OF_THE_RUN)
            and material(result, run) == wanted
        ]
        known |= {(run["family"], run["curve"], run["step"]) for run in found}
        yield from found


def _curves(runs: list[Row]) -> dict[str, list[Row]]:
    """Return one family's runs in order of step, for each combination of swept settings that has two steps or more."""
    found: dict[str, list[Row]] = {}
    for run in sorted(runs, key=itemgetter("step")):
        found.setdefault(run["curve"], []).append(run)
    return {name: own for name, own in found.items() if own[0]["step"] < own[-1]["step"]}


def _family(corpus: Corpus, name: str, lines: dict[str, list[Row]]) -> Context:
    drawn = {label or name: runs for label, runs in list(lines.items())[: len(LINES)]}
    rows = [run for runs in lines.values() for run in runs]
    return {
        "name": name,
        "charts": [curves([corpus.name, "checkpoints", name], drawn, "step", "Training step", falling=False)],
        "table": table(rows, COLUMNS),
        "earlier": sum(bool(run["source"]) for run in rows),
        "drawn": len(drawn),
        "curves": len(lines),
    }
