"""The shorthand of the languages' tables.

`a|b` are forms of one word. `metro(s)` is `metro|metros`, and `prim(o,a)` is `primo|prima`. A word that ends in `?` may
be left out. ` / ` separates whole readings. In a template, `{name}` stands for a part that the grammar fills in.
"""

from collections.abc import Iterable
from itertools import product

from earmark.methodologies.v3.language import Currency, table
from earmark.methodologies.v3.lattice import Lattice, Part, alt, opt, seq

# The metric prefixes that each unit takes. Texts are read in lower case, so `mw` can be only one of milli and mega.
PREFIXED = {"m": "kdcmμn", "g": "kmμ", "l": "hdcm", "s": "mμn", "v": "km", "cal": "k"} | dict.fromkeys(
    ["w", "wh", "hz", "b", "o"], "kMGT"
)
LENGTHS = ("m", "km", "dm", "cm", "mm", "ft", "mi")


def forms(word: str) -> list[str]:
    found = []
    for form in word.split("|"):
        stem, bracket, rest = form.partition("(")
        endings = rest.removesuffix(")").split(",")
        found += [stem + ending for ending in (["", *endings] if bracket and len(endings) == 1 else endings)]
    return found


def phrases(readings: Iterable[str]) -> list[str]:
    """Return the readings in the plain notation of `lattice.phrase`, with and without each optional word."""

    def choices(word: str) -> list[str]:
        return ["", *choices(word[:-1])] if word.endswith("?") else ["|".join(forms(word))]

    return [" ".join(filter(None, words)) for each in readings for words in product(*map(choices, each.split()))]


def words(text: str) -> dict[str, list[str]]:
    """Parse a `table` that is written in this notation."""
    return {key: phrases(readings) for key, readings in table(text).items()}


def filled(template: str, **parts: Part | None) -> Lattice:
    """Return the template's readings, leaving out those that need a part which is None."""

    def read(word: str) -> Part | None:
        if word.endswith("?"):
            return (part := read(word[:-1])) and opt(part)
        return parts[word[1:-1]] if word.startswith("{") else "|".join(forms(word))

    readings = (list(map(read, reading.split())) for reading in template.split(" / "))
    return alt(*(seq(*reading) for reading in readings if all(reading)))


def currencies(text: str, cents: str) -> dict[str, Currency]:
    """Parse entries such as `£, gbp = pound(s) : pence`. Those without a colon get these cents."""
    found = {}
    for sign, readings in table(text).items():
        names, _, own = " / ".join(readings).partition(" : ")
        found[sign] = Currency(" / ".join(phrases(names.split(" / "))), phrases([own or cents])[0])
    return found


def units(text: str, *, prefixes: str, square: str, cube: str) -> dict[str, list[str]]:
    """Parse a table of units, and add their metric multiples, areas and volumes. `{}` stands for a unit's name."""

    def around(template: str, name: str) -> list[str]:
        def fill(word: str) -> str:
            pairs = product(forms(word), name.split("|"))
            return "|".join(form.format(each) for form, each in pairs) if "{}" in word else word

        return phrases(" ".join(map(fill, reading.split())) for reading in template.split(" / "))

    found, spoken = words(text), table(prefixes)
    for unit in [unit for unit in PREFIXED if unit in found]:
        for prefix in PREFIXED[unit]:
            (name,) = spoken[prefix]
            multiple = around(f"{name.replace('|', '{}|')}{{}} / {name} {{}}", found[unit][0])
            found[prefix.lower() + unit] = multiple + found.get(prefix.lower() + unit, [])
    for unit, (power, template) in product(LENGTHS, ((2, square), (3, cube))):
        if unit in found:
            found[f"{unit}^{power}"] = found[f"{unit}{power}"] = around(template, found[unit][0])
    return found
