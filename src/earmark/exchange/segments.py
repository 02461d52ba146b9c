"""What a file that is one recording's transcript consists of."""

from typing import NamedTuple


class Segment(NamedTuple):
    """A stretch of a recording's text. The other fields are None where the file does not state them."""

    text: str
    speaker: str | None = None
    channel: int | None = None  # from 1
    start_s: float | None = None
    end_s: float | None = None
