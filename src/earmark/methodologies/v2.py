"""The words of a text under v2."""

from earmark.methodologies.cardinals import cardinal
from earmark.methodologies.text import tokens

ALIASES = {"telegram": "телеграм", "discord": "дискорд"}


def words(text: str, lang: str) -> list[str]:
    result = []
    for token in tokens(text):
        if token.isdecimal():
            result += cardinal(token, lang)
        else:
            result.append(ALIASES.get(token) or token.replace("ё", "е"))
    return result


def tables(lang: str) -> object:
    """The aliases, and enough cardinals to show every number word and every joint between them."""
    numbers = [*range(1001), *(group * 1000**power + 1 for group in range(1, 125) for power in range(1, 5))]
    return ALIASES, [cardinal(str(number), lang) for number in numbers]
