"""Romanian. Digits do not say which gender was spoken, nor whether "de" followed them."""

from functools import partial

import regex

from earmark.methodologies.cardinals import RO_SMALL, RO_TENS, groups
from earmark.methodologies.v3.language import Currency, Language, listed, table
from earmark.methodologies.v3.lattice import Lattice, Part, alt, marked, opt, reworded, seq

COMMA_BELOW = str.maketrans("şţ", "șț")
SMALL = dict(enumerate(RO_SMALL)) | {
    1: "unu|una|un|o|unul|unui|unei",
    2: "doi|două",
    11: "unsprezece|unșpe",
    12: "doisprezece|douăsprezece|doișpe|douășpe",
    13: "treisprezece|treișpe",
    14: "paisprezece|patrusprezece|paișpe",
    15: "cincisprezece|cinsprezece|cinșpe",
    16: "șaisprezece|șasesprezece|șaișpe",
    17: "șaptesprezece|șapteșpe|șaptișpe",
    18: "optsprezece|optisprezece|optâșpe|optișpe",
    19: "nouăsprezece|nouășpe",
}
SCALE_FORMS = [("", ""), ("mie", "mii"), ("milion", "milioane"), ("miliard", "miliarde"), ("trilion", "trilioane")]
FIRST = "primul|prima|primului|primei|întâi|întâia|întâiul"
LEU = Currency("lei|leu", "bani|ban")
EURO = Currency("euro", "cenți|cent")
DOLLAR = Currency("dolari|dolar", "cenți|cent")
HOUR, DEGREE = "ore|oră", "grade|grad"


def _takes_de(number: int) -> bool:
    return number >= 20 and not 0 < number % 100 < 20


def _masculine(word: str) -> str:
    return word + ("lea" if word[-1] in "aăeiu" else "ulea")


def _feminine(word: str) -> str | None:
    if word.endswith(("zeci", "cinci")):
        return f"{word[:-1]}ea"
    if word.startswith("doi") or word.endswith("doi"):
        return None
    stem = word[:-1] if word.endswith(("ă", "tru", "unu", "mie")) else word
    return f"{stem}a"


def _part_of(word: str, ending: str) -> str:
    stems = {"trei": "tre", "șase": "șes", "șapte": "șept", "nouă": "no", "mie": "mi"}
    return (stems.get(word) or word.rstrip("eăi")) + ending


