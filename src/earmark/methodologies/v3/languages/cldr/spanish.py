"""Spanish, of Spain and of the Americas."""

from earmark.methodologies.v3.language import listed, table
from earmark.methodologies.v3.languages.cldr.notation import currencies, units, words
from earmark.methodologies.v3.languages.cldr.spellout import Corrections
from earmark.methodologies.v3.languages.cldr.tabled import Tabled


class Spanish(Tabled):
    CORRECTIONS = Corrections(
        variants="""
            un(o,,a) veintiun(o,a,)|veintiún cient(os,as) quinient(os,as) dieciséis|dieciseis veintidós|veintidos
            veintitrés|veintitres veintiséis|veintiseis millón|millon primer(o,a,os,as,) tercer(o,a,os,as,)
            décim(o,a,os,as)|decimo undécim(o,a,os,as) duodécim(o,a,os,as) vigésim(o,a,os,as)|vigesimo
            trigésim(o,a,os,as)|trigesimo séptim(o,a,os,as)|sétim(o,a) octav(o,a,os,as)|ctav(o,a)
            noven(o,a,os,as)|non(o,a) octingentésim(o,a,os,as)|octingésim(o,a,os,as)
        """,
        respellings=[
            (r"(?<=\w)(?=cient[oa]s)", " "),
            (r"\bdecimo?(?=(?:pri|seg|ter|cua|qui|sex|sép|oct|nov))", "décimo "),
        ],
    )
    SUFFIXES = {"°|[rdtmvn]?os?|e?ro?": "os?|er", "(?:e?r|[dtmvn])?as?": "as?"}
    NUMBERED = "siglo siglos s. capítulo libro título tomo alfonso carlos felipe fernando pablo".split()
    COMMA_MAY_GROUP = True
    MARKED_BY_CONTEXT = Tabled.MARKED_BY_CONTEXT | {r"(?<=\$ ?[1-9]\d{0,2}),(?=\d{3}(?![.,]?\d| mil))": "."}
    LINK = "de"
    POINT, RANGE = "coma|punto|con", "a|al"
    REPEATS = {2: "doble", 3: "triple"}
    PARTS = {2: "medi(o,a,os,as)", 3: "tercio(s) / tercera(s)"}
    PART_ENDINGS = {r"(?<=im|rt|quint|xt|av|ven)([oa])$": r"\1(s)", r"(?<=\w\w)[ao]?$": "av(o,os,a,as)"}
    FRACTION, MIXED = "{above} {part} parte(s)? / {above} sobre {below}", "{whole} y|con? {fraction}"
    HALVED = "{whole} {scale} y medio / {if_one} {scale} y medio"
    POWERS = table("2 = al cuadrado; 3 = al cubo; * = elevado a la? {count} / a la {count} / a la {nth} potencia?")
    MONTHS = """
        enero febrero marzo abril mayo junio julio agosto septiembre|setiembre octubre noviembre diciembre
    """.split()
    DATE, YEAR = "{day} de {month} / {day} del {count}", "de|del {year}"
    HOURS, HOUR_NAMES = "{count} hora(s)?", {0: "medianoche", 12: "mediodía"}
    CLOCK = table("""
        0 = {h} / {h} en punto; * = {h} y|con? {m} minuto(s)?; late = {next} menos {left} / {left} para la(s) {next}
        15 = {h} y cuarto; 30 = {h} y media
        45 = {next} menos cuarto / un? cuarto para la(s) {next} / {h} y tres cuartos
        seconds = {h} y|con? {m} minuto(s)? y|con? {s} segundo(s)
    """)
    CLOCK_WORD, AFTERNOON = "hora(s)|h|hs|hrs", "de la tarde|noche"
    THOUSANDS = ("", "mil", "millones|millón", "mil millones", "billones|billón")
    SCALES = words("""
        mil = mil; millón, millones, mill. = millones|millón; mil millones = mil millones
        billón, billones = billones|billón; trillón, trillones = trillones|trillón
    """)
    MONEY_SCALES = words("k = mil; m = millones|millón")
    CURRENCIES = currencies(
        """
        €, eur, euro, euros = euro(s); $ = dólar(es)|peso(s); dólar, dólares = dólar(es); peso, pesos = peso(s)
        us$, u$s, usd = dólar(es) estadounidense(s)|americano(s)?; £, gbp = libra(s) esterlina(s)? : penique(s)
        ¥, jpy = yen(es); cny = yuan(es); ₩, krw = won(es); ₹, inr, rs = rupia(s); ₽ = rublo(s)
        ₧, pts, ptas = peseta(s); fr = franco(s); chf = franco(s) suizo(s)?; r$, brl = real(es)
        mxn, mx$ = peso(s) mexicano(s)?; ars = peso(s) argentino(s)?; cop = peso(s) colombiano(s)?
        clp = peso(s) chileno(s)?; uyu = peso(s) uruguayo(s)?; dop, rd$ = peso(s) dominicano(s)?; soles = sol(es)
        bs = bolívar(es)|boliviano(s); ₲, pyg = guaraní(es); ₡, crc = colón|colones costarricense(s)?
        nio, c$ = córdoba(s) nicaragüense(s)?; gtq = quetzal(es); hnl = lempira(s)
        """,
        cents="centavo(s)|céntimo(s)",
    )
    SYMBOLS = words("""
        & = y|con; + = más; - = menos; ± = más o? menos; % = por ciento|cien / porciento; ‰ = por mil; @ = arroba
        × = por; ° = grado(s); § = sección|párrafo; # = número|numeral|almohadilla; / = sobre|entre|barra|de; . = punto
        < = menor que; > = mayor que
    """) | {"=": ["igual", "igual a", "es igual a"]}
    PER = "por|al|el|la"
    ADDRESS_SIGNS = table("/ = barra|diagonal; - = guion|guión; _ = guion|guión bajo; : = dos puntos")
    UNITS = units(
        """
        m = metro(s); g, gr = gramo(s); kg = kilo(s); t = tonelada(s); l = litro(s); s, seg = segundo(s)
        min = minuto(s); h, hs, hrs = hora(s); ha = hectárea(s); w = vatio(s); v = voltio(s)
        kwh = kilovatio(s) por? hora; mwh = megavatio(s) por? hora; hz = hercio(s); b = byte(s); gb = giga(s)
        mb = mega(s); cal = caloría(s); db = decibelio(s); ft = pie(s); oz = onza(s); lb = libra(s)
        °c, ° c = grado(s) centígrado(s)|celsius?; °f, ° f = grado(s) fahrenheit|farenheit; x = por|veces
        km/h, kph = kilómetro(s) por? hora / kilómetro(s) a la hora; mph = milla(s) por hora
        m€ = millones|millón de euros
        """,
        prefixes="""
            k = kilo|kiló; h = hecto; d = deci|decí; c = centi|centí; m = mili|milí; μ = micro|micró; n = nano|nanó
            M = mega; G = giga; T = tera
        """,
        square="{} cuadrado(s)",
        cube="{} cúbico(s)",
    )
    ABBREVIATIONS = words("""
        sr = señor; sra = señora; srta = señorita; sres = señores; dr = doctor; dra = doctora; dña = doña
        ud, vd = usted; uds, vds = ustedes; lic = licenciad(o,a); ing = ingenier(o,a); prof = profesor(a); sta = santa
        av, avda = avenida; n°, núm, nro = número; pág = página; tel = teléfono; ext = extensión; etc = etcétera
        aprox = aproximadamente; p. ej. = por ejemplo; ee. uu., ee.uu., eeuu = estados unidos
        a.c., a. c. = antes de cristo; d.c., d. c. = después de cristo
        a.m., a. m., am = a eme|m / de la mañana|madrugada; p.m., p. m., pm = pe|p eme|m / de la tarde|noche
    """)
    VARIANTS = listed("okay / ok; email / e mail; por ciento / porciento")
    HESITATION = r"e+h+m*|e+m+|h?m{3,}|hm+"
