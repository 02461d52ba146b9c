"""The grammar of phone numbers and other strings of digits."""

import regex

from earmark.methodologies.entities.amounts import Amounts
from earmark.methodologies.entities.entity import Entity

FEWEST_DIGITS, FEWEST_IN_GROUPS, FEWEST_SPELLED, MOST_GROUPS = 5, 7, 3, 30
WRITTEN = regex.compile(r"\d+(?: \d+)*|\d+(?:\.\d{2,4}){2,}")
YEARS = regex.compile(r"(?:(?:19|20)\d\d)+(?:\d\d)?")


def phone(text: Amounts, at: int) -> Entity | None:
    plus = text.words[at] in text.known.plus
    groups: list[str] = []
    end = start = at + plus
    commas = tokens = 0
    while len(groups) < MOST_GROUPS and (found := _groups(text, start)):
        commas += text.words[start - 1] == "," and bool(groups)
        groups, end, tokens = groups + found[0], found[1], tokens + 1
        # In "9-5, 7-8" and "2019, 555-0142", the comma separates two numbers.
        closed = text.words[end - 1][0].isdigit() and (
            commas < tokens - 1 or len(groups[-1]) > 3 or text.words[at - 1] == "-"
        )
        start = text.past(end, {"-"} if closed else {",", "-"})
    digits = "".join(groups)
    # Reject a list (a comma after every number), and below, one number with spaces between its thousands.
    if not groups or (commas and commas == tokens - 1 and not _has_leading_zero(groups)):
        return None
    if tokens == 1 and not plus and (" " in text.words[at] or not text.words[at][0].isdigit()):
        return None
    if _is_phone(groups, plus=plus):
        return Entity("phone", at, end, (f"digits {digits}",))
    if len(groups) == len(digits) and not plus and (len(digits) >= FEWEST_SPELLED or tokens < len(groups)):
        return Entity("number", at, end, (f"digits {digits}",))
    return None


def _has_leading_zero(groups: list[str]) -> bool:
    return any(len(group) > 1 and group[0] == "0" for group in groups)


def _is_phone(groups: list[str], *, plus: bool) -> bool:
    digits = "".join(groups)
    if digits.startswith("0") or len(groups) == len(digits):
        return len(digits) >= FEWEST_DIGITS
    if len(digits) < FEWEST_IN_GROUPS or (YEARS.fullmatch(digits) and len(groups) > 1):
        return False
    if len(groups) == 1:
        return not digits.endswith("000") and (plus or len(digits) >= 10)
    if len(groups) == 2 and not plus:
        # 555-0142, but not the range 500-1000.
        return _has_leading_zero(groups) or (
            list(map(len, groups)) == [3, 4] and not all(g.endswith("0") for g in groups)
        )
    return plus or not all(group.endswith("0") for group in groups)


def _groups(text: Amounts, at: int) -> tuple[list[str], int] | None:
    word, known = text.words[at], text.known
    if word in known.repeats and text.words[at + 1] in known.digits:
        return [known.digits[text.words[at + 1]]] * known.repeats[word], at + 2
    if word[:1].isdigit() and WRITTEN.fullmatch(word):
        groups, end = regex.findall(r"\d+", word), at + 1
    elif known.digits.get(word) == "0":
        groups, end = ["0"], at + 1
    elif (
        (group := text.group(at))
        and group.counts
        and (word in known.digits or word not in text.wording.articles or group.value > 1)
    ):
        groups, end = [str(group.value)], group.end
    else:
        return None
    # Reject a group that is the start of an amount, such as the "five" of "five million".
    follower = text.words[end]
    goes_on = follower in known.multipliers or follower in known.point or text.unit_follows(end)
    return None if goes_on else (groups, end)
