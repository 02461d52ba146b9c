"""Checks with built-in audio that a local engine can decode at all."""

from earmark.audio import RATE_HZ, Samples, decode
from earmark.corpora import demo
from earmark.engines.base import Recognizer, Request

# The trial is short, since a streaming engine takes audio in real time and every worker waits for it.
AT_LOAD_S = 0.3


def sentence() -> Samples:
    """Return about three seconds of English speech, at RATE_HZ."""
    return decode(demo.FOLDER / "01.flac")


def syllable() -> Samples:
    return sentence()[RATE_HZ : RATE_HZ + round(AT_LOAD_S * RATE_HZ)]


def tried(recognize: Recognizer, language: str) -> Recognizer:
    """Return the recognizer after one short decode, which raises if the set-up is broken.

    The recognizer must carry no state from one call to the next.
    """
    recognize(Request(syllable(), RATE_HZ, language, 0))
    return recognize
