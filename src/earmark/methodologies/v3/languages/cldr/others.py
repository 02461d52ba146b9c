"""The languages that get only their cardinals from CLDR. A number's written form stays one of its readings."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, ClassVar

import regex

from earmark.methodologies.cardinals import MAX_DIGITS
from earmark.methodologies.v3.languages.cldr.grammar import YEARS, Cldr
from earmark.methodologies.v3.languages.cldr.spellout import CLDR_CODES, LARGE, SMALL, YEAR, Corrections, locales
from earmark.methodologies.v3.lattice import Lattice, alt, marked, reworded, seq

# The mark that groups thousands. In other languages it is not settled, so `1,000` and `1.000` stay as written.
GROUP_MARKS = {
    **dict.fromkeys("ak am chr cy ee fil ga he hi ja ko ms mt my ne sw ta th yue zh".split(), ","),
    **dict.fromkeys("az bs ca da el fo hr id is kl lb lo mk sl sr su tr vec vi".split(), "."),
}
# The library drops the zeros of a year that is said digit by digit, so it would read 2005 as 25. The numerals of
# cheques are also ordinary words, such as 陆 for "land", and the days of the lunar month are no numerals.
UNUSED = ("-year", "-year-latn", "-financial", "-days")
CHINESE = {"CORRECTIONS": Corrections("零|〇 二|两", unused=UNUSED), "SPOKEN_DIGITS": {1: "幺"}}
ARABIC = " ".join(
    [
        "اثنان|اثنين|إثنان|إثنين اثنتان|اثنتين|إثنتان",
        "اثنا|اثني|إثنا اثنتا|اثنتي|إثنتا إحدى|أحد عشر(ة) ثمانية|ثماني|ثمان",
        *(f"{stem}(ة,)" for stem in "ثلاث أربع خمس ست سبع تسع".split()),
        *(f"{stem}(ون,ين)" for stem in "عشر ثلاث أربع خمس ست سبع ثمان تسع".split()),
        "مائة|مئة مائتان|مائتين|مئتان|مئتين ألف(ا) ألفين|ألفان",
    ]
)
TABLES: dict[str, dict[str, Any]] = {
    "zh": CHINESE,
    "yue": CHINESE,
    "ja": {"CORRECTIONS": Corrections("零|〇", [("(?<![一二三四五六七八九] )千", "一? 千")], UNUSED)},
    "ak": {"CORRECTIONS": Corrections(unused=UNUSED)},
    "ko": {
        "CORRECTIONS": Corrections(respellings=[("[십백천만억조]", r" \g<0> ")]),
        "SPOKEN_DIGITS": {0: "공"},
        "ENDING": r"(?=\p{Hangul})",
    },
    # CLDR misspells some of these words, and lacks common forms of others.
    "ar": {"CORRECTIONS": Corrections(ARABIC, [(r"\bو(?!احد)", "و ")])},
    "az": {"CORRECTIONS": Corrections("altmış|atmış", [("bir (?=yüz|min)", "bir? ")]), "ENDING": "-"},
    "is": {"CORRECTIONS": Corrections("sjö|sjó hundrað|hundruð")},
    "no": {"CORRECTIONS": Corrections("én|en sju|syv tjue|tyve tretti|tredve", [("^(?=hundre|tusen)", "ett? ")])},
    "sr": {"CORRECTIONS": Corrections(respellings=[(" ([iи]) ", r" \1? ")])},
    "vi": {"CORRECTIONS": Corrections("nghìn|ngàn lẻ|linh", [("(?<=mươi )tư", "tư|bốn")])},
    "tr": {"ENDING": "'"},
    "hu": {"ENDING": "-"},
    # Above these, the library gives some numbers the words of others.
    **{code: {"CORRECTIONS": Corrections(largest=9_999)} for code in ("ff", "ga", "zu")},
    **{code: {"CORRECTIONS": Corrections(largest=99_999)} for code in ("ky", "lt")},
    "sl": {"CORRECTIONS": Corrections(largest=2_999)},
}
LONGEST_CODE = 20


class Cardinals(Cldr):
    GROUP_MARK: ClassVar[str] = ""
    ENDING: ClassVar[str] = "(?!)"  # what stands between digits and an ending that is said as part of their last word
    SYMBOLS = {"&": ["&"]}
    SCALES = UNITS = ABBREVIATIONS = {}
    CURRENCIES = {}
    POINT = RANGE = ""
    HESITATION = "(?!)"
    only_cardinals = True

    def numerals(self) -> str:
        return "71; 99; 180; 1001; 30000; 2300000000; 1,000,000; 1.000.000; 2020년; 2020'de; 2020-ban"

    def joins(self, parts: Sequence[str]) -> bool:
        return False

    @cached_property
    def _own(self) -> regex.Pattern[str]:
        """Every number, as `reader.TOKEN` finds it in a language with no grammar, or with spaces between its groups."""
        return regex.compile(
            rf"""
            (?:\#\ ?){{0,9}}  # at the end of the text before, it would be a word
            (?: (?P<written>(?<![-+\d]|\d\ )[1-9]\d{{0,2}}(?:\ \d{{3}}){{1,4}}(?![.,:/^ ]?\d))
              | (?P<written>(?:(?<![\w)%])[-+])?\d+(?:[.,:/^]\d+)*)
            )
            (?:{self.ENDING}(?P<ending>\p{{L}}++)(?!['.]\p{{L}}))?
            """,
            regex.VERBOSE,
        )

    def _read_own(self, groups: tuple[tuple[str, str], ...]) -> Lattice:
        written, ending = dict(groups)["written"], dict(groups).get("ending")
        spoken = [*self._as_number(written), self._digit_by_digit(written)]
        if " " in written:
            spoken.append(seq(*(self._own_span((("written", group),)) for group in written.split())))
        said = alt(*spoken) if any(spoken) else None
        joined = reworded(said, lambda word: word + ending) if said and ending else None
        return alt(seq(alt(written, said), ending), joined)

    def _as_number(self, written: str) -> list[Lattice | None]:
        # India groups by two digits above the thousands.
        grouped = rf"[1-9]\d{{0,2}}(?:(?:[{self.GROUP_MARK} ]\d{{3}})+|(?:,\d\d)+,\d{{3}})"
        digits = regex.sub(r"\D", "", written)
        if not regex.fullmatch(rf"0|[1-9]\d*|{grouped}", written) or len(digits) > MAX_DIGITS:
            return []
        number = int(digits)
        year = self._spellout.read(number, YEAR) if number in YEARS else None
        return [marked(number, digits), self._spellout.read(number), year]

    def _digit_by_digit(self, written: str) -> Lattice | None:
        if not (written.isdigit() and len(written) <= LONGEST_CODE and (len(written) > 2 or written[0] == "0")):
            return None
        return marked(written, *(self._digits[int(digit)] for digit in written))

    @cached_property
    def _digits(self) -> list[Lattice]:
        return [alt(self.cardinal(digit), self.SPOKEN_DIGITS.get(digit)) for digit in range(10)]

    @cached_property
    def _parts(self) -> set[str]:
        return self._spellout.parts([*SMALL, *LARGE])


def grammar(lang: str) -> Cardinals | None:
    if not locales(lang):
        return None
    code = CLDR_CODES.get(lang, lang)
    tables = {"GROUP_MARK": GROUP_MARKS.get(code, "")} | TABLES.get(code, {})
    language: Cardinals = type(code, (Cardinals,), tables)(lang)
    return language
