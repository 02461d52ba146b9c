"""Annotation files that have tiers: Praat's TextGrid and ELAN's EAF."""

import logging
import re
from collections.abc import Iterator
from itertools import combinations
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from earmark.errors import BadInput
from earmark.exchange.segments import Segment, in_order, segment

log = logging.getLogger(__name__)

# Praat reads only strings and free-standing numbers. The long format's labels are comments, so both formats are one.
PRAAT_TOKEN = re.compile(r'"((?:[^"]|"")*+)"|!.*|(?<!\S)(-?\.?\d[\d.]*(?:[eE][-+]?\d+)?)(?!\S)')
# A tier's name may say what it holds, with a speaker before or after: `Ann - words`, `tx@Ann`.
TEXT, WORDS, OTHER = (
    re.compile(rf"(?i)(?<![^\W_])(?:{names})(?![^\W_])")
    for names in (
        r"utterances?|sentences?|phrases?|transcripts?|transcriptions?|orthography|orthographic|text|txt|tx|speech|trn",
        r"words?|ort(?:-mau)?",
        r"phones?|phonemes?|phonetic|phonemic|ipa|segments?|syllables?|(?<!ort-)mau|kan|tones?|tobi|breaks?|pos|morph\w*"
        r"|gloss\w*|translations?|ft|gls|mb|ge|ref|notes?|comments?|noises?|events?|gestures?|gaze|emotions?|topics?",
    )
)
PAUSES = {"", "sil", "sp", "<sil>", "<p:>", "<eps>", "#", "_"}


class Tier(NamedTuple):
    name: str
    segments: list[Segment]
    participant: str | None = None


def read_textgrid(path: Path, text: str) -> list[Segment]:
    tokens = (match[2] or match[1].replace('""', '"') for match in PRAAT_TOKEN.finditer(text) if match.lastindex)
    try:
        tiers = list(_praat_tiers(tokens))
    except ValueError:
        raise BadInput(f"{path}: this TextGrid is cut short or damaged. Save it again from Praat.") from None
    return _speech(path, tiers)


def _praat_tiers(tokens: Iterator[str]) -> Iterator[Tier]:
    def take(count: int) -> list[str]:
        return [token for _, token in zip(range(count), tokens, strict=False)]

    _, _, _, _, count = take(5)
    for _ in range(int(count)):
        kind, name, _, _, size = take(5)
        segments = []
        for _ in range(int(size)):
            if kind == "IntervalTier":
                start, end, text = take(3)
                segments.append(segment(text, start, end))
            else:
                _, _ = take(2)  # a point marks an instant, and holds no speech
        yield Tier(name, segments)
    if take(1):
        raise ValueError("more intervals than stated")


def read_elan(path: Path, text: str) -> list[Segment]:
    try:
        root = ElementTree.fromstring(text.lstrip())
        times = {slot.get("TIME_SLOT_ID"): slot.get("TIME_VALUE") for slot in root.iter("TIME_SLOT")}
        spans = {
            each.get("ANNOTATION_ID"): (times[each.get("TIME_SLOT_REF1")], times[each.get("TIME_SLOT_REF2")])
            for each in root.iter("ALIGNABLE_ANNOTATION")
        }
        tiers = {tier.attrib["TIER_ID"]: (tier, _elan_segments(tier, spans)) for tier in root.iter("TIER")}
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise BadInput(f"{path} is no readable ELAN file ({error}). Save it again from ELAN.") from None
    # A dependent tier annotates its parent. It holds the speech only if the parent is there to number or time it.
    bare = {name for name, (_, own) in tiers.items() if OTHER.search(name) or not any(each.text for each in own)}
    return _speech(
        path,
        [
            Tier(name, segments, tier.get("PARTICIPANT"))
            for name, (tier, segments) in tiers.items()
            if "PARENT_REF" not in tier.attrib or tier.get("PARENT_REF") in bare
        ],
    )


def _elan_segments(tier: ElementTree.Element, spans: dict[str | None, tuple[str | None, str | None]]) -> list[Segment]:
    return [
        segment(
            each.findtext("ANNOTATION_VALUE") or "",
            *spans.get(each.get("ANNOTATION_REF") or each.get("ANNOTATION_ID"), (None, None)),
            per_s=1000,
        )
        for each in tier.iterfind("ANNOTATION/*")
    ]


def _speech(path: Path, tiers: list[Tier]) -> list[Segment]:
    """Return what the tiers of speech hold, each word once."""
    tiers = [tier._replace(segments=[each for each in tier.segments if each.text not in PAUSES]) for tier in tiers]
    filled = [tier for tier in tiers if tier.segments]
    spoken = [tier for tier in filled if not OTHER.search(tier.name)]
    if len(filled) == 1 and filled[0].name.lower() in {"segments", "ref"}:
        spoken = filled
    if filled and not spoken:
        raise BadInput(f"{path} has no tier of words, only {_listed(filled)}. Name the tier of speech `words`.")
    # A tier that is called `words` or `text` and names no speaker holds all the speech.
    chosen = [tier for tier in spoken if not _speaker(tier)] or spoken
    best: dict[str | None, int] = {}
    for tier in chosen:
        best[_speaker(tier)] = min(_rank(tier), best.get(_speaker(tier), 2))
    chosen = [tier for tier in chosen if _rank(tier) == best[_speaker(tier)]]
    for first, second in combinations(chosen, 2):
        spans = [{(each.start_s, each.end_s) for each in tier.segments} for tier in (first, second)]
        if _speaker(first) == _speaker(second) or 2 * len(spans[0] & spans[1]) > min(map(len, spans)):
            raise BadInput(
                f"{path}: the tiers {_listed([first, second])} seem to describe the same speech. "
                "Put `notes` in the name of the one that is not the transcript, or remove it."
            )
    if doubtful := [tier for tier in spoken if tier not in chosen and _rank(tier) == 1]:
        log.warning("%s: reading the tiers %s, and not %s.", path, _listed(chosen), _listed(doubtful))
    return in_order(each._replace(speaker=_speaker(tier)) for tier in chosen for each in tier.segments)


def _rank(tier: Tier) -> int:
    """Prefer whole utterances, which keep their case and punctuation, to single words."""
    return 0 if TEXT.search(tier.name) else 2 if WORDS.search(tier.name) else 1


def _speaker(tier: Tier) -> str | None:
    return tier.participant or WORDS.sub("", TEXT.sub("", tier.name)).strip(" -_@.:()") or None


def _listed(tiers: list[Tier]) -> str:
    return " and ".join(repr(tier.name) for tier in tiers)
