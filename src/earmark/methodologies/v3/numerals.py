"""The readings of one run of digits and separators: a number, a decimal, a fraction, a time, a date or a code."""

from collections.abc import Iterator
from functools import lru_cache

import regex

from earmark.methodologies.cardinals import MAX_DIGITS
from earmark.methodologies.v3.language import Currency, Language
from earmark.methodologies.v3.lattice import Lattice, Part, alt, marked, opt, seq, spanning

PHONE_DIGITS = range(5, 21)
CLOCK = regex.compile(r"([01]?\d|2[0-4])[:.]([0-5]\d)")
DATE = regex.compile(r"(\d\d?)([./-])(\d\d?)\2(\d{4}|\d\d)")
ISO_DATE = regex.compile(r"(\d{4})-(\d\d)-(\d\d)")
TOLL_FREE = regex.compile(r"\d?800|0\d00")
FRACTION = regex.compile(r"(?:([1-9]\d{0,5}) )?([1-9]\d{0,2})/([1-9]\d{0,2})")


def readings(written: str, language: Language, *, counted: bool = False) -> Lattice:
    """Return every reading of the digits. If they mean nothing together, each group is read alone.

    `counted` means that a unit or a scale follows, so `3.15` is not a time.
    """
    is_amount = counted and language.revised
    amounts = [_amount(*value, written, language, pointed=is_amount) for value in values(written, language)]
    time = None if counted and amounts else _clock(written, language)
    meant = [*amounts, time, date(written, language), _fraction(written, language)]
    if written.isdigit():
        coded = code(written, language, grouped=not (is_amount and amounts))
        return alt(*amounts, coded if len(written) > 2 or not amounts else None)
    # Spaces may group thousands or separate numbers. In a fraction the bar may be spoken or not, as in "24/7".
    apart = not any(meant) or ("/" not in written and " " in written)
    dotted = regex.fullmatch(r"\d+(\.\d+){2,}", written) and not any(meant)
    phone = code(written.replace(".", ""), language) if dotted and len(written) in PHONE_DIGITS else None
    return alt(*meant, _groups(written, language) if apart else None, phone)


@lru_cache(maxsize=4096)
def values(written: str, language: Language) -> list[tuple[int, str]]:
    """Return the whole part and the decimal digits of each number that the text can mean."""
    found = []
    for point, comma in ((".", ","), (",", ".")):
        pattern = rf"(0|[1-9]\d*|[1-9]\d{{0,2}}(?:[{comma} ]\d{{3}})+|)(?:[{point}](\d+))?"
        if (match := regex.fullmatch(pattern, written)) and len(whole := regex.sub(r"\D", "", match[1])) <= MAX_DIGITS:
            found.append((point == language.DECIMAL_MARK, (int(whole or 0), match[2] or "")))
    native = [value for is_native, value in found if is_native]
    foreign = [value for is_native, value in found if not is_native]
    if language.DECIMAL_MARK == "." and regex.fullmatch(r"\d*,\d+", written):
        return native  # in English, `1,5` is a list
    # Engines write a decimal point in every language. `1.200` is ambiguous only where points need not group thousands.
    # Even there, nobody writes ten as `10.000`.
    if "." in written and not language.GROUPS_BY_MARK and not (language.revised and written.endswith("0")):
        return list(dict.fromkeys(native + foreign))
    return native or foreign


def integer(written: str, language: Language) -> int | None:
    return next((whole for whole, digits in values(written, language) if not digits), None)


def code(digits: str, language: Language, *, grouped: bool = True) -> Lattice:
    """Return the readings of digits said one by one or, for a phone number, in any groups."""
    parts: list[tuple[int, int, Part]] = [(at, at + 1, language.DIGITS[int(digit)]) for at, digit in enumerate(digits)]
    for start in range(len(digits)):
        for group in {digits[start : start + size] for size in (2, 3, 4)} - {digits[start]}:
            if len(set(group)) == 1 and len(group) in language.REPEATS:
                parts.append(
                    (start, start + len(group), f"{language.REPEATS[len(group)]} {language.DIGITS[int(group[0])]}")
                )
            in_pairs = len(digits) == 4 and len(group) == 2 and start != 1
            in_groups = len(digits) in PHONE_DIGITS or digits[0] == "0" or in_pairs
            if grouped and in_groups and group[0] != "0" and (len(group) < 4 or group.endswith("00")):
                parts.append((start, start + len(group), language.bare(int(group), grouped=True)))
    parts.sort(key=lambda part: part[:2])
    return marked(digits, spanning(_kept_apart(digits, parts, language) if language.revised else parts))


