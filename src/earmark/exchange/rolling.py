"""Captions that show the same words in several cues: lines that roll up, text that grows, and a moving underline.

Words are removed only if the file as a whole repeats in one of these ways, so a sentence that was said twice stays.
"""

import re
from itertools import pairwise
from typing import NamedTuple

from earmark.exchange.segments import CLOCK

TAG = re.compile(rf"</?[biuc](?:\.[^<>]*)?>|<{CLOCK}>", re.IGNORECASE)
WORD_TIME = re.compile(rf"<{CLOCK}>")
# YouTube shows each finished line alone for 10 ms.
HOLD_S = 0.05
WINDOW_WORDS = 100


class Cue(NamedTuple):
    start_s: float
    end_s: float
    lines: list[str]  # with their markup
    speaker: str | None = None
    padded: bool = False  # whether a line of spaces follows the text


def said_once(cues: list[Cue]) -> list[Cue]:
    """Return the cues with only the words that each one adds."""
    shown = [[" ".join(TAG.sub("", line).split()) for line in cue.lines] for cue in cues]
    return _underlined(cues, shown) or _rolled(cues, shown) or _grown(cues, shown) or cues


def _underlined(cues: list[Cue], shown: list[list[str]]) -> list[Cue] | None:
    """Undo Whisper's `--highlight_words`, which repeats a cue for each of its words."""
    places = [" ".join(cue.lines).find("<u>") for cue in cues]
    if 2 * sum(place >= 0 for place in places) < len(cues):
        return None
    kept: list[Cue] = []
    reached = -1
    for at, (cue, place) in enumerate(zip(cues, places, strict=True)):
        if at and shown[at] == shown[at - 1] and (place < 0 or place > reached):
            kept[-1], reached = kept[-1]._replace(end_s=cue.end_s), max(place, reached)
        else:
            kept.append(cue)
            reached = place
    return kept if len(kept) < len(cues) else None


def _rolled(cues: list[Cue], shown: list[list[str]]) -> list[Cue] | None:
    carried = [0, *(_carried(before, after) for before, after in pairwise(shown))]
    whole = [at for at in range(1, len(cues)) if shown[at] and shown[at] == shown[at - 1][-len(shown[at]) :]]
    brief = {at for at in whole if cues[at].end_s - cues[at].start_s <= HOLD_S}
    scrolls = [at for at, count in enumerate(carried) if count]
    # One repeated line alone is no evidence if it is a whole sentence: "No." and then "No. I said no."
    enough = len(scrolls) > 1 or any(not shown[at][0].endswith((".", "?", "!")) for at in scrolls)
    timed_words = any(WORD_TIME.search(line) for cue in cues for line in cue.lines)
    changes = sum(map(bool, shown)) - len(whole) - 1
    if not ((timed_words and (brief or scrolls)) or (enough and 2 * len(scrolls) >= changes)):
        return None
    for at in whole:
        stays = at in brief or cues[at].padded or len(shown[at]) < len(shown[at - 1])
        if stays and not WORD_TIME.search(cues[at].lines[-1]):
            carried[at] = len(shown[at])
    return [cue._replace(lines=cue.lines[count:]) for cue, count in zip(cues, carried, strict=True)]


def _carried(before: list[str], after: list[str]) -> int:
    """Return how many lines at the top of a cue stood at the bottom of the one before. The last line is new."""
    return next((n for n in range(min(len(before), len(after) - 1, 4), 0, -1) if before[-n:] == after[:n]), 0)


def _grown(cues: list[Cue], shown: list[list[str]]) -> list[Cue] | None:
    words = [" ".join(lines).split() for lines in shown]
    known = [0, *(_kept(old, new) for old, new in pairwise(words))]
    if sum(map(bool, known)) < max(2, len(cues) / 2):
        return None
    return [
        cue._replace(lines=[" ".join(own[count:])]) if count else cue
        for cue, own, count in zip(cues, words, known, strict=True)
    ]


def _kept(old: list[str], new: list[str]) -> int:
    """Return how many words a growing cue keeps. Once it is full, its first words scroll out."""
    if len(new) > len(old) and new[: len(old)] == old:
        return len(old)
    if set(new) <= set(old):  # an engine's loop brings no new word, and must stay
        return 0
    return next((n for n in range(min(len(old), len(new) - 1, WINDOW_WORDS), 1, -1) if old[-n:] == new[:n]), 0)
