"""The rule `languages` of v3.1: German, French, Spanish, Portuguese and Italian, and cardinals in CLDR's others."""

import gzip
import json
import random
from itertools import combinations

import pytest
from num2words import num2words
from unicode_rbnf import RbnfEngine

from earmark.methodologies import load, resolve
from earmark.methodologies.v3.languages import LANGUAGES, cldr
from earmark.methodologies.v3.languages.cldr.spellout import Spellout

WITHOUT_THE_RULE = resolve("v3.1").without("languages")
FIVE = list(cldr.TABLED)
OTHERS = sorted({locale.partition("_")[0] for locale in RbnfEngine.get_supported_languages()} - {*FIVE, *LANGUAGES})

# Each line is a text, then `=` and the same speech or `≠` and other speech. The labels are a model's.
CASES = {
    "de": """
        21 = einundzwanzig = ein und zwanzig ≠ zwölf ≠ zwanzig ≠ ein zwanzig
        13 = dreizehn ≠ drei zehn ≠ 3 10 ≠ dreißig
        dreizehn ≠ drei zehn ≠ 3 10
        zwei ≠ zwo
        2 = zwei = zwo ≠ zweite
        132 = hundertzweiunddreißig = einhundert zweiunddreissig = hundertundzweiunddreißig ≠ hundertdreiundzwanzig
        1 Hund = ein Hund = einen Hund ≠ kein Hund
        1984 = neunzehnhundertvierundachtzig = tausendneunhundertvierundachtzig = neunzehn vierundachtzig
        2.500.000 = 2,5 Millionen = 2,5 Mio. = zwei Millionen fünfhunderttausend = 2 Millionen 500.000 ≠ 25 Millionen
        1,5 = eins Komma fünf = anderthalb = eineinhalb = 1.5 ≠ 15 ≠ 1,05
        1.000 = tausend = 1000 = 1'000 = 1,000 ≠ 1
        1,000 ≠ 1 ≠ eins
        zwischen 21 ≠ zwischen ein und zwanzig
        am 3. Mai = am dritten Mai = am 03. Mai = am 3ten Mai ≠ am 3. März ≠ am vierten Mai
        Es waren 3. = es waren drei
        vom 3.-5. Okt. = vom dritten bis fünften Oktober
        24.12.2021 = vierundzwanzigster Dezember zweitausendeinundzwanzig = 24. Dezember 2021 = 24. 12. 2021
        am 1.4. = am ersten April = am ersten vierten ≠ am 4.1.
        Ludwig XIV. = Ludwig der Vierzehnte ≠ Ludwig der Sechzehnte
        die 80er = die Achtziger ≠ die Siebziger
        ein 20-jähriger = ein zwanzigjähriger ≠ ein zwölfjähriger
        3/4 = drei Viertel = dreiviertel ≠ ein Viertel ≠ 4/3
        14:30 Uhr = vierzehn Uhr dreißig = halb drei = 14.30 Uhr = 14 Uhr 30 ≠ halb zwei ≠ 2:30 Uhr
        7:25 = fünf vor halb acht ≠ fünf nach halb acht
        24:00 = Mitternacht ≠ Mittag ≠ 12:00
        24.00 ≠ Mittag
        10:00-11:30 Uhr = zehn bis elf Uhr dreißig
        3,50 € = drei Euro fünfzig = 3 Euro 50 = 3,50 Euro = EUR 3,50 ≠ drei Dollar fünfzig ≠ 3,15 € ≠ 350 €
        5,- € = fünf Euro
        -5 °C = minus fünf Grad = minus fünf Grad Celsius ≠ fünf Grad ≠ -5 °F
        50 km/h = fünfzig Kilometer pro Stunde = fünfzig Stundenkilometer ≠ fünfzig Kilometer
        12 €/m² = zwölf Euro pro Quadratmeter ≠ zwölf Euro pro Meter
        19 % = neunzehn Prozent ≠ neunzehn Promille ≠ neunzehn
        030 22 45 67 = null drei null zwoundzwanzig fünfundvierzig siebenundsechzig
        z. B. Dr. Roth = zum Beispiel Doktor Roth = z.B. Dr. Roth = zB Dr. Roth
        äh ich ähm komme = ich komme
        schon ≠ schön
        er kommt um eins ≠ er kommt eins
    """,
    "fr": """
        71 = soixante et onze = soixante-et-onze = septante et un ≠ soixante et un ≠ 60 11
        80 = quatre-vingts = quatre-vingt = huitante = octante ≠ 4 20 ≠ vingt-quatre
        95 = quatre-vingt-quinze = nonante-cinq ≠ quatre-vingt-cinq
        1 001 nuits = mille et une nuits = mille une nuits
        le 1er mai = le premier mai = le 1 mai ≠ le 2 mai ≠ le 1er mars
        la 1re = la première = la 1ère ≠ la premier
        le 2e = le deuxième = le second = le 2ème ≠ le deux ≠ le douzième
        XIXe siècle = dix-neuvième siècle = 19e siècle = XIXᵉ siècle ≠ dix-huitième siècle ≠ XXe siècle
        VIe siècle = sixième siècle
        la vie ≠ la sixième
        Louis XIV = Louis quatorze ≠ Louis XV
        François Ier = François premier
        2 000 000 € = deux millions d'euros = 2 millions d’euros = 2 M€ ≠ deux milliards d'euros
        2 millions de gens ≠ 2 millions gens
        1,5 million = un million et demi = 1 500 000 ≠ un million
        plus d'1 heure = plus d'une heure
        3,50 € = trois euros cinquante = 3€50 = trois euros et cinquante centimes ≠ trois euros quinze
        3,204 = trois virgule deux cent quatre ≠ trois virgule vingt-quatre
        3,05 = trois virgule zéro cinq ≠ trois virgule cinq
        2/3 = deux tiers ≠ deux troisièmes ≠ deux quarts
        8 h 30 = huit heures trente = huit heures et demie = 8h30 = 8:30 = 8 heures 30 ≠ huit heures et quart ≠ 20 h 30
        20h45 = neuf heures moins le quart = neuf heures moins le quart du soir ≠ huit heures moins le quart
        20h45 ≠ neuf heures moins le quart du matin
        12 h = midi = douze heures ≠ minuit ≠ douze
        14h-16h30 = quatorze heures à seize heures trente
        14/07/1789 = quatorze juillet mille sept cent quatre-vingt-neuf = 14 juil. 1789 ≠ 14 juin 1789
        sept ≠ septembre
        06 12 34 56 78 = zéro six douze trente-quatre cinquante-six soixante-dix-huit ≠ 06 12 34 56 79
        90 km/h = quatre-vingt-dix kilomètres heure = quatre-vingt-dix kilomètres à l'heure
        15 % = quinze pour cent = quinze pourcent ≠ quinze pour mille
        M. Roy et Mme Roy = monsieur Roy et madame Roy
        n° 5 = numéro cinq
        euh je viens = je viens
        il a ≠ il à
    """,
    "es": """
        21 = veintiuno = veintiún = veintiuna ≠ veinte ≠ 20 1
        200 = doscientos = doscientas ≠ dos ≠ 2 100
        2 300 000 000 = dos mil trescientos millones = 2300 millones ≠ dos billones trescientos millones
        1,500 = mil quinientos = uno coma cinco ≠ quince
        500.000 = medio millón
        1,5 millones de casas = millón y medio de casas ≠ 1,5 millones casas
        1,000 = mil = 1000 ≠ 1 ≠ uno
        $1,250 = mil doscientos cincuenta pesos ≠ $1.25
        3.º = tercero = tercer = 3º = 3er ≠ tercera ≠ tres
        1.ª = primera = 1ª = 1ra ≠ primero ≠ 1.º
        18.º = decimoctavo = décimo octavo
        siglo XX = siglo veinte = siglo 20 = siglo xx ≠ siglo XIX
        Carlos V = Carlos quinto
        siglo V = siglo quinto
        lo vi ≠ lo seis
        1 de mayo = primero de mayo = uno de mayo ≠ 1 de marzo
        1 de cada diez ≠ primero de cada diez
        12/10/1492 = doce de octubre de mil cuatrocientos noventa y dos = 12 de oct. de 1492 ≠ 10/12/1492
        2/5 = dos quintos = dos quintas partes ≠ dos sextos
        1/2 = medio = un medio ≠ un segundo
        14:30 = dos y media = dos y media de la tarde = 2:30 p. m. = catorce treinta ≠ 2:30 ≠ 2:30 a. m.
        9:00 de la mañana ≠ 9:00 ≠ 9:00 de la noche
        9:40 h = diez menos veinte = nueve cuarenta horas ≠ nueve menos veinte
        12,50 € = doce euros con cincuenta = doce euros y cincuenta céntimos ≠ doce dólares con cincuenta
        US$ 3 millones = tres millones de dólares ≠ tres millones de euros
        25 m² = veinticinco metros cuadrados ≠ veinticinco metros cúbicos
        el Sr. Paz, de EE. UU. = el señor Paz de Estados Unidos ≠ la señora Paz de Estados Unidos
        eh vamos = vamos
        sí ≠ si
        año ≠ ano
    """,
    "pt": """
        16 = dezesseis = dezasseis ≠ dezessete ≠ 10 6
        14 = catorze = quatorze
        202 = duzentas e duas = duzentos e dois ≠ duzentos e doze
        3.000.000.000 = três bilhões = três mil milhões = 3 bi ≠ três milhões
        40 mil = 40.000 = quarenta mil ≠ 40
        21ª = vigésima primeira = 21.ª ≠ vigésimo primeiro
        século XIX = século dezenove = século dezanove ≠ século XX
        1º de maio = primeiro de maio = 1 de maio
        07/09/1822 = sete de setembro de mil oitocentos e vinte e dois ≠ 7 de outubro de 1822
        5 dez ≠ 5 dezenas
        3/11 = três onze avos ≠ três doze avos
        R$ 1,50 = um real e cinquenta centavos = 1,50 reais ≠ um euro e cinquenta centavos
        12h30 = meio-dia e meia = doze e trinta = 12:30 ≠ meia-noite e meia
        7:45 = quinze para as oito = oito menos um quarto ≠ quinze para as sete
        3266-1606 = três dois meia meia um meia zero meia
        6 ≠ meia
        10% = dez por cento
        a Sra. e o Dr. = a senhora e o doutor
        é ≠ e
        avó ≠ avô
    """,
    "it": """
        21 = ventuno = ventun = venti uno ≠ venti ≠ 20 1
        23 = ventitré = ventitre = venti tre ≠ trentadue
        13 = tredici ≠ tre dieci
        108 = centootto = centotto = cento otto ≠ centottanta
        180 = centottanta = cento ottanta = centoottanta
        1984 = millenovecentottantaquattro = mille novecento ottantaquattro = millenovecentoottantaquattro
        2024 = duemilaventiquattro = duemila ventiquattro = duemila e ventiquattro ≠ duemilaquattordici
        10.000 = diecimila = 10mila = 10 mila = dieci mila ≠ mille ≠ 10
        1.200.000 = un milione e duecentomila = un milione duecentomila = 1,2 milioni ≠ 12 milioni
        20 anni = vent'anni = venti anni ≠ trent'anni
        1 ora = un'ora ≠ due ore
        l'8% = l'otto per cento = l'otto percento ≠ l'ottanta per cento
        dell'11 settembre = dell'undici settembre ≠ dell'undici dicembre
        1° = primo = 1º ≠ prima ≠ uno
        2ª = seconda ≠ secondo
        23° = ventitreesimo = ventitré gradi ≠ ventiduesimo
        26ª = ventiseiesima
        100° = centesimo
        2000° = duemillesimo
        un 20enne = un ventenne ≠ un trentenne
        XX secolo = ventesimo secolo = 20° secolo ≠ XIX secolo
        V secolo = quinto secolo
        Giovanni XXIII = Giovanni ventitreesimo
        vi vedo ≠ sei vedo
        3,14 = tre virgola quattordici = tre virgola uno quattro ≠ tre virgola quaranta ≠ 314
        0,05 = zero virgola zero cinque ≠ zero virgola cinque
        -7 = meno sette ≠ sette
        1/2 = mezzo = un mezzo ≠ un secondo
        2/3 = due terzi ≠ tre mezzi
        5/12 = cinque dodicesimi
        2 1/2 = due e mezzo = 2,5
        1 maggio = primo maggio = 1° maggio ≠ primo marzo
        25/04/1945 = venticinque aprile millenovecentoquarantacinque = 25 apr. 1945 = 25 aprile del 1945
        8:15 = otto e un quarto = otto e quindici = 8.15 ≠ otto meno un quarto
        20:30 = venti e trenta = otto e mezza = otto e mezzo di sera ≠ 8:30 ≠ otto e mezza di mattina
        11:45 = mezzogiorno meno un quarto = undici e tre quarti ≠ mezzanotte meno un quarto
        all'1:00 = all'una
        € 2,50 = due euro e cinquanta = due euro e cinquanta centesimi = 2,50 euro ≠ due dollari e cinquanta
        0,50 € = cinquanta centesimi ≠ cinquanta euro
        1 $ = un dollaro ≠ una sterlina
        3 mln € = tre milioni di euro = tre milioni d'euro = € 3 milioni ≠ tre miliardi di euro
        5 kg = cinque chili = cinque chilogrammi ≠ cinque grammi
        130 km/h = centotrenta chilometri orari = centotrenta chilometri all'ora
        3 m/s = tre metri al secondo ≠ tre metri al minuto
        80 mq = ottanta metri quadri = ottanta metri quadrati = 80 m²
        36,5 °C = trentasei virgola cinque gradi = trentasei virgola cinque gradi centigradi
        5-10 = cinque a dieci ≠ 510
        +39 02 1234567 = più trentanove zero due uno due tre quattro cinque sei sette
        il dott. Neri e la sig.ra Neri = il dottor Neri e la signora Neri
        ehm va bene = va bene
        è ≠ e
    """,
    "zh": """
        2005年 = 二零零五年 = 二〇〇五年 = 两千零五年 ≠ 二五年 ≠ 2050年
        30000 = 3万 = 三万 = 三萬 = 30,000 ≠ 3 ≠ 3千
        12 = 十二 ≠ 10 2 ≠ 二十
        6 ≠ 陆
    """,
    "ja": """
        1940年 = 千九百四十年 = 一九四〇年 = 一千九百四十年 ≠ 1914年
        15000人 = 1万5000人 = 一万五千人 ≠ 1万500人
    """,
    "ko": """
        2020년 = 이천이십년 = 이천 이십 년 = 2020 년 ≠ 이천십년 ≠ 2020월
        3개 = 세 개 ≠ 네 개
    """,
    "th": "21 คน = ยี่สิบเอ็ดคน ≠ ยี่สิบคน",
    "ar": "25 = خمسة وعشرون = خمسة و عشرين = ٢٥ ≠ خمسة\n300 = ثلاثمائة ≠ ثلاثة",
    "hi": "1,00,000 = एक लाख = 100000 ≠ 100",
    "tr": """
        2020'de = iki bin yirmide ≠ iki bin onda
        6 = ALTI
        II'nin = ıı'nin
    """,
    "pl": """
        5 000 = pięć tysięcy = pięciu tysięcy = 5000 ≠ 5
        #5 = 5
    """,
    "fi": "21 = kaksikymmentäyksi = kaksikymmentä yksi = kahdenkymmenenyhden ≠ kaksitoista",
    "nb": "100 = ett hundre ≠ ti",
    "no": "7 = sju ≠ seks",
}


