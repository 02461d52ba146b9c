"""The grammar of prices and of other numbers, with their signs and in ranges."""

from fractions import Fraction
from typing import NamedTuple

import regex

from earmark.methodologies.entities import units as measures
from earmark.methodologies.entities.amounts import Amount, Amounts
from earmark.methodologies.entities.entity import Entity
from earmark.methodologies.entities.tokens import is_digits

CURRENCY_SIGN = regex.compile(r"\p{Sc}")


class Quantity(NamedTuple):
    amount: Amount
    units: tuple[str, ...] = ()  # "%", or the currencies or other units that it can be in

    @property
    def is_measure(self) -> bool:
        return bool(self.units) and self.units[0].startswith(measures.PREFIX)


def quantity(text: Amounts, at: int) -> Entity | None:
    word = text.words[at]
    if word in text.known.romans:
        number = text.known.romans[word]
        return Entity("number", at, at + 1, (f"number {number}", f"ordinal {number}"), weak=word.islower())
    if not (found := _signed(text, at)):
        # Digits that form no number, such as 007 or 1.2.3, are compared literally.
        return Entity("number", at, at + 1, _literal(word)) if is_digits(word) else None
    amount, units = found
    values = _values(found)
    if amount.end == at + 1 and word.isdecimal():
        values += (f"digits {word}",)
    if shared := _in_range(text, at, found):
        values += _values(shared)
    kind = "price" if units and units != ("%",) and not found.is_measure else "number"
    is_sure = units or (shared and not shared.is_measure)
    return Entity(kind, at, amount.end, values, weak=not is_sure and _is_weak(text, at, amount))


def is_sign(word: str) -> bool:
    return len(word) == 1 and bool(CURRENCY_SIGN.match(word))


def _literal(word: str) -> tuple[str, ...]:
    short = word.isdecimal() and len(word) == 2
    return (f"digits {word}", f"number {int(word)}") if short else (f"digits {word}",)


def _values(found: Quantity) -> tuple[str, ...]:
    value, _, form, _ = found.amount
    if found.units:
        return tuple(f"{unit} {value}" for unit in found.units)
    # Bare digits do not say whether an ordinal was spoken.
    forms = {"cardinal": ["number"], "digits": ["number", "ordinal"]}.get(form, [form])
    return tuple(f"{name} {value}" for name in forms)


def _is_weak(text: Amounts, at: int, amount: Amount) -> bool:
    word, known = text.words[at], text.known
    if word in known.point:
        return amount.scale == 1
    if amount.end > at + 1 or is_digits(word):
        return False
    vague = word in known.multipliers and word not in text.wording.lone_scales
    return vague or 0 < amount.value <= 1 or word in text.wording.homographs


def _signed(text: Amounts, at: int) -> Quantity | None:
    # "Plus minus" is no sign.
    negative = text.words[at] in text.known.minus and text.words[at - 1] not in text.known.plus
    found = _unsigned(text, at + negative)
    if not (found and negative):
        return found
    if not found.units and _is_weak(text, at + 1, found.amount) and found.amount.value != 1:
        return None
    return found._replace(amount=found.amount._replace(value=-found.amount.value))


def _currency(text: Amounts, word: str) -> str | None:
    return text.known.currencies.get(word) or (word if is_sign(word) else None)


def _unsigned(text: Amounts, at: int) -> Quantity | None:
    word, known = text.words[at], text.known
    is_code = len(word) == 3 and word.isascii() and word in known.currencies and word != known.currencies[word]
    if is_sign(word) or (is_code and is_digits(text.words[at + 1])):
        return _prefixed(text, at)
    amount = text.number(at)
    if not amount and word in text.wording.articles and text.words[at + 1] in known.currencies:
        amount = None if is_sign(text.words[at + 1]) else Amount(1, at + 1)
    if not (amount and amount.counts):
        return amount and Quantity(amount)
    if end := text.percent(amount.end):
        return Quantity(amount._replace(end=end), ("%",))
    return _suffixed(text, amount) or _measured(text, at, amount) or Quantity(amount)


def _measured(text: Amounts, at: int, amount: Amount) -> Quantity | None:
    if not text.known.units or _is_weak(text, at, amount):
        return None
    found = text.known.units.after(amount.value, text.words, text.past(amount.end, text.wording.link))
    return found and Quantity(amount._replace(end=found[1]), found[0])