def _kept_apart(digits: str, parts: list[tuple[int, int, Part]], language: Language) -> Iterator[tuple[int, int, Part]]:
    """Yield the groups of a code so that no two run together into one number, as 100 and 50 would into 150.

    Digit `n` starts at node `8 * n`. A round group, such as 100, ends at its own node, just before the next digit's.
    From there, only the readings that cannot continue its number lead on.
    """

    def end(start: int, stop: int) -> int:
        is_round = digits[start] != "0" and digits[stop - 1] == "0" and stop < len(digits)
        # The "eight hundred" of a toll-free number is followed by anything.
        is_free = TOLL_FREE.fullmatch(digits[:stop]) and len(digits) - stop >= 4 and not digits.endswith("000")
        return 8 * stop - (stop - start) if is_round and not is_free else 8 * stop

    for start, stop, part in parts:
        # A group of several digits must not continue the digit before it either.
        reading = language.after(int(digits[start - 1]), seq(part)) if start and stop - start > 1 else part
        if not reading:
            continue
        yield 8 * start, end(start, stop), reading
        if end(start, stop) < 8 * stop:
            for first, last, following in parts:
                if first == stop and (apart := language.after(int(digits[start:stop]), seq(following))):
                    yield end(start, stop), end(first, last), apart


def price(written: str, currency: Currency, language: Language) -> Lattice | None:
    """Return the readings of an amount with two decimals that name the cents, or leave the currency unsaid."""
    lengths = (1, 2) if language.revised else (2,)
    amounts = [(whole, int(f"{digits:0<2}")) for whole, digits in values(written, language) if len(digits) in lengths]
    if not amounts:
        return None
    whole, cents = amounts[0]
    count = alt(language.bare(whole, grouped=True), language.before_scale(whole))
    units = seq(count, language.linked(whole), alt(*currency.name.split(" / ")))
    if not cents:
        return units
    change = seq(language.minutes(cents), language.linked(cents))
    unnamed = _side_by_side(f"{whole}.{cents} {currency.name}", whole, language.pair(cents), language)
    named = seq(units, opt(language.SYMBOLS["&"][0]), change, opt(currency.cents))
    return alt(named, unnamed if whole else seq(change, marked(currency.name, currency.cents)))


def date(written: str, language: Language) -> Lattice | None:
    if match := ISO_DATE.fullmatch(written):
        year, orders, mark = match[1], [(int(match[3]), int(match[2]))], None
    elif match := DATE.fullmatch(written):
        first, second = int(match[1]), int(match[3])
        # Where either order is in use, both are accepted, and the mark keeps 3/4 apart from 4/3.
        year, mark = match[4], f"{first}/{second}"
        orders = [(second, first), (first, second)] if language.MONTH_FIRST else [(first, second)]
    else:
        return None
    years = language.bare(int(year), grouped=False)
    if len(year) == 2:
        in_full = (language.bare(int(century + year), grouped=False) for century in ("20", "19"))
        years = alt(language.short_year(int(year)), *in_full)
    valid = [(day, month) for day, month in orders if 1 <= day <= 31 and 1 <= month <= 12]
    if not valid:
        return None
    months = {month: seq(language.MONTHS[month - 1]) for _, month in valid}
    spoken = (
        language.date(day, marked(mark, months[month]) if mark else months[month], month, years) for day, month in valid
    )
    return alt(*spoken, _groups(written, language))


def _side_by_side(mark: str, number: int, following: Lattice, language: Language) -> Lattice | None:
    apart = language.after(number, following)
    return marked(mark, language.cardinal(number), apart) if apart else None


