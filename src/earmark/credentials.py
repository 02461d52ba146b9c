"""Reads keys from the environment, and redacts ("strikes") them from whatever Earmark stores or prints."""

import base64
import json
import os
import re
from collections.abc import Iterable, Iterator
from typing import Annotated, Any
from urllib.parse import quote

from pydantic import AfterValidator

from earmark.errors import BadInput

SECRET_NAME = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD)$", re.IGNORECASE)
STRUCK = "[key]"
# The fields in which responses hold what was said: transcripts, partials, words and an agent's replies.
SPEECH_FIELDS = {"text", "transcript", "normalized_text", "word", "punctuated_word", "delta"}


def _variable(name: str) -> str:
    if not re.fullmatch(r"[A-Z_][A-Z0-9_]{0,63}", name):
        raise ValueError("Give the name of an environment variable, in capitals, and never the key itself.")
    return name


Variable = Annotated[str, AfterValidator(_variable)]


def key(variable: str) -> str:
    value = os.environ.get(variable, "").strip()
    if not value:
        raise BadInput(f"{variable} is not set. Export the key under that name.")
    if not (value.isascii() and value.isprintable()):
        raise BadInput(f"{variable} holds a character that no key has. Copy the key again.")
    return value


def known(variables: Iterable[str] = ()) -> dict[str, str]:
    """Return the values of these variables, and of any other whose name marks it as a secret."""
    names = {*variables, *filter(SECRET_NAME.search, os.environ)}
    values = {name: os.environ.get(name, "").strip() for name in sorted(names)}
    # Short values are skipped: a dummy key is often a plain word, which must not be redacted from transcripts.
    return {name: value for name, value in values.items() if len(value) >= (20 if value.isalpha() else 8)}


def struck(text: str, secrets: Iterable[str]) -> str:
    """Redact the secrets from plain text, such as an error. Use `struck_response` for JSON."""
    for secret in sorted(secrets, key=len, reverse=True):
        for form in _forms(secret):
            text = text.replace(form, STRUCK)
    return text


def struck_response(response: str, secrets: Iterable[str], transcript: str | None = None) -> str:
    """Redact the secrets inside the strings of a JSON document, so that it stays valid and keeps its numbers.

    If `transcript` is given, a secret such as 12345678 is kept when the response also has it as speech.
    """
    found = [secret for secret in secrets if any(json.dumps(form)[1:-1] in response for form in _forms(secret))]
    if not found:
        return response
    value = json.loads(response)
    if transcript is not None:
        speech = [transcript, *_speech(value)]
        found = [secret for secret in found if not (_sayable(secret) and any(secret in text for text in speech))]
    return json.dumps(_struck_value(value, found))


def _forms(secret: str) -> tuple[str, ...]:
    """Return the forms in which a server may echo a key: as sent, escaped for JSON or a URL, or in base64."""
    raw = os.fsencode(secret)
    return secret, json.dumps(secret)[1:-1], quote(raw, safe=""), base64.b64encode(raw).decode()


def _sayable(secret: str) -> bool:
    """Return whether a recognizer could write it: a phrase, a number, a word, or anything shorter than a real key."""
    if " " in secret or not any(map(str.isalpha, secret)):
        return True
    return len(secret) < (32 if secret.isalpha() else 16)


def _speech(value: Any, field: str = "") -> Iterator[str]:
    if isinstance(value, str) and field in SPEECH_FIELDS:
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from _speech(item, field)
    # The `text` of an agent's `message` event is whatever else its server sent.
    elif isinstance(value, dict) and value.get("type") != "message":
        for name, item in value.items():
            yield from _speech(item, name)


def _struck_value(value: Any, secrets: list[str]) -> Any:
    if isinstance(value, list):
        return [_struck_value(item, secrets) for item in value]
    if isinstance(value, dict):
        return {struck(name, secrets): _struck_value(item, secrets) for name, item in value.items()}
    return struck(value, secrets) if isinstance(value, str) else value
