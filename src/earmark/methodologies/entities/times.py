"""The grammar of times of day."""

from fractions import Fraction
from typing import NamedTuple

from earmark.methodologies.entities.amounts import Amount, Amounts
from earmark.methodologies.entities.entity import Entity
from earmark.methodologies.v3.numerals import CLOCK


class Clock(NamedTuple):
    minutes: int  # since 0:00
    end: int
    sure: bool  # it is a time even with no cue before it and no part of the day after it
    on_dial: bool = False  # a 12-hour time: "half past seven" is 7:30 or 19:30


def time(text: Amounts, at: int) -> Entity | None:
    """Parse a time of day. It is weak if its own words could just as well be a number."""
    word, wording = text.words[at], text.wording
    if word[0].isdigit() and len(word) > 2 and not CLOCK.fullmatch(word):
        return None
    if word in wording.noon or word in wording.midnight:
        return Entity("time", at, at + 1, _values(Clock(720 * (word in wording.noon), at, True), "", word), weak=True)
    clock = _written(text, at) or _minutes_first(text, at) or _hour_first(text, at)
    if not clock:
        return None
    part, end = _day_part(text, at, clock)
    sure = clock.sure or bool(part)
    return Entity("time", at, end, _values(clock, part, word), weak=not sure)


def _values(clock: Clock, part: str, written: str) -> tuple[str, ...]:
    hour, minute = divmod(clock.minutes % 1440, 60)
    dial = f"time {hour % 12 or 12}:{minute}"
    if part:
        late = hour > 12 or part in ("pm", "day") or (part == "night" and 6 <= hour < 12)
        return (f"{dial} {'pm' if late else 'am'}",)
    if clock.on_dial:
        return dial, f"time {hour % 12 + 12 if hour % 12 else 0}:{minute}"
    plain = f"time {hour}:{minute}"
    if hour > 12 or (hour == 12 and written.isalpha() and not minute):
        return plain, f"{dial} pm"
    return (plain, f"{dial} am") if not hour or written.startswith("0") else (plain,)


def _day_part(text: Amounts, at: int, clock: Clock) -> tuple[str, int]:
    for phrase, part in text.wording.day_parts.items():
        if phrase[0] == text.words[clock.end] and tuple(text.words[clock.end : clock.end + len(phrase)]) == phrase:
            # "Три дня" and "две ночи" are mostly durations.
            if len(phrase) == 1 and part in ("day", "night") and clock.end == at + 1 and not clock.sure:
                break
            return part, clock.end + len(phrase)
    return "", clock.end


def _cued(text: Amounts, at: int) -> bool:
    return text.words[at - 1] in text.wording.time_cues


def _count(text: Amounts, at: int, below: int) -> Amount | None:
    found = text.short(at) or text.small(at)
    return found if found and found.counts and found.value < below else None


def _minutes(text: Amounts, at: int) -> tuple[int, int, bool] | None:
    """Return the minutes, where they end, and whether a word such as "minutes" or "quarter" marks them."""
    start = text.past(at, text.wording.articles)
    share = text.known.fractions.get(text.words[start])
    if share and share in (Fraction(1, 2), Fraction(1, 4)):
        return int(60 * share), start + 1, True
    count = text.two_digits(at) or _count(text, at, 60)
    if not (count and count.counts and count.value < 60):
        return None
    unit = text.past(count.end, text.wording.link)
    named = text.words[unit] in text.wording.minutes
    return int(count.value), unit + 1 if named else count.end, named


def _written(text: Amounts, at: int) -> Clock | None:
    if not (match := CLOCK.fullmatch(text.words[at])):
        return None
    end = text.past(at + 1, text.wording.hours)
    # Where the point is the decimal mark, "at 4.45" is as often an amount.
    pointed = bool(text.known.language and text.known.language.DECIMAL_MARK == ".")
    sure = ":" in match[0] or end > at + 1 or (_cued(text, at) and not pointed)
    return Clock(int(match[1]) * 60 + int(match[2]), end, sure)