def _prefixed(text: Amounts, at: int) -> Quantity | None:
    currency = _currency(text, text.words[at])
    negative = text.words[at + 1] == "−"
    if not (currency and (amount := text.number(at + 1 + negative))):
        return None
    if amount.scale == 1 and (scale := text.known.money_scales.get(text.words[amount.end])):
        amount = Amount(amount.value * scale, amount.end + 1, scale=scale)
    # "$1 billion $315 million" is one amount.
    rest = text.number(amount.end + 1) if text.words[amount.end] == text.words[at] else None
    if rest and rest.scale > 1 and rest.value < amount.scale:
        amount = rest._replace(value=amount.value + rest.value)
    # "$5 million dollars" names its currency twice.
    again = text.known.currencies.get(text.words[amount.end]) == currency and text.words[amount.end].isalpha()
    return Quantity(
        amount._replace(value=-amount.value if negative else amount.value, end=amount.end + again), (currency,)
    )


def _past_stop(text: Amounts, at: int) -> int:
    """Skip the full stop after an abbreviation, as in "5 тыс. руб. 20 коп.", since it ends no sentence."""
    language = text.known.language
    return text.past(at, {"."}) if language and text.words[at - 1] in language.ABBREVIATIONS else at


def _suffixed(text: Amounts, amount: Amount) -> Quantity | None:
    at = text.past(text.past(_past_stop(text, amount.end), text.wording.link), text.wording.nations)
    word = text.words[at]
    if word in text.known.cents:
        return Quantity(Amount(Fraction(amount.value, 100), at + 1), tuple(text.known.cents[word]))
    # In "2019 $5", the sign belongs to the next number.
    if not (currency := _currency(text, word)) or (is_sign(word) and is_digits(text.words[at + 1])):
        return None
    # Accept "twenty five dollars million", which is "$25 million" read in written order.
    scale, form = text.known.multipliers.get(text.words[at + 1], (0, "cardinal"))
    if scale > 1000 > amount.value and form == "cardinal":
        return Quantity(Amount(amount.value * scale, at + 2, scale=scale), (currency,))
    return Quantity(_with_cents(text, amount._replace(end=at + 1), currency), (currency,))


def _with_cents(text: Amounts, amount: Amount, currency: str) -> Amount:
    start = text.past(text.past(_past_stop(text, amount.end), {","}), text.wording.plus)
    cents = text.short(start) or text.two_digits(start) or text.small(start)
    if not (cents and cents.counts and isinstance(amount.value, int)):
        return amount
    unit = text.past(cents.end, text.wording.link)
    if currency in text.known.cents.get(text.words[unit], ()):
        return Amount(amount.value + Fraction(cents.value, 100), unit + 1)
    # The cents may be unnamed, as in "four dollars fifty".
    number = text.number(start)
    alone = not (number and number.end > cents.end) and not text.unit_follows(cents.end)
    joined = start == amount.end or (text.wording.link and text.words[amount.end] in text.wording.plus)
    if joined and alone and amount.scale == 1 and (cents.value >= 10 or cents.end > start + 1):
        return Amount(amount.value + Fraction(cents.value, 100), cents.end)
    return amount


def _in_range(text: Amounts, at: int, found: Quantity) -> Quantity | None:
    """Apply a scale or a unit that a range states only once, as in "five to ten million dollars" or "$5-10"."""
    amount, units = found
    if not amount.counts:
        return None
    if text.words[amount.end] in text.known.range and (other := _unsigned(text, amount.end + 1)):
        hundreds = text.known.multipliers.get(text.words[other.amount.end - 1], (1,))[0]
        scale = max(other.amount.scale, hundreds) if amount.scale == 1 else 1
        if amount.value * scale <= other.amount.value and (scale > 1 or (other.units and not units)):
            return Quantity(amount._replace(value=amount.value * scale), units or other.units)
    if not units and at > 2 and text.words[at - 1] in text.known.range - text.wording.plus:
        other = _prefixed(text, at - 3) if is_sign(text.words[at - 3]) else None
        if other and other.amount.end == at - 1:
            return Quantity(amount, other.units)
    return None
