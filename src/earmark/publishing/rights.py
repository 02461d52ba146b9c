"""What the recorded licences let a bundle hold, and why they withhold the rest."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from earmark.conditions.base import Condition
from earmark.conditions.recordings import DEMAND_LICENCE, DEMAND_ORIGIN, Sourced
from earmark.config.study import Credit, Study
from earmark.corpora.base import Corpus
from earmark.corpora.imported import ImportedReferences
from earmark.publishing.licences import Licence, of_mixture, recognized
from earmark.schemas import Values
from earmark.settings import BUILT_IN
from earmark.workspace import Locate

# Earmark cannot tell what sound these kinds of condition add, so they need a credit.
OPAQUE = {"command", "respeak"}


class Withheld(Exception):
    """Why something is left out. The reason is published; the remedy may hold paths, and only the owner sees it."""

    def __init__(self, reason: str, remedy: str = "") -> None:
        self.reason, self.remedy = reason, remedy


@dataclass
class Rights:
    texts: dict[str, Licence] = field(default_factory=dict)  # by corpus
    audio: dict[tuple[str, str], Values] = field(default_factory=dict)  # by corpus and condition
    withheld: list[tuple[str, Withheld]] = field(default_factory=list)  # what is withheld, and why


def rights_of(study: Study, locate: Locate) -> Rights:
    rights = Rights()
    for name, corpus in study.corpora.items():
        try:
            speech = rights.texts[name] = _of_speech(name, corpus, study)
        except Withheld as why:
            rights.withheld.append((f"The texts and audio of {name}", why))
            continue
        if isinstance(corpus, ImportedReferences):
            continue
        for label, condition in study.conditions.items():
            try:
                rights.audio[name, label] = _of_audio(speech, list(_credits(label, condition, study, locate)), study)
            except Withheld as why:
                rights.withheld.append((f"The audio of {name} under {label}", why))
    return rights


def _of_speech(name: str, corpus: Corpus, study: Study) -> Licence:
    named = "".join(filter(str.isalnum, f"{corpus.dataset or corpus.kind} {corpus.origin}".casefold()))
    if "commonvoice" in named:
        raise Withheld(
            "Common Voice's terms of download are against hosting it elsewhere, whatever its licence",
            f"If these are your own recordings in its layout, set corpora.{name}.dataset and origin to say so.",
        )
    if not (corpus.licence or "").strip():
        raise Withheld(
            "no licence is recorded",
            f"If they are yours to share, set corpora.{name}.licence, such as CC-BY-4.0, and corpora.{name}.origin.",
        )
    licence = _allowing(corpus.licence, "its licence", study)
    if licence.name.startswith("CC-BY") and not (corpus.origin or "").strip():
        raise Withheld(
            "its licence asks for credit, and none is recorded", f"Name the authors in corpora.{name}.origin."
        )
    return licence


def _allowing(written: str | None, whose: str, study: Study) -> Licence:
    remedy = f"If you may share it, changed or not, add '{written}' to the study's list `publishable`."
    if not (licence := recognized(written, study.publishable)):
        raise Withheld(f"{whose} is not known to allow redistribution", remedy)
    if licence.no_derivatives:
        raise Withheld(f"{whose} allows no derivatives", remedy)
    return licence


def _credits(label: str, condition: Condition, study: Study, locate: Locate) -> Iterator[Credit]:
    recorded = {locate(credit.source).resolve(): credit for credit in study.credits}
    for step in condition.parts():
        if step.kind == "join":
            raise Withheld("joined clips would show their original order")
        if isinstance(step, Sourced) and step.is_demand:
            yield Credit(source=step.source, licence=DEMAND_LICENCE, origin=DEMAND_ORIGIN)
        elif isinstance(step, Sourced) or step.kind in OPAQUE or step.kind not in BUILT_IN["conditions"]:
            source = step.source if isinstance(step, Sourced) else label
            if not (credit := recorded.get(locate(source).resolve())):
                raise Withheld(
                    "no licence is recorded for the sound that it adds",
                    f"Add {{source: {source}, licence: …, origin: …}} to the study's list noise.credits.",
                )
            yield credit


def _of_audio(speech: Licence, credits: list[Credit], study: Study) -> Values:
    added = [_allowing(credit.licence, "the licence of the added sound", study) for credit in credits]
    if not (licence := of_mixture([speech, *added]) if added else speech.name):
        names = " and ".join(dict.fromkeys(part.name for part in (speech, *added)))
        raise Withheld(f"no one licence meets the terms of {names}", "Use recordings under another licence.")
    sounds = [{"origin": credit.origin, "licence": part.name} for credit, part in zip(credits, added, strict=True)]
    return {"licence": licence, "sounds": sounds}
