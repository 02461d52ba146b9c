"""The report's sections, in order.

Each has a template with its name, and a function that returns the template's context for one corpus, or None if
there is nothing to show.
"""

from abc import abstractmethod
from collections.abc import Callable
from typing import ClassVar, NamedTuple

import polars as pl

from earmark.scoring.measurement import Measurement
from earmark.views.report.corpus import Context, Corpus
from earmark.views.report.sections import (
    changes,
    checkpoints,
    conditions,
    confusions,
    cost,
    declared,
    entities,
    failures,
    finding,
    latency,
    measures,
    method,
    noise,
    probes,
    slices,
    unscored,
    writing,
)
from earmark.views.report.selection import Limits

Sections = dict[str, tuple[str, Callable[[Corpus], Context | None], str]]  # the title, the function and the template

OF_WER = {
    "finding": ("Finding", finding.context),
    "unscored": ("With no reference", unscored.context),
    "measures": ("", measures.context),
    "checkpoints": ("Checkpoints", checkpoints.context),
    "conditions": ("Conditions", conditions.context),
    "changes": ("Paired changes", changes.context),
    "noise": ("Noise", noise.context),
    "cost": ("Cost", cost.context),
    "latency": ("Latency", latency.context),
    "slices": ("Slices", slices.context),
    "entities": ("Numbers and terms", entities.context),
    "writing": ("Punctuation and case", writing.context),
    "confusions": ("Confusions", confusions.context),
    "probes": ("Probes", probes.context),
    "failures": ("Failures and exclusions", failures.context),
    "declared": ("Declared by others", declared.context),
    "method": ("Method", method.context),
}
SECTIONS: Sections = {name: (title, context, f"sections/{name}.j2") for name, (title, context) in OF_WER.items()}


class Subject(NamedTuple):
    """The words that a report uses for its study, its engines and its clips."""

    study: str
    engine: str
    clip: str
    has_wer: bool = False


class OwnReport(Measurement):
    """A measurement whose sections replace those on WER, and whose appendix replaces the list of clips."""

    NAME: ClassVar[str]  # its folder of templates, which holds timelines.html.j2, .js and .css for the appendix
    SUBJECT: ClassVar[Subject]
    SECTIONS: ClassVar[Sections]

    @abstractmethod
    def appendix(self, clips: pl.DataFrame, limits: Limits, *, audible: bool) -> Context: ...