def _named_hour(text: Amounts, at: int) -> Clock | None:
    """Parse a half hour that is named after the coming hour, such as "half acht" or "полвосьмого"."""
    word = text.words[at]
    if word in text.known.half_hours:
        return Clock(text.known.half_hours[word] * 60 + 30, at + 1, True, on_dial=True)
    if text.wording.half_before_hour and text.known.fractions.get(word) == Fraction(1, 2):
        hour = _running_hour(text, at + 1) if text.wording.lacking else _count(text, at + 1, 13)
        return hour and Clock(int(hour.value) * 60 - 30, hour.end, True, on_dial=True)
    return None


def _running_hour(text: Amounts, at: int) -> Amount | None:
    """Parse the ordinal of the hour in progress, such as the "восьмого" of "десять минут восьмого"."""
    hour = text.small(at) or text.written(at)
    genitive = text.words[at].endswith("го") and text.words[at + 1] not in text.wording.periods
    return hour if hour and genitive and hour.form == "ordinal" and 0 < hour.value <= 12 else None


def _minutes_first(text: Amounts, at: int) -> Clock | None:
    wording = text.wording
    lacking = text.words[at] in wording.lacking
    if half := _named_hour(text, at):
        return half
    if wording.hour_first or not (found := _minutes(text, at + lacking)):
        return None
    minutes, end, named = found
    if named and not lacking and (running := _running_hour(text, end)):
        return Clock(int(running.value - 1) * 60 + minutes, running.end, True, on_dial=True)
    before = lacking or text.words[end] in wording.to
    if not (before or text.words[end] in wording.past):
        return None
    start = end + (not lacking)
    count = _count(text, start, 13)
    hour = _named_hour(text, start) or (count and Clock(int(count.value) * 60, count.end, True))
    if not (hour and minutes and hour.minutes):
        return None
    # "Five to ten" is a range unless something says otherwise.
    if before and not named and text.words[end] in text.known.range:
        falling = minutes in (10, 20, 25) and minutes * 60 > hour.minutes and text.words[at - 1] != "from"
        if minutes % 5 or not (falling or _cued(text, at)):
            return None
    number = text.number(start)
    if number and (number.end > hour.end or text.unit_follows(hour.end)):
        return None
    return Clock(hour.minutes + (-minutes if before else minutes), text.past(hour.end, wording.hours), True, True)


def _hour_first(text: Amounts, at: int) -> Clock | None:
    wording, cued = text.wording, _cued(text, at)
    zero = text.known.digits.get(text.words[at]) == "0"
    if not (hour := (zero and text.two_digits(at)) or _count(text, at, 25)):
        return None
    start, joint = int(hour.value) * 60, text.words[hour.end]
    if joint in wording.hours:
        found = _minutes(text, hour.end + 1)
        if found and text.words[hour.end + 1] not in wording.articles and (found[2] or wording.hours_can_last):
            return Clock(start + found[0], found[1], cued or not found[2])
        return Clock(start, hour.end + 1, cued or not wording.hours_can_last)
    if wording.hour_first and joint in wording.past | wording.to and (found := _minutes(text, hour.end + 1)):
        before = joint in wording.to
        return Clock(start + (-found[0] if before else found[0]), found[1], cued or before, hour.value <= 12)
    digits = text.words[hour.end]
    minutes = _count(text, hour.end, 60) if cued and len(digits) == 2 and digits.isdecimal() else None
    minutes = minutes or (None if text.words[at].isdecimal() else text.two_digits(hour.end))
    if minutes and minutes.counts and minutes.value < 60:
        # "Nineteen thirty" is a year, in the languages that say years in pairs.
        is_year = hour.value >= max(13, wording.pairs_from)
        return Clock(start + int(minutes.value), minutes.end, not is_year)
    return Clock(start, hour.end, text.words[at - 1] in wording.hour_labels)
