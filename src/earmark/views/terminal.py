"""Terminal tables, and the cells and columns that the report shares with them. Rates are shown as percentages."""

import math
from collections.abc import Collection, Iterable, Iterator
from functools import partial
from operator import itemgetter
from typing import TYPE_CHECKING

import polars as pl
from rich import box
from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from earmark import money
from earmark.analysis.comparison import shown_verdict
from earmark.analysis.entities import TALLIED, WRITTEN
from earmark.analysis.intervals import FEWEST_SPEAKERS, share_high
from earmark.analysis.latency import END_POINTS, OVERLOADED_MS, PERCENTILES, POLLED
from earmark.errors import printable
from earmark.schemas import BASELINE, Columns, Row
from earmark.scoring.measurement import Block, measurement_of

if TYPE_CHECKING:
    from earmark.results.result import Result

LONG_CLIP_WORDS = 100
SYNTHETIC = " (synthetic speech: a demonstration, and no evidence about real voices)"

IF_ANY = {
    "against",
    "empty",
    "with failures",
    "invented words",
    "spent",
    "cost to retry",
    "per audio hour",
    "mode",
    "hardware",
    "differs from the others %",
    "own text changed %",
}
WORDS = {"engine", "condition", "system", "against", "measure", "verdict", "mode", "hardware", "slice"}


def fields(*names: str) -> Columns:
    return {name: itemgetter(name) for name in names}


def counted(count: int, thing: str, things: str = "") -> str:
    return f"{count:,} {thing if count == 1 else things or thing + 's'}"


def percent(value: float | None, *, signed: bool = False) -> str:
    """Format a fraction as a percentage. Use more than one decimal if a nonzero value would otherwise show as zero."""
    if value is None:
        return "-"
    decimals = max(1, -math.floor(math.log10(abs(100 * value) * 2))) if value else 1
    return f"{100 * value + 0.0:{'+' if signed and value else ''}.{decimals}f}"


def with_interval(run: Row, name: str, *, signed: bool = False) -> str:
    if run[name] is None:
        return "-"
    ends = run[f"{name}_low"], run[f"{name}_high"]
    interval = "too few clips" if None in ends else ", ".join(map(percent, ends))
    return f"{percent(run[name], signed=signed)} [{interval}]"


def rate(run: Row, name: str) -> str:
    """Show a rate or its change, with its interval if it has one."""
    signed, unbounded = name.endswith("_delta"), None in (run[f"{name}_low"], run[f"{name}_high"])
    return percent(run[name], signed=signed) if unbounded else with_interval(run, name, signed=signed)


def _money(run: Row, name: str) -> str | None:
    return None if run[name] is None else money.shown(run[name], run["currency"])


def hourly(run: Row) -> str | None:
    return _money(run, "cost_per_audio_hour")


def milliseconds(run: Row, name: str) -> str | None:
    """Format a time with its interval. Where too few values bound an end, the interval is open on that side."""
    if run[name] is None:
        return None
    low, high = run[f"{name}_low"], run[f"{name}_high"]
    if high is None:
        interval = "no interval" if low is None else f"{low:.0f} or more"
    else:
        interval = f"{high:.0f} or less" if low is None else f"{low:.0f}, {high:.0f}"
    return f"{run[name]:.0f} [{interval}]"


