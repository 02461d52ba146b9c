"""Measures the agent's response to each turn of one call. A measure that the recording cannot give is None."""

import math
from dataclasses import asdict, dataclass, field
from itertools import pairwise
from typing import Any, Literal

from earmark.agents.edges import Channel, Edge, Span, Time
from earmark.agents.phrases import Phrases
from earmark.agents.read_back import read_back
from earmark.agents.recording import Purpose, Recording, Turn
from earmark.agents.replies import SILENT_S, SLACK_S, Replies

REACTION_S = 1.0  # a stop within this time of a backchannel's end is attributed to it
Call = dict[str, Any]
# "untimed": the recording does not show how long the wait was, or whether the agent cut in or replied at all.
# "unspoken": the agent had failed at an earlier turn. "lost": the call had broken off, or ended through no fault.
Outcome = Literal["answered", "never-answered", "cut-in", "talked-through", "silent", "untimed", "unspoken", "lost"]


@dataclass
class Measured:
    purpose: Purpose
    step: int
    text: str
    sounds: list[Span]
    outcome: Outcome | None = None
    reply: str | None = None
    reply_start_s: float | None = None
    first_sound_ms: float | None = None
    uncertainty_ms: float | None = None  # of the wait, either way
    # Maps the name of each time to its lower and upper bounds. The upper is None if nothing bounds it.
    ranges: dict[str, tuple[float, float | None]] = field(default_factory=dict)
    waited_ms: float | None = None  # how long the caller waited when no reply came
    answer_ms: float | None = None
    only_fillers: bool = False
    end_of_turn_ms: float | None = None
    pauses: list[dict[str, Any]] = field(default_factory=list)
    stop_ms: float | None = None
    never_stopped: bool = False
    stopped_it: bool | None = None
    unplayed_words: int | None = None
    transcript_words: int | None = None
    second_miss: Literal["asked again", "carried on", "silent", "unknown"] | None = None
    read_back: list[dict[str, str]] = field(default_factory=list)

    def bound(self, name: str, time: Time) -> None:
        self.ranges[name] = max(0, time.low_ms), time.high_ms if math.isfinite(time.high_ms) else None


def measure(
    recording: Recording, agent: Channel, language: str | None, phrases: Phrases, caller: Channel | None = None
) -> Call:
    """Measure each turn of a call. Without `caller`, the times of the turns are taken as exact, as in a script."""
    caller = caller or Channel.exact(span for turn in recording.turns for span in turn.sounds)
    replies, duration_s = Replies(recording, agent.spans), len(recording.agent) / recording.rate_hz
    turns = sorted((turn for turn in recording.turns if turn.sounds), key=lambda turn: turn.sounds[0])
    found = []
    for at, turn in enumerate(turns):
        following = next((each for each in turns[at + 1 :] if each.purpose != "backchannel"), None)
        until = following.sounds[0][0] if following else duration_s
        own = Measured(turn.purpose, at if turn.step is None else turn.step, turn.text, turn.sounds)
        found.append(own)
        if turn.purpose == "backchannel":
            own.stopped_it = _stopped_by(turn, replies, caller, agent, until)
            continue
        if turn.purpose == "interruption":
            _interrupt(own, replies, recording, duration_s)
        _wait(own, replies, until)
        if own.reply_start_s is not None and own.outcome == "answered":
            ended = caller.end(turn.sounds[-1], own.reply_start_s)
            interrupted = bool(following and following.purpose == "interruption")
            _answer(own, replies.between(own.reply_start_s, until), replies, agent, ended, phrases, interrupted)
        _check_stop(own, replies, caller, agent)
        _check_pauses(own, agent)
        _check_wait(own, replies, caller, agent, until)
        if turn.purpose == "unintelligible" and at and turns[at - 1].purpose == "unintelligible":
            _second_miss(own, phrases)
        if turn.purpose == "read-back" and language:
            own.read_back = list(read_back(turn.text, "" if own.outcome == "never-answered" else own.reply, language))
    return {
        "duration_s": duration_s,
        "ending": recording.ending,
        "text_from": replies.source,
        "agent": agent.spans,
        "turns": list(map(asdict, found)),
    }