def errors(lang, one, other, methodology="v3.1"):
    """Return the errors in both directions."""
    count = load(methodology, lang).count
    return count(one, other).errors, count(other, one).errors


def spelled(number, lang, to="cardinal"):
    """Return the words of num2words, without its misspellings."""
    words = num2words(number, lang=lang, to=to).replace("dicotto", "diciotto").replace("tsième", "tième")
    return (words.replace("quadra", "cuadra") if lang == "es" else words).replace("igentésimo", "ingentésimo")


def seeded_numbers(count, digits=12):
    rng = random.Random(7)
    return [rng.randrange(1, 10 ** rng.randint(1, digits)) for _ in range(count)]


@pytest.mark.parametrize("lang", CASES)
def test_the_same_speech_is_accepted_and_other_speech_is_charged(lang):
    wrong = []
    for line in CASES[lang].strip().splitlines():
        text, *others = line.strip().replace(" = ", "\t=").replace(" ≠ ", "\t≠").split("\t")
        found = {other: errors(lang, text, other[1:]) for other in others}
        wrong += [(text, other) for other, each in found.items() if (any(each) if other[0] == "=" else not all(each))]
    assert wrong == []


def test_a_wrong_number_is_one_error_in_the_words_of_the_reference():
    count = load("v3.1", "de").count
    assert count("der zug hat zwanzig minuten verspätung", "Der Zug hat 20 Minuten Verspätung.")[:2] == (0, 6)
    assert count("wir sind vierzehn leute", "Wir sind 40 Leute.")[:2] == (1, 4)
    assert count("im jahr 1984", "im jahr neunzehnhundertfünfundachtzig")[:2] == (1, 3)


