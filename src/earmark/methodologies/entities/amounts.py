"""The grammar of one number, in words, in digits or in both."""

from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from earmark.methodologies.entities.lexicon import Form, Lexicon
from earmark.methodologies.entities.tokens import is_digits
from earmark.methodologies.v3 import numerals
from earmark.methodologies.v3.languages import LANGUAGES
from earmark.methodologies.v3.lattice import last_words
from earmark.methodologies.v3.revised import Revised

Value = int | Fraction
# Empty words are appended to a text, so that rules can look past its end, or at index -1, without a check.
PADDING = [""] * 8
LONGEST_DECIMAL = 20


class Amount(NamedTuple):
    value: Value
    end: int
    form: Form = "cardinal"
    scale: int = 1  # the last multiplier, which the first number of a range may share

    @property
    def counts(self) -> bool:
        return self.form in ("cardinal", "digits")


@lru_cache(maxsize=50_000)
def written_value(word: str, known: Lexicon) -> tuple[Value, Form] | None:
    digits, _, suffix = word.partition("~")
    if suffix and known.language:
        tables = known.numerals | known.multipliers
        forms = {tables[last][1] for last in last_words(known.language.suffixed(int(digits), suffix)) if last in tables}
        return int(digits), "digits" if "cardinal" in forms else "ordinal" if "ordinal" in forms else "plural"
    if (match := numerals.FRACTION.fullmatch(digits)) and int(match[2]) < int(match[3]) <= 16:
        return Fraction(int(match[2]), int(match[3])), "digits"
    if len(digits) > 2 * LONGEST_DECIMAL:
        return None
    own = known.grammar if isinstance(known.grammar, Revised) else known.language
    for language in [own] if own else [LANGUAGES["en"], LANGUAGES["nl"]]:
        for whole, decimals in numerals.values(digits, language):
            return whole + _decimals(decimals) if decimals.strip("0") else whole, "digits"
    return None


def _decimals(digits: str) -> Fraction:
    return Fraction(int(digits), 10 ** len(digits))