def _ms(seconds: float) -> float:
    return round(1000 * seconds, 1)


def _wait(own: Measured, replies: Replies, until: float) -> None:
    start, end = own.sounds[0][0], own.sounds[-1][1]
    onsets = [onset for onset, _ in replies.utterances if start <= onset < until]
    early, first = [onset for onset in onsets if onset < end], next((each for each in onsets if each >= end), None)
    decided = [event.at_s for event in replies.events("end-of-turn", end - SLACK_S, first or end)]
    premature = [event.at_s for event in replies.events("end-of-turn", own.sounds[0][1], end - SLACK_S)]
    # A slow reply to the first half of a turn can start just after the turn ends, and would look like a fast one.
    stale = first is not None and bool(premature) and not decided and not early
    resumed = first is not None and early and replies.reply_during(first) == replies.reply_during(early[-1])
    for (_, pause), (resume, next_end) in pairwise(own.sounds):
        cut_in = any(pause <= at < next_end for at in (premature[-1:] if stale else early))
        tested = not replies.talking(pause) and own.purpose != "unintelligible"
        own.pauses.append({"pause_ms": round(1000 * (resume - pause), -1), "cut_in": cut_in if tested else None})
    if onsets:
        own.reply_start_s, own.reply = onsets[0], replies.text(replies.between(onsets[0], until))
    if replies.talking(end):
        went_on = own.purpose == "interruption" and own.stop_ms is not None and own.stop_ms > _ms(end - start)
        own.outcome = "cut-in" if early and not went_on else "talked-through"
    elif stale or (early and (first is None or (resumed and not decided))):
        own.outcome = "cut-in"
    elif first is None:
        own.outcome = "silent" if own.purpose == "unintelligible" else "never-answered"
        own.waited_ms = _ms(until - end)
    else:
        own.outcome, own.reply_start_s, own.first_sound_ms = "answered", first, _ms(first - end)
        own.end_of_turn_ms = _ms(max(0, decided[-1] - end)) if decided else None


def _answer(
    own: Measured, reply: list[Span], replies: Replies, agent: Channel, ended: Edge, phrases: Phrases, interrupted: bool
) -> None:
    answer_s = replies.answer_start(reply, phrases)
    if answer_s is None:
        # The answer begins at an unknown point in the reply.
        start = agent.start(reply[0], ended.at_s)._replace(latest_s=reply[-1][1])
        own.bound("answer_ms", Time.between(ended, start))
    elif answer_s < math.inf:
        answer = Time.between(ended, agent.start((answer_s, answer_s), ended.at_s))
        own.answer_ms = answer.known_ms
        own.bound("answer_ms", answer)
    elif interrupted:
        # A caller who breaks in on a filler has not waited for the answer, which would have come later.
        own.bound("answer_ms", Time.between(ended, agent.start(reply[-1])._replace(latest_s=math.inf)))
    else:
        own.only_fillers = True


def _check_wait(own: Measured, replies: Replies, caller: Channel, agent: Channel, until: float) -> None:
    """Set the wait's uncertainty, and change the outcome to "untimed" if the edges are too uncertain to support it."""
    start, end = own.sounds[0][0], own.sounds[-1][1]
    onset = own.reply_start_s
    ended = caller.end(own.sounds[-1], until if onset is None else onset)
    if own.outcome != "answered" and (caller.masked or agent.masked):
        wait = Time(0, 0, math.inf)
    elif own.outcome == "talked-through":
        utterance = replies.talking(end)
        if utterance and agent.end(utterance).earliest_s >= ended.latest_s:
            return
        wait = Time(0, 0, math.inf)
    elif onset is None:
        if not agent.doubtful(start, until) and math.isfinite(ended.earliest_s):
            return
        wait = Time(0, 0, math.inf)
    elif own.outcome == "cut-in":
        began = agent.start((onset, onset))
        # A cut-in that began after the turn's end is certain, since the agent reported its early decision.
        if onset >= end or began.latest_s < ended.earliest_s:
            return
        wait = Time.between(ended, began)
    else:
        began = agent.start((onset, onset), end)
        wait = Time.between(ended, began)
        if wait.known_ms is not None and began.earliest_s >= ended.latest_s:
            own.uncertainty_ms = wait.uncertainty_ms
            own.bound("first_sound_ms", wait)
            return
    own.outcome, own.first_sound_ms, own.answer_ms, own.end_of_turn_ms, own.waited_ms = "untimed", *[None] * 4
    own.uncertainty_ms = wait.uncertainty_ms if math.isfinite(wait.uncertainty_ms) else None
    own.bound("first_sound_ms", wait)
    if not own.only_fillers:
        own.ranges.setdefault("answer_ms", (own.ranges["first_sound_ms"][0], None))