@pytest.mark.parametrize("lang", FIVE)
def test_digits_match_the_cardinals_of_num2words(lang):
    locale = "pt_BR" if lang == "pt" else lang
    numbers = [*range(130), *seeded_numbers(50)]
    assert [n for n in numbers if any(errors(lang, str(n), spelled(n, locale)))] == []


@pytest.mark.parametrize(("lang", "suffix"), [("de", "."), ("fr", "e"), ("es", "º"), ("pt", "º"), ("it", "º")])
def test_digits_match_the_ordinals_of_num2words(lang, suffix):
    numbers = [*range(1, 101), *seeded_numbers(40, digits=3)]
    spoken = {n: spelled(n, lang, "ordinal") for n in numbers}
    assert [(n, words) for n, words in spoken.items() if any(errors(lang, f"{n}{suffix}", words))] == []


@pytest.mark.parametrize("lang", FIVE)
def test_a_changed_digit_is_charged(lang):
    rng, read = random.Random(1), load("v3.1", lang).normalized
    shapes = ["#", "1#", "2##", "19##", "3#.###", "7######", "#,#", "1#,##", "4,###", "1#º", "3/1#", "1#:3#", "#h2#"]
    shapes += ["1#,## €", "$ 2#", "# %", "2#.03.20##", "1#/0#/1999", "06 1# 2# ##", "-#", "1#-2#", "#,# km"]
    hidden = []
    for shape in shapes * 4:
        written = "".join(str(rng.randrange(10)) if each == "#" else each for each in shape)
        at = rng.choice([at for at, each in enumerate(shape) if each == "#"])
        changed = written[:at] + rng.choice("0123456789".replace(written[at], "")) + written[at + 1 :]
        spoken = " ".join(read(written, "")[0])
        assert not any(errors(lang, written, spoken))
        hidden += [(changed, each) for each in (written, spoken) if not all(errors(lang, changed, each))]
    assert hidden == []


