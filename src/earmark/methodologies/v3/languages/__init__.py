"""The languages that v3 has a grammar for, one module each."""

from collections.abc import Collection

from earmark.methodologies.v3.language import Language
from earmark.methodologies.v3.languages.dutch import Dutch
from earmark.methodologies.v3.languages.english import English
from earmark.methodologies.v3.languages.romanian import Romanian
from earmark.methodologies.v3.languages.russian import Russian

LANGUAGES: dict[str, Language] = {"en": English(), "ru": Russian(), "ro": Romanian(), "nl": Dutch()}


def grammar(lang: str, rules: Collection[str]) -> Language | None:
    """Return the language's grammar under these rules, or None if they give it none."""
    return LANGUAGES.get(lang)
