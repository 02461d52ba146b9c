"""The methodologies, by name."""

from collections.abc import Callable
from functools import cache, partial

from earmark.errors import BadInput, unknown
from earmark.languages import language_code
from earmark.methodologies import alignment, cardinals, v2
from earmark.methodologies.methodology import Methodology
from earmark.methodologies.text import tokens, without_tags

DEFAULT = "v2"


def _of_words(name: str, lang: str, rules: object, words: Callable[[str], list[str]], *, tags: bool) -> Methodology:
    """A methodology that makes one list of words of each side. `tags`: the reference's [tags] are no speech."""

    def normalized(reference: str, hypothesis: str) -> tuple[list[str], list[str]]:
        return words(without_tags(reference) if tags else reference), words(hypothesis)

    return Methodology(name, lang, rules, lambda *pair: alignment.count(*normalized(*pair)), normalized)


def _exact(lang: str) -> Methodology:
    return _of_words("exact", lang, ["whitespace"], str.split, tags=False)


def _v1(lang: str) -> Methodology:
    return _of_words("v1", lang, ["nfkc", "lower", "tokens"], tokens, tags=False)


def _v2(lang: str) -> Methodology:
    if lang not in cardinals.LANGUAGES:
        raise BadInput(f"v2 reads numbers in {', '.join(cardinals.LANGUAGES)}, not in '{lang}'. Use methodology v1.")
    rules = ["tags", "nfkc", "lower", "tokens", "yo", "cardinals", "aliases", v2.tables(lang)]
    return _of_words("v2", lang, rules, partial(v2.words, lang=lang), tags=True)


BUILDERS = {"exact": _exact, "v1": _v1, "v2": _v2}
NAMES = list(BUILDERS)


def check_name(name: str) -> str:
    if name not in BUILDERS:
        raise BadInput(unknown("methodology", name, NAMES))
    return name


@cache
def load(name: str, lang: str) -> Methodology:
    return BUILDERS[check_name(name)](language_code(lang))