class Romanian(Language):
    DECIMAL_MARK = ","
    POINT = "virgulă|punct"
    RANGE = "la"
    DIGITS = RO_SMALL[:10]
    MONTHS = "ianuarie februarie martie aprilie mai iunie iulie august septembrie octombrie noiembrie decembrie".split()
    THOUSANDS = tuple(map("|".join, SCALE_FORMS))
    SCALES = {form: [form] for forms in SCALE_FORMS[1:] for form in forms} | table(
        "mil., mil = milioane|milion|mil; mld., mld = miliarde|miliard|mld"
    )
    CURRENCIES = {
        **dict.fromkeys(["lei", "ron"], LEU),
        **dict.fromkeys(["€", "eur", "euro"], EURO),
        **dict.fromkeys(["$", "usd", "dolari"], DOLLAR),
        "£": Currency("lire|liră", "pence"),
    }
    SYMBOLS = table(f"""
        & = și; + = plus; - = minus; ± = plus minus; % = la sută / procente|procent; ‰ = la mie; @ = arond|at
        × = ori|pe; ° = {DEGREE}; § = paragraful; # = numărul; / = pe|din|supra; . = punct
        < = mai mic decât|ca; > = mai mare decât|ca
    """) | {"=": ["egal", "egal cu"]}
    UNITS = table(f"""
        % = la sută / procente|procent; ° = {DEGREE}; °c, ° c = {DEGREE} / {DEGREE} celsius; m = metri|metru
        mm = milimetri|milimetru; g = grame|gram; l = litri|litru; t = tone|tonă; h = {HOUR}; min = minute|minut
        sec = secunde|secundă; ha = hectare|hectar; m^2, m2, mp = metri|metru pătrați|pătrat
        km^2, km2 = kilometri|kilometru pătrați|pătrat; m^3, m3 = metri|metru cubi|cub
    """)
    ABBREVIATIONS = table("""
        dl, d-l = domnul; dlui, d-lui = domnului; dna, d-na = doamna; dnei, d-nei = doamnei; dra, d-ra = domnișoara
        dvs = dumneavoastră; dr = doctor|doctorul; prof = profesor|profesorul|profesoara; ing = inginer|inginerul
        sf = sfântul|sfânta; nr = numărul|număr; str = strada; bd = bulevardul; art = articolul; alin = alineatul
        etc = etcetera / et cetera; km = kilometri|kilometru; km/h = kilometri|kilometru pe|la oră
        cm = centimetri|centimetru; kg = kilograme|kilogram|kile; mg = miligrame|miligram; ml = mililitri|mililitru
    """)
    VARIANTS = listed("sunt / sânt; suntem / sântem; sunteți / sânteți; okay / ok; email / e mail")
    COMPOUNDS = ("nici un", "nici o", "nici unul", "nici una", "nici unui", "nici unei")
    HESITATION = r"ă+m*|î+|â+|ă+h"

    def letters(self, word: str) -> str:
        return word.translate(COMMA_BELOW).replace("ǎ", "ă")

    def spelling(self, word: str) -> str:
        """Replace î inside a word with â, its modern spelling."""
        return regex.sub(r"(?<=[^î])î(?=[^î])", "â", word)

    def below_hundred(self, number: int) -> Part:
        if number < 20:
            return SMALL[number]
        tens, units = RO_TENS[number // 10], SMALL[number % 10]
        joined = "|".join(f"{tens}și{unit}" for unit in units.split("|"))
        return alt(f"{tens} și {units}", joined) if number % 10 else tens

    def _group(self, number: int) -> Lattice:
        hundreds, rest = divmod(number, 100)
        head = {0: None, 1: alt("o|una sută", "sută"), 2: "două sute"}.get(hundreds, f"{RO_SMALL[hundreds]} sute")
        return seq(head, self.below_hundred(rest) if rest else None)

    def cardinal(self, number: int) -> Lattice:
        parts: list[Part] = []
        for group, power in groups(number):
            count, scale = marked(group, self._group(group)), marked(number, SCALE_FORMS[power][group > 1])
            if not power:
                parts.append(count)
            else:
                parts.append(seq(opt(count) if group == 1 else count, opt("de") if _takes_de(group) else None, scale))
        return seq(*parts) if number else marked(0, "zero")

    def ordinal(self, number: int) -> Lattice:
        cardinal = self.cardinal(number)
        return marked(1, FIRST) if number == 1 else alt(reworded(cardinal, _masculine), reworded(cardinal, _feminine))

    def regnal(self, number: int) -> Lattice:
        return alt(self.cardinal(number), seq(opt("al|a"), self.ordinal(number)))

    def bare(self, number: int, *, grouped: bool) -> Lattice:
        return self.cardinal(number)

    def suffixed(self, number: int, suffix: str) -> Lattice | None:
        inflect = {"lea": _masculine, "ulea": _masculine, "a": _feminine}.get(suffix)
        return inflect and (self.ordinal(1) if number == 1 else reworded(self.cardinal(number), inflect))

    def beside(self, number: int, reading: Lattice, before: str, after: str) -> Lattice:
        if before in {"al", "a"} or (number == 1 and (after in self.MONTHS or before == "clasa")):
            return alt(reading, self.ordinal(number))
        return reading

    def linked(self, number: int | None) -> Part | None:
        return opt("de") if number is None or _takes_de(number) else None

    def fraction(self, whole: int | None, above: int, below: int) -> Part:
        names = {2: "jumătate|jumătăți|doime|doimi", 4: "sfert|sferturi|pătrime|pătrimi"}
        regular = alt(*(reworded(self.cardinal(below), partial(_part_of, ending=end)) for end in ("ime", "imi")))
        name = names.get(below, regular)
        part = alt(seq(self.cardinal(above), name), name if above == 1 else None)
        return seq(self.cardinal(whole), "și", part) if whole else part

    def power(self, exponent: int) -> Part:
        raised = seq("la", opt("puterea"), alt(self.cardinal(exponent), seq("a", self.ordinal(exponent))))
        return alt({2: "la pătrat", 3: "la cub"}.get(exponent), raised)

    def clock(self, hour: int, minute: int) -> Lattice:
        hours = alt(self.cardinal(hour), self.pair(hour))
        digital = marked(f"{hour}:{minute}", hours, self.pair(minute))
        if not minute:
            return alt(self.cardinal(hour), digital)
        named = {15: "și un sfert", 30: "și jumătate|jumate"}.get(minute)
        past = seq(
            self.cardinal(hour), alt(seq("și", self.minutes(minute), opt(seq(self.linked(minute), "minute"))), named)
        )
        lacking = seq(
            self.cardinal(hour % 24 + 1), "fără", alt(self.cardinal(60 - minute), "un sfert" if minute == 45 else None)
        )
        return alt(digital, past, lacking if minute > 30 else None)

    def date(self, day: int, month: Lattice, month_number: int, year: Lattice) -> Lattice:
        return seq(alt(self.cardinal(day), marked(1, "întâi") if day == 1 else None), month, year)
