"""Reading a reference's `{a / b}` under a methodology that has no rule for it, and would count both as words."""

from collections.abc import Callable

from earmark.methodologies.v3 import pieces
from earmark.methodologies.v3.lattice import NOTHING, Slot, Span, alt, joined
from earmark.methodologies.v3.reader import ALTERNATIVES, split_choices


def closest(reference: str, heard: list[str], words: Callable[[str], list[str]]) -> list[str]:
    """Return the reference's words, with the choices that fit the hypothesis best."""
    slots: list[Slot] = []
    for index, part in enumerate(ALTERNATIVES.split(reference)):
        if index % 2:
            readings = (NOTHING if each.strip() == "@" else joined(words(each)) for each in split_choices(part))
            slots.append(Span(part, alt(*readings)))
        else:
            slots += words(part)
    return pieces.align(slots, list(heard)).reference
