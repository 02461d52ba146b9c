"""The words of a text under v2."""

from collections.abc import Container, Iterable, Mapping, Sequence

from earmark.methodologies.cardinals import cardinal
from earmark.methodologies.text import tokens

ALIASES = {"telegram": "телеграм", "discord": "дискорд"}


def words(
    text: str, lang: str, rules: Container[str] = ("characters", "numbers"), aliases: Mapping[str, str] = ALIASES
) -> list[str]:
    result = []
    for token in tokens(text):
        if token.isdecimal() and "numbers" in rules:
            result += cardinal(token, lang)
        else:
            word = token.replace("ё", "е") if "characters" in rules else token
            result.append(aliases.get(word, word))
    return result


def alias_table(groups: Iterable[Sequence[str]]) -> dict[str, str]:
    """Map every alias to one word of its group. Groups that share a word are merged."""
    table = dict(ALIASES)
    for group in groups:
        spellings = {tokens(spelling)[0].replace("ё", "е") for spelling in group}
        merged = {table.get(word, word) for word in spellings}
        table |= dict.fromkeys([*spellings, *merged, *(word for word in table if table[word] in merged)], min(merged))
    return table


def tables(lang: str) -> object:
    """Return data for the signature: the aliases, and enough cardinals to cover every number word and connector."""
    numbers = [*range(1001), *(group * 1000**power + 1 for group in range(1, 125) for power in range(1, 5))]
    return ALIASES, [cardinal(str(number), lang) for number in numbers]
