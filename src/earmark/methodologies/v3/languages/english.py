"""English."""

from collections.abc import Sequence

from earmark.methodologies.cardinals import EN_SCALES, EN_SMALL, cardinal, groups
from earmark.methodologies.v3.characters import without_accents
from earmark.methodologies.v3.language import Currency, Language, spelled_out, table
from earmark.methodologies.v3.languages import english_compounds, english_spelling
from earmark.methodologies.v3.lattice import Lattice, Part, alt, marked, opt, reworded, seq

IRREGULAR = {
    "one": "first",
    "two": "second",
    "three": "third",
    "five": "fifth",
    "eight": "eighth",
    "nine": "ninth",
    "twelve": "twelfth",
}
MONTHS = "january february march april may june july august september october november december".split()
MONTH_NAMES = {name for month in MONTHS for name in (month, month[:3], "sept")}
DOLLAR = Currency("dollars|dollar", "cents|cent")
EURO = Currency("euros|euro", "cents|cent")
POUND = Currency("pounds|pound", "pence|p|penny")


def nth(word: str) -> str:
    return IRREGULAR.get(word) or (f"{word[:-1]}ieth" if word.endswith("y") else f"{word}th")


def _plural(word: str) -> str:
    return f"{word[:-1]}ies" if word.endswith("y") else f"{word}es" if word.endswith("x") else f"{word}s"


def _below_hundred(number: int) -> str:
    return " ".join(cardinal(str(number), "en"))


def _group(number: int, *, leading: bool) -> Lattice:
    hundreds, rest = divmod(number, 100)
    if not hundreds:
        return seq(_below_hundred(rest))
    head = alt("one|a hundred", "hundred") if hundreds == 1 and leading else seq(EN_SMALL[hundreds], "hundred")
    return seq(head, opt("and"), _below_hundred(rest)) if rest else head