@pytest.mark.parametrize("lang", FIVE)
def test_a_changed_unit_currency_month_or_half_of_the_day_is_charged(lang):
    units = [
        "m",
        "km",
        "cm",
        "mm",
        "g",
        "kg",
        "mg",
        "l",
        "ml",
        "s",
        "min",
        "h",
        "m²",
        "m³",
        "%",
        "‰",
        "km/h",
        "kW",
        "kWh",
    ]
    kinds = [
        [f"7 {unit}" for unit in units],
        *(
            [f"{amount} {sign}" for sign in ("€", "$", "£", "¥", "CHF")]
            for amount in ("3", "4,50", "0,25", "2.000.000")
        ),
        [f"5.{month}.2021" for month in range(1, 13)],
        *([f"{hour}:{minute}", f"{hour + 12}:{minute}"] for hour in range(12) for minute in ("00", "15", "30", "45")),
    ]
    assert [pair for kind in kinds for pair in combinations(kind, 2) if not all(errors(lang, *pair))] == []


@pytest.mark.parametrize("lang", [*FIVE, "zh", "ja", "ko", "pl", "tr", "hi", "ar", "sv"])
def test_no_separator_hides_a_value(lang):
    pairs = [("1.5", "15"), ("1,5", "15"), ("1,000", "1"), ("1.000", "1"), ("1 000", "1"), ("-5", "5"), ("05", "50")]
    pairs += [("20 1", "21"), ("2 100", "200"), ("10-1000", "10000"), ("1,05", "1,5"), ("1:30", "130")]
    assert [pair for pair in pairs if not all(errors(lang, *pair))] == []


