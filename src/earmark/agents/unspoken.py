"""Adds the turns that were never spoken because a call failed, so that failing does not improve the figures."""

from dataclasses import asdict
from itertools import pairwise
from typing import Any

from earmark.agents.script import Script
from earmark.agents.turns import Call, Measured


def outline(script: Script) -> dict[str, Any]:
    """Return what scoring needs to know about a script. It is stored in the clip's truth."""
    lines = [
        {"purpose": line.purpose, "pauses_ms": [round(1000 * (b[0] - a[1]), -1) for a, b in pairwise(line.sounds)]}
        for line in script.lines
    ]
    return {"lines": lines, "answer_s": script.patience.answer_s}


def completed(call: Call | None, truth: dict[str, Any]) -> Call:
    """Return the call with a turn added for each line that was not spoken. `call` is None if it broke off."""
    call = call or {"ending": "broke-off", "text_from": None, "turns": []}
    turns, lines = list(call["turns"]), truth.get("lines", [])
    # Silence after an unintelligible turn also ends a call, but is not the agent's failure.
    failed = call["ending"] != "broke-off" and not (turns and turns[-1]["outcome"] in {"silent", "untimed"})
    for step in range(max((turn["step"] + 1 for turn in turns), default=0), len(lines)):
        turn = Measured(lines[step]["purpose"], step, "", [], "unspoken" if failed else "lost")
        turn.waited_ms = 1000 * truth["answer_s"]
        turn.pauses = [{"pause_ms": ms, "cut_in": None, "untimed": True} for ms in lines[step]["pauses_ms"]]
        if turn.purpose == "unintelligible":
            turn.pauses = []
            turn.second_miss = "unknown" if step and lines[step - 1]["purpose"] == "unintelligible" else None
        turns.append(asdict(turn))
    return call | {"turns": turns, "answer_s": truth.get("answer_s")}