WER: Columns = {"WER % [95%]": lambda run: with_interval(run, "wer")}
ACCURACY: Columns = {
    **WER,
    "median": lambda run: percent(run["wer_median"]),
    "raw": lambda run: percent(run["wer_raw"]),
    "CER": lambda run: percent(run["cer"]),
    "with failures": lambda run: percent(run["wer_failures_as_deletions"]) if run["coverage"] < 1 else None,
}
AT_STOP: Columns = {
    "WER at the stop % [95%]": lambda run: with_interval(run, "wer_at_stop"),
    "final WER %": lambda run: percent(run["wer_at_stop_final"]),
    "timed clips": itemgetter("wer_at_stop_n"),
    "machine": itemgetter("timed_at"),
}
CHANGE: Columns = {
    "change [95%]": lambda run: with_interval(run, "delta", signed=True),
    "against": lambda run: run["baseline"] if run["baseline"] != BASELINE else None,
    "verdict": shown_verdict,
}
FLAGS: Columns = {
    "S/D/I": lambda run: f"{run['substitutions']}/{run['deletions']}/{run['insertions']}" if run["clips"] else None,
    "empty": lambda run: run["empty"] or None,
    "loops": lambda run: run["loops"],
    "halluc.": lambda run: run["hallucinations"],
    "invented words": lambda run: run["invented_words"],
}
OPERATION: Columns = {
    "2nd voice": lambda run: run["second_voice"],
    "failed": lambda run: run["failed"],
    "RTF": lambda run: run["rtf"] and f"{run['rtf']:.3f}",
    "cost": lambda run: _money(run, "cost") or "unknown",
    "spent": lambda run: _money(run, "spent"),
}
UNSCORED: Columns = {
    "differs from the others %": lambda run: None if run["disagreement"] is None else percent(run["disagreement"]),
    "own text changed %": lambda run: None if run["text_change"] is None else percent(run["text_change"]),
    **fields("loops", "failed"),
    "RTF": OPERATION["RTF"],
    "cost": OPERATION["cost"],
    "per audio hour": hourly,
}
UNSCORED_LEGEND = (
    "None of these is a WER. An engine can differ from the others and be right, and a condition's change is counted "
    "against the engine's own text without that condition."
)
MUTED: Columns = {
    "written": lambda run: f"{run['muted_written']}/{run['muted_numbers']}",
    "% [95%]": lambda run: with_interval(run, "written_share"),
    "vs control": lambda run: (
        run["paired_numbers"] and f"{run['paired_written']} vs {run['control_written']} of {run['paired_numbers']}"
    ),
    "difference [95%]": lambda run: with_interval(run, "written_delta", signed=True),
}
KNOWN_ERRORS: Columns = {
    "repeated": lambda run: f"{run['known_errors_repeated']}/{run['known_errors']}",
    "% [95%]": lambda run: with_interval(run, "repeated_share"),
    "wrote what was said": lambda run: run["known_errors_avoided"],
}


def table(runs: pl.DataFrame | list[Row], columns: Columns, words: Collection[str] = ()) -> Table:
    shown = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    rows = runs if isinstance(runs, list) else runs.rows(named=True)
    columns = {
        title: cell
        for title, cell in columns.items()
        if title not in IF_ANY or any(cell(run) is not None for run in rows)
    }
    for title in columns:
        left = title in {*WORDS, *words}
        shown.add_column(Text(title), justify="left" if left else "right", overflow="fold", no_wrap=not left)
    for run in rows:
        cells = (column(run) for column in columns.values())
        shown.add_row(*(line("-" if cell is None else str(cell)) for cell in cells))
    return shown


def entities_right(run: Row, kind: str) -> str | None:
    ends = ", ".join(f"{100 * (run[f'{kind}_accuracy_{end}'] or 0):.0f}" for end in ("low", "high"))
    return run[f"{kind}_total"] and f"{run[f'{kind}_right']}/{run[f'{kind}_total']} [{ends}]"


def entity_tables(runs: pl.DataFrame, label: Columns) -> Iterator[RenderableType]:
    """Yield the accuracy on each kind of entity that the references contain, and on punctuation and case."""
    kinds = [kind for kind in TALLIED if runs[f"{kind}_total"].sum()]
    columns: Columns = {f"{kind}s": partial(entities_right, kind=kind) for kind in kinds}
    if runs["clips_numbers"].sum():
        columns["WER"] = lambda run: percent(run["wer_numbers"])
        columns["raw"] = lambda run: percent(run["wer_numbers_raw"])
    if columns:
        clips = counted(max(runs["clips_numbers"].fill_null(0)), "clip")
        wer = f" The WERs are those of the {clips} with numbers." if "WER" in columns else ""
        yield line(f"\nHow many were written right, out of all that were said, with the 95% interval in percent.{wer}")
        yield table(runs.filter(pl.col("clips") > 0), label | columns)
    if columns := writing_columns(runs):
        yield line("\nPunctuation marks and capitals that are right, among the words that were recognized")
        yield table(runs.filter(pl.col("clips") > 0), label | columns)


def writing_columns(runs: pl.DataFrame) -> Columns:
    """Return a column each for punctuation and case, where the references have them."""
    kinds = [kind for kind in WRITTEN if runs[f"{kind}_total"].sum()]
    return {f"{kind} % [95%]": partial(with_interval, name=f"{kind}_accuracy") for kind in kinds}


def event_rate(run: Row, flag: str) -> str | None:
    rate, low, high = (run[f"{flag}_per_1000_words{end}"] for end in ("", "_low", "_high"))
    if rate is None:
        return None
    return f"{rate:.2f} [too few clips]" if high is None else f"{rate:.2f} [{low:.2f}, {high:.2f}]"


EVENTS: Columns = {
    "loop events": itemgetter("loop_events"),
    "loops per 1,000 words [95%]": partial(event_rate, flag="loop"),
    "hallucination events": itemgetter("hallucination_events"),
    "hallucinations per 1,000 words [95%]": partial(event_rate, flag="hallucination"),
}


def are_long(runs: pl.DataFrame) -> bool:
    """Return whether the clips are so long that counting those with a flag says little."""
    return bool((runs["ref_words"] > LONG_CLIP_WORDS * runs["clips"]).any())


