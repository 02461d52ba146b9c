"""What programs write around a transcript: titles, dates, lists of participants and notices."""

import re

from earmark.exchange import labels
from earmark.exchange.segments import Numbered

# Lines that Whisper and whisper.cpp print among their timed passages.
PRINTED = re.compile(
    r"Detect(?:ing language using|ed language)\b|(?:whisper|ggml|output)_\w+ ?:|(?:main|system_info): "
    r"|\S+\.py:\d+: \w*Warning|warnings\.warn\(|\[(?:by|ti|ar|al|length|offset):[^\]]*\]$"
)
# Lines that Otter, Teams, Meet, Rev and others add, anywhere in a file.
NOTICE = re.compile(
    r"\(?Transcribed by (?:https?://|\w+\.(?:ai|com)\b)|[^:.?!]{1,60} (?:started|stopped) transcription$"
    r"|(?:Meeting|Transcription) ended after \d+:\d\d|PART \d+ OF \d+ ENDS|[\[(]?END OF (?:TRANSCRIPT|AUDIO)\W*$"
    r"|This (?:editable )?transcript was (?:exported on|computer generated)"
)
# A heading whose next line is a list or a file's name.
LISTING = re.compile(r"(?i)(?:summary keywords|speakers|attendees|participants|audio file):?")
MARK = re.compile(
    rf"(?i){LISTING.pattern}|(?:\w+ )?transcript(?:ion)?:?|(?!text|transcript)(?:{labels.FIELD}) ?[:=] .*"
    r"|#+ .*|[-=_*]{3,}|(?:\d+[hms] ?){2,3}|.*-Meeting Recording"
)
YEAR = re.compile(r"\b20\d\d\b")
TIME = re.compile(r"\d:\d|\d\.\d+s?[\s\]-]")
DATE = re.compile(rf"(?=.*{YEAR.pattern})(?=\D*\d+\D+\d)[\W\d]*+(?:[^\W\d]++[\W\d]*+){{0,4}}(?<![.?!])")
MOST_LINES, MOST_TITLE_WORDS = 20, 12


def below(lines: Numbered) -> Numbered:
    """Return the lines below what looks like a header. Only times or speakers in those lines confirm that it is one.

    A header has a line that no one says, such as a date or a heading, or is a lone title above a blank line.
    """
    end, marked = 0, False
    for at, (number, line) in enumerate(lines[:-1][:MOST_LINES]):
        spaced, label = lines[at + 1][0] > number + 1, labels.NAMED.match(line)
        if MARK.fullmatch(line) or (at and LISTING.fullmatch(lines[at - 1][1])):
            end, marked = at + 1, True
        elif labels.CERTAIN.fullmatch(line) or TIME.search(YEAR.split(line)[0]):
            break  # the first passage starts here
        elif not label and len(line) < 60 and DATE.fullmatch(line):
            end, marked = at + 1, True
        elif label and " " in (value := line[label.end() :]) and labels.is_name(value):  # `Agent: Ann Lee`
            end = at + 1 if marked and spaced and number == lines[at - 1][0] + 1 else end
        elif label or not _is_title(line):
            break
        elif spaced and not at:
            end = at + 1
    return lines[end:]


def _is_title(line: str) -> bool:
    shaped = line[0].isalnum() and not line[0].islower() and (line[-1].isalnum() or line[-1] == ")")
    return shaped and len(line.split()) <= MOST_TITLE_WORDS and not re.search(r"[?!]|\w{3}\. ", line)
