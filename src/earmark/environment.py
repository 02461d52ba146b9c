"""Values that a study takes from environment variables. They may be secrets, so Earmark stores and prints a mask."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from operator import itemgetter
from typing import Any
from urllib.parse import quote

from earmark.errors import EarmarkError
from earmark.io.digests import digest

# A shorter value is masked only as a whole word, since it can occur by chance inside other text.
DISTINCTIVE_CHARACTERS = 8
PART_CHARACTERS = 12


@dataclass(frozen=True)
class Hidden:
    values: Mapping[str, str] = field(default_factory=dict)  # by the name of their variable
    settings: Mapping[str, list[str]] = field(default_factory=dict)  # each text made from them, and its variables

    def __bool__(self) -> bool:
        return bool(self.values or self.settings)

    def variables(self) -> list[str]:
        return sorted({*self.values, *(name for names in self.settings.values() for name in names)})

    def masked(self, settings: Any) -> Any:
        """Return the settings with these values masked. A mask ends in a digest, so it changes when the value does."""

        def mask(text: str) -> str:
            shown = self.within(text)
            return text if shown == text else f"{shown}#{digest(text)[:12]}"

        return with_texts(settings, mask) if self else settings

    def within(self, text: str) -> str:
        """Replace each value in a setting, or in a response's text, with a reference to its variable."""
        if not (names := self.settings.get(text)):
            return self._replaced(text, DISTINCTIVE_CHARACTERS)
        known = {self.values[name]: _reference(name) for name in names if name in self.values}
        shown = re.sub(_any_of(known), lambda match: known[match[0]], text) if known else text
        return shown if shown != text else "".join(map(_reference, names))

    def in_message(self, message: str) -> str:
        """Mask the values in an error message. Long parts count too, since errors shorten or escape what they quote."""
        message = self._replaced(message, 3)
        for name, value in self.values.items():
            parts = {value[at : at + PART_CHARACTERS] for at in range(len(value) - PART_CHARACTERS + 1)}
            masked = [False] * len(message)
            for at in (at for at in range(len(message)) if message[at : at + PART_CHARACTERS] in parts):
                masked[at : at + PART_CHARACTERS] = [True] * PART_CHARACTERS
            runs = groupby(zip(message, masked, strict=True), itemgetter(1))
            message = "".join(_reference(name) if hide else "".join(map(itemgetter(0), run)) for hide, run in runs)
        return message

    def _replaced(self, text: str, shortest: int) -> str:
        for form, name in self._forms:
            if len(form) >= shortest:
                alone = len(form) < DISTINCTIVE_CHARACTERS
                pattern = rf"(?<!\w){re.escape(form)}(?!\w)" if alone else re.escape(form)
                text = re.sub(pattern, _reference(name).replace("\\", r"\\"), text, flags=re.IGNORECASE)
        return text

    @cached_property
    def _forms(self) -> list[tuple[str, str]]:
        """Return each value as it is, and escaped for JSON, Python or a URL, longest first."""
        texts = [(value, name) for name, value in self.values.items()]
        # `oc.decode` can turn one value into several texts.
        texts += [(text, names[0]) for text, names in self.settings.items() if not any(v in text for v, _ in texts)]
        forms = {
            form: name
            for text, name in texts
            for form in (text.strip(), json.dumps(text)[1:-1], repr(text)[1:-1], quote(text, safe=""))
        }
        return sorted(forms.items(), key=lambda pair: -len(pair[0]))


_of_study = Hidden()


def hide(hidden: Hidden) -> None:
    """Set the values to mask for the study that this process works on."""
    global _of_study
    _of_study = hidden


def hidden() -> Hidden:
    return _of_study


@contextmanager
def masking_errors() -> Iterator[None]:
    """Mask the study's values in the message of any EarmarkError that leaves this block."""
    try:
        yield
    except EarmarkError as error:
        error.args = tuple(_of_study.in_message(each) if isinstance(each, str) else each for each in error.args)
        raise


def with_texts(value: Any, change: Callable[[str], str]) -> Any:
    """Return a JSON value with `change` applied to each of its strings."""
    if isinstance(value, dict):
        return {key: with_texts(each, change) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [with_texts(each, change) for each in value]
    return change(value) if isinstance(value, str) else value


def _reference(name: str) -> str:
    return f"${{oc.env:{name}}}"


def _any_of(texts: Mapping[str, str]) -> str:
    return "|".join(map(re.escape, sorted(texts, key=len, reverse=True)))
