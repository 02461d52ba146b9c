"""Terminal tables of rankings, pairs, slices and sample sizes."""

import math
from collections.abc import Iterator
from operator import itemgetter

import polars as pl
from rich.console import RenderableType

from earmark import money
from earmark.analysis.comparison import qualified, shown_verdict
from earmark.analysis.power import POWER, RANGE
from earmark.schemas import Columns, Row
from earmark.views.findings import Findings
from earmark.views.terminal import ACCURACY, WER, counted, fields, hourly, line, notes, percent, table, with_interval

PLACE: Columns = {"rank": itemgetter("rank"), "tie group": itemgetter("tie_group"), "engine": itemgetter("engine")}
RANKING: Columns = {
    **PLACE,
    **WER,
    "median": lambda run: percent(run["wer_median"]),
    "behind the first [95%]": lambda run: with_interval(run, "behind", signed=True),
    "coverage %": lambda run: percent(run["coverage"]),
    "with failures": ACCURACY["with failures"],
    "per audio hour": hourly,
    "mode": itemgetter("mode"),
    "hardware": itemgetter("machine"),
}
SIZES: Columns = {"clips": itemgetter("clips"), "speakers": itemgetter("speakers"), "words": itemgetter("ref_words")}
SLICES: Columns = {
    "slice": itemgetter("value"),
    "engine": itemgetter("engine"),
    **SIZES,
    **WER,
    "over": lambda run: run["unit"] and f"{run['unit']}s",
    "length ratio": lambda run: None if run["length_ratio"] is None else f"{run['length_ratio']:.2f}",
}
PAIRED: Columns = {
    "baseline %": lambda run: percent(run.get("baseline_wer")),
    "candidate %": lambda run: percent(run.get("wer")),
    "change [95%]": lambda run: with_interval(run, "delta", signed=True) if run.get("unit") else None,
    "verdict": lambda run: run.get("verdict") and shown_verdict(run),
}


def ranking_tables(runs: pl.DataFrame, found: Findings, sliced: pl.DataFrame) -> Iterator[RenderableType]:
    """Yield one corpus's ranking under each condition, and then its notes and findings."""
    for (condition,), rows in runs.group_by("condition", maintain_order=True):
        yield line(f"\n{found.corpus}, {condition}", "bold")
        yield table(rows, RANKING)
        for (by,), parts in sliced.filter(condition=condition).group_by("by", maintain_order=True):
            yield line(f"\nBy {by}")
            yield table(parts, SLICES)
    yield from notes(runs)
    yield line("\n" + " ".join(found.choice), "bold")
    yield from map(line, [*found.breaks, *found.caveats])


def pair_tables(pair: Row) -> Iterator[RenderableType]:
    for role, title in (("baseline", "\nBaseline:  "), ("candidate", "Candidate: ")):
        run = pair[role]
        where = f"{run['mode'] or 'mode unknown'}; {run['machine'] or 'hardware unknown'}"
        source = f", from {run['source']}" if run["source"] else ""
        name = f"{run['engine']}/{run['condition']} on {run['corpus']}{source}"
        yield line(f"{title}{name} ({where})", "bold")
    rows = [pair | {"slice": "all"}, *(part | {"slice": f"{part['by']}: {part['value']}"} for part in pair["slices"])]
    yield table(rows, fields("slice") | SIZES | PAIRED)
    left_out = {"unanswered": "that one did not answer", "unshared": "that only one was given"}
    reasons = [f" Left out: {pair[name]} clips {reason}." for name, reason in left_out.items() if pair[name]]
    test = f"p = {pair['p_value']:.2g}, by {pair['interval']} over {pair['unit']}s"
    yield line(f"Methodology {pair['signature']}; {test}.{''.join(reasons)}")
    if pair["candidate"]["reviewed"]:
        yield line("The references come from a review. The change holds, but both WERs lack the errors that all share.")
    if pair["unanswered"]:
        before, after = pair["baseline"], pair["candidate"]
        wers = (percent(run["wer_failures_as_deletions"]) for run in (before, after))
        yield line(
            f"The baseline did not answer {before['failed']} clips, and the candidate {after['failed']}. "
            f"With those counted as deleted, their WERs are {'% and '.join(wers)}%."
        )
    if any(row.get("may_be_chance") for row in rows):
        yield line("“May be chance” marks a verdict that does not survive Holm's correction for the number of rows.")
    if gate := pair.get("gate"):
        yield line(_new_answers(gate))
        if gate["lacking"]:
            yield line(f"The candidate lacks {gate['lacking']} of the baseline's clips, so it cannot pass.")
        yield line(gate_sentence(gate, f"{gate['failures_as_deletions']} clips that only the candidate failed"), "bold")


def gate_sentence(gate: Row, failed_clips: str) -> str:
    deleted = f", with {failed_clips} counted as deleted" if gate["failures_as_deletions"] else ""
    return (
        f"Gate: {qualified(gate['outcome'], gate['unit'])}. The change is {with_interval(gate, 'delta', signed=True)} "
        f"points{deleted}, against a margin of {100 * gate['margin']:g}."
    )


def _new_answers(gate: Row) -> str:
    changed = f"{gate['changed_texts']} of the candidate's {gate['answers']} texts differ from the baseline's."
    if gate["new_answers"] is None:
        return f"{changed} They were made elsewhere, so it is not known how many are new."
    if not gate["new_answers"]:
        return (
            f"0 of {gate['answers']} answers are new: both sides are the same stored answers, and no engine was "
            "asked again. A change to a file that is not listed under its `files` needs a new `revision`."
        )
    return f"{gate['new_answers']} of {gate['answers']} answers are new. {changed}"


def size_lines(pair: Row, size: Row) -> Iterator[RenderableType]:
    yield from pair_tables(pair | {"slices": []})
    units, span = f"{size['units']:,} {size['unit']}s", f"{size['units_low']:,} to {size['units_high']:,}"
    each = f" with about {counted(round(size['clips'] / size['units']), 'clip')} each, {size['clips']:,} clips in all"
    material = units + each if size["unit"] == "speaker" else units
    hours = "" if size["audio_hours"] is None else f" ({math.ceil(10 * size['audio_hours']) / 10:g} hours of audio)"
    gap = f"{100 * size['gap']:g} {'point' if size['gap'] == 0.01 else 'points'}"
    yield line(f"\nTo show a gap of {gap} at power {POWER}, you need {material}{hours}.", "bold")
    if size["cost"] is None:
        yield line("Its cost is unknown. Give both engines a price, or set compute.hourly_rate.")
    else:
        yield line(f"Both engines on all of it would cost {money.shown(size['cost'], size['currency'])}.")
    yield line(f"A pilot of {size['pilot_units']} {size['unit']}s leaves that in doubt: {span}, at {RANGE:.0%}.")
    if size["unit"] == "clip":
        yield line("It knows too few speakers, so this holds for more clips of these speakers only.")