class Amounts:
    """Parses numbers. Each rule reads from a position in the words, and returns None if it does not apply there."""

    def __init__(self, words: list[str], known: Lexicon) -> None:
        self.words, self.known, self.wording = words + PADDING, known, known.wording

    def past(self, at: int, optional: frozenset[str] | set[str]) -> int:
        return at + (self.words[at] in optional)

    def percent(self, at: int) -> int | None:
        """Return where the percent sign or its words end."""
        rest = self.known.percent.get(self.words[at])
        return at + 1 + len(rest) if rest is not None and self.words[at + 1 : at + 1 + len(rest)] == rest else None

    def unit_follows(self, at: int) -> bool:
        word = self.words[self.past(at, self.wording.link)]
        return bool(self.percent(at)) or word in self.known.currencies or word in self.known.cents

    def written(self, at: int) -> Amount | None:
        found = written_value(self.words[at], self.known) if is_digits(self.words[at]) else None
        return found and Amount(found[0], at + 1, found[1])

    def short(self, at: int) -> Amount | None:
        """Parse one or two digits, which may start with a zero."""
        word = self.words[at]
        return Amount(int(word), at + 1, "digits") if word.isdecimal() and len(word) < 3 else None

    def small(self, at: int) -> Amount | None:
        """Parse a spelled number below a hundred."""
        value, form = self.known.numerals.get(self.words[at], (100, "cardinal"))
        if value >= 100:
            return None
        if form == "cardinal" and self.wording.units_first:
            tens, last = self.known.numerals.get(self.words[at + 2], (0, form))
            joined = self.words[at + 1] in self.wording.plus and self.words[at - 1] != "tussen"
            if joined and 0 < value < 10 and tens in range(20, 100, 10):
                return Amount(value + tens, at + 3, last)
        elif form == "cardinal" and value in range(20, 100, 10):
            after = self.past(at + 1, self.wording.after_tens)
            units, last = self.known.numerals.get(self.words[after], (0, form))
            if 0 < units < 10:
                return Amount(value + units, after + 1, last)
        return Amount(value, at + 1, form)

    def two_digits(self, at: int) -> Amount | None:
        """Parse the second half of a year or a time, such as "oh five" or "fifteen"."""
        if self.known.digits.get(self.words[at]) == "0" and self.words[at + 1] in self.known.digits:
            return Amount(int(self.known.digits[self.words[at + 1]]), at + 2)
        found = self.small(at)
        return found if found and found.value >= 10 and self._multiplier(found.end) != 100 else None

    def group(self, at: int) -> Amount | None:
        """Parse a spelled number without a scale, up to "ninety nine hundred and ninety nine"."""
        count = self.small(at) or self._article(at)
        after = count.end if count else at
        if self._multiplier(after) == 100 and (not count or (count.counts and count.value)):
            head = Amount((count.value if count else 1) * 100, after + 1, self.known.multipliers[self.words[after]][1])
        elif not count and self.words[at] in self.known.numerals:
            head = Amount(self.known.numerals[self.words[at]][0], at + 1, self.known.numerals[self.words[at]][1])
        else:
            return count
        after = self.past(head.end, self.wording.after_hundreds)
        rest = self.small(after) or (self.short(after) if after == head.end else None)
        if head.counts and rest and rest.value and self._multiplier(rest.end) != 100:
            return rest._replace(value=head.value + rest.value)
        return head

    def whole(self, at: int) -> Amount | None:
        """Parse groups with decreasing scales, such as "two million three thousand and five"."""
        total: Amount | None = None
        while True:
            start = at
            if total:
                start = self.past(self.past(at, {","}), self.wording.after_hundreds)
            count = self.written(start) or self.group(start)
            scaled = self._scaled(count or Amount(1, start)) if count or start == at else None
            if not scaled or (total and scaled.value >= total.scale):
                break
            total = scaled._replace(value=scaled.value + (total.value if total else 0))
            if not total.counts:
                return total
            at = total.end
        if not total:
            return count
        if count and not scaled and self._completes(total, count, at):
            return count._replace(value=total.value + count.value)
        return total

    def number(self, at: int) -> Amount | None:
        """Parse any unsigned number."""
        found = self.pair(at) or self.whole(at)
        if not found:
            return self._without_whole(at)
        if found.counts and isinstance(found.value, int):
            longer = self._decimal(found) or self._mixed(found) or self._fraction(found)
            found = longer or found
            return (self._scaled(found) if longer or found.scale == 1 else None) or found
        return found

    def pair(self, at: int) -> Amount | None:
        head = self.small(at)
        if not (head and head.counts and head.value >= self.wording.pairs_from):
            return None
        rest = self.two_digits(head.end)
        return rest._replace(value=head.value * 100 + rest.value) if rest and rest.form != "ordinal" else None

    def _multiplier(self, at: int) -> int:
        return self.known.multipliers.get(self.words[at], (0,))[0]

    def _article(self, at: int) -> Amount | None:
        return Amount(1, at + 1) if self.words[at] in self.wording.articles and self._multiplier(at + 1) else None

    def _scaled(self, count: Amount) -> Amount | None:
        at = self.past(count.end, self.wording.link | self.wording.articles if count.value < 1 else self.wording.link)
        scale, form = self.known.multipliers.get(self.words[at], (0, "cardinal"))
        if not scale and count.form == "digits":
            scale = self.known.short_scales.get(self.words[at], 0)
        if not (scale and count.counts):
            return None
        if form == "cardinal" and self._multiplier(at + 1) > scale:
            scale, at = scale * self._multiplier(at + 1), at + 1
        return Amount(count.value * scale, at + 1, form, scale)

    def _completes(self, total: Amount, rest: Amount, at: int) -> bool:
        """Return whether a group is the end of the number before it, and not the next number."""
        if not 0 < rest.value < min(total.scale, 1000) or self.words[at] == ",":
            return False
        if is_digits(self.words[rest.end - 1]):
            return total.scale == 1000 and rest.end == at + 1
        if total.scale == 1000:
            return True
        # Millions are seldom exact to the unit: "five million, eight percent more" may have lost its comma.
        goes_on = self.two_digits(rest.end) or self.words[rest.end] in self.known.point or self.percent(rest.end)
        return not (goes_on or is_digits(self.words[at - 2]))

    def _decimal(self, whole: Amount) -> Amount | None:
        if self.words[whole.end] in self.known.point:
            return self._after_point(whole.value, whole.end + 1)
        if not self.wording.wholes:
            return None
        named = self.past(whole.end, self.wording.wholes)
        start = self.past(named, self.wording.plus)
        part = self._share(start) if start > whole.end else None
        if part:
            return part._replace(value=whole.value + part.value)
        return self._after_point(whole.value, start) if named > whole.end else None

    def _share(self, at: int) -> Amount | None:
        """Parse a decimal part such as "двадцать пять сотых". It could also be an ordinal, so each length is tried."""
        for end in range(at + 1, at + 4):
            word = self.words[end]
            below, form = self.known.numerals.get(word) or self.known.multipliers.get(word, (0, "cardinal"))
            if form == "ordinal" and below in (10, 100, 1000):
                above = Amounts(self.words[at:end], self.known).whole(0)
                if above and above.counts and above.end == end - at and above.value < below:
                    return Amount(Fraction(above.value, below), end + 1)
        return None

    def _after_point(self, whole: Value, at: int) -> Amount | None:
        digits, word = "", self.words[at]
        if word.isdigit() and len(word) <= LONGEST_DECIMAL:
            return Amount(whole + _decimals(word), at + 1)
        while len(digits) < LONGEST_DECIMAL:
            group = self.group(at)
            if group and group.counts and group.value >= 10 and not digits.strip("0"):
                digits, at = digits + str(group.value), group.end
                break
            if not (self.words[at] in self.known.digits or (group and group.counts and group.value < 10)):
                break
            digits += str(group.value) if group and group.value < 10 else self.known.digits[self.words[at]]
            at += 1
        return Amount(whole + _decimals(digits), at) if digits else None

    def _mixed(self, whole: Amount) -> Amount | None:
        """Parse the fraction of a mixed number, such as "two and a half" or "2 1/2"."""
        at = self.past(whole.end, self.wording.plus)
        if at == whole.end:
            part = self.written(at) if "/" in self.words[at] else None
        elif self.words[at] in self.known.fractions:
            part = Amount(self.known.fractions[self.words[at]], at + 1)
        else:
            above = Amount(1, at + 1) if self.words[at] in self.wording.articles else self.small(at)
            part = above and self._fraction(above)
        return Amount(whole.value + part.value * whole.scale, part.end) if part and part.value < 1 else None

    def _fraction(self, above: Amount) -> Amount | None:
        name = self.words[above.end]
        below = self.known.denominators.get(name, 0)
        if 0 < above.value < below and above.counts and name.endswith(self.wording.denominator_endings):
            return Amount(Fraction(above.value, below), above.end + 1)
        return None

    def _without_whole(self, at: int) -> Amount | None:
        word = self.words[at]
        if word in self.known.fractions:
            found: Amount | None = Amount(self.known.fractions[word], at + 1)
        elif self.known.digits.get(word) == "0" and self.words[at + 1] in self.known.point:
            found = self._after_point(0, at + 2)
        else:
            found = self._after_point(0, at + 1) if word in self.known.point else None
        return found and (self._scaled(found) or found)
