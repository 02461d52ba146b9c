"""The tables and sentences on calls that the terminal and the report share."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import combinations
from operator import itemgetter

import polars as pl

from earmark.agents.edges import UNCERTAIN_MS
from earmark.agents.figures import PAUSES, TIMES, calls_of
from earmark.agents.pairs import MEASURES, difference
from earmark.agents.read_back import KINDS
from earmark.analysis.comparison import Statistics
from earmark.analysis.intervals import ALPHA, holm
from earmark.analysis.latency import OVERLOADED_MS, PERCENTILES
from earmark.schemas import Columns, Description, Row
from earmark.scoring.measurement import Block
from earmark.views.terminal import fields, milliseconds

Table = partial(Block, words={"agent", "call", "reply", "caller", "value"})
MOST_REPLIES = 30
LABEL: Columns = {"agent": itemgetter("engine"), "condition": itemgetter("condition")}


def time(run: Row, name: str, percentile: str = "p50") -> str | None:
    if percentile in (run.get(f"{name}_withheld") or ""):
        return "unknown"
    return (milliseconds(run, f"{name}_{percentile}") or "never") if run[f"{name}_n"] else None


def share(run: Row, name: str) -> str | None:
    if not run[f"{name}_n"]:
        return None
    middle, low, high = (f"{100 * run[f'{name}_share{end}']:.0f}" for end in ("", "_low", "_high"))
    return f"{run[f'{name}_count']}/{run[f'{name}_n']}, {middle}% [{low}, {high}]"


def change(run: Row, name: str) -> str | None:
    if run[name] is None:
        return None
    scale = 100 if name == "cut_in_delta" else 1
    ends = [run[f"{name}_{end}"] for end in ("low", "high")]
    interval = "too few calls" if None in ends else ", ".join(f"{scale * end:+.0f}" for end in ends)
    return f"{scale * run[name]:+.0f} [{interval}]"


def corrected(pairs: list[Row]) -> list[Row]:
    """Add each measure's p-value as Holm's method corrects it for the number of pairs."""
    adjusted = {name: holm([pair[f"{name}_p_value"] for pair in pairs]) for name in MEASURES}
    return [pair | {f"{name}_p_holm": adjusted[name][at] for name in MEASURES} for at, pair in enumerate(pairs)]


def verdict(run: Row, *, strict: bool = False) -> str | None:
    """State both the wait and the cut-ins, since an agent can improve either at the cost of the other.

    A difference that does not survive the correction is marked, or with `strict` is not stated.
    """

    def half(name: str, less: str, more: str, same: str) -> str | None:
        if run[f"{name}_low"] is None:
            return None
        said = more if run[f"{name}_low"] > 0 else less if run[f"{name}_high"] < 0 else same
        if said != same and run[f"{name}_p_holm"] > ALPHA:
            return same if strict else f"{said} (may be chance)"
        return said

    wait = half("wait_delta_ms", "replies sooner", "replies later", "shows no clear difference in the wait")
    cuts = half("cut_in_delta", "cuts in less", "cuts in more", "shows no clear difference in cutting in")
    if not (wait or cuts):
        return None
    only = ", for these speakers only" if "clip" in {run["wait_delta_ms_unit"], run["cut_in_delta_unit"]} else ""
    return f"{wait or 'has too few waits to compare'} and {cuts or 'has too few pauses to compare'}{only}"


def rivals(study: Description, clips: pl.DataFrame) -> list[Row]:
    """Pair each agent with each earlier one, under each condition."""
    statistics, found = Statistics.parse(study["statistics"], "study.json"), []
    for runs in clips.partition_by("condition"):
        agents = {run["engine"][0]: calls_of(run) for run in runs.partition_by("engine")}
        for first, second in combinations(agents, 2):
            names = {"engine": second, "against": first, "condition": runs["condition"][0]}
            found.append(names | difference(agents[first], agents[second], statistics))
    return corrected(found)


def blocks(study: Description, runs: pl.DataFrame, clips: pl.DataFrame) -> list[Block]:
    rows = runs.rows(named=True)
    trade, *others = measures(rows, LABEL)
    paired: Columns = {
        "mean wait, ms": partial(change, name="wait_delta_ms"),
        "turns": itemgetter("wait_delta_ms_n"),
        "cut-ins, points": partial(change, name="cut_in_delta"),
        "pauses": itemgetter("cut_in_delta_n"),
        "verdict": verdict,
    }
    rule = "On the same steps of the same calls. A turn with no reply counts as all the time that the caller waited."
    changed = corrected([row | {"against": row["baseline"]} for row in rows if row["baseline"]])
    against = LABEL | fields("against") | paired
    found = [
        trade,
        Table("One agent minus another", rule, rivals(study, clips), against),
        Table("A condition minus its baseline", rule, changed, against),
        *others,
        *_replies(clips),
    ]
    return [block for block in found if block.rows]


def timed_replies(turns: list[Row], *, with_words: bool) -> Block:
    """Return the table of `earmark agent analyze`."""

    def between(turn: Row) -> str | None:
        low, high = turn["first_sound_ms_low"], turn["first_sound_ms_high"]
        return None if low is None else f"{low:.0f} {'or more' if high is None else f'to {round(high)}'}"

    columns: Columns = {
        "caller ends, s": itemgetter("caller_end_s"),
        "first sound, ms": itemgetter("first_sound_ms"),
        "± ms": itemgetter("uncertainty_ms"),
        "lies within, ms": between,
        "verdict": itemgetter("outcome"),
    }
    if with_words:
        columns |= {"answer, ms": itemgetter("answer_ms"), "reply": itemgetter("reply")}
    rule = (
        f"Timed from the caller's last sound. A wait is untimed if it may be over {UNCERTAIN_MS} ms off, "
        "or if the agent may have cut in."
    )
    return Table("Replies", rule, turns, columns)


def measures(rows: list[Row], label: Columns) -> list[Block]:
    def times(name: str, title: str) -> Columns:
        return {f"{title} {each}": partial(time, name=name, percentile=each) for each in PERCENTILES}

    def count(name: str) -> Callable[[Row], object]:
        return lambda run: run.get(name) or None

    def part(name: str) -> Callable[[Row], object]:
        return lambda run: None if run[name] is None else f"{100 * run[name]:.0f}%"

    def block(title: str, rule: str, needs: list[str], *parts: Columns) -> Block:
        columns = {name: cell for each in parts for name, cell in each.items()}
        own = [row for row in rows if not needs or any(row[name] for name in needs)]
        filled = {name: cell for name, cell in columns.items() if any(cell(row) is not None for row in own)}
        return Table(title, rule, own, label | filled)

    by_pause: Columns = {
        name.replace("_", " ").replace("ms", " ms"): partial(share, name=f"cut_in_{name}") for name in PAUSES
    }
    found = [
        block(
            "Cutting in against waiting",
            "Milliseconds from the caller's last sound to the agent's first, and the mid-sentence pauses that it cut "
            "in on. A turn with no reply counts as longer than any other. Brackets hold 95% intervals.",
            [],
            times("first_sound_ms", "wait"),
            {"turns": itemgetter("first_sound_ms_n"), "untimed": count("first_sound_unknown")},
            {"cut in on": lambda run: share(run, "cut_in") or "not tested"},
            {"never answered": itemgetter("never_answered"), "never stopped": itemgetter("never_stopped")},
            {"unspoken": count("turns_unspoken"), "broke off": count("failed")},
        ),
        block(
            "Cut-ins by the length of the pause",
            "The agent began to speak in the pause, or over the words after it.",
            ["cut_in_n"],
            by_pause,
            {"wait p50": partial(time, name="first_sound_ms")},
        ),
        block(
            "The answer itself, and the decision that the caller has finished",
            "Milliseconds from the caller's last sound to the first sound that is no filler, and to the agent's report "
            "that the turn has ended.",
            ["answer_ms_n", "answer_unknown", "end_of_turn_ms_n"],
            times("answer_ms", "answer"),
            {"turns": count("answer_ms_n"), "unknown": count("answer_unknown"), "only fillers": count("only_fillers")},
            {"end of turn p50": partial(time, name="end_of_turn_ms"), "reports": count("end_of_turn_ms_n")},
            {"of the wait": part("end_of_turn_share")},
        ),
        block(
            "Interruptions",
            "Milliseconds from the caller's first sound to the agent's last, and the share of the interrupted replies' "
            "own transcripts that was never played.",
            ["interruptions"],
            times("stop_ms", "silent"),
            {"timed": itemgetter("stop_ms_n"), "unknown": count("stop_unknown")},
            {"talked through": itemgetter("talked_through"), "never played": part("unplayed_share")},
            {"of words": count("transcript_words"), "transcript unknown": count("unplayed_unknown")},
        ),
        block(
            "Backchannels",
            "Whether a mere “mm-hm” stopped the agent. Unknown where its reply may have ended anyway.",
            ["backchannel_stop_n", "backchannels_unknown"],
            {"stopped it": partial(share, name="backchannel_stop"), "unknown": count("backchannels_unknown")},
        ),
        block(
            "After two unintelligible turns",
            "It asked again if its reply to the second holds a listed phrase, and carried on if it holds none.",
            ["ask_again_n", "ask_again_unknown"],
            {"asked again": partial(share, name="ask_again"), "carried on": itemgetter("carried_on")},
            {"silent": count("stayed_silent"), "unknown": count("ask_again_unknown")},
        ),
        block(
            "Reading back",
            "The caller's values that the reply repeats, in any wording.",
            ["read_back_n", "read_back_unknown"],
            {f"{kind}s": partial(share, name=f"read_back_{kind}") for kind in KINDS},
            {name: count(f"read_back_{name}") for name in ("wrong", "omitted", "unknown")},
        ),
    ]
    return [each for each in found if each.rows]


def _replies(clips: pl.DataFrame) -> Iterator[Block]:
    turns = [
        turn | {"engine": run["engine"][0], "condition": run["condition"][0], "call": clip}
        for run in clips.partition_by("engine", "condition")
        for clip, call in calls_of(run).every.items()
        for turn in call["turns"]
        if turn["sounds"]
    ]
    misses = [turn | {"verdict": turn["second_miss"]} for turn in turns if turn["second_miss"]]
    faults = [turn | each for turn in turns for each in turn["read_back"] if each["verdict"] in {"wrong", "omitted"}]
    for title, rows, names in (
        ("Replies to a second unintelligible turn", misses, ["call", "verdict", "reply"]),
        ("Values that did not come back", faults, ["call", "value", "verdict", "reply"]),
    ):
        # Each different reply is shown once, and the bad ones come first.
        distinct = {(row["engine"], row["verdict"], row["reply"], row.get("value")): row for row in rows}
        shown = sorted(distinct.values(), key=lambda row: row["verdict"] == "asked again")[:MOST_REPLIES]
        rule = f"{len(shown)} of {len(rows)}; a reply that an agent repeats is shown once."
        yield Table(title, rule, shown, LABEL | fields(*names))


def _total(rows: list[Row], name: str) -> int:
    return sum(row.get(name) or 0 for row in rows)


def untimed(rows: list[Row]) -> Iterator[str]:
    if unknown := _total(rows, "first_sound_unknown"):
        yield f"Waits that could not be timed: {unknown}. They are in no percentile, and the intervals allow for them."
    if any(row.get(f"{name}_withheld") for row in rows for name in TIMES):
        yield f"A percentile is unknown where the times left out could move it by over {UNCERTAIN_MS} ms."


def caveats(rows: list[Row]) -> Iterator[str]:
    if late := _total(rows, "calls_late"):
        yield f"Calls left out of times and cut-ins because the client was over {OVERLOADED_MS} ms late: {late}."
    if elsewhere := _total(rows, "calls_elsewhere"):
        yield f"Calls left out of times and cut-ins because another machine made them: {elsewhere}."
    if len({row["calls_site"] for row in rows} - {None}) > 1:
        yield "The runs were timed on different machines. Their times do not compare, and are not paired."
    if failed := _total(rows, "failed"):
        yield f"Calls that broke off, whose turns count as unknown for their own agent: {failed}."
    if unspoken := _total(rows, "turns_unspoken"):
        yield f"Turns that a call ended before: {unspoken}. After an agent's failure, they count as never answered."
    yield from untimed(rows)
    if cut := _total(rows, "turns_cut_in"):
        yield f"Turns that have no wait, because the agent began before the caller had finished: {cut}."
    if untested := _total(rows, "pauses_unknown"):
        yield f"Pauses that tested nothing, as when the agent was already speaking: {untested}."
    if any("said" in (row["text_from"] or "") for row in rows):
        yield "Words are taken from the agent's own transcript. Set a listener to judge what was heard instead."


def findings(study: Description, runs: pl.DataFrame, clips: pl.DataFrame, condition: str) -> Iterator[str]:
    for pair in rivals(study, clips.filter(condition=condition))[:3]:
        if said := verdict(pair, strict=True):
            yield f"Against {pair['against']}, {pair['engine']} {said}."
    for run in runs.filter(condition=condition).rows(named=True):
        if not run["first_sound_ms_n"]:
            wait = "has no wait that could be timed"
        elif time(run, "first_sound_ms") == "unknown":
            wait = "has too many untimed waits for a median"
        elif run["first_sound_ms_p50"] is None:
            wait = "leaves half its turns or more unanswered"
        else:
            wait = f"makes a finished caller wait {time(run, 'first_sound_ms')} ms (p50, n = {run['first_sound_ms_n']})"
        cuts = (
            f"cuts in on {run['cut_in_count']} of {run['cut_in_n']} pauses"
            if run["cut_in_n"]
            else "was tested on no pause"
        )
        yield " ".join([f"{run['engine']} {wait}, and {cuts}.", *_faults(run)])
    for run in runs.filter(pl.col("condition") != condition).rows(named=True):
        if faults := _faults(run):
            yield " ".join([f"{run['engine']} under {run['condition']}:", *faults])


def _faults(run: Row) -> list[str]:
    titles = {"never_answered": "Never answered", "never_stopped": "Never stopped", "failed": "Calls that broke off"}
    titles |= {"first_sound_unknown": "Untimed waits"}
    return [f"{title}: {run[name]}." for name, title in titles.items() if run.get(name)]
