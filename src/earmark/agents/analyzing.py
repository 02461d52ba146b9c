"""Measures a two-channel recording of a call, without a study."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from earmark.agents import figures, recorded, turns, wording
from earmark.agents.listening import heard
from earmark.agents.phrases import Phrases
from earmark.engines.base import Local
from earmark.errors import BadInput, unknown
from earmark.settings import build
from earmark.tables import read_yaml
from earmark.workspace import PRESETS

SHOWN = ("first_sound_ms", "uncertainty_ms", "answer_ms", "outcome", "purpose", "reply_start_s", "stop_ms", "reply")


def analyze(path: Path, language: str | None, listener: str | None, *, swap: bool = False) -> dict[str, Any]:
    if listener and not language:
        raise BadInput("A listener needs the call's language. Add --lang, such as --lang en.")
    phrases = Phrases.of(language)
    recording, caller, agent = recorded.read(path, swap=swap)
    if listener and language:
        recording = replace(recording, events=heard(recording, _listener(listener), language, Path, agent.spans))
    call = turns.measure(recording, agent, language, phrases, caller)
    calls = figures.Calls({"": call}, {"": call}, 0, None, {})
    summary = dict.fromkeys(figures.SCHEMA) | figures.figures(calls)
    return {
        "turns": [_shown(turn) for turn in call["turns"] if turn["reply_start_s"] is not None],
        "summary": summary,
        "notes": [*recorded.notes(caller, agent), *wording.untimed([summary])],
    }


def _shown(turn: dict[str, Any]) -> dict[str, Any]:
    found = {name: turn[name] for name in SHOWN}
    for name in ("first_sound_ms", "answer_ms", "stop_ms"):
        found[f"{name}_low"], found[f"{name}_high"] = turn["ranges"].get(name, (None, None))
    return found | {"caller_start_s": turn["sounds"][0][0], "caller_end_s": turn["sounds"][-1][1]}


def _listener(name: str) -> Local:
    presets = {file.stem: file for file in PRESETS.glob("engines/*.yaml")}
    if name not in presets:
        raise BadInput(unknown("listener", name, presets))
    engine = build("engines", read_yaml(presets[name])[name], f"The listener {name}")
    if not isinstance(engine, Local):
        raise BadInput(f"{name} would send the call elsewhere. Choose a local listener, such as whisper-base.")
    engine.check_installed()
    engine.weights(Path, download=True)
    return engine
