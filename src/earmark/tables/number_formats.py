"""Showing numbers, dates and times by their format codes (ECMA-376 part 1, 18.8.31), as English Excel does.

A code outside the usual ones raises Unshowable, since a near miss would be scored as what someone typed.
"""

import re
from datetime import date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction

Value = int | float | date | time | timedelta

TOKEN = re.compile(
    r'"[^"]*"|[\\_*].|\[[^\]]*\]|general|am/pm|y+|m+|d+|h+|s+(?:\.0+)?'
    r"|(?:# )?\?+/\?+|\.?[#0?](?:[#0?,]*(?:\.[#0?]*)?)|.",
    re.IGNORECASE | re.DOTALL,
)
COLOUR = re.compile(r"\[(black|blue|cyan|green|magenta|red|white|yellow|color ?\d+)\]", re.IGNORECASE)
# A currency sign, a locale, or both: `[$€-407]`.
LOCALE = re.compile(r"\[\$([^-\]]*)(?:-([^\]]*))?\]")
ENGLISH = re.compile(r"[0-9a-f]{0,2}09|en(-\w+)?", re.IGNORECASE)
# Excel shows dates under these codes as the computer's region writes them.
REGIONAL = re.compile(r"^(mm-dd-yy|m/d/yy h:mm)$|\[\$-(f800|x-sysdate)\]", re.IGNORECASE)
MONTHS = "January February March April May June July August September October November December".split()
DAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday".split()
DIGITS = 15  # Excel keeps no more of a number


class Unshowable(Exception):
    pass


def shown(value: Value, code: str) -> str:
    sections: list[list[str]] = [[]]
    for token in TOKEN.findall(code):
        if token == ";":
            sections.append([])
        elif not COLOUR.fullmatch(token):
            sections[-1].append(token)
    if REGIONAL.search(code):
        raise Unshowable
    text = _number(value, sections) if isinstance(value, int | float) else _moment(value, sections[0])
    return " ".join(text.split())


def general(number: float | Decimal) -> str:
    return f"{Decimal(f'{float(number):.{DIGITS}g}'):f}"


def _literal(token: str) -> str:
    if token[0] == '"':
        return token[1:-1]
    if token[0] in "\\_*":  # the last two make room for a character
        return token[1:] if token[0] == "\\" else " "
    if match := LOCALE.fullmatch(token):
        return match[1]
    if token[0] in "[@#?" or (token.isascii() and token.isalnum()):
        raise Unshowable
    return token


def _number(value: float, sections: list[list[str]]) -> str:
    if not abs(value) < 10**DIGITS:
        raise Unshowable
    sections = [section for section in sections if "@" not in section] or [["General"]]
    at = 1 if value < 0 and len(sections) > 1 else 2 if value == 0 and len(sections) > 2 else 0
    tokens = sections[at]
    number = Decimal(general(abs(value))) * 100 ** tokens.count("%")
    runs = {index: token for index, token in enumerate(tokens) if re.match(r"(?i)\.?[#0?]|general$", token)}
    if len(runs) > 1:
        filled = _masked(number, runs)
    else:
        filled = {index: _digits(number, pattern) for index, pattern in runs.items()}
    text = "".join(filled[index] if index in filled else _literal(token) for index, token in enumerate(tokens))
    return "-" + text if value < 0 and at == 0 else text


def _digits(number: Decimal, pattern: str) -> str:
    if pattern.lower() == "general":
        return general(number)
    if "/" in pattern:
        return _fraction(number, pattern)
    whole, point, decimals = pattern.partition(".")
    if whole.endswith(","):  # it shows thousands
        raise Unshowable
    before, _, after = f"{_rounded(number, len(decimals)):f}".partition(".")
    before = before.lstrip("0").zfill(whole.count("0"))
    if "," in whole:
        before = re.sub(r"(?<=\d)(?=(\d{3})+$)", ",", before)
    after = after.rstrip("0").ljust(decimals.count("0"), "0")
    return before + (point if before or after else "") + after


def _rounded(number: Decimal, places: int) -> Decimal:
    return number.quantize(Decimal(1).scaleb(-places), ROUND_HALF_UP, Context(prec=1000))


def _fraction(number: Decimal, pattern: str) -> str:
    near = Fraction(number).limit_denominator(10 ** len(pattern.partition("/")[2]) - 1)
    whole = int(near) if pattern.startswith("#") else 0
    rest = near - whole
    return f"{whole or ''} {rest.numerator}/{rest.denominator}" if rest else str(whole)


def _masked(number: Decimal, runs: dict[int, str]) -> dict[int, str]:
    """Deal a whole number's digits to a code such as `(000) 000-0000`, from the right."""
    if not all(re.fullmatch("[#0]+", run) for run in runs.values()):
        raise Unshowable
    digits, filled = f"{_rounded(number, 0):f}", {}
    for index, run in reversed(runs.items()):
        cut = 0 if index == min(runs) else max(0, len(digits) - len(run))
        digits, filled[index] = digits[:cut], digits[cut:].zfill(run.count("0"))
    return filled


def _moment(value: date | time | timedelta, tokens: list[str]) -> str:
    codes = [token.lower() for token in tokens]
    places = max((len(code.partition(".")[2]) for code in codes if code[0] == "s"), default=0)
    total = _rounded(Decimal(general(seconds(value))), places)
    if total < 0:
        raise Unshowable
    hours, minutes, rest = int(total // 3600), int(total // 60), total % 60
    fields = {"h": (hours % 12 or 12) if "am/pm" in codes else hours % 24, "m": minutes % 60}
    fields |= {"[h": hours, "[m": minutes, "[s": int(total)}
    # `m` is a minute after an hour or before a second, and otherwise a month.
    units = {index: code.lstrip("[")[0] for index, code in enumerate(codes) if re.match(r"\[?[ymdhs]", code)}
    around = zip(units, ["", *units.values()], [*list(units.values())[1:], ""], strict=False)
    timed = {index for index, before, after in around if units[index] in "hs" or before == "h" or after == "s"}
    english = all(not (match := LOCALE.fullmatch(t)) or ENGLISH.fullmatch(match[2] or "en") for t in tokens)
    parts = []
    for index, code in enumerate(codes):
        if code == "am/pm":
            parts.append("AM" if hours % 24 < 12 else "PM")
        elif code[0] == "s":
            parts.append(f"{rest:0{len(code)}.{places}f}")
        elif re.fullmatch(r"\[(h+|m+|s+)\]", code) or (index in timed and code[0] in "hm"):
            parts.append(str(fields[code[: 1 + (code[0] == "[")]]).zfill(len(code.strip("[]"))))
        elif code[0] in "ymd":
            parts.append(_of_date(value, code, english=english))
        else:
            parts.append(_literal(tokens[index]))
    return "".join(parts)


def _of_date(value: object, code: str, *, english: bool) -> str:
    if not isinstance(value, date):
        raise Unshowable
    if code[0] == "y":
        return str(value.year)[-2 if len(code) < 3 else 0 :]
    if len(code) < 3:
        return str(value.month if code[0] == "m" else value.day).zfill(len(code))
    if not english or len(code) > 4:
        raise Unshowable
    name = MONTHS[value.month - 1] if code[0] == "m" else DAYS[value.weekday()]
    return name[:3] if len(code) == 3 else name


def seconds(value: date | time | timedelta) -> float:
    """Return a span's length, or a time's distance from midnight."""
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, datetime | time):
        return value.hour * 3600 + value.minute * 60 + value.second + value.microsecond / 1e6
    return 0
