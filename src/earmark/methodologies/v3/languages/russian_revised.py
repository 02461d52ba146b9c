"""Russian under the rule `readings`."""

import regex

from earmark.methodologies.v3.language import Currency, table
from earmark.methodologies.v3.languages import russian
from earmark.methodologies.v3.languages.russian import HOUR, METER, MINUTE, MONTHS, SECOND, Russian, declined, noun
from earmark.methodologies.v3.lattice import Lattice, Part, alt, marked, opt, seq
from earmark.methodologies.v3.revised import Revised

SQUARE = russian.adjective("квадратн")
CUBIC = declined("кубическ", "их ий ого ому им ом ие ими")
HRYVNIA = Currency("гривен|" + declined("гривн", "а ы у е ой ам ами ах"), russian.RUBLE.cents)
SHORT_MONTHS = {1: "янв", 2: "фев февр", 3: "мар", 4: "апр", 6: "июн", 7: "июл", 8: "авг"} | {
    9: "сен сент",
    10: "окт",
    11: "ноя нояб",
    12: "дек",
}
# Latin initials, and Russian ones that have no vowel, are said by their letters.
INITIALS = regex.compile(r"[a-z]{1,4}|[b-df-hj-np-tv-xz]{5}|[бвгджзклмнпрстфхцчшщ]{2,5}|сша")
COUNTED = r"раз|лет|год|км|кг|м\b|см|мм|мин|сек|тыс|млн|млрд|руб|шт|чел|\p{L}+(?:ах|ях|ам|ей|(?<!час)ов)\b"


