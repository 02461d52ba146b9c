"""German. Its ß is written ss here, as the rule `letters` writes it. Numerals are read without that rule too."""

from earmark.methodologies.v3.language import listed, table
from earmark.methodologies.v3.languages.cldr.notation import currencies, units, words
from earmark.methodologies.v3.languages.cldr.spellout import Corrections
from earmark.methodologies.v3.languages.cldr.tabled import Tabled


class German(Tabled):
    CORRECTIONS = Corrections(
        variants="""
            ein(s,,e,en,em,er,es) zwei|zwo zwei(te,ter,ten,tem,tes)|zwo(te,ter,ten,tem,tes) million(en) milliarde(n)
            sieb(te,ter,ten,tem,tes)|sieben(te,ter,ten,tem,tes) billion(en)
            dreissig|dreißig dreissigs(te,ter,ten,tem,tes)|dreißigs(te,ter,ten,tem,tes)
        """,
        respellings=[
            (r"\bein(?= (?:hundert|tausend))", "ein?"),
            (r"\b(hundert|tausend|million(?:en)?|milliarden?) (?!hundert|tausend|mill)", r"\1 und? "),
        ],
    )
    # "Zwischen ein und zwanzig" is a range, and never 21.
    UNJOINED = {"zwischen": "und"}
    SUFFIXES = {rf"s?t{ending}": f"t{ending}" for ending in ("e", "er", "en", "em", "es")}
    COMPOUND = r"er|\p{L}{3,}"
    DOTTED_ORDINALS = True
    MARKED_BY_CONTEXT = Tabled.MARKED_BY_CONTEXT | {r"x(?<=\dx)\b(?! ?\d)": "mal", r"str(?<=\p{L}str)\b": "strasse"}
    REGNAL = "der|die|dem|den|des? {nth} / {count}"
    POINT, RANGE = "komma|punkt", "bis|zu"
    REPEATS = {2: "doppel|zweimal", 3: "dreimal"}
    PARTS = {2: "halb(,e,er,es,en,em)"}
    PART_ENDINGS = {"te$": "tel(n)"}
    MIXED = "{whole} und? {fraction} / {if_one_and_a_half} anderthalb"
    POWERS = table("2 = zum? quadrat; * = hoch {count}")
    MONTHS = """
        januar|jänner februar|feber märz|mrz april mai juni|juno juli|julei august september oktober november dezember
    """.split()
    DAY, DATE = "{nth} / {count}", "{day} {month} / {day} {nth}"
    HOURS, HOUR_NAMES = "{count}", {0: "mitternacht", 12: "mittag"}
    CLOCK = table("""
        0 = {h} uhr?; * = {h} uhr? {m} / {h} uhr und? {m} minute(n) / {m} minute(n)? nach {h}
        late = {left} minute(n)? vor {next}; 15 = viertel nach|über {h} / viertel {next}; 30 = halb {next}
        45 = viertel vor {next} / dreiviertel {next}; 20 = zehn vor halb {next}; 25 = fünf vor halb {next}
        35 = fünf nach halb {next}; 40 = zehn nach halb {next}
        seconds = {h} uhr|stunde(n) {m} minute(n)? und? {s} sekunde(n)
    """)
    CLOCK_WORD, AFTERNOON = "uhr|h", "nachmittags|abends|nachts / am nachmittag|abend"
    THOUSANDS = ("", "tausend", "millionen|million", "milliarden|milliarde", "billionen|billion")
    SCALES = words("""
        tausend, tsd., tsd = tausend; million, millionen, mio., mio, mill. = million(en,)|mio
        billion, billionen = billion(en,); milliarde, milliarden, mrd., mrd = milliarde(n,)|mrd
        billiarde, billiarden = billiarde(n,)
    """)
    CURRENCIES = currencies(
        """
        €, eur, euro = euro(s) : cent(s)|eurocent; $, us$, usd = us? dollar(s); dollar = dollar(s); ¥, jpy = yen
        £, gbp = britische(s,n,)? pfund : pence|penny; chf, fr. = schweizer? franken : rappen
        franken = franken : rappen; dm = d? mark : pfennig(e); ₽ = rubel : kopeke(n); ₹ = rupie(n); ₩ = won; ₺ = lira
        """,
        cents="cent(s)",
    )
    SYMBOLS = words("""
        & = und; + = plus; - = minus; ± = plusminus / plus minus; % = prozent; ‰ = promille; @ = at|ät; × = mal
        ° = grad; § = paragraf(en)|paragraph(en); # = nummer|raute; / = durch|von|schrägstrich|strich; . = punkt
        < = kleiner|weniger als; > = grösser|mehr als
    """) | {"=": ["gleich", "ist", "ist gleich"]}
    PER = "pro|je|per|im"
    ADDRESS_SIGNS = table("/ = schrägstrich|slash; - = bindestrich|minus|strich; _ = unterstrich; : = doppelpunkt")
    UNITS = units(
        """
        m = meter(n); g = gramm; kg = kilo; t = tonne(n); l = liter(n); s, sek = sekunde(n); min = minute(n)
        h = stunde(n)|uhr; std = stunde(n); ha = hektar; w = watt; wh = wattstunde(n); v = volt; hz = hertz; b = byte(s)
        cal = kalorie(n); db = dezibel; ps = pferdestärke(n) / p s; ft = fuss; mi = meile(n); oz = unze(n); lb = pfund
        °c, ° c = grad celsius?; °f, ° f = grad fahrenheit; qm = quadratmeter(n); ct = cent; x = mal
        km/h, kmh = kilometer(n) pro stunde / kilometer(n) in der stunde / stundenkilometer(n) / kmh / k m h
        mph = meile(n) pro stunde
        """,
        prefixes="""
            k = kilo; h = hekto; d = dezi; c = zenti; m = milli; μ = mikro; n = nano
            M = mega; G = giga; T = tera
        """,
        square="quadrat{} / quadrat {}",
        cube="kubik{} / kubik {}",
    )
    ABBREVIATIONS = words("""
        z.b., z. b. = zum beispiel; d.h., d. h. = das heisst; u.a., u. a. = unter anderem / und andere; ca = circa|zirka
        z.t., z. t. = zum teil; usw = und so weiter; etc = etcetera / et cetera; bzw = beziehungsweise; nr = nummer
        ggf = gegebenenfalls; evtl = eventuell; inkl = inklusive; zzgl = zuzüglich; bspw = beispielsweise; fr = frau
        dr = doktor; prof = professor(in); hr, hrn = herr(n); st = sankt; str = strasse; tel = telefon; abs = absatz
        mio = million(en); mrd = milliarde(n); mwst = mehrwertsteuer; jh = jahrhundert(s); vgl = vergleiche
        v. chr. = vor christus; n. chr. = nach christus
    """)
    VARIANTS = listed("okay / ok; email / e mail; circa / zirka")
    HESITATION = r"ä+h+m*|ä+m+|ö+h+m*|e+h+m+|u+h+m+|h+m+"
