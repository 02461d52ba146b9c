"""Unifying characters that differ only in how they are encoded."""

import re
import unicodedata

import regex

# ASCII text without these holds only words and punctuation, so a simpler and much faster pattern can tokenize it.
NOT_PLAIN = re.compile(r"[0-9$&+%=@#<>]|\.[A-Za-z]")
INVISIBLE = regex.compile(r"\p{Default_Ignorable_Code_Point}")
# This is applied before NFKC, which would turn ´ into a space and an accent, № into letters, and º into o.
UNIFIED = str.maketrans(
    {**dict.fromkeys("’‘ʼ´`′‛", "'"), **dict.fromkeys("‐‑‒–−﹣", "-"), "№": "#", "º": "°", "™": " ", "⁄": "/"}
)
FRACTION = regex.compile(r"[¼-¾⅐-⅞]")
EXPONENT = regex.compile(r"[⁰¹²³⁴-⁹]+")
FOREIGN_DIGIT = regex.compile(r"[^\P{Nd}0-9]")

LATIN, CYRILLIC = "aceopxyëiABCEHKMOPTXËI", "асеорхуёіАВСЕНКМОРТХЁІ"
TO_CYRILLIC, TO_LATIN = str.maketrans(LATIN, CYRILLIC), str.maketrans(CYRILLIC, LATIN)
SCRIPT_CHANGE = regex.compile(r"\p{Latin}\p{Cyrillic}|\p{Cyrillic}\p{Latin}")
LETTERS = regex.compile(r"[\p{L}\p{M}]+")


def unified(text: str) -> str:
    if text.isascii():
        return text.replace("`", "'")
    text = INVISIBLE.sub("", text).translate(UNIFIED)
    # NFKC alone would make 11⁄2 of 1½, and 102 of 10².
    text = FRACTION.sub(lambda match: " " + unicodedata.normalize("NFKC", match[0]).replace("⁄", "/"), text)
    text = EXPONENT.sub(lambda match: f"^{match[0]}", text)
    return FOREIGN_DIGIT.sub(lambda match: str(unicodedata.digit(match[0], 0)), unicodedata.normalize("NFKC", text))


def without_lookalikes(text: str, *, cyrillic: bool) -> str:
    """Convert each word that mixes Latin and Cyrillic to one script, if replacing look-alike letters is enough."""

    def repaired(match: regex.Match[str]) -> str:
        if not SCRIPT_CHANGE.search(match[0]):
            return match[0]
        tables = (TO_CYRILLIC, TO_LATIN) if cyrillic else (TO_LATIN, TO_CYRILLIC)
        candidates = (match[0].translate(table) for table in tables)
        return next((word for word in candidates if not SCRIPT_CHANGE.search(word)), match[0])

    return LETTERS.sub(repaired, text) if not text.isascii() and SCRIPT_CHANGE.search(text) else text


def without_accents(word: str) -> str:
    return word if word.isascii() else regex.sub(r"(?<=\p{Latin})\p{M}+", "", unicodedata.normalize("NFD", word))