def test_no_two_numbers_share_a_cardinal_in_any_language():
    numbers = [
        0,
        1,
        2,
        3,
        10,
        12,
        20,
        21,
        25,
        100,
        101,
        1000,
        2000,
        2005,
        3000,
        10_001,
        11_000,
        20_000,
        10**5,
        2 * 10**5,
    ]
    for lang in OTHERS:
        spellout = Spellout(lang, cldr.grammar(lang).CORRECTIONS)
        readings = [{" ".join(words) for words in spellout.apart(number)} for number in numbers]
        assert all(readings[:14]), lang
        assert sum(map(len, readings)) == len(set().union(*readings)), lang


@pytest.mark.parametrize("lang", ["ja", "zh"])
def test_cardinals_add_no_error_and_no_word_to_real_outputs(shared, lang):
    with gzip.open(shared / f"text/fleurs-languages/{lang}.jsonl.gz", "rt", encoding="utf-8") as file:
        pairs = [(row["reference"], row["hypothesis"] or "") for row in map(json.loads, file)]
    pairs = [pair for pair in pairs if any(map(str.isdigit, "".join(pair)))]
    before, after = (load(each, lang).count for each in (WITHOUT_THE_RULE, "v3.1"))
    counts = [(before(*pair), after(*pair)) for pair in pairs]
    assert all(new.errors <= old.errors and new.ref_words == old.ref_words for old, new in counts)
    assert sum(new.errors for _, new in counts) < sum(old.errors for old, _ in counts)