def event_tables(runs: pl.DataFrame, label: Columns) -> Iterator[RenderableType]:
    if are_long(runs):
        yield line("\nOne event flags a whole clip, so compare long recordings by these rates")
        yield table(runs.filter(pl.col("clips") > 0), label | EVENTS)


def latency_tables(runs: pl.DataFrame, label: Columns) -> Iterator[RenderableType]:
    for name, (start, end) in END_POINTS.items():
        if len(timed := runs.filter(pl.col(f"{name}_n") > 0)):
            columns: Columns = {"n": itemgetter(f"{name}_n")}
            columns |= {f"{each} [95%]": partial(milliseconds, name=f"{name}_{each}") for each in PERCENTILES}
            if name == "first_partial_ms":
                columns["revised %"] = lambda run: f"{percent(run['revised_share'])} of {run['partial_updates']}"
            yield line(f"\nMilliseconds from {start} to {end}, at the client")
            if name == POLLED:
                yield line("These include Earmark's own waits between polls, so they are upper bounds.")
            yield table(timed, label | columns | {"machine": itemgetter("timed_at")})
    if len(stopped := runs.drop_nulls("wer_at_stop")):
        yield line("\nThe text as it stood when the speaker stopped, partials included")
        yield table(stopped, label | AT_STOP)
    if overloaded := runs["timed_overloaded"].sum():
        yield line(f"Left out of the times: {overloaded} calls in which the client was over {OVERLOADED_MS} ms late.")
    if early := runs["timed_early"].sum():
        yield line(f"Not timed: {early} first or final texts that came before the speech that they are timed from.")
    if elsewhere := runs["timed_elsewhere"].sum():
        yield line(f"Left out of the times: {elsewhere} calls that were made on another machine.")


def probe_tables(runs: pl.DataFrame, label: Columns) -> Iterator[RenderableType]:
    if len(muted := runs.drop_nulls("probed_clips")):
        yield line("\nMuted numbers that were written anyway. The control is the baseline, on the clips probed in both")
        yield table(muted, label | MUTED)
        for name, reasons in muted.select("condition", "unprobed_reasons").drop_nulls().rows():
            yield line(f"Clips not probed under {name}, by reason: {reasons}.")
    if len(faulty := runs.drop_nulls("known_errors")):
        yield line("\nKnown errors of the references")
        yield table(faulty, label | KNOWN_ERRORS)


def predictor_table(found: pl.DataFrame) -> Iterator[RenderableType]:
    def rho(row: Row) -> str:
        interval = "" if row["rho_low"] is None else f" [{row['rho_low']:.2f}, {row['rho_high']:.2f}]"
        return f"{row['rho']:+.2f}{interval}"

    if len(found):
        yield line("\nHow each measure of the audio goes with a recording's WER, over all conditions")
        yield table(found, fields("engine", "measure", "recordings") | {"rho [95%]": rho})


def line(text: str, style: str = "") -> Text:
    return Text(printable(text), style)


def block_tables(blocks: Iterable[Block]) -> Iterator[RenderableType]:
    for block in blocks:
        yield line(f"\n{block.title}", "bold")
        yield line(block.legend)
        yield table(block.rows, block.columns, block.words)


def study_tables(result: "Result") -> Iterator[RenderableType]:
    study, summary = result.study, result.summary
    clips = result.table.read(["engine", "corpus", "clip_id", "error", "measurement"])
    for (corpus,), runs in summary.group_by("corpus", maintain_order=True):
        speech = SYNTHETIC if study["corpora"][corpus].get("synthetic") else ""
        yield line(f"\nStudy {study['name']}, corpus {corpus}{speech}", "bold")
        own = measurement_of(clips.filter(corpus=corpus))
        worded = runs.drop_nulls("errors_own")  # a diarizer writes no words, and a run may have no references
        if len(worded) and (not own or runs["ref_words_own"].sum()):
            yield from _wer_tables(worded, result.predictors.filter(corpus=corpus))
        if len(unscored := runs.filter(pl.col("untranscribed") > 0, clips=0)):
            label = fields("engine", "condition")
            yield from (line("\nWith no reference", "bold"), table(unscored, label | UNSCORED), line(UNSCORED_LEGEND))
            yield from latency_tables(unscored, label)
        if own:
            yield from block_tables(own.blocks(study, runs, result.clips.filter(corpus=corpus)))
            yield from map(line, ["", *own.notes(runs)])
        if runs["timed_at"].drop_nulls().n_unique() > 1:
            yield line("The times come from different machines, and do not compare.")
        for name, noise in runs.select("condition", "noise").drop_nulls().unique(maintain_order=True).rows():
            yield line(f"Noise of {name}: {noise}.")
        if runs.drop_nulls("compute_s")["cost"].has_nulls():
            yield line("To see the cost of a local engine, set compute.hourly_rate.")
    yield from failure_lines(clips)


