"""Parsing the alternatives in a reference, which are written `{a / b}`."""

from collections.abc import Callable
from typing import TypeVar

from earmark.methodologies.text import without_tags
from earmark.methodologies.v3.reader import ALTERNATIVES, split_choices

T = TypeVar("T")


def stretches(reference: str) -> list[list[str]]:
    """Split the reference into stretches, and return the choices for each. Plain text has one choice."""
    return [
        [choice.strip().removeprefix("@") for choice in split_choices(part)] if index % 2 else [part]
        for index, part in enumerate(ALTERNATIVES.split(without_tags(reference)))
    ]


def chosen(parts: list[list[str]], index: int, read: Callable[[str], list[T]]) -> tuple[list[T], list[range]]:
    """Read the reference with choice `index` (or else the first) everywhere. Also return where the choices lie."""
    whole: list[T] = []
    places = []
    for choices in parts:
        start = len(whole)
        whole += read(choices[index if index < len(choices) else 0])
        if len(choices) > 1:
            places.append(range(start, len(whole)))
    return whole, places
