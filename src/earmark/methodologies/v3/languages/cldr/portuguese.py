"""Portuguese, of Brazil and of Portugal."""

from earmark.methodologies.v3.language import listed, table
from earmark.methodologies.v3.languages.cldr.notation import currencies, units, words
from earmark.methodologies.v3.languages.cldr.spellout import Corrections
from earmark.methodologies.v3.languages.cldr.tabled import Tabled


class Portuguese(Tabled):
    CORRECTIONS = Corrections(
        variants="""
            um(a) dois|duas três|tres catorze|quatorze cinquenta|cinqüenta dezesseis|dezasseis dezessete|dezassete
            dezenove|dezanove duzent(os,as) trezent(os,as) quatrocent(os,as) quinhent(os,as) seiscent(os,as)
            setecent(os,as) oitocent(os,as) novecent(os,as) septuagésim(o,a)|setuagésim(o,a)
            tricentésim(o,a)|trecentésim(o,a) sexcentésim(o,a)|seiscentésim(o,a) septingentésim(o,a)|setingentésim(o,a)
            noningentésim(o,a)|nongentésim(o,a) octingentésim(o,a)|octigentésim(o,a)
        """,
        respellings=[
            (r"\b(mil(?! milh| bil)|\w+ões|\w+ão) (?!e )", r"\1 e "),
            (r"\be\b", "e?"),
            (r"^mil\b(?! milh)", "um? mil"),
        ],
    )
    SPOKEN_DIGITS = {6: "meia"}
    SUFFIXES = {"°|os?": "o", "as?": "a"}
    NUMBERED = "século séculos séc. capítulo inciso livro título afonso joão paulo pedro".split()
    LINK = "de"
    POINT, RANGE = "vírgula|ponto", "a|à|às|até"
    PARTS = {2: "mei(o,a,os,as)", 3: "terço(s)"}
    PART_ENDINGS = {r"(?<=im|[rnx]t|av|non|eir|und)o$": "o(s)"}
    FRACTION, MIXED = "{above} {part} / {above} {below} avos", "{whole} e {fraction}"
    HALVED = "{whole} {scale} e meio"
    POWERS = table("2 = ao quadrado; 3 = ao cubo; * = elevado a {count} / elevado? à {nth} potência?")
    MONTHS = "janeiro fevereiro março abril maio junho julho agosto setembro outubro novembro dezembro".split()
    DATE, YEAR = "{day} de {month} / {day} do {count}", "de {year}"
    HOURS, HOUR_NAMES = "{count} hora(s)?", {0: "meia noite", 12: "meio dia"}
    CLOCK = table("""
        0 = {h} / {h} em ponto; * = {h} e? {m} minuto(s)?; 15 = {h} e um quarto; 30 = {h} e meia
        late = {left} minuto(s)? para|pra|pras|pro a|as|o? {next} / {next} menos {left}
        45 = um quarto para a|as|o? {next} / {next} menos um quarto; seconds = {h} e? {m} minuto(s)? e? {s} segundo(s)
    """)
    CLOCK_WORD, AFTERNOON = "hora(s)|h|hs|hrs", "da tarde|noite"
    THOUSANDS = ("", "mil", "milhões|milhão", "bilhões|bilhão", "trilhões|trilhão")
    SCALES = words("""
        mil = mil; milhão, milhões = milh(ões,ão); mil milhões = mil milhões; bilhão, bilhões = bilh(ões,ão)
        trilhão, trilhões = trilh(ões,ão); bilião, biliões = bili(ões,ão); mi = milh(ões,ão)|mi; bi = bilh(ões,ão)|bi
    """)
    MONEY_SCALES = words("k = mil; m = milh(ões,ão)")
    CURRENCIES = currencies(
        """
        r$, brl, reais = rea(is,l); €, eur, euro, euros = euro(s); $, dólar, dólares = dólar(es); ¥, jpy = iene(s)
        us$, u$, usd = dólar(es) americano(s)?; £, gbp = libra(s) esterlina(s)? : pence|centavo(s)
        ₹ = rupia(s)|rúpia(s); chf = franco(s) suíço(s)?; kz = kwanza(s); mzn = metica(is,l); ₩ = won(s); ₽ = rublo(s)
        """,
        cents="centavo(s)|cêntimo(s)",
    )
    SYMBOLS = words("""
        & = e; + = mais; - = menos; ± = mais ou menos; % = por cento / porcento; ‰ = por mil; @ = arroba; × = vezes|por
        ° = grau(s); § = parágrafo; # = número|cardinal; / = sobre|barra|por|de; . = ponto; < = menor que; > = maior que
    """) | {"=": ["igual", "igual a", "é igual a"]}
    PER = "por|ao|o|a|à"
    ADDRESS_SIGNS = table("/ = barra; - = hífen|traço; _ = underline|sublinhado; : = dois pontos")
    UNITS = units(
        """
        m = metro(s); g = grama(s); kg = quilo(s); t = tonelada(s); l = litro(s); s, seg = segundo(s); min = minuto(s)
        h, hs, hrs = hora(s); ha = hectare(s); w = watt(s); kwh = quilowatt(s) hora; v = volt(s); hz = hertz
        b = byte(s); gb = giga(s); mb = mega(s); cal = caloria(s); db = decib(éis,el); ft = pé(s); oz = onça(s)
        lb = libra(s); °c, ° c = grau(s) celsius|centígrado(s)?; °f, ° f = grau(s) fahrenheit; x = vezes|por
        mph = milha(s) por hora; km/h, kph = quilômetro(s)|quilómetro(s) por|à? hora
        """,
        prefixes="""
            k = quilo|quilô|quiló|kilo; h = hecto; d = deci|decí; c = centi|centí; m = mili|milí; μ = micro|micrô|micró
            n = nano|nanô|nanó; M = mega; G = giga; T = tera
        """,
        square="{} quadrado(s)",
        cube="{} cúbico(s)",
    )
    ABBREVIATIONS = words("""
        sr = senhor; sra = senhora; srta = senhorita; dr = doutor; dra = doutora; prof = professor(a)
        profa = professora; eng = engenheir(o,a); sta = santa; sto = santo; av = avenida; n°, núm = número; pág = página
        tel = telefone; etc = etcétera|etcetera / et cetera; aprox = aproximadamente; p. ex. = por exemplo
        ltda = limitada; a.c., a. c. = antes de cristo; d.c., d. c. = depois de cristo
    """)
    VARIANTS = listed("okay / ok; email / e mail; por cento / porcento; catorze / quatorze")
    HESITATION = r"ãh*|ã+h*|a+h+n+|e+h+m*|é+h+|h+u*m{2,}|hm"