class English(Language):
    DECIMAL_MARK = "."
    POINT = "point|dot"
    RANGE = "to|through"
    DIGITS = ("zero|oh|o|nought|naught", *EN_SMALL[1:10])
    REPEATS = {2: "double", 3: "triple|treble"}
    MONTHS = MONTHS
    MONTH_FIRST = True
    THOUSANDS = EN_SCALES
    SCALES = table("""
        hundred = hundred; thousand = thousand; million, mn, mln = million; billion, bn, bln = billion
        trillion, tn = trillion; k = thousand|k|grand
    """)
    MONEY_SCALES = table("m, mm = million|m; b = billion|b")
    CURRENCIES = {
        **dict.fromkeys(["$", "us$", "usd", "dollar", "dollars"], DOLLAR),
        **dict.fromkeys(["€", "eur", "euro", "euros"], EURO),
        **dict.fromkeys(["£", "gbp", "pound", "pounds"], POUND),
        "₽": Currency("rubles|ruble|roubles|rouble", "kopecks|kopeck"),
        "₹": Currency("rupees|rupee", "paise"),
        "¥": Currency("yen|yuan", "sen|fen"),
    }
    SYMBOLS = table("""
        & = and; + = plus; - = minus|negative; ± = plus or minus; % = percent; ‰ = per mille; @ = at; × = times|by
        ° = degrees|degree; § = section|paragraph; # = number|hash|pound|sharp; / = slash|over / out of; . = dot|point
        < = less than; > = greater|more than; № = number|no
    """) | {"=": ["equals|is", "equal to"]}
    UNITS = table("""
        % = percent / per cent; ¢ = cents|cent; ° = degrees|degree; x = times|by
        °c, ° c = degrees|degree celsius|centigrade|c / celsius|centigrade
        °f, ° f = degrees|degree fahrenheit|f / fahrenheit; m = meters|meter|million; mm = millimeters|millimeter|mil
        g = grams|gram; l = liters|liter; t = tons|ton; s, sec = seconds|second; ms = milliseconds|millisecond
        min, mins = minutes|minute; h = hours|hour; mi = miles|mile; v = volts|volt; w = watts|watt
        bps, bp = basis points|point / bips; m^2, m2, sq m = square meters|meter
        km^2, km2, sq km = square kilometers|kilometer; m^3, m3 = cubic meters|meter
    """)
    ABBREVIATIONS = table("""
        mr = mister; mrs = missus|missis; ms = miz; messrs = messieurs; dr = doctor|drive; prof = professor
        st = saint|street; jr = junior; sr = senior; capt = captain; lt = lieutenant; sgt = sergeant; col = colonel
        gen = general; gov = governor; sen = senator; rev = reverend; hon = honorable; esq = esquire; mt = mount
        ave = avenue; rd = road; blvd = boulevard; dept = department; inc = incorporated; corp = corporation
        ltd = limited; vs = versus; etc = et cetera / etcetera; approx = approximately; jan = january; feb = february
        apr = april; aug = august; sep, sept = september; oct = october; nov = november; dec = december
        km = kilometers|kilometer; cm = centimeters|centimeter; kg = kilograms|kilogram|kilos|kilo
        mg = milligrams|milligram; ml = milliliters|milliliter; lb, lbs = pounds|pound; oz = ounces|ounce
        ft = feet|foot|fort; hr, hrs = hours|hour; mph = miles|mile per|an hour
        km/h, kph = kilometers|kilometer per|an hour; kb = kilobytes|kilobyte; mb = megabytes|megabyte
        gb = gigabytes|gigabyte|gigs|gig; tb = terabytes|terabyte; hz = hertz; khz = kilohertz; mhz = megahertz
        ghz = gigahertz; kw = kilowatts|kilowatt; mw = megawatts|megawatt; kwh = kilowatt hours|hour
    """)
    VARIANTS = english_spelling.VARIANTS
    COMPOUNDS = english_compounds.LISTED
    # Only the signature reads this, so that changing these lists changes it.
    WORD_LISTS = (
        *map(sorted, (english_compounds.PREFIXES, english_compounds.HEADS, english_compounds.NO_MODIFIERS)),
        *(english_spelling.INSIDE_PAIRS, english_spelling.WHOLE_PAIRS),
        [pattern.pattern for _, pattern, _ in english_spelling.RULES],
    )
    HESITATION = r"u+m+|u+h+m*|e+r+m+"
    MARKED_BY_CONTEXT = {r"(?<![\w-])uh-uh(?![\w-])": "uhuh", r"\buh-oh\b": "uhoh", r"\bno\.(?= ?\d)": "№"}

    def letters(self, word: str) -> str:
        return without_accents(word).replace("æ", "ae").replace("œ", "oe")

    def spelling(self, word: str) -> str:
        return english_spelling.canonical(word)

    def joins(self, parts: Sequence[str]) -> bool:
        return spelled_out(parts) or (len(parts) == 2 and english_compounds.joins(*parts))

    def cardinal(self, number: int) -> Lattice:
        parts: list[Part] = []
        for group, power in groups(number):
            words = marked(group, _group(group, leading=not parts))
            scale = marked(number, EN_SCALES[power]) if power else None
            if not parts and group == 1 and scale:
                parts.append(alt(seq(marked(1, "one|a"), scale), scale))
            else:
                parts.append(seq(opt("and") if parts and group < 100 else None, words, scale))
        return seq(*parts) if number else marked(0, "zero|nought|naught|nil")

    def ordinal(self, number: int) -> Lattice:
        return reworded(self.bare(number, grouped=False), nth)

    def regnal(self, number: int) -> Lattice:
        return alt(self.cardinal(number), seq(opt("the"), self.ordinal(number)))

    def bare(self, number: int, *, grouped: bool) -> Lattice:
        head, rest = divmod(number, 100)
        hundreds = pairs = None
        if 10 < head < 100 and head % 10:
            tail = seq(opt("and"), self.cardinal(rest)) if rest else None
            hundreds = seq(self.cardinal(head), marked(number, "hundred"), tail)
        if 0 < head < (10 if grouped else 100) and rest:
            pairs = marked(number, _below_hundred(head), self.pair(rest))
        return alt(self.cardinal(number), hundreds, pairs)

    def suffixed(self, number: int, suffix: str) -> Lattice | None:
        if suffix in {"st", "nd", "rd", "th"}:
            return self.ordinal(number)
        if suffix == "p":
            return seq(self.cardinal(number), "pence|p")
        return reworded(self.bare(number, grouped=False), _plural) if suffix == "s" else None

    def beside(self, number: int, reading: Lattice, before: str, after: str) -> Lattice:
        if 1 <= number <= 31 and before in MONTH_NAMES:
            return alt(reading, seq(opt("the"), self.ordinal(number)))
        if 1 <= number <= 31 and after.removeprefix("of ") in MONTH_NAMES:
            article = None if before == "the" else opt("the")
            return alt(reading, seq(article, self.ordinal(number), None if after.startswith("of ") else opt("of")))
        return reading

    def before_scale(self, number: int) -> Part | None:
        return marked(1, "a|an") if number == 1 else None

    def decimal(self, whole: int, digits: str) -> Part | None:
        simple = {"5": (1, 2), "25": (1, 4), "75": (3, 4)}.get(digits)
        return marked(f"{whole}.{digits}", self.fraction(whole or None, *simple)) if simple else None

    def fraction(self, whole: int | None, above: int, below: int) -> Part:
        named = self.ordinal(below) if above == 1 else reworded(self.cardinal(below), lambda word: f"{nth(word)}s")
        name = {2: "half|halves", 4: "quarter|quarters|fourth|fourths"}.get(below, named)
        part = seq("one|a|an" if above == 1 else self.cardinal(above), name)
        if whole:
            return seq(self.cardinal(whole), opt("and"), part)
        return alt(
            part, "half a|an" if (above, below) == (1, 2) else None, name if above == 1 and below in {2, 4} else None
        )

    def power(self, exponent: int) -> Part:
        raised = alt(
            seq("to the power", opt("of"), self.cardinal(exponent)), seq("to the", self.ordinal(exponent), opt("power"))
        )
        return alt({2: "squared", 3: "cubed"}.get(exponent), raised)

    def clock(self, hour: int, minute: int) -> Lattice:
        hours = alt(self.cardinal(hour), self.pair(hour))
        if not minute:
            whole = marked(f"{hour}:0", hours, alt("hundred", self.pair(0)))
            return alt(seq(self.cardinal(hour), opt("o'clock")), whole)
        nearest, time = min(minute, 60 - minute), f"{hour}:{minute}"
        shares = {30: seq("half"), 15: seq(opt("a"), "quarter")}
        share = shares.get(nearest) or seq(self.cardinal(nearest), opt("minutes"))
        relation, named = ("past|after", hour) if minute <= 30 else ("to|till|of", hour + 1)
        relative = seq(share, marked(time, relation), self.cardinal(named % 12 or 12))
        return alt(marked(time, hours, self.pair(minute)), relative)

    def date(self, day: int, month: Lattice, month_number: int, year: Lattice) -> Lattice:
        named = alt(seq(opt("the"), self.ordinal(day)), self.cardinal(day))
        return seq(alt(seq(month, named), seq(named, opt("of"), month)), year)
