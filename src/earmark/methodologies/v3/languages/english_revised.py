"""English under the rule `readings`."""

import regex

from earmark.methodologies.v3.language import Currency, table
from earmark.methodologies.v3.languages.english import DOLLAR, English, nth
from earmark.methodologies.v3.lattice import Lattice, Part, alt, marked, opt, reworded, seq
from earmark.methodologies.v3.quantities import any_of
from earmark.methodologies.v3.revised import Revised

US_DOLLAR = DOLLAR._replace(name=f"{DOLLAR.name} / us|american {DOLLAR.name} / u s {DOLLAR.name}")
# Codes that are also words or other initials, such as OK, MD and LA, count only before a ZIP code.
STATES = table("""
    Ala = alabama; AK = alaska; AZ, Ariz = arizona; Ark = arkansas; CA, Cal, Calif = california; Colo = colorado
    CT, Conn = connecticut; Del = delaware; FL, Fla = florida; GA, Ga = georgia; IL, Ill = illinois; Ind = indiana
    IA = iowa; KS, Kan, Kans = kansas; KY, Ky = kentucky; La = louisiana; Md = maryland; Mass = massachusetts
    MI, Mich = michigan; MN, Minn = minnesota; Mo = missouri; MT, Mont = montana; NE, Neb, Nebr = nebraska
    NV, Nev = nevada; NH, N.H = new hampshire; NJ, N.J = new jersey; NM, N.M = new mexico; NY, N.Y = new york
    NC, N.C = north carolina; ND, N.D = north dakota; Okla = oklahoma; Ore = oregon; PA, Pa, Penn = pennsylvania
    RI, R.I = rhode island; SC, S.C = south carolina; SD, S.D = south dakota; TN, Tenn = tennessee; TX, Tex = texas
    UT = utah; VT, Vt = vermont; VA, Va = virginia; WA, Wash = washington; WV, W.Va = west virginia
    WI, Wis = wisconsin; WY, Wyo = wyoming
""")
BEFORE_ZIP = table("""
    AL = alabama; AR = arkansas; CO = colorado; DE = delaware; HI = hawaii; ID = idaho; IN = indiana; LA = louisiana
    ME = maine; MD = maryland; MA = massachusetts; MS = mississippi; MO = missouri; OH = ohio; OK = oklahoma
    OR = oregon
""")
COMPASS = table("""
    N = north; S = south; E = east; W = west; NE = northeast; NW = northwest; SE = southeast; SW = southwest
""")
PARTS = """
    act annex appendix article book bowl canto category chapter class division episode grade group league level mark
    number part phase plate psalm round scene schedule section series stage table tier title type unit vol vol. volume
""".split()
RULERS = """
    albert alexander alfonso baldwin benedict boniface carlos catherine charles christian clement constantine darius
    david edward elizabeth ferdinand francis frederick george gregory gustav harold henry innocent isabella ivan james
    john joseph julius leo leopold louis mary maximilian michael napoleon nicholas otto paul peter philip pius ramesses
    richard robert rudolf stephen urban victor wilhelm william
""".split()
CLOCK_WITHOUT_COLON = r"(?=\d)(?<![\w.,:/-]|\d )(1[0-2]|0?[1-9]) ?([0-5]\d)(?= ?(?i:[ap]\.? ?m)\b)"  # 1030 am
# After these, the "I" of "the part I like" is a pronoun.
DETERMINERS = "the this that every any each what which first last next only best same one".split()


