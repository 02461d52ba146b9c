"""Places in a reference whose words only the hypothesis can supply: withheld speech, and broken-off words."""

import re
from bisect import bisect_left
from collections.abc import Callable, Collection
from itertools import takewhile

import regex

from earmark.methodologies import markup
from earmark.methodologies.v3.language import Language
from earmark.methodologies.v3.lattice import NOTHING, Lattice, Slot, Span, Word, alt, as_written, each_word, joined, opt

# A card's number with its expiry date takes about this many words.
MOST_WORDS = 20
GAP = Span("[…]", NOTHING)
BROKEN_OFF = "…"
# A phrase that comes three times in a row is a loop if that fills eight words, or four at the end of the hypothesis.
REPEATED = regex.compile(r"(?<!\S)((?:\S++ ){1,30}?)\1{2,}+")
LOOP_WORDS, CLOSING_WORDS = 8, 4
# The inside of alternatives and of other tags is left whole.
SKIPPED = r"(?:\{[^{}]*+\}|\[[^\[\]]*+\])(*SKIP)(*FAIL)"
MAYBE_GAP = re.compile(r"[\[<({*#█]|XXX|ХХХ|xxx|-(?!\S)")  # far quicker to rule out


class Gaps:
    def __init__(self, rules: Collection[str], lang: str, language: Language | None) -> None:
        patterns = [markup.WITHHELD, markup.MASKED_WORD] if "redactions" in rules else []
        patterns += [markup.fragment(lang)] if "markup" in rules else []
        # `regex` compiles this on first use. That is slow, and most references have no gap.
        self._pattern = "|".join([*patterns, SKIPPED]) if patterns else None
        # A speaker may well repeat a digit, so that is no loop.
        self._digits = set("|".join(language.DIGITS).split("|")) if language else set()

    def read(self, reference: str, read: Callable[[str], list[Slot]]) -> list[Slot]:
        """Return the reference's slots, with an empty one for each gap. `read` reads the text between them."""
        if not (self._pattern and MAYBE_GAP.search(reference)):
            return read(reference)
        slots: list[Slot] = []
        done, was_removed = 0, False
        for match in regex.finditer(self._pattern, reference):
            slots += read(reference[done : match.start()])
            done, parts = match.end(), match.groupdict("")
            if parts["start"] or parts["end"]:
                slots += _part_of_word(read(parts["start"]), read(parts["end"]), is_masked=bool(parts.get("stars")))
            else:
                slots += [] if slots[-1:] == [GAP] else [GAP]
                was_removed |= not parts["unheard"]
        slots += read(reference[done:])
        # Engines invent most where nobody could make out a word, and a gap would forgive all of it.
        return [] if slots == [GAP] and not was_removed else slots

    def filled(self, said: list[Slot], heard: list[Slot]) -> list[Slot]:
        """Let each gap of the reference match the hypothesis's words."""
        written = as_written(heard)
        gap = Span(GAP.written, _any_of(_forms(heard) - self._looped(written))) if GAP in said else GAP
        forward, backward = sorted(set(written)), sorted({word[::-1] for word in written})

        def fill(at: int, slot: Slot) -> Slot:
            if slot == GAP:
                return gap
            if isinstance(slot, str):
                return slot
            if slot.written.isdigit() and GAP in said[max(at - 1, 0) : at + 2]:
                # The 1234 of `**** 1234` may be the end of a longer number.
                return Span(slot.written, each_word(slot.lattice, mark=None, needs_mark=False))
            if not is_gap(slot):
                return slot
            start, _, end = slot.written.partition(BROKEN_OFF)
            if start:
                whole = [word for word in _starting_with(start, forward) if word.endswith(end)]
            else:
                whole = [word[::-1] for word in _starting_with(end[::-1], backward)]
            completed = Lattice(((0, 1, Word(start + end, frozenset(whole))),), 1)
            return Span(slot.written, alt(slot.lattice, completed))

        return [fill(at, slot) for at, slot in enumerate(said)]

    def _looped(self, words: list[str]) -> set[str]:
        looped: set[str] = set()
        for match in REPEATED.finditer(text := " ".join([*words, ""])):
            if len(run := match[0].split()) >= (CLOSING_WORDS if match.end() == len(text) else LOOP_WORDS):
                looped.update(run)
        return looped - self._digits


def is_gap(slot: Slot) -> bool:
    return not isinstance(slot, str) and BROKEN_OFF in slot.written


def _part_of_word(start: list[Slot], end: list[Slot], *, is_masked: bool) -> list[Slot]:
    """Return the slot for a word of which only the start, the end or both are written."""
    if max(len(start), len(end)) != 1:  # a hesitation, or characters of a script without spaces
        return start + end
    first, last = "".join(as_written(start)), "".join(as_written(end))
    written, own = first + BROKEN_OFF + last, joined(start + end)
    if is_masked:
        return [Span(written, alt(written, own))]
    # A single letter begins too many words to be completed.
    return [Span(written if len(first + last) > 1 else first + last, opt(own))]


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
