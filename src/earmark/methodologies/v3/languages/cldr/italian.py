"""Italian."""

from earmark.methodologies.v3.language import listed, table
from earmark.methodologies.v3.languages.cldr.notation import currencies, units, words
from earmark.methodologies.v3.languages.cldr.spellout import Corrections
from earmark.methodologies.v3.languages.cldr.tabled import Tabled


class Italian(Tabled):
    # A word for ten or a hundred loses its last vowel before "uno" and "otto".
    CORRECTIONS = Corrections(
        variants="""
            un(o,a,) tre|tré|trè vent(i,) trent(a,) quarant(a,) cinquant(a,) sessant(a,) settant(a,) ottant(a,)
            novant(a,) cent(o,)
        """,
        respellings=[(r"\b(cento|mille|mila|mili\w+) (?!mil)", r"\1 e? ")],
    )
    # The library gets the ordinals of thousands wrong.
    ORDINAL_ENDINGS = {"tr[eéè]$": "treesim(o,a,i,e)", "sei$": "seiesim(o,a,i,e)", "mila$": "millesim(o,a,i,e)"} | {
        "[aeio]$": "esim(o,a,i,e)"
    }
    SUFFIXES = {"°|o|esimo|mo": "o", "a|esima|ma": "a", "esimi": "i", "esime": "e"}
    COMPOUND = "enn[ei]"
    CENTURIES = {"{} secolo": "{} secolo"}
    NUMBERED = "secolo atto canto capitolo libro titolo carlo paolo pio umberto".split()
    LINK = "di|d"
    POINT, RANGE = "virgola|punto", "a|al|alle"
    REPEATS = {2: "doppio", 3: "triplo"}
    PARTS = {2: "mezz(o,a,i,e)"}
    PART_ENDINGS = {r"(?<=im|rz|rt|quint|st|av|non)o$": "(o,i)"}
    MIXED = "{whole} e {fraction}"
    HALVED = "{whole} {scale} e mezzo"
    POWERS = table("2 = al quadrato; 3 = al cubo; * = elevato a {count} / elevato? alla {nth} potenza?")
    MONTHS = "gennaio febbraio marzo aprile maggio giugno luglio agosto settembre ottobre novembre dicembre".split()
    DATE, YEAR = "{day} {month} / {day} {count}", "del? {year}"
    HOURS, HOUR_NAMES = "{count}", {0: "mezzanotte", 12: "mezzogiorno"}
    CLOCK = table("""
        0 = {h} / {h} in punto; * = {h} e? {m} minut(i,o)?; late = {next} meno {left}; 15 = {h} e un quarto
        30 = {h} e mezz(a,o); 45 = {next} meno un quarto / {h} e tre quarti
        seconds = {h} or(e,a)? e? {m} minut(i,o)? e? {s} second(i,o)
    """)
    CLOCK_WORD, AFTERNOON = "h", "del|di pomeriggio / di sera"
    THOUSANDS = ("", "mila", "milioni|milione", "miliardi|miliardo", "bilioni|bilione")
    SCALES = words("""
        mila = mila; milione, milioni = milion(i,e); miliardo, miliardi = miliard(i,o); mln = milion(i,e)|mln
        mld = miliard(i,o)|mld
    """)
    MONEY_SCALES = words("k = mila")
    CURRENCIES = currencies(
        """
        €, eur, euro = euro; $, dollaro, dollari = dollar(i,o); us$, usd = dollar(i,o) american(i,o)|statunitens(i,e)?
        £, gbp = sterlin(e,a) : pence|penny; ¥, jpy = yen; chf = franc(hi,o) svizzer(i,o)?; ₤ = lir(e,a); ₹ = rupi(e,a)
        ₩ = won; ₽ = rubl(i,o)
        """,
        cents="centesim(i,o)|cent",
    )
    SYMBOLS = words("""
        & = e; + = più; - = meno; ± = più o meno; % = per cento / percento; ‰ = per mille; @ = chiocciola; × = per
        ° = grad(i,o); § = paragrafo; # = numero|cancelletto; / = su|barra|fratto; . = punto; < = minore di
        > = maggiore di
    """) | {"=": ["uguale", "uguale a", "è uguale a"]}
    PER = "al|per|a|all|l"
    ADDRESS_SIGNS = table("/ = barra|slash; - = trattino; _ = underscore / trattino basso; : = due punti")
    UNITS = units(
        """
        m = metr(i,o); g, gr = gramm(i,o); kg = chil(i,o); t = tonnellat(e,a); l = litr(i,o); s, sec = second(i,o)
        min = minut(i,o); h = or(e,a); ha = ettar(i,o); w = watt; wh = wattora; v = volt; hz = hertz; b = byte
        gb = giga; mb = mega; cal = calori(e,a); db = decibel; ft = pied(i,e); oz = onc(e,ia); lb = libbr(e,a)
        x = per|volte; °c, ° c = grad(i,o) centigrad(i,o)|celsius?; °f, ° f = grad(i,o) fahrenheit
        mq = metr(i,o) quadr(i,o,ati,ato); km/h = chilometr(i,o) orari|all'ora|l'ora / chilometr(i,o) per ora
        mph = migli(a,o) orarie|all'ora / migli(a,o) per ora
        """,
        prefixes="""
            k = chilo|kilo; h = etto; d = deci; c = centi; m = milli; μ = micro; n = nano
            M = mega; G = giga; T = tera
        """,
        square="{} quadr(ati,ato,i,o)",
        cube="{} cub(i,o,ici,ico)",
    )
    ABBREVIATIONS = words("""
        sig = signor(e); sig.ra = signora; sig.na = signorina; dott, dr = dottor(e); dott.ssa = dottoressa
        ing = ingegner(e); prof = professor(e); prof.ssa = professoressa; avv = avvocato; n°, nr, num = numero
        pag = pagina; tel = telefono; art = articolo; ecc, etc = eccetera; ad es., per es. = ad|per esempio
        a.c., a. c. = avanti cristo; d.c., d. c. = dopo cristo
    """)
    VARIANTS = listed("okay / ok; email / e mail; per cento / percento")
    HESITATION = r"e+h+m+|u+h+m+|m{3,}|h+m+|mh+"
