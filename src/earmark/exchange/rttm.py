"""NIST's files of times without words: RTTM (who spoke when) and UEM (the spans that count)."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from itertools import accumulate

from earmark.errors import BadInput
from earmark.exchange.entries import IGNORED, Entry
from earmark.exchange.sclite import Records, seconds, span

OTHER_TYPES = set("SEGMENT NO_RT_METADATA NON-SPEECH FILLER EDIT IP SU CB A/P SPKR-INFO".split())
CONFIDENCE = re.compile(r"<?NA>?|[01]?\.\d+|[01]", re.IGNORECASE)
# The text of an entry that marks a vocal noise. md-eval leaves these kinds out of DER, with up to 0.5 s on each side.
NON_LEXICAL = "NON-LEX"
NOISES = {"laugh", "breath", "lipsmack", "cough", "sneeze", "other"}
EXTENSION_S = 0.5


def read(lines: Records) -> list[Entry]:
    turns, noises, words = [], [], []
    for where, line in lines:
        kind, *fields = line.upper().split()[:1] + line.split()[1:]
        if kind in OTHER_TYPES or kind.startswith(("#", ";")):
            continue
        if kind not in {"SPEAKER", "NOSCORE", "LEXEME", NON_LEXICAL} or len(fields) < 7:
            raise BadInput(
                f"{where}: this is no RTTM line. "
                "Write `SPEAKER recording 1 start duration <NA> <NA> speaker <NA> <NA>`."
            )
        if kind in {"LEXEME", NON_LEXICAL} and "<NA>" in map(str.upper, fields[2:4]):
            continue
        # An asterisk marks a time that was estimated.
        start_s, duration_s = (seconds(field.rstrip("*"), where) for field in fields[2:4])
        entry = _entry(where, fields, start_s, round(start_s + duration_s, 6))._replace(speaker=fields[6])
        if kind == "LEXEME":
            words += [entry] if duration_s else []
        elif kind == NON_LEXICAL:
            noises += [entry] if duration_s and fields[5].lower() in NOISES else []
        elif len(fields) > 9 or (len(fields) > 7 and not CONFIDENCE.fullmatch(fields[7])):
            raise BadInput(f"{where}: a name holds a space, or a field is spare. Write names as Anna_Pop.")
        elif kind == "SPEAKER" and fields[6].upper() == "<NA>":
            raise BadInput(f"{where}: the turn has no speaker. Name one in the eighth field.")
        else:
            turns.append(entry._replace(text=IGNORED if kind == "NOSCORE" else None))
    return turns + _extended(noises, words, [turn for turn in turns if not turn.ignored])


def _extended(noises: list[Entry], words: list[Entry], turns: list[Entry]) -> list[Entry]:
    """Widen each noise on both sides, as far as the nearest word or the edge of a turn."""
    stops: dict[str | None, list[tuple[float, float]]] = defaultdict(list)
    for entry in words:
        stops[entry.recording].append((entry.start_s, entry.end_s))
    for entry in turns:
        stops[entry.recording] += [(entry.start_s, entry.start_s), (entry.end_s, entry.end_s)]
    starts = {name: sorted(start_s for start_s, _ in own) for name, own in stops.items()}
    reached = {name: [0, *accumulate((end_s for _, end_s in sorted(own)), max)] for name, own in stops.items()}
    zones = []
    for noise in (noise for noise in noises if noise.recording in stops):
        begins, ends = starts[noise.recording], reached[noise.recording]
        before_s = min(noise.start_s, ends[bisect_right(begins, noise.start_s)])
        at = bisect_left(begins, noise.end_s)
        after_s = noise.end_s if ends[at] > noise.end_s else min([*begins[at : at + 1], noise.end_s + EXTENSION_S])
        start_s = max(before_s, noise.start_s - EXTENSION_S)
        zones.append(noise._replace(text=NON_LEXICAL, start_s=round(start_s, 6), end_s=round(after_s, 6)))
    return zones


def read_uem(lines: Records) -> list[Entry]:
    entries = []
    for where, line in lines:
        if line.startswith("#"):
            continue
        if len(fields := line.split()) != 4:
            raise BadInput(f"{where}: this is no UEM line. Write `recording 1 start end`.")
        entries.append(_entry(where, fields, *span(fields[2], fields[3], where)))
    return entries


def _entry(where: str, fields: list[str], start_s: float, end_s: float) -> Entry:
    return Entry(where, fields[0], None, recording=fields[0], channel=fields[1], start_s=start_s, end_s=end_s)
