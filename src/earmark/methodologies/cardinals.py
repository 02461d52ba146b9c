"""The nominative cardinal of an integer, in each language of v2. Never change these words: v2's scores would move."""

from collections.abc import Callable, Iterator

MAX_DIGITS = 15

EN_SMALL = (
    "zero one two three four five six seven eight nine ten "
    "eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen"
).split()
EN_TENS = "- - twenty thirty forty fifty sixty seventy eighty ninety".split()
EN_SCALES = "- thousand million billion trillion".split()

RU_SMALL = (
    "ноль один два три четыре пять шесть семь восемь девять десять одиннадцать двенадцать "
    "тринадцать четырнадцать пятнадцать шестнадцать семнадцать восемнадцать девятнадцать"
).split()
RU_TENS = "- - двадцать тридцать сорок пятьдесят шестьдесят семьдесят восемьдесят девяносто".split()
RU_HUNDREDS = "- сто двести триста четыреста пятьсот шестьсот семьсот восемьсот девятьсот".split()
RU_SCALES = [(), ("тысяча", "тысячи", "тысяч")] + [
    (stem, f"{stem}а", f"{stem}ов") for stem in ("миллион", "миллиард", "триллион")
]

RO_SMALL = (
    "zero unu doi trei patru cinci șase șapte opt nouă zece unsprezece doisprezece "
    "treisprezece paisprezece cincisprezece șaisprezece șaptesprezece optsprezece nouăsprezece"
).split()
RO_TENS = "- - douăzeci treizeci patruzeci cincizeci șaizeci șaptezeci optzeci nouăzeci".split()
RO_SCALES = [(), ("o mie", "mii"), ("un milion", "milioane"), ("un miliard", "miliarde"), ("un trilion", "trilioane")]

NL_SMALL = (
    "nul een twee drie vier vijf zes zeven acht negen tien "
    "elf twaalf dertien veertien vijftien zestien zeventien achttien negentien"
).split()
NL_TENS = "- - twintig dertig veertig vijftig zestig zeventig tachtig negentig".split()
NL_SCALES = "- duizend miljoen miljard biljoen".split()


def groups(number: int) -> Iterator[tuple[int, int]]:
    """Yield each non-zero group of three digits, largest first, with its power of a thousand."""
    for power in reversed(range(MAX_DIGITS // 3)):
        if group := number // 1000**power % 1000:
            yield group, power


def _tens_first(rest: int, small: list[str], tens: list[str], joint: str = " ") -> str:
    if rest < 20:
        return small[rest] if rest else ""
    return tens[rest // 10] + (joint + small[rest % 10] if rest % 10 else "")


def english(group: int, power: int) -> str:
    hundreds = f"{EN_SMALL[group // 100]} hundred" if group >= 100 else ""
    return f"{hundreds} {_tens_first(group % 100, EN_SMALL, EN_TENS)} {EN_SCALES[power] if power else ''}"


def russian(group: int, power: int) -> str:
    small = [{"один": "одна", "два": "две"}.get(word, word) for word in RU_SMALL] if power == 1 else RU_SMALL
    last = 0 if 10 <= group % 100 < 20 else group % 10
    scale = RU_SCALES[power][0 if last == 1 else 1 if 2 <= last <= 4 else 2] if power else ""
    return f"{RU_HUNDREDS[group // 100] if group >= 100 else ''} {_tens_first(group % 100, small, RU_TENS)} {scale}"


def romanian(group: int, power: int) -> str:
    if power and group == 1:
        return RO_SCALES[power][0]
    # Thousands are feminine; millions are neuter, so masculine for one and feminine for two.
    feminine = {"doi": "două", "doisprezece": "douăsprezece", "unu": "una" if power == 1 else "unu"}
    small = [feminine.get(word, word) for word in RO_SMALL] if power else RO_SMALL
    hundreds = {0: "", 1: "o sută", 2: "două sute"}.get(group // 100, f"{RO_SMALL[group // 100]} sute")
    scale = f"{'' if 0 < group % 100 < 20 else 'de'} {RO_SCALES[power][1]}" if power else ""
    return f"{hundreds} {_tens_first(group % 100, small, RO_TENS, ' și ')} {scale}"


def dutch(group: int, power: int) -> str:
    hundreds, rest = divmod(group, 100)
    word = (NL_SMALL[hundreds] if hundreds > 1 else "") + ("honderd" if hundreds else "")
    if rest > 20 and rest % 10:
        unit = NL_SMALL[rest % 10]
        word += unit + ("ën" if unit.endswith("e") else "en") + NL_TENS[rest // 10]
    else:
        word += _tens_first(rest, NL_SMALL, NL_TENS)
    if power == 1:
        return ("" if group == 1 else word) + NL_SCALES[1]
    return f"{word} {NL_SCALES[power]}" if power else word


LANGUAGES: dict[str, tuple[list[str], Callable[[int, int], str]]] = {
    "en": (EN_SMALL, english),
    "ru": (RU_SMALL, russian),
    "ro": (RO_SMALL, romanian),
    "nl": (NL_SMALL, dutch),
}


def cardinal(digits: str, lang: str) -> list[str]:
    """Return the words of an integer. One too long to have a name is read digit by digit."""
    small, read_group = LANGUAGES[lang]
    if len(digits) > MAX_DIGITS:
        return [small[int(digit)] for digit in digits]
    return " ".join(read_group(*group) for group in groups(int(digits))).split() or [small[0]]
