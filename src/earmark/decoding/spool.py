"""Keeping decoded sound in a temporary file. Many clips can be spans of one recording, and FFmpeg cannot start in the
middle of it and give the same samples."""

import tempfile
from collections.abc import Iterator

import numpy as np

from earmark.decoding.tracks import Block, Damaged, Track, Undecodable, after

# A track that decodes to more is not kept.
MAX_BYTES = 16 << 30


def spooled(track: Track) -> Track:
    """Return a track that needs its file no more. Raises OSError if there is no room for it."""
    index, fault = [], None
    with tempfile.TemporaryFile() as file:
        try:
            for block in track.blocks(0):
                index.append((file.tell() // 4, block.samples.shape, block.rate_hz, block.repaired))
                file.write(block.samples.T.tobytes())
                if file.tell() > MAX_BYTES:
                    raise OSError("The track is too long to keep.")
        except (Damaged, Undecodable) as error:
            fault = type(error), error.args  # a span that ends before the fault can still be read
        file.write(bytes(4))  # an empty file cannot be mapped
        file.flush()
        stored = np.asarray(np.memmap(file, np.float32, "r"))

    def blocks() -> Iterator[Block]:
        for at, (frames, channels), rate_hz, repaired in index:
            yield Block(stored[at : at + frames * channels].reshape(channels, frames).T, rate_hz, repaired)
        if fault:
            raise fault[0](*fault[1])

    return track._replace(blocks=lambda start_s: after(start_s, blocks()))
