"""Dutch. Numerals and compounds are written joined or apart, so both have a reading in parts."""

from collections.abc import Sequence

import regex

from earmark.methodologies.cardinals import NL_SCALES, NL_SMALL, NL_TENS, cardinal, groups
from earmark.methodologies.v3.characters import without_accents
from earmark.methodologies.v3.language import Currency, Language, listed, spelled_out, table
from earmark.methodologies.v3.lattice import Lattice, Part, alt, marked, opt, reworded, seq

SHORTEST_PART = 4
NUMBER_WORDS = [*NL_SMALL[1:], *NL_TENS[2:], "honderd", *NL_SCALES[1:]]
EURO, DOLLAR = Currency("euro|euro's", "cent|eurocent"), Currency("dollar|dollars", "cent")


def _nth(word: str) -> str:
    for stem, nth in (("een", "eerste"), ("drie", "derde")):
        if word.endswith(stem):
            return word.removesuffix(stem) + nth
    return word + ("ste" if word.endswith(("acht", "tig", "honderd", *NL_SCALES[1:])) else "de")


# Longest first, so that achttien is not acht and tien.
MORPHEME = "|".join(sorted([*NUMBER_WORDS, *map(_nth, NUMBER_WORDS), "half", "halve"], key=len, reverse=True))
NUMERAL = regex.compile(rf"(?P<part>{MORPHEME})(?:(?P<part>en)?(?P<part>{MORPHEME}))+")


def _below_hundred(number: int) -> Lattice:
    (word,) = cardinal(str(number), "nl")
    apart = f"{NL_SMALL[number % 10]} en {NL_TENS[number // 10]}" if number > 20 and number % 10 else None
    return alt(without_accents(word), apart)


