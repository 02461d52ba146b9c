"""The figures of pairs of texts, as plain rows. Workers import only this module, and start sooner without polars."""

from typing import Any

from earmark import methodologies
from earmark.methodologies import RAW, Definition, detectors, entities, writing

Rows = list[tuple[Any, ...]]
# The figures that follow a pair's counts.
FURTHER = ("char_errors", "ref_chars", "errors_raw", "ref_words_raw")


def figures(
    definition: Definition,
    terms: tuple[str, ...],
    choices: bool,
    detectors_version: int,
    entities_version: int,
    pairs: Rows,
) -> Rows:
    """Return each pair's counts, further figures, flags, events, and tallies of entities and of writing."""
    scorers = {
        lang: [methodologies.load(each, lang, choices=choices) for each in (definition, RAW)]
        for lang in {row[2] for row in pairs}
    }

    def scores(reference: str, heard: str | None, lang: str, other: str | None, overlapped: bool) -> tuple[object, ...]:
        (scorer, raw), pair = scorers[lang], (reference, heard or "")
        counts, raw_counts = scorer.count(*pair), raw.count(*pair)
        characters = scorer.character_errors(*pair), scorer.ref_characters(reference)
        flags, events = detectors.detect(*pair, lang, other, overlapped=overlapped, version=detectors_version)
        tallies = *entities.judge(*pair, lang, terms, version=entities_version), *writing.judge(*pair, lang)
        return *counts, *characters, raw_counts.errors, raw_counts.ref_words, *flags, *events, *tallies

    # With `map` or `starmap`, a StopIteration raised in scoring would end the table early instead of failing.
    return [scores(*pair) for pair in pairs]


def errors(definition: Definition, pairs: Rows) -> Rows:
    return [(methodologies.load(definition, lang).count(*pair).errors,) for *pair, lang in pairs]
