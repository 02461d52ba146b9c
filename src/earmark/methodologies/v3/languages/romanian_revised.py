"""Romanian under the rule `readings`."""

from earmark.methodologies.cardinals import RO_TENS
from earmark.methodologies.v3.language import Currency, table
from earmark.methodologies.v3.languages.romanian import DEGREE, HOUR, LEU, SMALL, Romanian
from earmark.methodologies.v3.lattice import Lattice, Part, alt, marked, opt, seq
from earmark.methodologies.v3.revised import Revised


class RevisedRomanian(Revised, Romanian):
    CURRENCIES = Romanian.CURRENCIES | {"leu": LEU, "mdl": Currency("lei|leu moldovenești|moldovenesc", LEU.cents)}
    SYMBOLS = Romanian.SYMBOLS | {"/": ["pe|din|supra", "împărțit la"], "@": ["arond|at", "a rond"]}
    UNITS = Romanian.UNITS | table(f"""
        °f, ° f = {DEGREE} / {DEGREE} fahrenheit; s = secunde|secundă; ms = milisecunde|milisecundă
        cm^2, cm2 = centimetri|centimetru pătrați|pătrat; kmp = kilometri|kilometru pătrați|pătrat
        mc = metri|metru cubi|cub; cm^3, cm3, cmc = centimetri|centimetru cubi|cub; gr = grame|gram; v = volți|volt
        w = wați|watt; kw = kilowați|kilowatt; mw = megawați|megawatt; kwh = kilowați|kilowatt oră; cp = cai putere
        mb = megabiți|megabaiți|megaocteți|mega; gb = gigabiți|gigabaiți|gigaocteți|giga; hz = herți|hertz
        kcal = kilocalorii|kilocalorie; buc = bucăți|bucată
    """)
    ABBREVIATIONS = Romanian.ABBREVIATIONS | table("""
        jud = județul; bld, b-dul = bulevardul; șos = șoseaua; aprox = aproximativ; cca = circa; pt, ptr = pentru
        dv = dumneavoastră; ș.a. = și altele; ș.a.m.d. = și așa mai departe
    """)
    BESIDE_NUMBERS = table("""
        ian = ianuarie; feb, febr = februarie; mar, mart = martie; apr = aprilie; iun = iunie; iul = iulie; aug = august
        sep, sept = septembrie; oct = octombrie; nov = noiembrie; dec = decembrie; pag, p = pagina; vol = volumul
        cap = capitolul; sec = secolul|secolului; bl = blocul|bloc; sc = scara; et = etajul|etaj
        ap = apartamentul|apartament; tel = telefon; pct = punctul
    """)
    NUMBERED = """
        anexa articolul capitolul categoria clasa etapa faza gradul liga partea secolul secolului semestrul titlul
        trimestrul volumul alexandru carol elisabeta ferdinand mihai napoleon nicolae petru
    """.split()
    ADDRESS_SIGNS = table("/ = slash|bară; - = cratimă|liniuță|minus; _ = underscore; : = două puncte")
    PER = "pe|la|per"
    DURATION = (HOUR, "minute|minut", "secunde|secundă")
    # The ending of an ordinal is often written apart: al 2 lea, a 3 a.
    MARKED_BY_CONTEXT = {r"(?<=\d) (?=lea\b)|(?<=\ba \d+) (?=a\b)": "-"}

    def below_hundred(self, number: int) -> Part:
        tens, units = divmod(number, 10)
        if tens < 2:
            return super().below_hundred(number)
        spelled = alt(RO_TENS[tens], RO_TENS[tens].replace("zeci", " zeci"), "șasezeci" if tens == 6 else None)
        return alt(super().below_hundred(number), seq(spelled, seq(opt("și"), SMALL[units]) if units else None))

    def suffixed(self, number: int, suffix: str) -> Lattice | None:
        if number == 1 and suffix == "ul":
            return self.ordinal(1)
        joined = super().suffixed(number, suffix)
        return joined and alt(joined, seq(self.cardinal(number), suffix))

    def halved(self, whole: int, power: int) -> Part | None:
        half = marked(f"{whole}.5", "și jumătate|jumate")
        return seq(self.cardinal(whole), self.linked(whole), self.THOUSANDS[power], half) if whole else None

    def clock(self, hour: int, minute: int) -> Lattice:
        if hour <= 12 or not minute:
            return super().clock(hour, minute)
        return alt(super().clock(hour, minute), marked(f"{hour}:{minute}", super().clock(hour - 12, minute)))
