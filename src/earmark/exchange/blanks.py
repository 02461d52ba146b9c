"""Blank references. One can mean that nothing was said, or that nobody has written it down yet."""

import logging
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal

from earmark.errors import BadInput
from earmark.exchange.entries import Entry

log = logging.getLogger(__name__)

Blank = Literal["silence", "untranscribed"]
SILENCE = "[silence]"
# Matches what nobody says in a reference: tags, punctuation, spaces, and all but the first of its alternatives.
UNSPOKEN = r"\[[^\[\]]*\]|<[^<>]*>|/[^{}]*\}|\W"
# The ways to say what blanks mean. Each is followed by `silence` or `untranscribed`.
OPTION, SETTING = "--blank", "blank:"
# What typists put in a cell that they leave open. Only capitals make `TODO` one, since `todo` is a Spanish word.
PLACEHOLDER = re.compile(r"[-–—]*|TODO|TBD|(?i:[\[(<]?(?:n/a|not (?:yet )?transcribed(?: yet)?|untranscribed)[\])>]?)")


def is_blank(text: str | None) -> bool:
    return bool(PLACEHOLDER.fullmatch((text or "").strip()))


def settled(references: Sequence[tuple[str, str | None]], blank: Blank | None, how: str = OPTION) -> list[str | None]:
    """Return the text of each (place, text): "" for silence, and None for a clip that is not transcribed.

    Without `blank`, blanks are refused, and `how` is the remedy.
    """
    texts = [None if is_blank(text) else text for _, text in references]
    places = [where for (where, _), text in zip(references, texts, strict=True) if text is None]
    if places and not blank:
        raise BadInput(
            f"{places[0]}: the reference is blank ({len(places)} of {len(references)} are). If nothing is said in "
            f"such clips, use `{how} silence`, or write {SILENCE} in each. If they are not transcribed yet, use "
            f"`{how} untranscribed`, which leaves them out of the WER."
        )
    meaning = None if blank == "untranscribed" else ""
    return [meaning if text is None else spoken(text) for text in texts]


def spoken(text: str) -> str:
    """Return a filled reference as it is scored, so that the mark of silence is no word under any methodology."""
    return "" if text.strip().casefold() == SILENCE else text


def report_untranscribed(places: Sequence[str], total: int) -> None:
    """Say how many of `total` clips are left out for having no reference. Refuse if that is all of them."""
    if places and len(places) == total:
        raise BadInput(f"No clip is transcribed yet, so there is nothing to score. Fill in {places[0]}, and others.")
    if places:
        log.warning(
            "%d of %d clips are not transcribed yet, such as %s. They enter no figure.", len(places), total, places[0]
        )


def in_references(references: Mapping[str, Entry], blank: Blank | None) -> dict[str, Entry]:
    """Give a file's blank references their meaning. An STM segment with no words is silence by NIST's rules."""
    stated = [(e.where, (e.text or SILENCE) if e.recording else e.text) for e in references.values()]
    texts = settled(stated, blank)
    pairs = zip(references.items(), texts, strict=True)
    return {key: entry if text == entry.text else entry._replace(text=text) for (key, entry), text in pairs}


def transcribed(references: Iterable[Entry]) -> list[Entry]:
    """Return the settled references that have a text, and say how many do not."""
    entries = list(references)
    report_untranscribed([f"'{e.clip_id}' ({e.where})" for e in entries if e.text is None], len(entries))
    return [entry for entry in entries if entry.text is not None]


def corrections(references: Iterable[Entry]) -> dict[str, str]:
    """Return corrected references by clip id. A blank could be silence, or a row that needed no correction."""
    texts = {}
    for entry in references:
        if is_blank(entry.text) and not entry.recording:
            raise BadInput(
                f"{entry.where}: the reference is blank. Write {SILENCE} if nothing is said, or remove the row."
            )
        texts[entry.clip_id] = spoken(entry.text or "")
    return texts
