"""Encoding rendered audio as MP3 for the report, within a size budget."""

import base64
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from earmark.audio import Pcm
from earmark.store import shards

BUDGET_MB, KBPS, RATE_HZ = 5, 32, 16_000
# The encoder's delay and its last frame add this much to each recording.
PADDING_S = 0.15


class Sound(NamedTuple):
    uri: str
    duration_s: float


def sounds(folder: Path, rate_hz: int, wanted: Iterable[Sequence[tuple[str, str]]]) -> dict[str, Sound]:
    """Return sounds by recipe. A group of (recipe, checksum), such as a noisy clip and its original, stays whole."""
    stored = shards.contents(folder)
    left_s = BUDGET_MB * 1e6 * (3 / 4) / (KBPS * 1000 / 8)
    chosen: list[str] = []
    for group in wanted:
        new = {name for name, sha in group if name in stored and stored[name]["audio_sha256"] == sha} - set(chosen)
        if (needed_s := sum(stored[name]["duration_s"] + PADDING_S for name in sorted(new))) <= left_s:
            chosen += sorted(new)
            left_s -= needed_s

    def sound(recipe: str) -> Sound:
        (pcm,) = shards.read(folder / stored[recipe]["shard"], [recipe])
        return Sound(mp3_uri(pcm[None], rate_hz, KBPS), len(pcm) / rate_hz)

    with ThreadPoolExecutor(4) as pool:
        return dict(zip(chosen, pool.map(sound, chosen), strict=True))


def mp3_uri(channels: Pcm, rate_hz: int, kbps: int) -> str:
    import av

    encoder, layout = av.AudioCodecContext.create("libmp3lame", "w"), "mono" if len(channels) == 1 else "stereo"
    assert isinstance(encoder, av.AudioCodecContext)
    encoder.sample_rate, encoder.layout, encoder.format, encoder.bit_rate = RATE_HZ, layout, "s16p", kbps * 1000
    encoder.options = {"compression_level": "7"}  # encodes faster
    frame = av.AudioFrame.from_ndarray(channels, format="s16p", layout=layout)
    frame.sample_rate = rate_hz
    mp3 = b"".join(bytes(packet) for packet in [*encoder.encode(frame), *encoder.encode(None)])
    return f"data:audio/mpeg;base64,{base64.b64encode(mp3).decode()}"
