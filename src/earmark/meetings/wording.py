"""The tables and notes on meetings that the terminal and the report share. They read the summary alone."""

from collections.abc import Iterator
from functools import partial
from operator import itemgetter

import polars as pl

from earmark.analysis.intervals import ALPHA, FEWEST_SPEAKERS, holm
from earmark.schemas import Columns, Row
from earmark.scoring.measurement import Block
from earmark.views.choice import listed
from earmark.views.terminal import fields, percent, rate

LABEL = fields("engine", "condition")
CHARTED = {"der": "DER", "cpwer": "cpWER"}
ORIGINS = {
    "mixed": "The meetings are mixed from separate clips: their turns are exact, and nobody in them answers anybody.",
    "detected": "The reference turns come from a voice detector on each channel, whose own errors are in every DER.",
}


def _figure(name: str) -> partial[str]:
    return partial(rate, name=name)


def _change(name: str, runs: pl.DataFrame) -> Columns:
    adjusted = dict(zip(runs.select(*LABEL).rows(), holm(runs[f"{name}_p_value"].to_list()), strict=True))

    def verdict(run: Row) -> str | None:
        said, p_holm = run[f"{name}_verdict"], adjusted[run["engine"], run["condition"]]
        if not said:
            return None
        if said.endswith(("worse", "better")) and (p_holm or 0) > ALPHA:
            said += " (may be chance)"
        if left_out := run.get("paired_left_out"):
            said += f" (without {left_out} unanswered)"
        return str(said)

    change: Columns = {"change [95%]": _figure(f"{name}_delta"), "verdict": verdict}
    return change if runs[f"{name}_delta"].count() else {}


def blocks(runs: pl.DataFrame) -> Iterator[Block]:
    """Yield a table for each measure that at least one run has."""
    first = runs.row(0, named=True)
    collar = f"collar {first['der_collar_s']:g} s on each side" if first["der_collar_s"] else "no collar"
    setting = f"{collar}, overlap {first['der_overlap']}"
    der: Columns = {
        "DER % [95%]": _figure("der"),
        "missed": lambda run: percent(run["der_missed"]),
        "false alarm": lambda run: percent(run["der_false_alarm"]),
        "confusion": lambda run: percent(run["der_confusion"]),
    }
    overlap: Columns = {
        "inside % [95%]": _figure("wer_overlap"),
        "words inside": itemgetter("overlap_words"),
        "outside % [95%]": _figure("wer_alone"),
        "words outside": itemgetter("alone_words"),
    }
    every: list[tuple[str, str, str, Columns]] = [
        (
            "der",
            f"Diarization error rate ({setting})",
            "Speech that was missed, invented or given to another speaker, as a share of all speakers’ time.",
            der | _change("der", runs),
        ),
        (
            "cpwer",
            f"Speaker-attributed WER (cpWER, {first['signature']})",
            "Each speaker’s words against those of the label that fits best. A word under another label counts twice.",
            {"cpWER % [95%]": _figure("cpwer")} | _change("cpwer", runs),
        ),
        (
            "wer_overlap",
            f"WER inside and outside overlap ({first['signature']})",
            "A word is inside if two people speak at its middle, as estimated from its place in its turn. The "
            "reference runs turn by turn, so the right words in another order count as errors.",
            overlap,
        ),
        (
            "named_right",
            f"Enrolled speakers ({setting})",
            "Named right is a share of the time that enrolled people speak; wrong name, of the time that has a name.",
            {"named right % [95%]": _figure("named_right"), "wrong name % [95%]": _figure("named_wrong")},
        ),
    ]
    for measure, title, legend, columns in every:
        # A run that is set apart has no figure of its own, but may have a change.
        rows = [run for run in runs.rows(named=True) if (run[measure], run.get(f"{measure}_delta")) != (None, None)]
        if rows:
            charted = (measure, CHARTED[measure]) if measure in CHARTED else None
            yield Block(title, legend, rows, LABEL | columns, charted=charted)


def lowest(runs: pl.DataFrame) -> Iterator[str]:
    """Name the engine with the lowest rate of each kind. `runs` are those of one condition."""
    for name, title in (CHARTED | {"wer": "WER"}).items():
        if len(rated := runs.drop_nulls(name)):
            least = min(rated[name])
            best = rated.filter(pl.col(name) == least)["engine"].to_list()
            verb = "has a" if len(rated) == 1 else "has the lowest" if len(best) == 1 else "share the lowest"
            yield f"{listed(best)} {verb} {title}{' of' if len(rated) == 1 else ','} {percent(least)}%."
    if max(runs[name].count() for name in (*CHARTED, "wer")) > 1:
        yield "This order holds for these meetings. The gaps were not tested for significance."


def notes(runs: pl.DataFrame) -> Iterator[str]:
    base = runs.sort("clips").row(-1, named=True)
    count = f"{base['clips']} meeting{'' if base['clips'] == 1 else 's'}"
    yield f"Common base: {count}, with two or more people speaking in {percent(base['overlap_share'])}% of the speech."
    if base["clips"] < FEWEST_SPEAKERS:
        yield f"Meetings are the unit of uncertainty, and under {FEWEST_SPEAKERS} give no interval and no verdict."
    else:
        yield (
            "Intervals and paired changes take meetings as the independent unit. "
            "Where the same people recur, they hold for these speakers only."
        )
    if origin := ORIGINS.get(base["turns_origin"]):
        yield origin
    answered = runs.filter(pl.col("clips") > 0)
    mistimed = dict.fromkeys(run["engine"] for run in runs.rows(named=True) if run.get("mistimed"))
    if mistimed:
        yield f"No DER for {', '.join(mistimed)}: most turns start after a meeting's end. Give their times in seconds."
    lacking = answered.filter(pl.col("der").is_null())["engine"].unique(maintain_order=True)
    if unlabelled := [engine for engine in lacking if engine not in mistimed]:
        yield f"No DER or cpWER for {', '.join(unlabelled)}: no speaker labels, or no speech left to score."
    if wordless := answered.filter(pl.col("wer").is_null())["engine"].unique(maintain_order=True).to_list():
        yield f"No WER or cpWER for {', '.join(wordless)}: the references or the answers hold no words."
    for run in runs.filter(pl.col("coverage") < 1).rows(named=True):
        apart = "is set apart" if not run["clips"] else "the rest are left out for every engine"
        yield f"{run['engine']} under {run['condition']} answered {percent(run['coverage'])}% of them, and {apart}."
