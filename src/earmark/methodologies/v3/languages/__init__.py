"""The languages that v3 has a grammar for, one module each."""

from collections.abc import Collection

from earmark.methodologies.v3.language import Language
from earmark.methodologies.v3.languages.dutch import Dutch
from earmark.methodologies.v3.languages.dutch_revised import RevisedDutch
from earmark.methodologies.v3.languages.english import English
from earmark.methodologies.v3.languages.english_revised import RevisedEnglish
from earmark.methodologies.v3.languages.romanian import Romanian
from earmark.methodologies.v3.languages.romanian_revised import RevisedRomanian
from earmark.methodologies.v3.languages.russian import Russian
from earmark.methodologies.v3.languages.russian_revised import RevisedRussian

LANGUAGES: dict[str, Language] = {"en": English(), "ru": Russian(), "ro": Romanian(), "nl": Dutch()}
REVISED = {"en": RevisedEnglish(), "ru": RevisedRussian(), "ro": RevisedRomanian(), "nl": RevisedDutch()}


def grammar(lang: str, rules: Collection[str]) -> Language | None:
    """Return the language's grammar under these rules, or None if they give it none."""
    if lang not in LANGUAGES and "languages" in rules:
        from earmark.methodologies.v3.languages import cldr

        return cldr.grammar(lang)
    if "readings" in rules and lang in REVISED:
        return REVISED[lang]
    return LANGUAGES.get(lang)