def _amount(whole: int, digits: str, written: str, language: Language, *, pointed: bool) -> Lattice:
    """`pointed` means that the point must be said, since "two fifty million" is 250 million and not 2.50."""
    if not digits:
        return alt(language.bare(whole, grouped=not written.isdigit()), _scaled(whole, language))
    kept = digits.rstrip("0")
    tails = [marked(tail, *(language.DIGITS[int(digit)] for digit in tail)) for tail in (digits, kept) if tail]
    if 1 < len(digits) <= 3 and digits[0] != "0":
        tails.append(language.cardinal(int(digits)))
    head = language.bare(whole, grouped=True) if whole else opt(marked(0, language.DIGITS[0]))
    # A price is often said without its point: "four ninety nine".
    pointless = None
    if len(digits) == 2 and whole and kept and not pointed:
        value = f"{whole}:{int(digits)}" if CLOCK.fullmatch(written) else f"{whole}.{digits}"
        pointless = _side_by_side(value, whole, language.pair(int(digits)), language)
    special = [language.decimal(whole, tail) for tail in (digits, kept) if 0 < len(tail) <= language.most_decimals]
    return alt(seq(head, language.POINT, alt(*tails)), *special, pointless, None if kept else language.cardinal(whole))


def _scaled(number: int, language: Language) -> Lattice | None:
    """Return a short reading of a large number, such as "two point five million" for 2,500,000."""
    power = (len(str(number)) - 1) // 3
    if language.revised and power in range(1, len(language.THOUSANDS) - 1) and number * 4 % 1000 ** (power + 1) == 0:
        power += 1  # half a million
    whole, rest = divmod(number, 1000**power)
    digits = str(rest).zfill(3 * power).rstrip("0")
    is_half = language.revised and power and digits == "5"
    if (power < 2 and not is_half) or not 0 < len(digits) <= 2:
        return None
    amount = _amount(whole, digits, f"{whole}.{digits}", language, pointed=language.revised)
    short = seq(amount, language.linked(None) if language.revised else None, marked(number, language.THOUSANDS[power]))
    return alt(short, language.halved(whole, power)) if is_half else short


def _clock(written: str, language: Language) -> Lattice | None:
    if not (match := CLOCK.fullmatch(written)):
        return None
    hour, minute = int(match[1]), int(match[2])
    # In languages that write the 24-hour clock, 19:00 may be said as "seven".
    evening = hour > 12 and not minute and not language.MONTH_FIRST
    return alt(language.clock(hour, minute), marked(f"{hour}:0", language.clock(hour - 12, 0)) if evening else None)


def _fraction(written: str, language: Language) -> Lattice | None:
    if not (match := FRACTION.fullmatch(written)):
        return None
    whole, above, below = int(match[1]) if match[1] else None, int(match[2]), int(match[3])
    top, bottom = language.cardinal(above), language.cardinal(below)
    unbarred = _side_by_side(f"{above}/{below}", above, bottom, language)
    barred = alt(seq(top, alt(*language.SYMBOLS["/"]), bottom), unbarred)
    return alt(
        marked(f"{(whole or 0) + above / below:g}", language.fraction(whole, above, below)) if below > 1 else None,
        seq(language.cardinal(whole) if whole else None, barred),
    )


def _groups(written: str, language: Language) -> Lattice | None:
    """Return the groups of digits read one after another. Return None if two would run together into one number."""
    spoken = {".": opt(alt(*language.SYMBOLS["."])), "/": opt(alt(*language.SYMBOLS["/"])), ":": opt(language.RANGE)}
    parts = regex.findall(r"\d+|\D", written)
    said = [readings(part, language) if part.isdigit() else spoken.get(part) for part in parts]
    if len(parts) == 3 and parts[0].isdigit() and parts[2].isdigit():
        rest = seq(*said[1:])
        if (apart := language.after(int(parts[0]), rest)) != rest:
            # The English `200,55` is no list, then, but a foreign decimal.
            apart = apart or (seq(language.POINT, said[2]) if parts[1] == "," else None)
            return apart and seq(said[0], apart)
    return seq(*said)
