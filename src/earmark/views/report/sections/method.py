"""A description of the corpus, the engines, the conditions and the statistics."""

from operator import itemgetter

from earmark.analysis.intervals import FEWEST_SPEAKERS
from earmark.schemas import Columns, Values
from earmark.views.report.corpus import Context, Corpus
from earmark.views.report.tables import table
from earmark.views.terminal import OPERATION, fields

ENGINES: Columns = {
    **fields("engine", "mode"),
    "answered": lambda run: (
        run["answered_from"] and " to ".join(dict.fromkeys([run["answered_from"], run["answered_to"]]))
    ),
    "hardware": itemgetter("machine"),
    "real-time factor": OPERATION["RTF"],
}


def context(corpus: Corpus) -> Context:
    noises = dict(corpus.runs.select("condition", "noise").drop_nulls().rows())
    conditions = [
        {"condition": name, "settings": _settings(corpus.study["conditions"].get(name, {})), "noise": noises.get(name)}
        for name in corpus.conditions
    ]
    engines = table(corpus.main, ENGINES)
    return {
        "about": corpus.study["corpora"][corpus.name],
        "engines": engines if engines and len(engines.titles) > 1 else None,
        "conditions": table(conditions, fields("condition", "settings", "noise")) if len(conditions) > 1 else None,
        "fewest_speakers": FEWEST_SPEAKERS,
        "unpriced": not corpus.main["cost_per_audio_hour"].count(),
    }


def _settings(identity: Values) -> str | None:
    if isinstance(steps := identity.get("steps"), dict):
        return "; then ".join(_settings(step) or "" for step in steps.values())
    shown = (
        str(value) if name == "kind" else f"{name} {value:g}" if isinstance(value, float) else f"{name} {value}"
        for name, value in identity.items()
        if isinstance(value, str | int | float) and not name.endswith(("revision", "sha256"))
    )
    return ", ".join(shown) or None