class RevisedEnglish(Revised, English):
    CURRENCIES = English.CURRENCIES | {
        **dict.fromkeys(["us$", "usd"], US_DOLLAR),
        **dict.fromkeys(["c$", "ca$", "cad"], Currency(f"canadian {DOLLAR.name}", DOLLAR.cents)),
        **dict.fromkeys(["a$", "au$", "aud"], Currency(f"australian {DOLLAR.name}", DOLLAR.cents)),
        **dict.fromkeys(["cny", "rmb"], Currency("yuan|renminbi", "fen")),
        "chf": Currency("francs|franc / swiss francs|franc", "centimes|centime"),
        "jpy": Currency("yen", "sen"),
        "inr": English.CURRENCIES["₹"],
        "₩": Currency("won", "jeon"),
    }
    SYMBOLS = English.SYMBOLS | table("/ = slash|over / out of / divided by; × = times|by / multiplied by")
    UNITS = English.UNITS | table("""
        m = meters|meter; lb, lbs = pounds|pound; in^2, sq in = square inches|inch; yd, yds = yards|yard
        ft^2, ft2, sq ft, sq. ft = square feet|foot; mi^2, mi2, sq mi, sq. mi = square miles|mile
        cm^2, cm2 = square centimeters|centimeter; mm^2, mm2 = square millimeters|millimeter; ha = hectares|hectare
        km^3, km3 = cubic kilometers|kilometer; cm^3, cm3, cc = cubic centimeters|centimeter; dm = decimeters|decimeter
        dm^3 = cubic decimeters|decimeter; ft^3, cu ft = cubic feet|foot; nm = nanometers|nanometer
        μm = micrometers|micrometer|microns|micron; μg, mcg = micrograms|microgram; ng = nanograms|nanogram
        dl = deciliters|deciliter; cl = centiliters|centiliter; μl = microliters|microliter; gal = gallons|gallon
        qt = quarts|quart; pt, pts = points|point|pints|pint; fl oz, fl. oz = fluid ounces|ounce
        tsp = teaspoons|teaspoon; tbsp = tablespoons|tablespoon; cwt = hundredweight; bbl = barrels|barrel
        secs = seconds|second; μs = microseconds|microsecond; ns = nanoseconds|nanosecond; d = days|day|pence
        wk, wks = weeks|week; mo, mos = months|month; kv = kilovolts|kilovolt; mv = millivolts|millivolt
        ma = milliamps|milliamp|milliamperes|milliampere; mah = milliamp|milliampere hours|hour; gw = gigawatts|gigawatt
        wh = watt hours|hour; mwh = megawatt hours|hour; gwh = gigawatt hours|hour; twh = terawatt hours|hour
        hp = horsepower; kj = kilojoules|kilojoule; cal = calories|calorie; kcal = kilocalories|kilocalorie
        db = decibels|decibel; kpa = kilopascals|kilopascal; mpa = megapascals|megapascal; ω = ohms|ohm
        psi = pounds|pound per square inch; rpm = revolutions|revolution per minute; bpm = beats per minute
        fps = frames|feet per second; mpg = miles per gallon; ppm = parts per million; mmol = millimoles|millimole
        mmhg = millimeters of mercury; kbps = kilobits|kilobit per second; mbps = megabits|megabit per second
        gbps = gigabits|gigabit per second; pb = petabytes|petabyte; px = pixels|pixel; kt, kn = knots|knot
        pct = percent / per cent
    """)
    SENSES = Revised.SENSES | {"£": "money", "gbp": "money", "lb": "weight", "lbs": "weight"}
    ABBREVIATIONS = {short: full for short, full in English.ABBREVIATIONS.items() if short != "jan"} | table("""
        maj = major; cpl = corporal; pvt = private; adm = admiral; cmdr, cdr = commander; brig = brigadier
        lieut = lieutenant; pres = president; supt = superintendent; asst = assistant; mme = madame
        mlle = mademoiselle; bros = brothers; assn = association; univ = university; govt = government
        intl = international; natl = national; mfg = manufacturing; hwy = highway; expy = expressway; fwy = freeway
        pkwy = parkway; ln = lane; bldg = building; mts = mountains; yr = year|years; yrs = years|yours
        e.g. = for example; i.e. = that is; viz = namely; misc = miscellaneous; appt = appointment; acct = account
    """)
    BESIDE_NUMBERS = table("""
        jan = january; mar = march; jun = june; jul = july; mon = monday; tu, tue, tues = tuesday
        thu, thur, thurs = thursday; fri = friday; vol = volume; vols = volumes; nos = numbers; p, pg = page; pp = pages
        ch, chap = chapter; fig = figure; sec, sect = section; para = paragraph; op = opus; ep = episode
        ver = version; ext = extension; apt = apartment; ste = suite; rm = room; rte = route; tel = telephone
        ed = edition; ca = circa; sq = square
    """)
    DATE_CUES = "in since until early late mid".split()
    NUMBERED = PARTS + RULERS
    ADDRESS_SIGNS = table("/ = slash / forward slash; - = dash|hyphen; _ = underscore; : = colon")
    PER = "per|a|an"
    DURATION = ("hours|hour", "minutes|minute", "seconds|second")
    NOTATIONS = {
        r"N(?<!\w.)[Oo](?= ?\d|\. ?[A-Z]{1,3}\d)(?! ?\d+ ?[%-])(?:\.(?= ?[A-Z]))?": ["number"],
        r"no(?<!\wno)(?= \d+ ?(?:[.,;)](?!\d)|$))": ["number"],
        # Only a capital M makes a million of a number with no currency.
        r"M(?<=\dM)(?<!(?:\p{Sc}|[A-Z]{3}) ?[\d.,-]+M)(?![\w^/])": ["million|meters|meter"],
        r"""-(?<=(?:\dM|\d"|\d ?(?i:[ap]\.?m\.?)) ?-)(?= ?\d)""": [English.RANGE],
        CLOCK_WITHOUT_COLON: [r"\1:\2"],
        r":(?<=\d :)(?= \d)": ["to"],
        r"\.(?<![\w.]\.)(\d\d\d?)(?=[ -](?i:calib|special|magnum))": [r"\1"],
        r"¢(?<!\d ?¢)(\d+)(?![\d.,]\d)": [r"\1¢"],
        r'"(?<=\d")': ["inches|inch"],
        r"in(?<=\d ?in)(?=[.)]| ?[x×] ?\d)": ["inches|inch"],
        r"'(?<=\b\d')(?= ?\d)": ["feet|foot"],
    }
    CASED = {
        rf", (?=[A-Z])(?<=\p{{Lu}}\p{{L}}+ ?, )\K(?:{any_of(STATES)})(?:(?<=\p{{Lu}})(?![\w'-])|(?=\.))": STATES,
        rf"[A-Z]{{2}}(?=,? \d{{5}}\b)(?<=\p{{L}},? (?:{any_of(BEFORE_ZIP)}))": BEFORE_ZIP,
        rf"\d \K(?:{any_of(COMPASS)})(?=\.? (?:\d+(?:st|nd|rd|th)\b|\p{{Lu}}\p{{Ll}}))": COMPASS,
    }

    def further(self, written: str) -> Part | None:
        """Return `07:00` as "oh seven hundred". Without its "oh", or for `7.00`, that would be the number 700."""
        if not (match := regex.fullmatch(r"([01]?\d|2[0-4]):00", written)):
            return None
        return marked(f"{int(match[1])}:0", self.pair(int(match[1])), "hundred")

    def halved(self, whole: int, power: int) -> Part | None:
        count = marked(1, "one|a") if whole == 1 else self.cardinal(whole)
        return seq(count, self.THOUSANDS[power], marked(f"{whole}.5", "and a half")) if whole and power > 1 else None

    def is_numbered(self, before: list[str], letters: str) -> bool:
        if before[-1] == "war":
            return before[-2:] == ["world", "war"]
        is_pronoun = letters == "I" and len(before) > 1 and before[-2] in DETERMINERS and before[-1] in PARTS
        return not is_pronoun and super().is_numbered(before, letters)

    def ordinal(self, number: int) -> Lattice:
        """Return the ordinal. Said in pairs, the 110th would be one tenth."""
        return reworded(self.cardinal(number), nth) if number < 1000 else super().ordinal(number)

    def clock(self, hour: int, minute: int) -> Lattice:
        if minute:
            return super().clock(hour, minute)
        hours = alt(self.cardinal(hour), self.pair(hour))
        return alt(seq(self.cardinal(hour), opt("o'clock")), marked(f"{hour}:0", hours, self.pair(0)))
