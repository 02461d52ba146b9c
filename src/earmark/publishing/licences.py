"""Recognizing licences that allow redistribution, in their usual spellings, and finding one for mixed audio."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

WORDS = {
    r"licen[cs]ed?|version|international|unported|generic|universal|^the\b|\bv(?= ?\d)": "",
    r"https?://(www\.)?creativecommons\.org/(s/|publicdomain/)|/(legalcode|deed)(\.[a-z-]+)?$": " ",
    r"creative ?commons": "cc",
    r"attribution": "by",
    r"non[- ]?commercial": "nc",
    r"share[- ]?alike": "sa",
    r"no[- ]?deriv(s|atives|ative works)": "nd",
}
CREATIVE_COMMONS = re.compile(r"(?:cc)?by(nc)?(sa|nd)?(?:([1-4])0?|(25))?")
PERMISSIVE = {
    "CC0-1.0": r"(cc)?(0|zero)(10?)?(publicdomain(dedication)?)?",
    "Public domain": r"publicdomain",
    "MIT": r"mit",
    "Apache-2.0": r"apache20?",
    "BSD-2-Clause": r"bsd2(clause)?",
    "BSD-3-Clause": r"bsd3(clause)?",
    "CDLA-Permissive-2.0": r"cdlapermissive20?",
}


class Licence(NamedTuple):
    name: str
    share_alike: bool = False
    non_commercial: bool = False
    no_derivatives: bool = False
    own: bool = False  # listed under `publishable`; Earmark does not know its terms


def recognized(written: str | None, publishable: Iterable[str] = ()) -> Licence | None:
    """Return the licence that the whole text names, or None. `CC-BY-4.0, internal use only` names none."""
    text = " ".join((written or "").split())
    listed = _listed(text)
    declared = text.casefold() in {" ".join(each.split()).casefold() for each in publishable}
    if text and declared and (listed is None or listed.no_derivatives):
        return Licence(text, own=True)
    return listed


def _listed(text: str) -> Licence | None:
    # Creative Commons gives a long name with the short one in brackets.
    if both := re.fullmatch(r"(.+?) ?\((.+)\)", text):
        long, short = map(_listed, both.groups())
        return long if long == short else None
    text = text.casefold()
    for pattern, short_form in WORDS.items():
        text = re.sub(pattern, short_form, text)
    text = "".join(filter(str.isalnum, text))
    if found := CREATIVE_COMMONS.fullmatch(text):
        nc, further, major, half = found.groups()
        version = "2.5" if half else major and f"{major}.0"
        name = "-".join(filter(None, ["CC-BY", nc, further, version])).upper()
        return Licence(name, further == "sa", bool(nc), further == "nd")
    return next((Licence(name) for name, form in PERMISSIVE.items() if text != "0" and re.fullmatch(form, text)), None)


def of_mixture(parts: Sequence[Licence]) -> str | None:
    """Return the licence for a mixture of these parts, or None if no licence meets all their terms."""
    if not (alike := [part for part in parts if part.share_alike]):
        return " AND ".join(dict.fromkeys(part.name for part in parts))
    # Share-alike allows a later version of itself, from 2.0 on, and no further restriction.
    latest = max(alike)
    restricted = any(part.own or part.non_commercial > min(each.non_commercial for each in alike) for part in parts)
    stuck = any(part != latest and not part.name.endswith(("2.0", "2.5", "3.0")) for part in alike)
    return None if restricted or stuck else latest.name
