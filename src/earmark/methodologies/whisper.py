"""The words of a text under OpenAI's normalizers, with guards for the texts that a looping engine writes."""

import sys
from collections.abc import Callable

from whisper_normalizer.basic import BasicTextNormalizer
from whisper_normalizer.english import EnglishTextNormalizer

from earmark.errors import BadInput

LONG_CHARACTERS = 2_000
MOST_DIGITS = 200_000


def normalizer(name: str, lang: str) -> tuple[Callable[[], object], Callable[[str], list[str]]]:
    """Return a function that gives the rules for the signature, and one that gives a text's words."""
    english = name == "whisper-english"
    if english and lang != "en":
        raise BadInput(f"whisper-english is for English, not '{lang}'. Use whisper-basic.")
    normalize = EnglishTextNormalizer() if english else BasicTextNormalizer()

    def rules() -> object:
        return [name, normalize.replacers, normalize.standardize_spellings.mapping] if english else [name]

    def words(text: str) -> list[str]:
        return _normalized_long(normalize, text).split() if len(text) > LONG_CHARACTERS else normalize(text).split()

    return rules, words


def _normalized_long(normalize: Callable[[str], str], text: str) -> str:
    text = _without_unclosed(_without_unclosed(text, "[<", "]>"), "(", ")")
    try:
        return normalize(text)
    except (AssertionError, ValueError):
        # The English normalizer turns each number into an integer, and by default Python refuses over 4,300 digits.
        return _with_more_digits(normalize, text)


def _without_unclosed(text: str, opening: str, closing: str) -> str:
    """Replace unclosed brackets with `{`. The normalizers drop both, but scan the rest of the text for each bracket."""
    end = max(map(text.rfind, closing)) + 1
    return text[:end] + text[end:].translate(dict.fromkeys(map(ord, opening), "{"))


def _with_more_digits(normalize: Callable[[str], str], text: str) -> str:
    usual = sys.get_int_max_str_digits()
    sys.set_int_max_str_digits(MOST_DIGITS)
    try:
        return normalize(text)
    except (AssertionError, ValueError) as error:
        raise BadInput(
            f"whisper-english cannot read the text that begins {text[:40]!r}. It reads numbers of up to "
            f"{MOST_DIGITS:,} digits. Use methodology v3.1."
        ) from error
    finally:
        sys.set_int_max_str_digits(usual)
