"""Transcripts that are no file: a table's cell, or a value in JSON."""

from earmark.exchange.segments import Segment


def read(text: str) -> list[Segment]:
    """Return the text as it is, unless it has speakers, times or cues."""
    if ":" not in text and "[" not in text:
        return [Segment(text)]
    from earmark.exchange import timed_text

    return timed_text.in_text(text)
