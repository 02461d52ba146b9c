"""Telling a speaker's label, as in `Ann Lee: Hello`, from speech with a colon, as in `One thing first: the budget`.

One line cannot show which it is, so the decision rests on all the lines of a file, or else on the files beside it.
"""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import regex

from earmark.errors import BadInput
from earmark.tables import read_text

ROLE = (
    r"(?i:(?:unknown )?(?:speaker|spk|spkr|channel|sprecher(?:in)?|spreker|locuteur|hablante|orador|vorbitor(?:ul)?"
    r"|спикер|говорящий|диктор|说话人"
    r"|agente?|customer|caller|callee|cliente?|operator|advisor|representative|rep"
    r"|interviewer|interviewee|respondent|moderator|participant|host|guest|doctor|patient|user|assistant|kunde|kundin"
    r"|berater(?:in)?|klant|medewerker|conseiller|operador|operatore|оператор|клиент|абонент|менеджер|客服|客户))"
    r"(?:[ _-]?(?:S?\d{1,3}|\?)|[ _-]\p{Lu})?|S\d{1,2}"
)
CERTAIN = regex.compile(rf"(?:{ROLE})(?: \([^()]{{1,40}}\))?")
ANONYMOUS = regex.compile(rf"{ROLE}|\d{{1,3}}|[A-Z?]|UU")
MARKED = regex.compile(
    r"(?:[\[(](?P<name>[^\[\]()]{1,40})[\])] ?:|SPEAKER: (?P<name>S\d{1,3}|UU)$"
    rf"|[\[(]{{1,2}}(?P<name>(?i:speaker|spk)[ _]?(?:\d{{1,3}}|[A-Z?]))[\])]{{1,2}}"
    rf"|\[(?P<name>{ROLE})\]|(?P<name>(?i:speaker)[ _]\d{{1,3}})$|(?P<name>SPEAKER_\d\d) (?![:-])"
    rf"|(?P<name>(?![^\t]*\d)(?:{ROLE}))\t)\s*"
)
NAMED = regex.compile(r"\*{0,2}(?P<name>[\w+][^\t:：*?!\"“«]{0,59}?)\*{0,2}\s?(?::\*{0,2}(?=\s|$|\p{L})|：)\s*")
NEXT_TURN = regex.compile(rf"\s(?=(?=\p{{Lu}})(?:{ROLE}): )")
# Captions mark a change of speaker with `>>` or a dash. A dash before a digit is a minus.
CHANGE = regex.compile(r"(?:>>+|[-–—](?=[\s\p{L}\[(¿¡]))\s*")
NAME_WORD = r"(?:[\p{Lu}\d+][\w'’-]{0,30}|\p{Lu}\p{L}{0,3}\.|(?:\p{Lu}\.){2,3}|i[A-Z]\w+|room)"
PARTICLE = "van|von|de|der|den|del|della|di|da|dos|du|la|le|el|al|bin|ten|ter|[-|/&]"
NAME = regex.compile(rf"{NAME_WORD}(?:,? (?:(?:{PARTICLE}) ){{0,2}}{NAME_WORD}){{0,4}}(?: ?[(\[][^()]{{1,40}}[)\]])?")
DASHED = regex.compile(rf"(?P<name>{ROLE}) [-–—] |(?P<name>{NAME.pattern}) - (?=\p{{Lu}})")
NEXT_NAME = regex.compile(rf"(?<=[.?!])\s(?={NAME.pattern}: \p{{Lu}})")
# A sentence starts with a capital. A subtitle, as in `Star Wars: A New Hope`, goes on with capitals.
SENTENCE = regex.compile(r"\p{Lu}(?!\w* \p{Lu}\p{Ll})")
LABELLED_LINE = regex.compile(rf"(?m)^(?!Kind:|Language:)[\W\d]{{0,40}}{NAME.pattern}:\s")
NEIGHBOURS = 20
# What a header states about a recording.
FIELD = (
    "date|time|duration|title|subject|file(?: ?name)?|audio|recording|language|model|confidence|participants|attendees"
    "|speakers|(?:call |meeting )?id|transcript(?:ion)?|text|summary|дата|длительность|datum|dauer"
)
# Words that open a sentence with a colon.
NO_NAME = regex.compile(
    rf"(?i:{FIELD}|note|warning|caution|attention|remember|reminder|important|tip|example|question|answer|problem"
    "|solution|result|update|news|breaking|first(?:ly)?|second(?:ly)?|third(?:ly)?|next|last(?:ly)?|finally|again|also"
    "|listen|look|well|so|now|then|okay|ok|yes|no|and|but|plus|one|two|three|total|today|tomorrow|honestly|seriously"
    "|(?:mon|tues|wednes|thurs|fri|satur|sun)day|(?:step|chapter|part|rule|lesson|question|number|option|day) \\w+"
    "|внимание|вопрос|ответ|например|итак|важно|итого|achtung|hinweis|frage|beispiel|erstens|zweitens|exemple|remarque"
    r"|nota|ejemplo|atención|esempio|atenție|vraag|fazit|merke|übrigens|correction|error|[\d ]{1,6})"
)


class Line(NamedTuple):
    text: str
    speaker: str | None = None
    changed: bool = False  # whether a new speaker starts here, named or not


class _Candidate(NamedTuple):
    name: str
    rest: str
    certain: bool


def is_name(text: str) -> bool:
    return bool(CERTAIN.fullmatch(text) or (NAME.fullmatch(text) and not NO_NAME.fullmatch(text)))


def may_have_label(line: str) -> bool:
    return _candidate(Line(line), captions=False) is not None


def starts_with_role(line: str) -> bool:
    label = _candidate(Line(line), captions=False)
    return bool(label and label.certain and label.rest and CERTAIN.fullmatch(label.name))


