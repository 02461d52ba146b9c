"""Building a methodology for a language."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, lru_cache, partial
from pathlib import Path

from earmark.errors import BadInput
from earmark.languages import language_code
from earmark.methodologies import alignment, cardinals, v2
from earmark.methodologies.alignment import Counts
from earmark.methodologies.definition import RULES, Definition, resolve
from earmark.methodologies.methodology import Methodology
from earmark.methodologies.text import MOST_CHARACTERS, tokens, within_limit, without_tags

Words = Callable[[str], list[str]]


def load(methodology: str | Path | Definition, lang: str) -> Methodology:
    return _build(resolve(methodology), language_code(lang))


@cache
def _build(definition: Definition, lang: str) -> Methodology:
    match definition.base:
        case "exact":
            return replace(_of_words(definition, lang, lambda: ["whitespace"], str.split), count=_count_exactly)
        case "v1":
            return _of_words(definition, lang, lambda: ["nfkc", "lower", "tokens"], tokens)
        case "v2":
            return _v2(definition, lang)
        case "v3" | "v3.1":
            from earmark.methodologies.v3 import scorer

            return scorer.build(
                definition.name, lang, definition.rules, [list(v) for v in (*v2.ALIASES.items(), *definition.aliases)]
            )
        case _:
            from earmark.methodologies import whisper

            return _of_words(definition, lang, *whisper.normalizer(definition.base, lang))


def _count_exactly(reference: str, hypothesis: str) -> Counts:
    """Count errors between whitespace-separated words, with no cache, since splitting is faster than a lookup."""
    if len(reference) > MOST_CHARACTERS or len(hypothesis) > MOST_CHARACTERS:
        within_limit(max(reference, hypothesis, key=len))
    if reference == hypothesis:
        return alignment.flawless(len(reference.split()))
    return alignment.count(reference.split(), hypothesis.split())


def _of_words(definition: Definition, lang: str, rules: Callable[[], object], words: Words) -> Methodology:
    """Build a methodology that normalizes each text into one list of words."""
    # Cache recent texts: several systems share a reference, and a pair is normalized for both counts and display.
    recent = lru_cache(maxsize=8)(words)

    def normalized(reference: str, hypothesis: str) -> tuple[list[str], list[str]]:
        if len(reference) > MOST_CHARACTERS or len(hypothesis) > MOST_CHARACTERS:
            within_limit(max(reference, hypothesis, key=len))
        return recent(without_tags(reference) if "tags" in definition.rules else reference), recent(hypothesis)

    return Methodology(
        definition.name,
        lang,
        rules,
        count=lambda *pair: alignment.count(*normalized(*pair)),
        normalized=normalized,
        aligned=lambda *pair: alignment.pairs(*normalized(*pair)),
    )


def _v2(definition: Definition, lang: str) -> Methodology:
    if lang not in cardinals.LANGUAGES:
        raise BadInput(f"v2 reads numbers in {', '.join(cardinals.LANGUAGES)}, not in '{lang}'. Use v3.1.")

    def rules() -> object:
        changes = [sorted(set(RULES["v2"]) - definition.rules), definition.aliases] if definition.name != "v2" else []
        return ["tags", "nfkc", "lower", "tokens", "yo", "cardinals", "aliases", v2.tables(lang), *changes]

    aliases = v2.alias_table(definition.aliases) if "aliases" in definition.rules else {}
    return _of_words(definition, lang, rules, partial(v2.words, lang=lang, rules=definition.rules, aliases=aliases))
