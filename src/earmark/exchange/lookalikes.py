"""Refusing text files that are no transcripts, and would otherwise be read as plain sentences."""

import re
from pathlib import Path

from earmark.errors import BadInput
from earmark.exchange import labels
from earmark.exchange.segments import CLOCK, Numbered, Unrecognized

# What a text is, if it matches. None of these is speech.
NO_TRANSCRIPT = {
    "RTF": r"\A\{\\rtf",
    "a PDF": r"\A%PDF-",
    "HTML or XML": r"(?i)\A<(?:\?xml|!doctype|!--|(?:html|head|body|div|p|table|h\d|span)[\s>])"
    r"|\A<([\w:]+)(?:\s[^<>]*)?>\s*<[\w:]+[^<>]*>[^<>]*</?[\w:]",
    "Markdown": r"\A(?:```|#+ \w.*\n.)",
    "YAML": r"(?m)^- (?:start|end|text): ",
    "an error message": r"\A[\w.]*(?:Error|Exception)(?: code)?: (?:\d{3}\b|\[Errno)",
    "a CHAT file": r"\A@(?:UTF8|Begin)\b",
    "a program's printout of an object": r"""\A[\[(]*(?:\{\s*'\w+':|\w+\(\w+=|'[^'\n]*'(?:, '|\]))|\A\w+ \{\n""",
    "a log": r"(?m)^Traceback \(most recent|^\W?\d{4}[-/]\d\d[-/]\d\d[ T]\d\d:\d\d:\d\d"
    rf"|^(?:\W?{CLOCK}\W{{1,4}})?(?:\[(?:DEBUG|INFO|WARN|WARNING|ERROR)\]|(?:DEBUG|INFO|WARNING|ERROR):\S|INFO: )"
    rf"|^\W?{CLOCK}\W{{1,4}}(?:DEBUG|INFO|WARN|WARNING|ERROR)\b",
    "a list of fields": rf"(?i)\A(?:transcript(?:ion)?|text): |\A(?:(?:{labels.FIELD}) ?[:=] .*\n+){{2}}",
    "a table with no known column": r"(?m)\A\|.*\|\s*\n\|",
}
TIMES = re.compile(r"\b\d+:\d\d:\d\d|\b\d+\.\d+s?[\s,-]+\d+\.\d|^[\[{]\d[^\]}]{0,30}[\]}]")
CELL_BREAK = re.compile(r"\||;(?=\S)|(?<![\u3000-\u9fff]),(?=[^\s\u3000-\u9fff])(?!(?<=\d,)\d+(?:[\s.%]|$))")


def refuse_other_kinds(path: Path, numbered: Numbered) -> None:
    text = "".join(f"{line}\n" for _, line in numbered)
    for name, pattern in NO_TRANSCRIPT.items():
        if match := re.search(pattern, text):
            raise Unrecognized(
                f"{path} is {name}, and no transcript that Earmark reads: see '{' '.join(match[0].split())[:40]}'. "
                "Save only the words that were said, as plain text, or give the program's own JSON."
            )


def refuse_columns(path: Path, numbered: Numbered) -> None:
    """Refuse what would otherwise be plain sentences, if it holds times or cells."""
    for number, line in numbered:
        if re.search(r"\d\s*-->\s*\d", line):
            raise BadInput(f"{path} line {number}: these times fit no format. Save the file as SRT or WebVTT.")
    timed = [number for number, line in numbered if TIMES.search(line)]
    if len(timed) > 1 and 2 * len(timed) >= len(numbered):
        raise BadInput(f"{path} line {timed[0]}: these times fit no format. Start each line as in `[00:01:02] Hello`.")
    widths = {len(CELL_BREAK.findall(line)) for _, line in numbered}
    if len(numbered) > 1 and len(widths) == 1 and 0 not in widths:
        raise Unrecognized(f"{path} is a table with no known column. Add a header row, such as `id,text`.")
