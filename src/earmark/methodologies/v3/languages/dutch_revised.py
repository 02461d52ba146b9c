"""Dutch under the rule `readings`."""

from collections.abc import Sequence

import regex

from earmark.methodologies.v3.language import Currency, table
from earmark.methodologies.v3.languages.dutch import MORPHEME, Dutch
from earmark.methodologies.v3.lattice import Lattice, Part, alt, marked, opt, reworded, seq
from earmark.methodologies.v3.revised import Revised

MINUTES = "minuten|minuut"
NUMBER = regex.compile(MORPHEME)


class RevisedDutch(Revised, Dutch):
    en_below = 100

    CURRENCIES = Dutch.CURRENCIES | {"gbp": Dutch.CURRENCIES["£"], "¥": Currency("yen", "sen")}
    SYMBOLS = Dutch.SYMBOLS | {
        "=": ["is", "is gelijk aan", "gelijk aan"],
        "/": ["slash|op|van", "gedeeld door"],
        "@": ["apenstaartje|apenstaart|at"],
    }
    UNITS = Dutch.UNITS | table("""
        °f, ° f = graden|graad / graden|graad fahrenheit; s = seconden|seconde; ms = milliseconden|milliseconde
        dm = decimeter; cm^2, cm2 = vierkante centimeter; cm^3, cm3 = kubieke centimeter; dl = deciliter
        cl = centiliter; ltr = liter; t = ton; h = uur; jr = jaar; mnd = maanden|maand; wk = weken|week; v = volt
        w = watt; kw = kilowatt; kwh = kilowattuur / kilowatt uur; pk = paardenkracht; kb = kilobyte; mb = megabyte
        gb = gigabyte; tb = terabyte; hz = hertz; kcal = kilocalorieen|kilocalorie; ct = cent; pct = procent
    """)
    ABBREVIATIONS = Dutch.ABBREVIATIONS | table("""
        m.a.w. = met andere woorden; i.p.v., ipv = in plaats van; m.b.t., mbt = met betrekking tot
        t.o.v., tov = ten opzichte van; i.v.m., ivm = in verband met; n.a.v. = naar aanleiding van
        a.u.b., aub = alstublieft; z.s.m., zsm = zo snel|spoedig mogelijk; incl = inclusief; excl = exclusief
        evt = eventueel|eventuele; ong = ongeveer; mln = miljoen; mld = miljard; v.chr. = voor christus
    """)
    BESIDE_NUMBERS = table("""
        jan = januari; feb, febr = februari; mrt = maart; apr = april; jun = juni; jul = juli; aug = augustus
        sep, sept = september; okt = oktober; nov = november; dec = december; p, pag = pagina; art = artikel
        hfst = hoofdstuk; tel = telefoon
    """)
    NUMBERED = """
        artikel bijlage boek categorie deel fase hoofdstuk klasse titel type wereldoorlog albert elizabeth filips
        frederik hendrik karel leopold lodewijk napoleon willem
    """.split()
    ADDRESS_SIGNS = table("""
        / = slash / schuine streep; - = streepje|min|koppelteken; _ = underscore / laag|liggend streepje
        : = dubbelepunt / dubbele punt
    """)
    PER = "per"
    DURATION = ("uur", MINUTES, "seconden|seconde")
    NOTATIONS = {
        r"(?<![\w.,:])([01]?\d|2[0-4])[uh]([0-5]\d)\b": [r"\1:\2"],
        r"(?<![\w.,:])([01]?\d|2[0-4])[:.]([0-5]\d) ?[uh]\b": [r"\1:\2 uur"],
    }

    def joins(self, parts: Sequence[str]) -> bool:
        """Numerals are read in parts, so they need no joining, which would make fifteen of "vijf tien"."""
        return super().joins(parts) and not all(map(NUMBER.match, parts[:2]))

    def ordinal(self, number: int) -> Lattice:
        regular = super().ordinal(number)
        if number < 100 or number % 100 != 1:
            return regular
        return alt(regular, reworded(self.cardinal(number), lambda word: f"{word}de"))

    def split(self, word: str) -> Sequence[str]:
        if NUMBER.fullmatch(word):
            return [word]  # "vijftien" is not "vijf tien"
        if word.endswith("eende") and len(parts := super().split(word.removesuffix("de"))) > 1:
            return [*parts[:-1], "eende"]
        return super().split(word)

    def fraction(self, whole: int | None, above: int, below: int) -> Part:
        part = super().fraction(None, above, below)
        if not whole:
            return part
        mixed = seq(self.cardinal(whole), alt(seq("en", part), self.after_whole(whole, above, part)))
        return alt(mixed, "anderhalf|anderhalve" if (whole, above, below) == (1, 1, 2) else None)

    def decimal(self, whole: int, digits: str) -> Part | None:
        above = {"25": 1, "75": 3}.get(digits)
        if not above:
            return super().decimal(whole, digits)
        return marked(f"{whole}.{digits}", self.fraction(whole or None, above, 4))

    def clock(self, hour: int, minute: int) -> Lattice:
        """Return the time, counted from each whole or half hour within twenty minutes of it."""
        if not minute:
            return super().clock(hour, minute)
        # The numerals keep their own marks, so that `7:30` agrees with `half 8`.
        time, coming = f"{hour}:{minute}", self.cardinal(hour % 12 + 1)
        origins = {0: self.cardinal(hour % 12 or 12), 30: seq(marked(time, "half"), coming), 60: coming}
        readings: list[Part] = [
            seq(self.cardinal(hour), "uur", self.minutes(minute)),
            marked(time, alt(self.cardinal(hour), self.pair(hour)), self.pair(minute)),
        ]
        for origin, named in origins.items():
            distance = abs(minute - origin)
            if distance < 15 or (origin != 30 and distance < 30):
                count = alt("kwart" if distance == 15 else None, seq(self.cardinal(distance), opt(MINUTES)))
                relation = seq(count, marked(time, "over|na" if minute > origin else "voor"))
                readings.append(seq(relation if distance else None, named))
        return alt(*readings)
