"""The written forms of the languages that have tables: `8 h 30`, `3. Mai`, `1.º`, `XIXe`."""

from collections.abc import Sequence
from functools import cached_property
from itertools import product
from typing import ClassVar

import regex

from earmark.methodologies.v3 import numerals
from earmark.methodologies.v3.languages.cldr.grammar import Cldr
from earmark.methodologies.v3.languages.cldr.notation import filled, forms, phrases
from earmark.methodologies.v3.languages.cldr.spellout import ORDINAL
from earmark.methodologies.v3.lattice import NOTHING, Lattice, alt, marked, opt, seq
from earmark.methodologies.v3.revised import Revised
from earmark.methodologies.v3.romans import UP_TO_39

ROMANS = {roman.lower(): number for roman, number in UP_TO_39.items() if number < 30}
# These abbreviations are no words in any of the languages, so they need no digits before them.
UNITS_ANYWHERE = ("km", "cm", "mm", "kg", "mg", "ml", "km/h", "km^2", "m^2", "kwh")
HOUR, MINUTE, DAY = r"(?:[01]?\d|2[0-4])", r"[0-5]\d", r"(?:0?[1-9]|[12]\d|3[01])"


class Tabled(Revised, Cldr):
    # Ordinals in Roman numerals that the reader does not find, as written and as said.
    CENTURIES: ClassVar[dict[str, str]] = {}
    DOTTED_ORDINALS: ClassVar[bool] = False
    COMMA_MAY_GROUP: ClassVar[bool] = False  # some countries of the language write a thousand as `1,000`
    CLOCK_WORD: ClassVar[str]  # written after a time, and said inside it, after it or not at all
    MARKED_BY_CONTEXT = {
        r"(?<=\d)\.(?=°|(?:er|[oa]s?)\b)": "",  # 1.º
        r"(?<=\d)°s\b": "os",
        r"(?<=\d)'(?=\d{3}(?!\d))": " ",  # the Swiss 1'000
        r"(?<=\d),--?(?![\d-])": "",  # 5,- €
        r"(?<![\d.,])(\d+)€(\d\d)\b": r"\1,\2 €",
        # Read as a decimal, an English `1,000` would equal `1`.
        r"(?<![\d.,])([1-9]\d{0,2}),000(?![.,]?\d| \d{3})": r"\1.000",
    }

    def __init__(self, lang: str) -> None:
        super().__init__(lang)
        scales = _any_of("|".join(self.THOUSANDS[1:]).split("|"))
        # Whoever spells out "millions" also writes the "of" after it. A comma keeps the reader from supplying it.
        unlinked = {rf"(?<=\d) ({scales})(?= (?!{scales})\p{{L}})": r" \1,"} if self.LINK else {}
        vars(self).update(
            UNITS=self.UNITS | {sign: self.SYMBOLS[sign] for sign in "%‰°"},
            ABBREVIATIONS=self._abbreviations(),
            MARKED_BY_CONTEXT=self.MARKED_BY_CONTEXT | unlinked,
        )

    def numerals(self) -> str:
        return f"""{super().numerals()}
            ; 71; 99; 180; 201; 1001; 2300000000; 3,0141; 1,500; 1°; 21a; 2e; 3. mal; 8 h 07; 12 h; 24:00; 14:30:05;
            1 {self.MONTHS[0].split("|")[0]}; 2.4.; 5 km/s; 10:30-11:00; us$ 5,50; 2 000 000 €; xixe; d'un; 1/12; 1/1000
        """

    @cached_property
    def _own(self) -> regex.Pattern[str]:
        """The written forms that `Quantities` does not know. The names of the groups are those in `_read_own`."""
        money = _any_of([sign for sign in self.CURRENCIES if len(sign) <= 3])
        unit = rf"(?:{_any_of([*self.UNITS, *self.CURRENCIES, *self.SCALES])})(?![\w'^])"
        clock_word = rf"\ ?(?:{_any_of(forms(self.CLOCK_WORD))})(?![\w'])"
        afternoon = _any_of([each for reading in phrases(self.AFTERNOON.split(" / ")) for each in _spelled(reading)])
        time = rf"{HOUR}(?::|\ ?h\ ?){MINUTE}"
        nth = r"\d\." if self.DOTTED_ORDINALS else "(?!)"
        # A number is alone if it is not part of a longer one, a range, a phone number or a price.
        alone = rf"(?<![\w.,:/^+]|(?<!{nth}\ ?)-|\d[ )]{{1,2}}|(?<!\p{{L}})(?:{money})\ ?)"
        return regex.compile(
            rf"""
              (?=\d)(?:
                (?<![\d.,:/])(?:
                    (?P<hour>{HOUR})(?:
                        :(?P<minute>{MINUTE})(?::(?P<second>{MINUTE}))?(?![.,:]?\d)(?P<clock_word>{clock_word})?
                      | \.(?P<minute>{MINUTE})(?=\ ?(?:h|uhr)\b)(?P<clock_word>{clock_word})
                      | \ ?h\ ?(?P<minute>{MINUTE})(?:\ ?(?:min|mn)\b)?(?![.,:]?\d|\w|\ ?{unit})
                      | \ ?h(?=\ (?:{afternoon}))
                    )
                  | (?P<named_hour>0?0|12|24)\ ?h(?![\w'])
                )
              | {alone}(?:
                    (?P<date>(?P<day>{DAY})\.(?P<month>[1-9]))(?<=(?={nth})...)(?=\.(?!\d))
                  | (?P<day>{DAY})(?=(?P<of>\ de)?\ (?:{_any_of(list(self._months))})\b)
                  | (?P<nth>\d{{1,9}})(?<=(?={nth}).)\.(?!\d)
                  | (?P<either>[1-9]\d{{0,2}},\d{{3}})(?![.,]?\d){"" if self.COMMA_MAY_GROUP else "(?!)"}
                  | (?P<above>[1-9]\d{{0,2}})/(?P<below>10{{3,6}})(?![.,/]?\d)
                )
              )
            | (?<=(?:{time}|{nth})\ ?)(?P<dash>-)(?=\ ?\d) | (?<=\d(?:\ ?h)?\ ?)(?P<dash>-)(?=\ ?{time})
            | (?=[a-z])(?<=\d(?:\.|°|er)?\ (?:de\ )?)(?P<short_month>{_any_of(self._short_months)})(?![\w'])
            """,
            regex.VERBOSE,
        )

    def _read_own(self, groups: tuple[tuple[str, str], ...]) -> Lattice:
        match dict(groups):
            case {"hour": hour, **rest}:
                second = int(rest["second"]) if "second" in rest else None
                time = self._time(int(hour), int(rest.get("minute", 0)), second)
                return seq(time, opt(filled(self.CLOCK_WORD)) if "clock_word" in rest else None)
            case {"named_hour": hour}:
                name = marked(int(hour), filled(self.HOUR_NAMES[int(hour) % 24]))
                return alt(seq(numerals.readings(str(int(hour)), self), alt(*self.UNITS["h"], "h")), name)
            case {"date": written, "day": day, "month": month}:
                date = self.date(int(day), seq(self.MONTHS[int(month) - 1]), int(month), NOTHING)
                return alt(numerals.readings(written, self), date)
            case {"day": day, **rest}:
                of = opt("de") if "of" not in rest and " de " in self.DATE else None
                return seq(alt(self._day(int(day)), numerals.readings(day, self)), of)
            case {"nth": digits}:
                # The dot may also end a sentence.
                is_code = len(digits) > 2 and digits[0] == "0"
                return alt(numerals.readings(digits, self), None if is_code else self.ordinal(int(digits)))
            case {"either": written}:
                return alt(*(numerals.readings(each, self) for each in (written, written.replace(",", "."))))
            case {"above": above, "below": below}:
                barred = seq(self.cardinal(int(above)), opt(alt(*self.SYMBOLS["/"])), self.cardinal(int(below)))
                return alt(self.fraction(None, int(above), int(below)), marked(f"{above}/{below}", barred))
            case {"short_month": short}:
                return alt(self._months[short], short)
            case _:
                return opt(self.RANGE)

    @cached_property
    def _months(self) -> dict[str, str]:
        """The month that each name, or each start of only one name, stands for."""
        starts = {(name[:end], month) for month in self.MONTHS for name in month.split("|") for end in (3, 4, 5, 99)}
        return {start: month for start, month in starts if sum(start == other for other, _ in starts) == 1}

    @property
    def _short_months(self) -> list[str]:
        return [start for start, month in self._months.items() if start not in month.split("|")]

    def _abbreviations(self) -> dict[str, list[str]]:
        found = self.ABBREVIATIONS | {unit: self.UNITS[unit] for unit in UNITS_ANYWHERE}
        for short in [short for short in found if regex.fullmatch(r"\p{L}\. \p{L}\.", short)]:
            found[short] = [*found[short], short[0] + short[3]]  # `z. B.` is also written `zB`
        for (roman, number), (written, said) in product(ROMANS.items(), self.CENTURIES.items()):
            # With no word for "century" beside it, `ve` or `vie` is more likely a word.
            if " " in written or (len(roman) > 1 and roman != "vi"):
                nths = self._spellout.apart(number, ORDINAL)
                found[written.format(roman)] = phrases(said.format(" ".join(words)) for words in nths)
        return found


def _any_of(spellings: Sequence[str]) -> str:
    return "|".join(regex.escape(each) for each in sorted(spellings, key=lambda each: (-len(each), each))) or "(?!)"


def _spelled(phrase: str) -> list[str]:
    """Return the phrase with each form of its last word."""
    *head, last = phrase.split()
    return [" ".join([*head, form]) for form in last.split("|")]
