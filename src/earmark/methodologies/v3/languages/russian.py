"""Russian. Digits do not say which case or gender was spoken, so each word of a numeral accepts all of its forms."""

import unicodedata

from earmark.methodologies.cardinals import RU_HUNDREDS, RU_SMALL, RU_TENS, groups
from earmark.methodologies.v3.language import Currency, Language, listed, table
from earmark.methodologies.v3.lattice import Lattice, Part, alt, ending, marked, opt, seq


def declined(stem: str, endings: str) -> str:
    return "|".join(stem + each.strip("-") for each in endings.split())


def noun(stem: str) -> str:
    """Return the forms of a masculine noun with a hard stem."""
    return declined(stem, f"ов - а у ом е {'и' if stem[-1] in 'гкх' else 'ы'} ам ами ах")


def adjective(stem: str) -> str:
    if stem == "трет":
        return declined(stem, "ий ья ье ьи ьего ьему ьим ьем ьей ью ьих ьими")
    return declined(stem, "ый ой ая ое ые ого ому ым ом ую ых ыми")


def _soft(word: str) -> str:
    return f"{word}|{word[:-1]}и|{word}ю"


WORDS = {number: _soft(RU_SMALL[number]) for number in range(5, 20)} | {
    0: declined("нол", "ь я ю ем е") + "|" + declined("нул", "ь я ю ем е"),
    1: "один|" + declined("одн", "а о и ого ому им ом ой ою у их ими"),
    2: "два|две|двух|двум|двумя|двое|двоих|двоим",
    3: "три|трех|трем|тремя|трое|троих|троим",
    4: "четыре|четырех|четырем|четырьмя|четверо|четверых",
    5: _soft("пять") + "|пятеро|пятерых",
    6: _soft("шесть") + "|шестеро|шестерых",
    7: _soft("семь") + "|семеро|семерых",
    8: "восемь|восьми|восемью|восьмью",
    20: _soft(RU_TENS[2]),
    30: _soft(RU_TENS[3]),
    40: "сорок|сорока",
    **{10 * n: f"{RU_TENS[n]}|{RU_SMALL[n][:-1]}идесяти|{RU_SMALL[n]}юдесятью" for n in (5, 6, 7)},
    80: "восемьдесят|восьмидесяти|восемьюдесятью|восьмьюдесятью",
    90: "девяносто|девяноста",
    100: "сто|ста",
    200: "двести|двухсот|двумстам|двумястами|двухстах",
    300: "триста|трехсот|тремстам|тремястами|трехстах",
    400: "четыреста|четырехсот|четыремстам|четырьмястами|четырехстах",
}
WORDS |= {
    100 * n: f"{RU_HUNDREDS[n]}|{declined(WORDS[n].split('|')[1], 'сот стам стах')}|{RU_SMALL[n]}юстами"
    for n in range(5, 10)
}
# The form in which a number begins a compound: двух-тысячный, пяти-летний.
COMBINING = {number: forms.split("|")[1] for number, forms in WORDS.items()} | {
    1: "одно",
    2: "двух",
    90: "девяносто",
    100: "сто",
}
NTH = (
    dict(enumerate("нулев перв втор трет четверт пят шест седьм восьм".split()))
    | {number: WORDS[number].split("|")[0][:-1] for number in (*range(9, 21), 30)}
    | {number: COMBINING[number][:-1] for number in (50, 60, 70, 80)}
    | {40: "сороков", 90: "девяност", 100: "сот"}
    | {number: COMBINING[number] for number in range(200, 1000, 100)}
)
SCALE_STEMS = ["", "тысяч", "миллион", "миллиард", "триллион"]
SCALE_FORMS = ["", declined("тысяч", "- а и у е ей ью ам ами ах"), *map(noun, SCALE_STEMS[2:])]
RUBLE = Currency(declined("рубл", "ей ь я ю ем е и ям ями ях"), "копеек|" + declined("копейк", "а и у е ой ам ами ах"))
DOLLAR, EURO = Currency(noun("доллар"), noun("цент")), Currency("евро", noun("цент"))
YEAR, HOUR, MINUTE = noun("год") + "|лет", noun("час"), declined("минут", "- а ы у е ой ам ами ах")
HALF = declined("половин", "а ы у е ой")
TONNE, SECOND = (declined(stem, "- а ы у е ой ам ами ах") for stem in ("тонн", "секунд"))
DEGREE, METER, KILOMETER = noun("градус"), noun("метр"), noun("километр")
MONTHS = [
    declined(stem, "я ь е ю ем") if stem[-1] in "рлн" else declined(stem, "я й е ю ем") if stem == "ма" else noun(stem)
    for stem in "январ феврал март апрел ма июн июл август сентябр октябр ноябр декабр".split()
]


def _components(group: int) -> list[int]:
    rest = group % 100
    return [part for part in (group - rest, *((rest,) if rest < 20 else (rest - rest % 10, rest % 10))) if part]


