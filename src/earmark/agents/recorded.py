"""A call that someone else recorded: the caller's turns are inferred from the two channels."""

from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np

from earmark import audio
from earmark.agents import sounds
from earmark.agents.edges import Channel, Span, joined
from earmark.agents.recording import Purpose, Recording, Turn
from earmark.agents.replies import SILENT_S
from earmark.errors import BadInput

BACKCHANNEL_S = 0.8  # at most
PROMPT_S, GIVEN_UP_S = 2.0, 5.0
NOISY_DB = 25


def read(path: Path, *, swap: bool) -> tuple[Recording, Channel, Channel]:
    """Return the recording, with the sounds of the caller and those of the agent."""
    if (channels := audio.info(path).channels) != 2:
        has = "is mono" if channels == 1 else f"has {channels} channels"
        raise BadInput(f"{path} {has}. Export the call with two channels: the caller first, the agent second.")
    caller, agent = (audio.decode(path, channel=channel) for channel in ((2, 1) if swap else (1, 2)))
    if not (caller.any() or agent.any()):
        raise BadInput(f"{path} is silent. Export the call again.")
    if caller.any() and agent.any() and abs(np.corrcoef(caller, agent)[0, 1]) > 0.98:
        raise BadInput(f"Both channels of {path} hold the same sound. Export the call with one side on each.")
    first, second = sounds.sides(caller, agent, audio.RATE_HZ)
    if not first.spans:
        raise BadInput(
            f"No caller is heard in {path}: no sound stands clear of that channel's noise. Check the export."
        )
    turns = list(_turns(_spoken(first, second), second.spans, len(caller) / audio.RATE_HZ))
    recording = Recording(audio.RATE_HZ, audio.to_pcm(caller), audio.to_pcm(agent), turns, [])
    return recording, _prompted(first, second, turns), second


def _spoken(caller: Channel, agent: Channel) -> list[Span]:
    """Return the caller's spans. Doubtful ones count while the agent is silent, so a quiet turn is not missed."""
    utterances = joined(agent.spans, SILENT_S)
    spans = ((sound.sure, sound.start.at_s, sound.end.at_s) for sound in caller.sounds)
    return [(start, end) for sure, start, end in spans if sure or not _overlaps(utterances, start, end)]


def _overlaps(spans: list[Span], start: float, end: float) -> bool:
    return any(first < end and start < last for first, last in spans)


def _prompted(caller: Channel, agent: Channel, turns: list[Turn]) -> Channel:
    """Widen the bounds of a turn's end if it holds a long silence, since the caller may have been waiting in it."""
    prompts, finished = list(_prompts(caller.spans, agent.spans)), []
    for start, end in (turn.sounds[0] for turn in turns):
        finished += [(paused, end) for paused, again in prompts if start < paused and again < end][:1]
    found = []
    for sound in caller.sounds:
        ends = [sound.end.earliest_s, *(paused for paused, end in finished if paused < sound.end.at_s <= end)]
        found.append(sound._replace(end=sound.end._replace(earliest_s=min(ends))))
    return caller._replace(sounds=found)


def _turns(caller: list[Span], agent: list[Span], duration_s: float) -> Iterator[Turn]:
    """Group the caller's spans into turns of one span each. Without a script, a pause looks like a turn's end."""
    utterances = joined(agent, SILENT_S)
    turns: list[tuple[Purpose, float, float]] = []
    for start, end in caller:
        if turns and turns[-1][0] != "backchannel":
            purpose, began, paused = turns[-1]
            replied = any(began < each[0] < start for each in (utterances if purpose == "interruption" else agent))
            if not replied and start - paused < GIVEN_UP_S:
                turns[-1] = purpose, began, end
                continue
        ongoing = next((each for each in utterances if each[0] < start < each[1]), None)
        if not (ongoing and _overlaps(agent, start, end)):
            turns.append(("speech", start, end))
        elif end - start <= BACKCHANNEL_S and ongoing[1] > end:
            turns.append(("backchannel", start, end))
        else:
            turns.append(("interruption", start, end))
    # The caller's last words before hanging up need no reply.
    asked_again = any(again > turns[-1][1] for _, again in _prompts(caller, agent))
    if duration_s - turns[-1][2] < GIVEN_UP_S and agent and agent[-1][1] < turns[-1][1] and not asked_again:
        turns.pop()
    return (Turn(purpose, [(start, end)]) for purpose, start, end in turns)


def _prompts(caller: list[Span], agent: list[Span]) -> Iterator[Span]:
    """Yield the long silences on both sides after which the caller spoke again."""
    for (_, paused), (start, _) in pairwise(caller):
        if start - paused >= PROMPT_S and not _overlaps(agent, paused, start):
            yield paused, start


def notes(caller: Channel, agent: Channel) -> Iterator[str]:
    if not agent.spans:
        yield "No sound stands clear of the noise in the agent's channel."
    elif agent.spans[0] < caller.spans[0]:
        yield (
            "The agent's channel speaks first. That is taken as a greeting, and not timed. "
            "If it is the caller, the channels are swapped: add --swap."
        )
    if prompts := list(_prompts(caller.spans, agent.spans)):
        yield (
            f"The caller spoke again after a silence of {PROMPT_S:g} s or more at {prompts[0][1]:.1f} s. "
            "The wait may have begun before that silence."
        )
    for name, side in (("caller", caller), ("agent", agent)):
        if side.echo_ms is not None:
            yield f"The {name}'s channel echoes the other after {side.echo_ms:.0f} ms."
        if side.snr_db is not None and side.snr_db < NOISY_DB:
            yield f"The {name} is only {side.snr_db:.0f} dB above the noise, which makes the times less certain."
