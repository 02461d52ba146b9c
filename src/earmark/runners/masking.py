"""Masking values from the environment in an attempt, since some services repeat the settings that they were sent."""

import json
from functools import partial
from typing import Any

from earmark import environment
from earmark.engines.base import Engine
from earmark.engines.streaming import Streaming
from earmark.store.journal import Attempt


def masked_attempt(engine: Engine, in_pieces: set[str], attempt: Attempt) -> Attempt:
    """Return the attempt with values masked, except in its transcript. `in_pieces` has the keys of segmented clips."""
    hidden = environment.hidden()
    attempt = attempt._replace(error=attempt.error and hidden.in_message(attempt.error))
    if not attempt.response:
        return attempt

    def reading(response: str) -> object:
        cut = attempt.key in in_pieces
        try:
            timing = engine.timing(json.loads(response)) if isinstance(engine, Streaming) and not cut else None
            return engine.collected(response, in_pieces=cut), engine.collected_turns(response, in_pieces=cut), timing
        except Exception:  # a collector may raise anything on a response of another shape
            return None

    response = original = json.loads(attempt.response)
    said = reading(attempt.response)
    holding = {text for text in _texts(original) if hidden.within(text) != text}
    # For a voice agent, mask only strings that equal a setting. No collector shows which others are its speech.
    for text in sorted(holding & hidden.settings.keys() if engine.CONVERSES else holding):
        tried = environment.with_texts(response, partial(_replaced, text, hidden.within(text)))
        if reading(json.dumps(tried)) == said:
            response = tried
    return attempt if response is original else attempt._replace(response=json.dumps(response))


def _texts(value: Any) -> list[str]:
    if isinstance(value, dict | list):
        return [text for each in (value.values() if isinstance(value, dict) else value) for text in _texts(each)]
    return [value] if isinstance(value, str) else []


def _replaced(old: str, new: str, text: str) -> str:
    return new if text == old else text
