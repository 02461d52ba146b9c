"""Reading the text in what a program printed for a terminal."""

import re

from earmark.exchange.segments import CLOCK

# The escape sequences of ECMA-48: a control sequence such as a colour, a string such as a title, or a short one.
CODE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]PX^_][^\x07\x1b]*(?:\x07|\x1b\\)|[ -/]*[0-~])|\x07")
# whisper.cpp colours each token, and a token may end inside a character.
COLOUR_INSIDE_CHARACTER = re.compile(rb"(?<=[\x80-\xff])(?:\x1b\[[\d;]*m)+(?=[\x80-\xbf])")
# Each code that changes the screen is replaced by one of these marks. ERASED keeps an erased line from looking
# like one that only ends in a carriage return.
RETURN, MOVE, ERASED = "\r", "\b", "\0"
EFFECTS = {
    re.compile(r"\x1b\[[01]?G"): RETURN,
    re.compile(r"\x1b\[[12]K"): RETURN + ERASED,
    re.compile(r"\x1b\[0?[JK]"): ERASED,
    re.compile(r"\x1b(?:\[[\d;]*[A-HJdfu]|[8Mc])"): MOVE,
}
# The times of a passage, as Whisper and whisper.cpp print them, and as faster-whisper's example does.
TIMES = re.compile(rf"\[(?:{CLOCK} --> {CLOCK}|\d+\.\d+s -> \d+\.\d+s)\]")


def decoded(printed: bytes) -> str:
    return COLOUR_INSIDE_CHARACTER.sub(b"", printed).decode("utf-8-sig")


def undecorated(text: str) -> str:
    """Return the text without terminal codes and without the times of its passages."""
    return TIMES.sub(" ", CODE.sub("", text))


def spoken(printed: str) -> str:
    """Return the text that is not overwritten, without terminal codes and without the times of its passages."""
    lines = (line.rstrip(RETURN).rpartition(RETURN)[2] for line in _with_effects(printed).split("\n"))
    return undecorated(_visible("\n".join(lines)))


def moves_cursor(printed: str) -> bool:
    """Return whether the cursor jumps once there is text. What stays on the screen then depends on the terminal."""
    return bool(_visible(_with_effects(printed).rpartition(MOVE)[0]).strip())


def _with_effects(printed: str) -> str:
    for code, effect in EFFECTS.items():
        printed = code.sub(effect, printed)
    return CODE.sub("", printed)


def _visible(text: str) -> str:
    return text.replace(MOVE, "").replace(ERASED, "")