def are_speakers(lines: Sequence[str]) -> bool:
    """Return whether these lines, each of which stands above a passage, are all names."""
    shown = len(set(lines)) < len(lines) or (len(lines) > 1 and any(" " in line for line in lines))
    return shown and all(is_name(line) and not line.isupper() for line in lines)


def split(path: Path, blocks: Sequence[Sequence[str]], *, captions: bool) -> list[list[Line]]:
    """Take the labels off the lines of each block. A block is a cue, a timed passage or a line of plain text."""
    if not captions and len(blocks) == 1 and (label := NAMED.match(blocks[0][0])) and is_name(label["name"]):
        blocks = [NEXT_NAME.split(blocks[0][0])]  # a whole dialogue on one line
    marked = [[each for line in block for each in _pieces(line, captions)] for block in blocks]
    found = [[_candidate(line, captions) for line in block] for block in marked]
    names = _names(path, [block for block in found if block], captions)
    return [
        [
            Line(label.rest, label.name, changed=True) if label and (label.certain or label.name in names) else line
            for line, label in zip(lines, labels, strict=True)
        ]
        for lines, labels in zip(marked, found, strict=True)
    ]


def _pieces(line: str, captions: bool) -> list[Line]:
    """Cut a line where another speaker starts within it, and take off the marks of a change."""
    if not captions:
        opens_a_turn = (match := NAMED.match(line)) and CERTAIN.fullmatch(match["name"])
        return list(map(Line, NEXT_TURN.split(line) if opens_a_turn else [line]))
    pieces = regex.split(r"\s(?=>>)", line)
    return [
        Line(piece[mark.end() :], changed=True) if (mark := CHANGE.match(piece)) else Line(piece) for piece in pieces
    ]


def _candidate(line: Line, captions: bool) -> _Candidate | None:
    if match := MARKED.match(line.text):
        return _Candidate(match["name"].strip(), line.text[match.end() :], certain=True)
    if (match := DASHED.match(line.text)) and is_name(match["name"]):
        return _Candidate(match["name"], line.text[match.end() :], certain=False)
    if not (match := NAMED.match(line.text)):
        return None
    name, rest = match["name"].strip(), line.text[match.end() :]
    if CERTAIN.fullmatch(name):
        return _Candidate(name, rest, certain=True)
    if NO_NAME.fullmatch(name):
        return None
    # Captions for the deaf write a name in capitals, or after the mark of a change.
    by_convention = (name.isupper() and not rest.isupper()) or (line.changed and not rest[:1].islower())
    return _Candidate(name, rest, captions and by_convention and is_name(name))


def _names(path: Path, blocks: list[list[_Candidate | None]], captions: bool) -> set[str]:
    """Return the candidates that are speakers in this file."""
    counts = Counter(label.name for block in blocks for label in block if label)
    openings = [block[0] for block in blocks]
    everywhere = all(openings)
    starts = [label.rest[:1] for label in openings if label and is_name(label.name)]
    capitals = sum(map(str.isupper, starts)) > max(1, len(starts) / 2)
    names = {
        label.name
        for block in blocks
        for at, label in enumerate(block)
        if label and (label.certain or _is_plausible(label, counts, everywhere and at == 0, capitals or at > 0))
    }
    if captions and everywhere and len(openings) > 1:  # Zoom labels every cue, with a name as its owner typed it
        names |= {label.name for label in openings if label and (counts[label.name] > 1 or label.name.count(" ") < 2)}
    labelled = [label for label in openings if label and label.name in names]
    if 2 * len(labelled) < len(openings):
        names = set(filter(is_name, names))
        labelled = [label for label in labelled if label.certain or label.name in names]
    if any(label.certain for label in labelled):
        return names
    mostly = 2 * len(labelled) >= len(openings)
    recurring = sum(counts[name] > 1 for name in names)
    if len(labelled) < 2:
        first = openings[0] if labelled and openings[0] is labelled[0] else None
        shown = bool(first and is_name(first.name) and ((captions and everywhere) or SENTENCE.match(first.rest)))
        folder = path.absolute().parent
        shown = shown and path.is_file() and not _is_unlabelled(folder, path.suffix, folder.stat().st_mtime_ns)
    else:
        shown = mostly or openings[0] is labelled[0] or recurring >= (1 if captions else 2)
    return names if shown else set()


@lru_cache(64)
def _is_unlabelled(folder: Path, suffix: str, _changed_ns: int) -> bool:
    """Return whether most of a folder's files have no labels. There, `Hotel: A place to sleep` was said."""
    files = sorted(file for file in folder.iterdir() if file.suffix == suffix and file.name[0] != ".")[:NEIGHBOURS]
    labelled = 0
    for file in files:
        with suppress(BadInput):
            labelled += bool(LABELLED_LINE.search(read_text(file)[:1000]))
    return 2 * labelled < len(files)


def _is_plausible(label: _Candidate, counts: Counter[str], among_labels: bool, capitals: bool) -> bool:
    """`among_labels` means that this candidate opens its block, and that one opens every other block too.

    `capitals` means that speech after a label would start with a capital here.
    """
    name, words = label.name, len(label.name.split())
    if is_name(name):
        return counts[name] > 1 or among_labels or not (capitals and label.rest[:1].islower())
    if len(counts) < 2 and name[0].isupper():
        return False
    if counts[name] > 1:
        return words <= 4
    # Zoom shows a name as its owner typed it, and some scripts have no capitals. A word with a digit is an id.
    short = len(name) <= 4 if regex.search(r"[\p{Han}\p{Hiragana}]", name) else words <= 2
    return among_labels and len(counts) > 1 and short and not regex.search(r"^\p{Lu}|[\d_]", name)