class Dutch(Language):
    en_below = 13  # "en" may come before a smaller number, as in "honderd en een"

    DECIMAL_MARK = ","
    POINT = "komma|punt"
    RANGE = "tot|a"
    DIGITS = NL_SMALL[:10]
    REPEATS = {2: "dubbel"}
    MONTHS = "januari februari maart april mei juni juli augustus september oktober november december".split()
    THOUSANDS = NL_SCALES
    SCALES = {scale: [scale] for scale in NL_SCALES[1:]} | table("mln = miljoen|mln; mld = miljard|mld")
    CURRENCIES = {
        **dict.fromkeys(["€", "eur", "euro"], EURO),
        **dict.fromkeys(["$", "usd", "dollar"], DOLLAR),
        "£": Currency("pond", "pence"),
    }
    SYMBOLS = table("""
        & = en; + = plus; - = min|minus; ± = plusminus|ongeveer / plus minus; % = procent|percent; ‰ = promille
        @ = apenstaartje|at; × = keer|maal|bij; ° = graden|graad; § = paragraaf; # = nummer|hekje; / = slash|op|van
        . = punt
        < = kleiner|minder dan; > = groter|meer dan
    """) | {"=": ["is", "is gelijk aan"]}
    UNITS = table("""
        % = procent|percent; ° = graden|graad; °c, ° c = graden|graad / graden|graad celsius; m = meter; mm = millimeter
        g, gr = gram; l = liter; min = minuten|minuut; sec = seconden|seconde; ha = hectare; uur, u = uur
        x = keer|maal|bij; m^2, m2 = vierkante meter; km^2, km2 = vierkante kilometer; m^3, m3 = kubieke meter / kuub
    """)
    CLOCK_UNIT = "uur"
    ABBREVIATIONS = table("""
        dhr = meneer|mijnheer|heer / de heer; mevr, mw = mevrouw; mr = meester|mister; dr = dokter|doctor
        prof = professor; ir = ingenieur; drs = doctorandus; st = sint; nr = nummer; blz = bladzijde
        bijv, bv = bijvoorbeeld; ca = circa; enz = enzovoort|enzovoorts; etc = etcetera / et cetera
        o.a. = onder andere|anderen; d.w.z. = dat wil zeggen; t/m = tot en met; km = kilometer
        km/u, km/h = kilometer per uur; cm = centimeter; kg = kilo|kilogram; mg = milligram; ml = milliliter
    """)
    VARIANTS = listed("oke / ok / okay; email / e mail; cadeau / kado; z'n / zn; m'n / mn")
    COMPOUNDS = ("ten minste", "ten slotte", "te veel", "zo veel")
    PLACES = ("er", "daar", "hier", "waar")
    PREPOSITIONS = "aan achter af bij door heen in mee na naar om onder op over tegen toe uit van voor".split()
    HESITATION = r"e+u?h+m*|u+h+m*|u+m+"
    # "Tussen twee en twintig" is a range, and never 22.
    UNJOINED = {"tussen": "en"}

    def letters(self, word: str) -> str:
        return without_accents(word)

    def joins(self, parts: Sequence[str]) -> bool:
        pronominal = len(parts) == 2 and parts[0] in self.PLACES and parts[1] in self.PREPOSITIONS
        return pronominal or spelled_out(parts) or all(len(part) >= SHORTEST_PART and part.isalpha() for part in parts)

    def split(self, word: str) -> Sequence[str]:
        match = NUMERAL.fullmatch(word)
        return match.captures("part") if match else [word]

    def _hundreds(self, number: int) -> Lattice:
        hundreds, rest = divmod(number, 100)
        head = seq(opt("een") if hundreds == 1 else _below_hundred(hundreds), "honderd") if hundreds else None
        joint = opt("en") if head and 0 < rest < self.en_below else None
        return seq(head, joint, _below_hundred(rest) if rest else None)

    def cardinal(self, number: int) -> Lattice:
        parts: list[Part] = []
        for group, power in groups(number):
            count = marked(group, self._hundreds(group))
            joint = opt("en") if parts and group < self.en_below else None
            scale = marked(number, NL_SCALES[power]) if power else None
            parts.append(seq(joint, opt(count) if power and group == 1 else count, scale))
        whole = marked(number, without_accents(" ".join(cardinal(str(number), "nl"))))
        return alt(whole, seq(*parts) if number > 20 else None)

    def ordinal(self, number: int) -> Lattice:
        return reworded(self.cardinal(number), _nth)

    def regnal(self, number: int) -> Lattice:
        return alt(self.cardinal(number), seq(opt("de"), self.ordinal(number)))

    def bare(self, number: int, *, grouped: bool) -> Lattice:
        head, rest = divmod(number, 100)
        hundreds = marked(number, self._hundreds(number)) if 10 < head < 100 and head % 10 else None
        pairs = (
            marked(number, _below_hundred(head), self.pair(rest)) if 10 <= head < 100 and rest and not grouped else None
        )
        return alt(self.cardinal(number), hundreds, pairs)

    def suffixed(self, number: int, suffix: str) -> Lattice | None:
        if suffix in {"e", "de", "ste"}:
            return self.ordinal(number)
        if len(suffix) < SHORTEST_PART:
            return None
        return alt(reworded(self.cardinal(number), lambda word: word + suffix), seq(self.cardinal(number), suffix))

    def fraction(self, whole: int | None, above: int, below: int) -> Part:
        name = alt(self.ordinal(below) if below > 2 else "half|halve", "kwart" if below == 4 else None)
        joined = {(3, 4): "driekwart", (2, 3): "tweederde", (1, 3): "eenderde", (1, 2): "helft"}.get((above, below))
        part = alt(seq(self.cardinal(above), name), name if above == 1 and below in {2, 4} else None, joined)
        if not whole:
            return part
        return alt(
            seq(self.cardinal(whole), opt("en"), part), "anderhalf|anderhalve" if (whole, below) == (1, 2) else None
        )

    def power(self, exponent: int) -> Part:
        raised = alt(seq("tot de macht", self.cardinal(exponent)), seq("tot de", self.ordinal(exponent), opt("macht")))
        return alt(alt("kwadraat", "in het kwadraat") if exponent == 2 else None, raised)

    def clock(self, hour: int, minute: int) -> Lattice:
        hours = alt(self.cardinal(hour), self.pair(hour))
        digital = marked(f"{hour}:{minute}", hours, self.pair(minute))
        if not minute:
            return alt(seq(self.cardinal(hour), opt("uur")), digital)
        this, coming = self.cardinal(hour % 12 or 12), self.cardinal(hour % 12 + 1)
        origin, named = (0, this) if minute <= 20 else (30, seq("half", coming)) if minute < 40 else (60, coming)
        distance = abs(minute - origin)
        relation = seq("kwart" if distance == 15 else self.cardinal(distance), "over" if minute > origin else "voor")
        relative = marked(f"{hour}:{minute}", relation if distance else None, named)
        return alt(seq(self.cardinal(hour), "uur", self.minutes(minute)), digital, relative)

    def date(self, day: int, month: Lattice, month_number: int, year: Lattice) -> Lattice:
        return seq(self.cardinal(day), month, year)