def _combining(number: int) -> str:
    """Return the form in which a number under a million begins a compound."""
    thousands, rest = divmod(number, 1000)
    head, tail = ("".join(COMBINING[part] for part in _components(group)) for group in (thousands, rest))
    return ("" if thousands == 1 else head) + ("тысяче" if thousands else "") + tail


class Russian(Language):
    CYRILLIC = True
    DECIMAL_MARK = ","
    GROUPS_BY_MARK = False
    POINT = "запятая|точка"
    RANGE = "до|тире|по|к"
    DIGITS = ("ноль|нуль", *RU_SMALL[1:10])
    MONTHS = MONTHS
    THOUSANDS = SCALE_FORMS
    SCALES = {form: [form] for forms in SCALE_FORMS[1:] for form in forms.split("|")} | {
        short + stop: [f"{SCALE_FORMS[power]}|{short}"]
        for power, short in enumerate(["тыс", "млн", "млрд", "трлн"], start=1)
        for stop in ("", ".")
    }
    CURRENCIES = {
        **dict.fromkeys(["₽", "руб", "р", "rub"], RUBLE),
        **dict.fromkeys(["$", "долл", "usd"], DOLLAR),
        **dict.fromkeys(["€", "eur", "евро"], EURO),
        "£": Currency(noun("фунт"), noun("пенс")),
        "¥": Currency(f"иен|иены|иена|{declined('юан', 'ей ь я')}", "сен"),
    }
    SYMBOLS = table(f"""
        & = и|энд; + = плюс; - = минус; ± = плюс минус; % = {noun("процент")}; ‰ = промилле; @ = собака
        × = на / умножить на; ° = {DEGREE}; § = {noun("параграф")}; # = {noun("номер")}; / = дробь|из|слэш; . = точка
        < = меньше; > = больше
    """) | {"=": ["равно|равняется"]}
    UNITS = table(f"""
        % = {noun("процент")}; ° = {DEGREE}; °c, °с, ° c, ° с = {DEGREE} / {DEGREE} цельсия / {DEGREE} по цельсию
        °f, ° f = {DEGREE} / {DEGREE} фаренгейта / {DEGREE} по фаренгейту; г = {YEAR}|{noun("грамм")}
        гр = {noun("грамм")}; м = {METER}; мм = {noun("миллиметр")}; л = {noun("литр")}; т = {TONNE}; ч = {HOUR}
        мин = {MINUTE}; сек = {SECOND}; м/с = {METER} в секунду; миль/ч = миль в час
        м^2, м2, кв. м, кв.м = {adjective("квадратн")} {METER}
        км^2, км2, кв. км, кв.км = {adjective("квадратн")} {KILOMETER}
        м^3, м3, куб. м = кубических|кубический|кубического {METER}
    """)
    ABBREVIATIONS = table(f"""
        км = {KILOMETER}; км/ч = {KILOMETER} в час; см = {noun("сантиметр")}|смотри|смотрите
        кг = {noun("килограмм")}|кило; мг = {noun("миллиграмм")}; мл = {noun("миллилитр")}; га = {noun("гектар")}
        шт = {declined("штук", "- а и у")}; руб = {RUBLE.name}; коп = {RUBLE.cents}; тыс = {SCALE_FORMS[1]}
        млн = {SCALE_FORMS[2]}; млрд = {SCALE_FORMS[3]}; гг = {YEAR}; вв = {noun("век")}; г = {noun("город")}|{YEAR}
        ул = {declined("улиц", "а ы е у ей")}; кв = {declined("квартир", "а ы е у ой")}
        стр = {declined("страниц", "а ы е у ей")}; др = другие|другое|других; проф = {noun("профессор")}
        св = {adjective("свят")}; г-н = господин; г-на = господина; г-жа = госпожа; д-р = доктор; т. е., т.е. = то есть
        т. д., т.д. = так далее; т. п., т.п. = тому подобное; т. к., т.к. = так как; н. э., н.э. = нашей эры
        гб = {noun("гигабайт")}; мб = {noun("мегабайт")}; ггц = гигагерц|гигагерца; мгц = мегагерц|мегагерца
        квт = киловатт|киловатта
    """)
    VARIANTS = listed("""
        окей / о'кей / ок / ok / okay; ноль / нуль; офлайн / оффлайн; онлайн / он лайн; риелтор / риэлтор
        плеер / плейер
    """)
    HESITATION = r"э+м*"
    MARKED_BY_CONTEXT = {
        r"(?<=\d)-(?:у?х|[её]х|ти|ми) (?=(?:лет|комнат|этаж|днев|месяч|крат|минут|процент)н\w)": "-",
        r"(?<=\d) ?%-н?(?=[аоуы]\w)": "-процентн",
    }

    def letters(self, word: str) -> str:
        # Remove only stress marks, since the breve of й is part of its letter.
        bare = unicodedata.normalize("NFD", word).replace("\u0301", "").replace("\u0300", "")
        return unicodedata.normalize("NFC", bare).replace("ё", "е")

    def cardinal(self, number: int, last: str | None = None) -> Lattice:
        """Return the cardinal, with `last` in place of its last word."""
        parts: list[Part] = []
        for group, power in groups(number):
            words = [WORDS[part] for part in _components(group)]
            if last and not power:
                words[-1] = last
            count = marked(group, *words)
            scale = marked(number, SCALE_FORMS[power]) if power else None
            parts.append(seq(opt(count) if power and group == 1 else count, scale))
        return seq(*parts) if number else marked(0, last or WORDS[0])

    def ordinal(self, number: int) -> Lattice:
        group, power = [(0, 0), *groups(number)][-1]
        if not power:
            return self.cardinal(number, adjective(NTH[[0, *_components(group)][-1]]))
        head = number - group * 1000**power
        stem = ("" if group == 1 else _combining(group)) + SCALE_STEMS[power] + "н"
        return seq(self.cardinal(head) if head else None, marked(number, adjective(stem)))

    def bare(self, number: int, *, grouped: bool) -> Lattice:
        half = marked("1.5", "полторы|полутора", SCALE_FORMS[1]) if number == 1500 else None
        return alt(self.cardinal(number), None if grouped else self.ordinal(number), half)

    def suffixed(self, number: int, suffix: str) -> Lattice | None:
        if len(suffix) > 3 and number < 10**6:
            return alt(marked(number, _combining(number) + suffix), seq(self.cardinal(number), suffix))
        return ending(alt(self.ordinal(number), self.cardinal(number)), suffix)

    def before_scale(self, number: int) -> Part | None:
        return seq() if number == 1 else None

    def decimal(self, whole: int, digits: str) -> Part | None:
        readings = []
        for tail in dict.fromkeys([digits, digits.rstrip("0") or "0"]):
            share = adjective(["", "десят", "сот", "тысячн", "десятитысячн", "стотысячн", "миллионн"][len(tail)])
            count = self.cardinal(int(tail))
            counted = seq(opt(adjective("цел")), opt("и"), count)
            readings.append(seq(self.cardinal(whole), self.after(whole, counted), share))
        short = marked(
            f"{whole}.{digits}",
            self.cardinal(whole),
            opt("и") if not whole else f"и|{adjective('цел')}",
            *["ноль"] * (len(digits) - len(digits.lstrip("0"))),
            self.cardinal(int(digits)),
        )
        return alt(*readings, short, super().decimal(whole, digits))

    def fraction(self, whole: int | None, above: int, below: int) -> Part:
        names = {
            2: HALF,
            3: declined("трет", "ь и ью ей ям"),
            4: declined("четверт", "ь и ью ей ям"),
        }
        part = alt(
            seq(self.cardinal(above), alt(self.ordinal(below), names.get(below))),
            names.get(below) if above == 1 else None,
        )
        if not whole:
            return part
        halves = "полтора|полторы|полутора" if (whole, above, below) == (1, 1, 2) else None
        return alt(seq(self.cardinal(whole), opt(adjective("цел")), opt("и|с"), part), halves)

    def power(self, exponent: int) -> Part:
        return alt(
            {2: "в квадрате", 3: "в кубе"}.get(exponent),
            seq("в|во", self.ordinal(exponent), opt("степени")),
            seq("в степени", self.cardinal(exponent)),
        )

    def clock(self, hour: int, minute: int) -> Lattice:
        hours = alt(self.cardinal(hour), self.pair(hour))
        named = alt(seq(hours, HOUR), marked(1, HOUR) if hour == 1 else None)
        digital = marked(f"{hour}:{minute}", hours, self.pair(minute))
        if not minute:
            return alt(digital, self.cardinal(hour), seq(named, opt(f"ноль {MINUTE}")))
        following = hour % 12 + 1
        share = alt(seq(self.cardinal(minute), MINUTE), {15: "четверть", 30: HALF + "|пол"}.get(minute))
        relative = seq(share, self.ordinal(following))
        if minute == 30:
            relative = alt(relative, "полтретьего" if following == 3 else f"пол{NTH[following]}ого")
        elif minute > 30:
            lacking = alt(seq(self.cardinal(60 - minute), opt(MINUTE)), "четверти" if minute == 45 else None)
            relative = seq("без", lacking, HOUR if following == 1 else self.cardinal(following))
        return alt(digital, seq(named, self.minutes(minute), opt(MINUTE)), marked(f"{hour}:{minute}", relative))

    def date(self, day: int, month: Lattice, month_number: int, year: Lattice) -> Lattice:
        numbered = marked(month_number, opt("ноль"), self.ordinal(month_number))
        return seq(self.ordinal(day), alt(month, numbered), year, opt(YEAR))