def failure_lines(clips: pl.DataFrame, most: int | None = None) -> Iterator[Text]:
    """Yield the first error of each engine that failed, or of the first `most` such engines, and the remedy."""
    failing = clips.drop_nulls("error").partition_by("engine")
    for failures in failing[:most]:
        count = "1 failure," if len(failures) == 1 else f"{len(failures)} failures, the first"
        yield line(f"{failures['engine'][0]} has {count} on {failures['clip_id'][0]}: {failures['error'][0]}")
    if failing:
        yield line("`earmark run --retry-failed` asks again. A paid engine first needs a new `earmark approve`.")


def _wer_tables(runs: pl.DataFrame, predicted: pl.DataFrame) -> Iterator[RenderableType]:
    condition = fields("condition")
    for (engine,), rows in runs.group_by("engine", maintain_order=True):
        yield line(f"\n{engine}{_answered(rows)}", "bold")
        yield table(rows, condition | ACCURACY | CHANGE)
        yield line("")
        yield table(rows, condition | FLAGS | OPERATION)
        yield from event_tables(rows, condition)
        yield from latency_tables(rows, condition)
        yield from entity_tables(rows, condition)
        if rows["trained_on"].any():
            yield line("\nTrained on this data set, by its own declaration: expect worse on other audio.", "bold")
        yield from probe_tables(rows, condition)
    yield from predictor_table(predicted)
    yield from notes(runs, has_raw=True)


def _answered(runs: pl.DataFrame) -> str:
    days = " to ".join(dict.fromkeys(map(str, [runs["answered_from"].min(), runs["answered_to"].max()])))
    return f" ({runs['mode'][0]}, answered {days})" if runs["answered_from"].is_not_null().any() else ""


def system_tables(summary: pl.DataFrame) -> Iterator[RenderableType]:
    system: Columns = {"system": lambda run: run["engine"]}
    coverage: Columns = {"coverage %": lambda run: percent(run["coverage"])}
    yield table(summary, system | ACCURACY | FLAGS | coverage)
    yield from event_tables(summary, system)
    yield from entity_tables(summary, system)
    yield from notes(summary, label="{engine}", has_raw=True)
    if summary["empty"].sum():
        yield line(
            "Empty answers are scored, with all their words deleted. "
            "If a call failed, remove its row, or say so in a column named `error` or `status`."
        )


def none_seen(clips: int) -> str:
    return (
        f"An engine with no loop or hallucination in {counted(clips, 'clip')} could still have one in up to "
        f"{percent(share_high(0, clips))}% of clips like these."
    )


def notes(runs: pl.DataFrame, label: str = "{engine} under {condition}", *, has_raw: bool = False) -> Iterator[Text]:
    """Yield the notes under one corpus's tables: the methodology, the common base and how intervals were computed."""
    run = runs.sort("clips", "ref_words").row(-1, named=True)
    raw = " “Raw” is the WER under v1, which leaves numbers as they are written." if has_raw else ""
    yield line(f"\nMethodology {run['signature']}.{raw}")
    if run["note"]:
        yield line(run["note"])
    if run["clips"]:
        speakers = f", {run['speakers']} speakers" if run["speakers"] else ""
        yield line(f"Common base {run['base_id']}: {run['clips']} clips{speakers}, {run['ref_words']} words.")
        if run["unit"]:
            method = "Bootstrap" if run["interval"] == "clip-bootstrap" else "Sign-flip"
            few = f" With under {FEWEST_SPEAKERS} known speakers they" if method == "Sign-flip" else " They"
            caveat = f"{few} say nothing of other speakers." if run["unit"] == "clip" else ""
            yield line(f"{method} intervals over {run['unit']}s.{caveat}")
        yield line(none_seen(run["clips"]))
    if runs["may_be_chance"].any():
        yield line("“May be chance” marks a verdict that does not survive Holm's correction for the number of changes.")
    if (runs["coverage"] < 1).any():
        yield line("“With failures” is the WER on all clips, with each unanswered one counted as deleted.")
    for apart in runs.filter(pl.col("clips") == 0, pl.col("errors_own").is_not_null()).iter_rows(named=True):
        words = f" and {percent(apart['word_coverage'])}% of the words" if apart["word_coverage"] else ""
        name = label.format_map(apart)
        own = f"; on those its WER is {percent(apart['wer_own'])}%" if apart["wer_own"] is not None else ""
        yield line(f"Set apart: {name} answered {percent(apart['coverage'])}% of the clips{words}{own}.")