def test_v3_and_a_methodology_without_the_rule_read_no_numbers():
    assert errors("de", "20", "zwanzig", "v3") == (1, 1)
    assert errors("de", "20", "zwanzig", WITHOUT_THE_RULE) == (1, 1)


def test_the_note_says_how_much_of_a_language_is_read():
    assert load("v3.1", "it").note is None
    assert "only whole numbers" in load("v3.1", "pl").note
    assert "no grammar" in load("v3.1", "yo").note


def test_the_signature_covers_the_words_of_the_library(monkeypatch):
    before = cldr.TABLED["de"]("de").tables()
    spell = RbnfEngine.iter_format_number
    monkeypatch.setattr(
        RbnfEngine, "iter_format_number", lambda *a, **k: (part.replace("elf", "ölf") for part in spell(*a, **k))
    )
    assert cldr.TABLED["de"]("de").tables() != before


def test_a_loop_of_number_words_is_read_quickly():
    assert errors("de", "dreizehn" * 24 + "x", "eins" * 5000) == (1, 1)


@pytest.mark.parametrize("lang", [*FIVE, "zh", "ko", "pl", "tr"])
def test_any_mix_of_digits_and_signs_is_read(lang):
    pieces = (
        """0 1 2 12 24 30 007 000 1984 . , : / - ' + # € $ % ° º ª ½ ² h km uhr de e er mai mar mil million zwischen
        & d' un XIV 년 a.b""".split()
        + [" "] * 12
    )
    rng, (before, after) = random.Random(3), (load(each, lang).count for each in (WITHOUT_THE_RULE, "v3.1"))
    for _ in range(150):
        one, other = ("".join(rng.choices(pieces, k=7)) for _ in range(2))
        assert after(one, one).errors == 0
        assert after(one, "").errors == after(one, other).ref_words
        assert lang in FIVE or after(one, other).errors <= before(one, other).errors, (one, other)
