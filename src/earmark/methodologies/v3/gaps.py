"""Places in a reference whose words only the hypothesis can supply: withheld speech, and broken-off words."""

import re
from bisect import bisect_left
from collections.abc import Callable, Collection
from itertools import takewhile

import regex

from earmark.methodologies.markup import FRAGMENT, WITHHELD
from earmark.methodologies.v3.language import Language
from earmark.methodologies.v3.lattice import NOTHING, Lattice, Slot, Span, Word, as_written, opt

# A card's number with its expiry date takes about this many words.
MOST_WORDS = 20
GAP = Span("[…]", NOTHING)
BROKEN_OFF = "…"
# A phrase that comes three times in a row is a loop if that fills eight words, or four at the end of the hypothesis.
REPEATED = regex.compile(r"(?<!\S)((?:\S++ ){1,30}?)\1{2,}+")
LOOP_WORDS, CLOSING_WORDS = 8, 4
# The inside of alternatives and of other tags is left whole.
SKIPPED = r"(?:\{[^{}]*+\}|\[[^\[\]]*+\])(*SKIP)(*FAIL)"
MAYBE_GAP = re.compile(r"[\[<(*#█]|XXXX|-(?!\S)")  # far quicker to rule out


class Gaps:
    def __init__(self, rules: Collection[str], language: Language | None) -> None:
        patterns = [each.pattern for rule, each in (("redactions", WITHHELD), ("markup", FRAGMENT)) if rule in rules]
        self._pattern = regex.compile("|".join([*patterns, SKIPPED])) if patterns else None
        # A speaker may well repeat a digit, so that is no loop.
        self._digits = set("|".join(language.DIGITS).split("|")) if language else set()

    def read(self, reference: str, read: Callable[[str], list[Slot]]) -> list[Slot]:
        """Return the reference's slots, with an empty one for each gap. `read` reads the text between them."""
        if not (self._pattern and MAYBE_GAP.search(reference)):
            return read(reference)
        slots: list[Slot] = []
        done = 0
        for match in self._pattern.finditer(reference):
            slots += read(reference[done : match.start()])
            done, parts = match.end(), match.groupdict()
            if not (letters := parts.get("start") or parts.get("end")):
                slots += [] if slots[-1:] == [GAP] else [GAP]
            elif len(own := read(letters)) == 1:
                (word,) = as_written(own)
                slots.append(Span(word + BROKEN_OFF if parts["start"] else BROKEN_OFF + word, opt(word)))
            else:  # a hesitation, or characters of a script without spaces
                slots += own
        slots += read(reference[done:])
        # With no words around it, a gap would forgive whatever an engine invents.
        return [] if slots == [GAP] else slots

    def filled(self, said: list[Slot], heard: list[Slot]) -> list[Slot]:
        """Let each gap of the reference match the hypothesis's words."""
        written = as_written(heard)
        gap = Span(GAP.written, _any_of(_forms(heard) - self._looped(written))) if GAP in said else GAP
        forward, backward = sorted(set(written)), sorted({word[::-1] for word in written})

        def fill(slot: Slot) -> Slot:
            if slot == GAP:
                return gap
            # A single letter begins too many words to stand for one.
            if isinstance(slot, str) or not is_gap(slot) or len(letters := slot.written.strip(BROKEN_OFF)) < 2:
                return slot
            if slot.written.endswith(BROKEN_OFF):
                whole = _starting_with(letters, forward)
            else:
                whole = [word[::-1] for word in _starting_with(letters[::-1], backward)]
            return Span(slot.written, opt(Lattice(((0, 1, Word(letters, frozenset([letters, *whole]))),), 1)))

        return list(map(fill, said))

    def _looped(self, words: list[str]) -> set[str]:
        looped: set[str] = set()
        for match in REPEATED.finditer(text := " ".join([*words, ""])):
            if len(run := match[0].split()) >= (CLOSING_WORDS if match.end() == len(text) else LOOP_WORDS):
                looped.update(run)
        return looped - self._digits


def is_gap(slot: Slot) -> bool:
    return not isinstance(slot, str) and BROKEN_OFF in slot.written


def _forms(slots: list[Slot]) -> frozenset[str]:
    words = (word for slot in slots if not isinstance(slot, str) for _, _, word in slot.lattice.arcs if word)
    return frozenset(slot for slot in slots if isinstance(slot, str)).union(*(word.forms for word in words))


def _any_of(forms: frozenset[str]) -> Lattice:
    """Return a lattice of up to MOST_WORDS words, each of which is any of these forms."""
    word, end = Word(GAP.written, forms), MOST_WORDS + 1
    chain = [(at, at + 1, word) for at in range(MOST_WORDS)]
    return Lattice((*chain, *((at, end, None) for at in range(end))), end)


def _starting_with(letters: str, words: list[str]) -> list[str]:
    later = (words[at] for at in range(bisect_left(words, letters), len(words)))
    return list(takewhile(lambda word: word.startswith(letters), later))