class RevisedRussian(Revised, Russian):
    CURRENCIES = Russian.CURRENCIES | {"₴": HRYVNIA, "грн": HRYVNIA, "₸": Currency("тенге", "тиын")}
    SYMBOLS = Russian.SYMBOLS | {"/": ["дробь|из|слэш|слеш", "разделить|делить на"], "@": ["собака|собачка|эт"]}
    UNITS = Russian.UNITS | table(f"""
        см^2, см2, кв. см = {SQUARE} {noun("сантиметр")}; мм^2, мм2 = {SQUARE} {noun("миллиметр")}
        м^3, м3, куб. м, куб.м = {CUBIC} {METER} / {noun("кубометр")}; км^3, км3 = {CUBIC} {russian.KILOMETER}
        см^3, см3, куб. см = {CUBIC} {noun("сантиметр")}; дм = {noun("дециметр")}; нм = {noun("нанометр")}
        мкм = {noun("микрометр")}|{noun("микрон")}; мкг = {noun("микрограмм")}
        мс = {declined("миллисекунд", "- а ы у")}; дн = дней|день|дня; сут = суток|сутки
        нед = {declined("недел", "ь я и ю е")}
        мес = {declined("месяц", "ев - а у е")}; чел = человек|человека; вт = ватт|ватта; мвт = мегаватт|мегаватта
        гц = герц|герца; кгц = килогерц|килогерца; кб = {noun("килобайт")}; тб = {noun("терабайт")}
        мбит = мегабит|мегабита; гбит = гигабит|гигабита; мбит/с = мегабит|мегабита в секунду
        км/с = {russian.KILOMETER} в секунду; дб = {noun("децибел")}; ккал = {declined("килокалори", "й я и ю")}
        об/мин = {noun("оборот")} в минуту; л.с, л. с = лошадиных|лошадиная|лошадиные сил|сила|силы
    """)
    ABBREVIATIONS = Russian.ABBREVIATIONS | table(f"""
        трлн = {russian.SCALE_FORMS[4]}; обл = {declined("област", "ь и ью")}; просп, пр-т = {noun("проспект")}
        г-ну = господину; г-ном = господином; г-жи = госпожи; г-же = госпоже; г-жу = госпожу; напр = например
        т. н., т.н. = так {russian.adjective("называем")}; т. ч., т.ч. = том числе; акад = {noun("академик")}
    """)
    BESIDE_NUMBERS = {short: [MONTHS[month - 1]] for month, each in SHORT_MONTHS.items() for short in each.split()}
    BESIDE_NUMBERS |= table(f"""
        д = {noun("дом")}; корп = {noun("корпус")}; п = {noun("пункт")}; ст = {declined("стать", "я и е ю ей")}
        гл = {declined("глав", "а ы е у ой")}; рис = {declined("рисун", "ок ка ке ку")}; тел = {noun("телефон")}
        табл = {declined("таблиц", "а ы е у")}; доб = добавочный; каб = {noun("кабинет")}
    """)
    ADDRESS_SIGNS = table("""
        / = слэш|слеш|дробь; - = дефис|тире; _ = подчеркивание / нижнее подчеркивание; : = двоеточие
    """)
    PER = "в|за|на"
    DURATION = (HOUR, MINUTE, SECOND)
    NOTATIONS = {
        rf"(?<=\b(?i:в|к|с|до|на|после) )([01]?\d|2[0-3])-([0-5]\d)(?![\w%°-]|[.,]\d| [%°]| (?:{COUNTED}))": [r"\1:\2"],
        r"1(?<![\w.,]\d)[.,]5-(\p{L}{4,})": [r"полутора\1"],
        r"В(?<=\d ?В)(?![\w.]| \w)": ["вольт|вольта|вольтов"],
        r"с(?<=\d с)(?=[.,)]|$)": [SECOND],
    }
    CASED = {r"в(?<=[0-9IVX] ?в)(?=\.)": {"в": [noun("век")]}}
    LETTER_NAMES = table("""
        a = эй|а; b = би|бэ; c = си|цэ; d = ди|дэ; e = и|е; f = эф; g = джи; h = эйч|аш; i = ай; j = джей; k = кей|ка
        l = эл|эль; m = эм; n = эн; o = оу|о; p = пи; q = кью; r = ар|эр; s = эс; t = ти; u = ю; v = ви; w = даблю|дабл
        x = экс|икс; y = уай|вай|игрек; z = зед|зет|зэт|зи; а = а; б = бэ; в = вэ; г = гэ; д = дэ; ж = жэ; з = зэ
        к = ка; л = эл|эль; м = эм; н = эн; п = пэ; р = эр; с = эс|сэ; т = тэ; ф = эф|фэ; х = ха; ц = цэ; ч = че
        ш = ша|шэ; щ = ща
    """)
    # Words of addresses that are said whole.
    ADDRESS_WORDS = table("""
        com = ком; ru = ру; org = орг; mail = мейл|мэйл|майл; yandex = яндекс; info = инфо
        gmail = джимейл|джимэйл / джи мейл|мэйл; hotmail = хотмейл|хотмэйл / хот мейл|мэйл
    """)

    def by_letters(self, word: str) -> Part | None:
        if word in self.ADDRESS_WORDS:
            return alt(*self.ADDRESS_WORDS[word])
        is_initials = INITIALS.fullmatch(word) and word not in self.ABBREVIATIONS | self.BESIDE_NUMBERS
        return seq(*(self.LETTER_NAMES[letter][0] for letter in word)) if is_initials else None

    def halved(self, whole: int, power: int) -> Part | None:
        if whole:
            return None
        return marked("0.5", f"пол{russian.SCALE_STEMS[power]}{'и' if power == 1 else 'а'}")

    def fraction(self, whole: int | None, above: int, below: int) -> Part:
        if not whole:
            return super().fraction(None, above, below)
        part, wholes = super().fraction(None, above, below), russian.adjective("цел")
        joined = seq(alt(seq(opt(wholes), "и|с"), wholes), part)
        halves = "полтора|полторы|полутора" if (whole, above, below) == (1, 1, 2) else None
        return alt(seq(self.cardinal(whole), alt(joined, self.after_whole(whole, above, part))), halves)

    def short_year(self, year: int) -> Lattice:
        return alt(self.pair(year), marked(year, "ноль" if year < 10 else None, self.ordinal(year)))

    def date(self, day: int, month: Lattice, month_number: int, year: Lattice) -> Lattice:
        return seq(opt("ноль") if day < 10 else None, super().date(day, month, month_number, year))
