"""The grammar of dates: a month with a day, a year or both."""

from earmark.methodologies.entities.amounts import Amount, Amounts
from earmark.methodologies.entities.entity import Entity
from earmark.methodologies.v3.numerals import DATE, ISO_DATE

YEARS = range(1000, 2200)
# "Two may stay" holds no date.
VERBS = {"may", "march"}


def date(text: Amounts, at: int) -> Entity | None:
    if text.words[at] in text.known.months:
        return _month_first(text, at)
    return _written(text, at) or _day_first(text, at)


def _written(text: Amounts, at: int) -> Entity | None:
    if match := ISO_DATE.fullmatch(text.words[at]):
        years, orders = [match[1]], [(int(match[3]), int(match[2]))]
    elif match := DATE.fullmatch(text.words[at]):
        years = [match[4]] if len(match[4]) == 4 else [f"20{match[4]}", f"19{match[4]}"]
        orders = [(int(match[1]), int(match[3])), (int(match[3]), int(match[1]))]
        if text.known.language and text.known.language.MONTH_FIRST:
            orders.reverse()
    else:
        return None
    for day, month in orders:
        if 1 <= day <= 31 and 1 <= month <= 12:
            return Entity("date", at, at + 1, tuple(f"date {day} {month} {year}" for year in years))
    return None


def _day(text: Amounts, at: int) -> Amount | None:
    # Romanian "o" and "un" name no day, while Dutch "een" does.
    is_article = text.words[at] in text.wording.articles and text.words[at] not in text.known.digits
    day = None if is_article else text.short(at) or text.written(at) or text.small(at)
    return day if day and day.value in range(1, 32) and day.form != "plural" else None


def _year(text: Amounts, at: int) -> Amount | None:
    year = text.number(text.past(text.past(at, {","}), text.wording.date_fillers))
    is_year = year and year.value in YEARS and year.form != "plural" and not text.unit_follows(year.end)
    return year if is_year else None


def _dated(text: Amounts, at: int, day: Amount, month: str, end: int) -> Entity:
    year = _year(text, end)
    value = f"date {day.value} {text.known.months[month]} {year.value if year else ''}"
    return Entity("date", at, year.end if year else end, (value,))


def _day_first(text: Amounts, at: int) -> Entity | None:
    if not (day := _day(text, at)):
        return None
    place = text.past(day.end, text.wording.date_fillers - {"the"})
    month = text.words[place]
    if month not in text.known.months or (month in VERBS and place == day.end and text.words[at].isalpha()):
        return None
    # "Two of March" is no date, since a noun may follow.
    if place > day.end and day.form == "cardinal":
        return None
    return _dated(text, at, day, month, place + 1)


def _month_first(text: Amounts, at: int) -> Entity | None:
    month, language = text.words[at], text.known.language
    assert language
    # Only an abbreviation has a full stop after it.
    after = text.past(at + 1, {"."}) if month in text.known.short_months else at + 1
    found = []
    if year := _year(text, after):
        found.append(Entity("date", at, year.end, (f"date  {text.known.months[month]} {year.value}",)))
    start = text.past(after, text.wording.date_fillers - {"of"})
    if language.MONTH_FIRST and (day := _day(text, start)):
        dated, number = _dated(text, at, day, month, day.end), text.number(start)
        goes_on = (number and number.end > day.end) or text.unit_follows(day.end)
        if dated.end > day.end or not (goes_on or (month in VERBS and text.words[start] == "one")):
            found.append(dated)
    return max(found, key=lambda entity: entity.end, default=None)
