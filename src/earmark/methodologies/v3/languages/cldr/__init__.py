"""The languages whose numerals come from Unicode CLDR's spell-out rules. Five have a table of further words."""

from functools import cache

from earmark.methodologies.v3.language import Language
from earmark.methodologies.v3.languages.cldr import others
from earmark.methodologies.v3.languages.cldr.french import French
from earmark.methodologies.v3.languages.cldr.german import German
from earmark.methodologies.v3.languages.cldr.italian import Italian
from earmark.methodologies.v3.languages.cldr.portuguese import Portuguese
from earmark.methodologies.v3.languages.cldr.spanish import Spanish

TABLED = {"de": German, "fr": French, "es": Spanish, "pt": Portuguese, "it": Italian}


@cache
def grammar(lang: str) -> Language | None:
    return TABLED[lang](lang) if lang in TABLED else others.grammar(lang)
