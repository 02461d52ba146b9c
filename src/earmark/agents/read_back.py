"""Checks whether a reply repeats the caller's times, prices, phone numbers and dates, by value and in any order."""

from collections.abc import Iterator

from earmark.languages import language_code
from earmark.methodologies.entities.finder import Parsed, parse
from earmark.methodologies.entities.lexicon import lexicon
from earmark.methodologies.entities.speech import same_speech
from earmark.methodologies.entities.tokens import Token, tokenizer

KINDS = ("time", "price", "phone", "date")


def read_back(said: str, reply: str | None, language: str) -> Iterator[dict[str, str]]:
    """Yield a verdict for each value: right, wrong, omitted, or unknown if the reply has no transcript."""
    lang = language_code(language)
    asked, answered = (parse(tokenizer(lang)(text), lexicon(lang)) for text in (said, reply or ""))
    values = {item: entity for item, entity in asked.entities.items() if entity.kind in KINDS and not entity.weak}
    matches = {
        item: {
            other
            for other, repeated in answered.entities.items()
            if set(entity.values) & set(repeated.values)
            or same_speech(_tokens(asked, item), _tokens(answered, other), lexicon(lang))
        }
        for item, entity in values.items()
    }
    used = set().union(*matches.values())
    strays = {each.kind for other, each in answered.entities.items() if other not in used and not each.weak}
    for item, entity in values.items():
        verdict = "right" if matches[item] else "wrong" if strays & {entity.kind, "number"} else "omitted"
        yield {"kind": entity.kind, "value": entity.values[0], "verdict": "unknown" if reply is None else verdict}


def _tokens(parsed: Parsed, item: int) -> list[Token]:
    return parsed.tokens_of(range(item, item + 1))
