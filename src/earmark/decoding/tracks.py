"""What each decoder gives: sound tracks, as blocks of samples."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Samples = NDArray[np.floating]

BLOCK_FRAMES = 1 << 16
# A file may end this much before its stated end, since codecs pad and annotators round.
TOLERANCE_S = 0.25


class Block(NamedTuple):
    """Recordings that were joined can change their rate and channels from one block to the next."""

    samples: Samples  # frames by channels
    rate_hz: int
    repaired: bool = False  # see `audio.Decoded`


class Track(NamedTuple):
    rate_hz: int
    channels: int
    stated_s: float  # the length that the header promises, or 0
    exact: bool  # whether the track is known to be no longer than that
    blocks: Callable[[float], Iterator[Block]]  # from the given second on
    seeks: bool = False  # whether it gets there without decoding what comes before


class Damaged(Exception):
    """The file is truncated or damaged. The message says what shows it."""


class Undecodable(Exception):
    """The message says why."""


def after(start_s: float, blocks: Iterable[Block]) -> Iterator[Block]:
    skip, rate_hz = start_s, 1
    for block in blocks:
        skip, rate_hz = round(skip * block.rate_hz / rate_hz), block.rate_hz
        if skip < len(block.samples):
            yield block._replace(samples=block.samples[skip:])
        skip = max(0, skip - len(block.samples))


def first(length_s: float, blocks: Iterable[Block]) -> Iterator[Block]:
    left, rate_hz = length_s, 1
    for block in blocks:
        left, rate_hz = round(left * block.rate_hz / rate_hz), block.rate_hz
        if left:
            yield block._replace(samples=block.samples[:left])
        if (left := left - len(block.samples)) <= 0:
            return


def silence(length_s: float, rate_hz: int, channels: int) -> Iterator[Block]:
    for left in range(round(length_s * rate_hz), 0, -BLOCK_FRAMES):
        yield Block(np.zeros((min(left, BLOCK_FRAMES), channels), np.float32), rate_hz, repaired=True)
