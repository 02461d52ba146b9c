"""The figures of a set of calls, from their turns' measures."""

import json
from collections import Counter
from itertools import pairwise
from typing import Any, NamedTuple

import polars as pl

from earmark.agents import unspoken
from earmark.agents.edges import RESOLUTION_MS
from earmark.agents.estimates import NEVER_MS, Value, share, times
from earmark.agents.read_back import KINDS
from earmark.agents.turns import Call
from earmark.analysis.latency import OVERLOADED_MS, percentile_schema
from earmark.schemas import FAILED, Row

Turn = dict[str, Any]
UNSPOKEN = ("unspoken", "lost")
TIMES = ("first_sound_ms", "answer_ms", "end_of_turn_ms", "stop_ms")
# Maps each class of pauses to its shortest pause, in milliseconds.
PAUSES = {"under_400ms": 0, "400_to_800ms": 400, "800_to_1200ms": 800, "from_1200ms": 1200}
SHARES = ["cut_in", *(f"cut_in_{name}" for name in PAUSES), "backchannel_stop", "ask_again", "read_back"]
SHARES += [f"read_back_{kind}" for kind in KINDS]
COUNTS = """calls calls_late calls_elsewhere turns never_answered never_stopped only_fillers turns_cut_in answer_unknown
    pauses_unknown interruptions talked_through stop_unknown backchannels_unknown unplayed_words transcript_words
    unplayed_unknown carried_on stayed_silent ask_again_unknown read_back_wrong read_back_omitted
    read_back_unknown first_sound_unknown turns_unspoken""".split()
SCHEMA = pl.Schema(
    {
        **dict.fromkeys(COUNTS, pl.Int64),
        **{column: kind for name in TIMES for column, kind in percentile_schema(name).items()},
        **{f"{name}_{part}": pl.Int64 for name in SHARES for part in ("count", "n")},
        **{f"{name}_share{end}": pl.Float64 for name in SHARES for end in ("", "_low", "_high")},
        **dict.fromkeys(["end_of_turn_share", "unplayed_share"], pl.Float64),
        **dict.fromkeys(["calls_site", "text_from", *(f"{name}_withheld" for name in TIMES)], pl.String),
    }
)


class Calls(NamedTuple):
    every: dict[str, Call]  # by clip
    timed: dict[str, Call]  # those made on one site without overload, so that their times compare
    late: int
    site: str | None
    speakers: dict[str, str | None]


def calls_of(run: pl.DataFrame) -> Calls:
    """Collect all of a run's calls, not only the common base, so that other runs' failures do not affect it."""
    rows = run.filter(pl.col("call").is_not_null() | (pl.col("status") == FAILED)).drop("response", strict=False)
    every, speakers = {}, dict(rows.select("clip_id", "speaker").rows())
    for row in rows.iter_rows(named=True):
        call, truth = json.loads(row["call"] or "null"), json.loads(row.get("truth") or "{}")
        every[row["clip_id"]] = unspoken.completed(call, truth)
    made = rows.drop_nulls("call").rows(named=True)
    on_time = [row for row in made if (row.get("lag_ms") or 0) <= OVERLOADED_MS]
    sites = Counter(row.get("site") for row in on_time)
    site = min(sites, key=lambda each: (-sites[each], each or ""), default=None)
    untimely = {row["clip_id"] for row in made} - {row["clip_id"] for row in on_time if row.get("site") == site}
    timed = {clip: call for clip, call in every.items() if clip not in untimely}
    return Calls(every, timed, len(made) - len(on_time), site, speakers)


def awaited(turn: Turn) -> bool:
    """Return whether the caller may have been owed a reply. Unintelligible turns and backchannels need none."""
    owed = turn["outcome"] in {"answered", "never-answered", "untimed", *UNSPOKEN}
    return owed and turn["purpose"] not in {"unintelligible", "backchannel"}


def time_of(turn: Turn, name: str) -> Value | None:
    """Return one of the turn's times with its bounds, or None if that time does not apply to the turn."""
    # Calls that were measured before ranges were kept have none.
    known, (low, high) = turn[name], turn.get("ranges", {}).get(name, (None, None))
    failed = turn["never_stopped"] if name == "stop_ms" else turn["outcome"] in {"never-answered", "unspoken"}
    if failed or (name == "answer_ms" and turn["only_fillers"]):
        return Value(turn["call"], NEVER_MS, NEVER_MS, NEVER_MS)
    if known is not None and (low is None or max(known - low, high - known) <= RESOLUTION_MS + 1):
        return Value(turn["call"], known, known, known)
    if low is None and name == "stop_ms" and turn["outcome"] not in UNSPOKEN:
        return None
    return Value(turn["call"], known, low or 0, NEVER_MS if high is None else high)


def cut_in_of(turn: Turn, pause: dict[str, Any]) -> Value | None:
    """Return whether the agent cut in during a pause, or None if the pause did not test that."""
    return _outcome(turn, pause["cut_in"]) if pause["cut_in"] is not None or pause.get("untimed") else None


def turns_of(calls: dict[str, Call]) -> list[Turn]:
    return [turn | {"call": clip} for clip, call in calls.items() for turn in call["turns"]]


