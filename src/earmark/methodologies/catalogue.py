"""Building a methodology for a language."""

from collections.abc import Callable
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
Rules = Callable[[], object]


def load(methodology: str | Path | Definition, lang: str, *, choices: bool = True) -> Methodology:
    """Without `choices`, only v3 and v3.1 read `{a / b}`. Bundles of format 1 were scored that way."""
    definition = resolve(methodology)
    return _build(definition, language_code(lang), choices or "alternatives" in RULES[definition.base])


@cache
def _build(definition: Definition, lang: str, choices: bool) -> Methodology:
    if "alternatives" in RULES[definition.base]:
        from earmark.methodologies.v3 import scorer

        aliases = [list(group) for group in (*v2.ALIASES.items(), *definition.aliases)]
        return scorer.build(definition.name, lang, definition.rules, aliases)
    return _of_words(definition, lang, *_normalizer(definition, lang), choices=choices)


def _normalizer(definition: Definition, lang: str) -> tuple[Rules, Words]:
    match definition.base:
        case "exact":
            return lambda: ["whitespace"], str.split
        case "v1":
            return lambda: ["nfkc", "lower", "tokens"], tokens
        case "v2":
            return _v2(definition, lang)
        case _:
            from earmark.methodologies import whisper

            return whisper.normalizer(definition.base, lang)


def _of_words(definition: Definition, lang: str, rules: Rules, words: Words, *, choices: bool) -> Methodology:
    """Build a methodology that normalizes each text into one list of words."""
    # Cache recent texts: several systems share a reference, and a pair is normalized for both counts and display.
    recent = lru_cache(maxsize=8)(words)

    def normalized(reference: str, hypothesis: str) -> tuple[list[str], list[str]]:
        if len(reference) > MOST_CHARACTERS or len(hypothesis) > MOST_CHARACTERS:
            within_limit(max(reference, hypothesis, key=len))
        reference = without_tags(reference) if "tags" in definition.rules else reference
        if choices and "{" in reference:
            from earmark.methodologies.v3 import pieces, reader

            # Take the choices that fit the hypothesis best. These methodologies would count them all as words.
            closest = pieces.align(reader.with_choices(reference, words), list(recent(hypothesis)))
            return closest.reference, recent(hypothesis)
        return recent(reference), recent(hypothesis)

    def count(reference: str, hypothesis: str) -> Counts:
        counts = alignment.count(*normalized(reference, hypothesis))
        # As under v3, the shortest choices give the denominator, so that it is the same for every system.
        return counts._replace(ref_words=len(normalized(reference, "")[0])) if "{" in reference else counts

    def count_exactly(reference: str, hypothesis: str) -> Counts:
        """Count an ordinary pair with no cache, since splitting is faster than a lookup."""
        if "{" in reference or len(reference) > MOST_CHARACTERS or len(hypothesis) > MOST_CHARACTERS:
            return count(reference, hypothesis)
        if reference == hypothesis:
            return alignment.flawless(len(reference.split()))
        return alignment.count(reference.split(), hypothesis.split())

    return Methodology(
        definition.name,
        lang,
        rules,
        count=count_exactly if definition.base == "exact" else count,
        normalized=normalized,
        aligned=lambda *pair: alignment.pairs(*normalized(*pair)),
    )


def _v2(definition: Definition, lang: str) -> tuple[Rules, Words]:
    if lang not in cardinals.LANGUAGES:
        raise BadInput(f"v2 reads numbers in {', '.join(cardinals.LANGUAGES)}, not in '{lang}'. Use methodology v3.1.")

    def rules() -> object:
        changes = [sorted(set(RULES["v2"]) - definition.rules), definition.aliases] if definition.name != "v2" else []
        return ["tags", "nfkc", "lower", "tokens", "yo", "cardinals", "aliases", v2.tables(lang), *changes]

    aliases = v2.alias_table(definition.aliases) if "aliases" in definition.rules else {}
    return rules, partial(v2.words, lang=lang, rules=definition.rules, aliases=aliases)
