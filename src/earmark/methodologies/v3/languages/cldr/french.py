"""French, with the numerals of Belgium and Switzerland."""

from earmark.methodologies.v3.language import listed, table
from earmark.methodologies.v3.languages.cldr.notation import currencies, units, words
from earmark.methodologies.v3.languages.cldr.spellout import Corrections
from earmark.methodologies.v3.languages.cldr.tabled import Tabled


class French(Tabled):
    CORRECTIONS = Corrections(
        variants="""
            zéro|zero un(e) vingt(s) cent(s) mille|mil million(s) milliard(s) huitante|octante
            deuxième(s)|second(,e,s,es)
        """,
        respellings=[(r"\b(cent|mille|vingt(?<=quatre vingt)) (?:et )?(?=un|onzième)", r"\1 et? ")],
    )
    SUFFIXES = {
        "ers?": "ers?",
        "i?[eè]?res?": "res?",
        "n?de?s?": "nde?s?",
        "(?:e|è|i?[eè]me|°)s?": "mes?|nde?s?|i[eè]re?s?",
    }
    CENTURIES = {"{}e": "{}", "{}ème": "{}", "{}e siècle": "{} siècle", "{}ème siècle": "{} siècle"}
    NUMBERED = "acte chapitre livre partie titre tome charles henri louis".split()
    LINK = "de|d"
    POINT, RANGE = "virgule|point", "à|au"
    REPEATS = {2: "double", 3: "triple"}
    PARTS = {2: "demi(,e,s,es)", 3: "tiers", 4: "quart(s)"}
    PART_ENDINGS = {"ième$": "ième(s)"}
    MIXED = "{whole} et? {fraction}"
    HALVED = "{whole} {scale} et demi"
    POWERS = table("2 = au carré; 3 = au cube; * = puissance|exposant {count} / à la puissance {count}")
    MONTHS = """
        janvier février|fevrier mars avril mai juin juillet août|aout septembre octobre novembre décembre|decembre
    """.split()
    HOURS, HOUR_NAMES = "{count} heure(s)", {0: "minuit", 12: "midi"}
    CLOCK = table("""
        0 = {h}; * = {h} et? {m} minute(s)?; late = {next} moins {left}; 15 = {h} et|un quart; 30 = {h} et demi(e)
        45 = {next} moins le|un? quart / {h} et? trois quarts; seconds = {h} {m} minute(s)? et? {s} seconde(s)
    """)
    CLOCK_WORD, AFTERNOON = "heure(s)|h", "du soir / de l'après midi"
    THOUSANDS = ("", "mille", "millions|million", "milliards|milliard", "billions|billion")
    SCALES = words("""
        mille = mille; million, millions = million(s); milliard, milliards = milliard(s); mio = million(s)|mio
        md, mds, mrd = milliard(s)
    """)
    MONEY_SCALES = words("k = mille; m = million(s)")
    CURRENCIES = currencies(
        """
        €, eur, euro, euros = euro(s); $ = dollar(s); dollar, dollars = dollar(s); ¥, jpy = yen(s); ₹ = roupie(s)
        us$, $us, $ us, usd = dollar(s) américain(s)|us?; ca$, $ ca, cad = dollar(s) canadien(s)?; ₩ = won(s)
        £, gbp = livre(s) sterling? : pence|penny; chf = franc(s) suisse(s)?; fr., franc, francs = franc(s)
        fcfa = franc(s) cfa?; ₽ = rouble(s)
        """,
        cents="centime(s)|cent(s)|sou(s)",
    )
    SYMBOLS = words("""
        & = et; + = plus; - = moins; ± = plus ou moins; % = pour cent(s) / pourcent(s); ‰ = pour mille; × = fois|par|sur
        @ = arobase|at; ° = degré(s); § = paragraphe; # = numéro|dièse; / = sur|slash; . = point
        < = inférieur(e) à / moins de; > = supérieur(e) à / plus de
    """) | {"=": ["égal|égale|égalent", "est égal à"]}
    PER = "par|le|la"
    ADDRESS_SIGNS = table("/ = slash; - = tiret; _ = underscore / tiret bas; : = deux points")
    UNITS = units(
        """
        m = mètre(s); g = gramme(s); kg = kilo(s); t = tonne(s); l = litre(s); s, sec = seconde(s); min, mn = minute(s)
        h = heure(s); ha = hectare(s); w = watt(s); wh = wattheure(s); kwh = kilowatt(s) heure(s); v = volt(s)
        hz = hertz; o = octet(s); go = giga(s); mo = méga(s); cal = calorie(s); db = décibel(s); ft = pied(s)
        mi = mile(s); lb = livre(s); °c, ° c = degré(s) celsius?; °f, ° f = degré(s) fahrenheit; x = fois
        mph = mile(s) par heure / mile(s) à l'heure; km/h = kilomètre(s) par? heure / kilomètre(s) à l'heure
        k€ = mille euros; m€ = million(s) de|d euros; md€, mds€ = milliard(s) de|d euros; m$ = million(s) de dollars
        """,
        prefixes="""
            k = kilo; h = hecto; d = déci; c = centi; m = milli; μ = micro; n = nano
            M = méga; G = giga; T = téra
        """,
        square="{} carré(s)",
        cube="{} cube(s)",
    )
    ABBREVIATIONS = words("""
        m = monsieur; mr = monsieur|mister; mme = madame; mmes = mesdames; mlle = mademoiselle; dr = docteur(e)
        pr = professeur(e); st = saint; ste = sainte; n° = numéro; etc = etcetera / et cetera|cætera|caetera
        bd = boulevard; av = avenue; env = environ; tél = téléphone; svp, s.v.p. = s'il vous plaît|plait
        rdv = rendez vous; ier = premier; ire, ière = première; av. j.-c. = avant jésus christ
        apr. j.-c. = après jésus christ
    """)
    VARIANTS = listed("okay / ok; email / e mail; pour cent / pourcent; clé / clef")
    HESITATION = r"h?e+u+h+m*|he+u+|h+u*m+"
