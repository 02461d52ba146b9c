"""Letters that a language writes in several ways for the same speech."""

import unicodedata
from collections.abc import Callable
from functools import cache

import regex

DOTLESS_I = {"I": "ı", "İ": "i"}
# Short vowels, shadda, sukun, the superscript alef, and the tatweel that only stretches a word.
ARABIC_POINTS = dict.fromkeys(map(chr, [*range(0x064B, 0x0653), 0x0670, 0x0640]), "")
# Vowel points and cantillation. The maqaf and the marks that end a verse are punctuation, and stay.
HEBREW_POINTS = {chr(code): "" for code in range(0x0591, 0x05C8) if unicodedata.category(chr(code)) == "Mn"}

FOLDED: dict[str, dict[str, str]] = {
    "tr": DOTLESS_I,
    "az": DOTLESS_I,
    "fr": {"œ": "oe", "Œ": "OE"},
    "ar": ARABIC_POINTS | {"ی": "ي", "ک": "ك", "ٱ": "ا"},
    "fa": ARABIC_POINTS | {"ي": "ی", "ى": "ی", "ك": "ک", "ة": "ه", "ۀ": "ه", "\u0654": ""},
    "ur": ARABIC_POINTS | {"ي": "ی", "ك": "ک"},
    "he": HEBREW_POINTS,
}
CHINESE = {"zh", "cmn", "yue"}
# OpenCC keeps 著, which Taiwan writes for the particle 着 too.
AFTER_SIMPLIFYING = str.maketrans("著", "着")
PRESENTATION_FORMS = regex.compile(r"[\uFB1D-\uFDFF\uFE70-\uFEFC]+")


def folded(text: str, lang: str) -> str:
    """Return the text with one spelling for each letter. Only Turkish and Azerbaijani capital I become lower case."""
    if text.isascii() and FOLDED.get(lang) is not DOTLESS_I:
        return text
    if lang in CHINESE:
        return _simplifier()(text).translate(AFTER_SIMPLIFYING)
    if lang not in FOLDED:
        return text.replace("ß", "ss").replace("ẞ", "SS")
    text = PRESENTATION_FORMS.sub(lambda match: unicodedata.normalize("NFKC", match[0]), text)
    return unicodedata.normalize("NFC", text).translate(_table(lang))


@cache
def _table(lang: str) -> dict[int, str]:
    return str.maketrans(FOLDED[lang])


@cache
def _simplifier() -> Callable[[str], str]:
    from opencc import OpenCC

    convert: Callable[[str], str] = OpenCC("t2s").convert
    return convert