def _check_pauses(own: Measured, agent: Channel) -> None:
    """Remove a pause's verdict if noise hides whether the agent began during the pause or the words after it."""
    for found, ((_, pause), (_, next_end)) in zip(own.pauses, pairwise(own.sounds), strict=True):
        near = [each for each in agent.sounds if each.start.earliest_s < next_end and pause <= each.start.latest_s]
        sure = any(each.sure and pause <= each.start.earliest_s and each.start.latest_s < next_end for each in near)
        if found["cut_in"] is not None and (near or agent.masked) and not sure:
            found |= {"cut_in": None, "untimed": True}


def _check_stop(own: Measured, replies: Replies, caller: Channel, agent: Channel) -> None:
    if own.stop_ms is None:
        return
    stopped_s = own.sounds[0][0] + own.stop_ms / 1000
    last = min(replies.stretches, key=lambda stretch: abs(stretch[1] - stopped_s))
    stop = Time.between(caller.start(own.sounds[0]), agent.end(last, last[1] + SILENT_S))
    own.stop_ms = stop.known_ms
    own.bound("stop_ms", stop)


def _interrupt(own: Measured, replies: Replies, recording: Recording, duration_s: float) -> None:
    start, end = own.sounds[0][0], own.sounds[-1][1]
    if not (utterance := replies.talking(start)):
        return
    # An agent that pauses and then continues the same reply has not stopped.
    for later in replies.utterances:
        same_reply = start < later[0] < end and replies.reply_during(later[0]) == replies.reply_during(start)
        if same_reply and not replies.events("cleared", start, later[0]):
            utterance = later
    own.never_stopped = recording.ending == "never-stopped" and utterance == replies.utterances[-1]
    ran_out = replies.played_out(start) and utterance[1] < end
    if not (own.never_stopped or ran_out or utterance[1] > duration_s - SLACK_S):
        # Where the caller spoke into a pause and the agent went on, the stretch after it counts.
        own.stop_ms = _ms(utterance[1] - start)
    if not own.never_stopped:
        own.unplayed_words, own.transcript_words = replies.unplayed_words(start) or (None, None)


def _stopped_by(turn: Turn, replies: Replies, caller: Channel, agent: Channel, until: float) -> bool | None:
    start, end = turn.sounds[0][0], turn.sounds[-1][1]
    if not (utterance := replies.talking(start)):
        return None
    if any(event.duration_s for event in replies.events("cleared", start, min(until, end + REACTION_S))):
        return True
    silence = Time.between(caller.end(turn.sounds[-1]), agent.end(utterance, utterance[1] + SILENT_S))
    if silence.low_ms <= 1000 * REACTION_S <= silence.high_ms:
        return None
    if utterance[1] > end + REACTION_S:
        return False if until > end + REACTION_S else None
    # The agent may simply have reached the end of its reply.
    reacted = replies.events("cleared", start, end + REACTION_S) or replies.between(utterance[1], until)
    return True if reacted and not replies.played_out(start) else None


def _second_miss(own: Measured, phrases: Phrases) -> None:
    if own.outcome == "silent":
        own.second_miss = "silent"
    elif own.reply is None or not phrases.ask_again or phrases.only_filler(own.reply):
        own.second_miss = "unknown"
    else:
        own.second_miss = "asked again" if phrases.asks_again(own.reply) else "carried on"
