"""The small words that bind numerals into amounts, times and dates. The numerals themselves come from v3."""

from typing import NamedTuple

Words = frozenset[str]
NONE: Words = frozenset()


def words(text: str) -> Words:
    return frozenset(text.split())


def meaning(**phrases: str) -> dict[tuple[str, ...], str]:
    return {tuple(phrase.split()): meant for meant, listed in phrases.items() for phrase in listed.split(", ")}


class Wording(NamedTuple):
    articles: Words = NONE  # these count as 1 before a scale, a fraction or a currency
    homographs: Words = NONE  # numerals that, alone, are mostly some other word
    lone_scales: Words = NONE  # scales that are exact with no count before them, unlike "thousands"
    link: Words = NONE  # between a count and what it counts
    plus: Words = NONE  # between a whole and its part
    either: Words = NONE  # "two or three hundred"
    after_tens: Words = NONE
    after_hundreds: Words = NONE
    units_first: bool = False
    pairs_from: int = 100  # the smallest first half of a number said in pairs, such as "nineteen ninety"
    wholes: Words = NONE  # "две целых пять десятых"
    denominator_endings: tuple[str, ...] = ("",)
    halves: Words = NONE
    counted_stems: Words = NONE  # stems that form one word with a number: "пятилетний"
    nations: Words = NONE  # before a currency
    units: Words = NONE  # abbreviations in v3.1's tables, or else the forms of a word
    time_units: Words = NONE
    date_fillers: Words = NONE
    time_cues: Words = NONE
    hour_labels: Words = NONE  # a bare number after these is an hour
    hours: Words = NONE
    hours_can_last: bool = True  # whether the word for hours also names a duration
    minutes: Words = NONE
    past: Words = NONE
    to: Words = NONE
    hour_first: bool = False  # "șapte fără zece"
    half_before_hour: bool = False  # "half acht" is 7:30
    lacking: Words = NONE  # "без десяти восемь"
    periods: Words = NONE  # "половина второго сезона" is no time
    day_parts: dict[tuple[str, ...], str] = {}  # noqa: RUF012 - never changed
    noon: Words = NONE
    midnight: Words = NONE


WORDINGS = {
    "en": Wording(
        articles=words("a an"),
        homographs=words("second nil naught nought"),
        plus=words("and"),
        either=words("or"),
        after_hundreds=words("and"),
        pairs_from=1,
        nations=words("us american canadian australian british"),
        units=words(
            "km m cm mm μm nm mi yd ft inches|inch m2 km2 ft2 mi2 m3 km3 cc ha acres|acre t kg g mg μg lb oz l ml gal "
            "bbl tsp tbsp mph km/h ° °c °f v kv w kw mw gw kwh mwh gwh hp hz khz mhz ghz kb mb gb tb kbps mbps gbps db "
            "cal kcal psi rpm mmol mmhg bps"
        ),
        time_units=words("ms sec min h days|day wk mo years|year"),
        date_fillers=words("the of"),
        time_cues=words("at until till"),
        hours=words("o'clock oclock"),
        hours_can_last=False,
        minutes=words("minute minutes"),
        past=words("past after"),
        to=words("to till before"),
        day_parts=meaning(
            am="am, a m, in the morning", pm="pm, p m, in the afternoon, in the evening", night="at night"
        ),
        noon=words("noon midday"),
        midnight=words("midnight"),
    ),
    "ru": Wording(
        homographs=words("семью"),
        lone_scales=words("тысяча тысячу миллион миллиард триллион"),
        plus=words("и с"),
        either=words("или"),
        wholes=words("целых целая целой целую целым целыми целые"),
        denominator_endings=("ая", "ья", "ой", "ей", "ую", "ью", "ых", "их", "ь", "и"),
        counted_stems=words(
            "летн лети месячн недельн дневн часов минутн секундн кратн процентн этажн комнатн местн тонн литров "
            "метров километров сантиметров миллиметров килограммов градусн балльн"
        ),
        units=words(
            "км м см мм мкм нм м2 км2 м3 га т кг гр мг мкг л мл км/ч м/с ° °c °f вт квт мвт гц кгц мгц ггц кб мб гб тб "
            "мбит дб ккал"
        ),
        time_units=words("мс сек мин ч дн сут нед мес"),
        time_cues=words("в во к до с со после"),
        hours=words("час часа часов часам часу часах ч"),
        minutes=words("минута минуты минут минуту минутам мин"),
        half_before_hour=True,
        lacking=words("без"),
        halves=words("пол"),
        periods=words("века тысячелетия года квартала месяца сезона тайма периода дня курса"),
        day_parts=meaning(am="утра", pm="вечера", day="дня", night="ночи"),
        noon=words("полдень полудня"),
        midnight=words("полночь полуночи"),
    ),
    "ro": Wording(
        articles=words("o un unui unei"),
        homographs=words("noua"),
        link=words("de"),
        plus=words("și"),
        either=words("sau"),
        after_tens=words("și"),
        halves=words("jumate"),
        units=words("km m cm mm m2 km2 m3 ha t kg g mg l ml km/h ° °c °f v w kw mw kwh mb gb hz kcal"),
        time_units=words("ms sec min h zile|zi săptămâni|săptămână luni|lună ani|an"),
        time_cues=words("la ora orele orei"),
        minutes=words("minut minute"),
        past=words("și"),
        to=words("fără"),
        hour_labels=words("ora orele orei"),
        hour_first=True,
        day_parts=meaning(am="dimineața", pm="seara, după amiaza, după masa", night="noaptea"),
    ),
    "nl": Wording(
        articles=words("een"),
        lone_scales=words("honderd duizend"),
        plus=words("en"),
        either=words("of"),
        after_hundreds=words("en"),
        units_first=True,
        pairs_from=10,
        units=words("km m dm cm mm m2 km2 m3 ha t kg g mg l dl cl ml km/u ° °c °f v w kw kwh kb mb gb tb hz kcal"),
        time_units=words("ms sec min u dagen|dag wk mnd jr"),
        time_cues=words("om tot vanaf rond omstreeks"),
        hours=words("uur u"),
        minutes=words("minuut minuten"),
        past=words("over na"),
        to=words("voor"),
        half_before_hour=True,
        day_parts=meaning(am="s ochtends, s morgens", pm="s middags, s avonds", night="s nachts"),
        midnight=words("middernacht"),
    ),
}