def figures(calls: Calls) -> Row:
    every, timed = turns_of(calls.every), turns_of(calls.timed)
    unanswered = [sum(turn["outcome"] == "never-answered" for turn in call["turns"]) for call in calls.every.values()]
    endings = [call["ending"] for call in calls.every.values()]
    owed = [turn for turn in every if turn["purpose"] != "backchannel"]
    return {
        "calls": len(endings) - endings.count("broke-off"),
        "calls_late": calls.late,
        "calls_elsewhere": len(calls.every) - len(calls.timed) - calls.late,
        "calls_site": calls.site,
        "text_from": ", ".join(sorted({call["text_from"] for call in calls.every.values()} - {None})) or None,
        "turns": sum(turn["outcome"] not in UNSPOKEN for turn in owed),
        "turns_unspoken": sum(turn["outcome"] in UNSPOKEN for turn in owed),
        # A call also counts if it ended before its first turn because the agent gave no greeting.
        "never_answered": sum(max(n, end == "never-answered") for n, end in zip(unanswered, endings, strict=True)),
        "never_stopped": endings.count("never-stopped"),
        **_waits(list(filter(awaited, timed))),
        **_cut_ins(timed),
        **_overlaps(timed),
        **_understanding(every),
    }


def _outcome(turn: Turn, happened: bool | None) -> Value:
    return Value(turn["call"], happened, happened is True, happened is not False)


def _values(turns: list[Turn], name: str) -> list[Value]:
    return [value for turn in turns if (value := time_of(turn, name))]


def _unknown(values: list[Value]) -> int:
    return sum(value.known is None for value in values)


def _known(turns: list[Turn], name: str) -> list[float]:
    return [turn[name] for turn in turns if turn[name] is not None]


def _waits(turns: list[Turn]) -> Row:
    sounds, answers = _values(turns, "first_sound_ms"), _values(turns, "answer_ms")
    reported = [turn for turn in turns if turn["end_of_turn_ms"] is not None]
    whole = sum(_known(reported, "first_sound_ms"))
    return {
        **times("first_sound_ms", sounds),
        # The time is withheld if over a quarter are unknown: those follow a filler, so they are the slow ones.
        **(times("answer_ms", answers) if _unknown(answers) <= len(turns) / 4 else {"answer_ms_n": 0}),
        **times("end_of_turn_ms", _values(reported, "end_of_turn_ms")),
        "end_of_turn_share": sum(_known(reported, "end_of_turn_ms")) / whole if whole else None,
        "only_fillers": sum(turn["only_fillers"] for turn in turns),
        "first_sound_unknown": _unknown(sounds),
        "answer_unknown": _unknown(answers),
    }


def _cut_ins(turns: list[Turn]) -> Row:
    pauses = [(pause["pause_ms"], cut_in_of(turn, pause)) for turn in turns for pause in turn["pauses"]]
    found = share("cut_in", [value for _, value in pauses if value])
    for name, (shortest, longest) in zip(PAUSES, pairwise([*PAUSES.values(), NEVER_MS]), strict=True):
        found |= share(f"cut_in_{name}", [value for ms, value in pauses if value and shortest <= ms < longest])
    return found | {
        "pauses_unknown": len(pauses) - found["cut_in_n"],
        "turns_cut_in": sum(turn["outcome"] == "cut-in" for turn in turns),
    }


def _overlaps(turns: list[Turn]) -> Row:
    interruptions = [turn for turn in turns if turn["purpose"] == "interruption"]
    backchannels = [turn for turn in turns if turn["purpose"] == "backchannel"]
    tested = [turn for turn in backchannels if turn["stopped_it"] is not None or turn["outcome"] in UNSPOKEN]
    stops = times("stop_ms", _values(interruptions, "stop_ms"))
    unplayed, written = _known(interruptions, "unplayed_words"), sum(_known(interruptions, "transcript_words"))
    return {
        "interruptions": len(interruptions),
        "talked_through": sum(turn["outcome"] == "talked-through" for turn in interruptions),
        **stops,
        "stop_unknown": len(interruptions) - stops["stop_ms_n"],
        **share("backchannel_stop", [_outcome(turn, turn["stopped_it"]) for turn in tested]),
        "backchannels_unknown": len(backchannels) - len(_known(backchannels, "stopped_it")),
        "unplayed_words": sum(unplayed) if written else None,
        "transcript_words": written or None,
        "unplayed_share": sum(unplayed) / written if written else None,
        "unplayed_unknown": len(interruptions) - len(unplayed),
    }


def _understanding(turns: list[Turn]) -> Row:
    def judged(turn: Turn, verdict: str, good: str) -> Value:
        return _outcome(turn, None if verdict == "unknown" else verdict == good)

    misses = [turn["second_miss"] for turn in turns if turn["second_miss"]]
    values = [(turn, each["kind"], each["verdict"]) for turn in turns for each in turn["read_back"]]
    # A turn that was never spoken held at least one value, of any kind.
    lost = [turn for turn in turns if turn["purpose"] == "read-back" and turn["outcome"] in UNSPOKEN]
    values += [(turn, None, "unknown") for turn in lost]
    asked = [judged(turn, turn["second_miss"], "asked again") for turn in turns if turn["second_miss"]]
    found = share("ask_again", asked)
    found |= share("read_back", [judged(turn, verdict, "right") for turn, _, verdict in values])
    for kind in KINDS:
        own = [judged(turn, verdict, "right") for turn, each, verdict in values if each in {kind, None}]
        found |= share(f"read_back_{kind}", own)
    verdicts = Counter(verdict for *_, verdict in values)
    return found | {
        "carried_on": misses.count("carried on") if found["ask_again_n"] else None,
        "stayed_silent": misses.count("silent") if misses else None,
        "ask_again_unknown": misses.count("unknown"),
        **{f"read_back_{each}": verdicts[each] if found["read_back_n"] else None for each in ("wrong", "omitted")},
        "read_back_unknown": verdicts["unknown"],
    }
