"""Passes samples to FFmpeg's filters and encoders, through PyAV."""

from fractions import Fraction
from typing import TYPE_CHECKING

import numpy as np

from earmark.audio import Samples

if TYPE_CHECKING:
    import av


def frame_of(samples: Samples, rate_hz: int) -> "av.AudioFrame":
    import av

    frame = av.AudioFrame.from_ndarray(samples.astype(np.float32)[None], format="flt", layout="mono")
    frame.sample_rate, frame.time_base, frame.pts = rate_hz, Fraction(1, rate_hz), 0
    return frame


def filtered(samples: Samples, rate_hz: int, name: str, arguments: str) -> Samples:
    import av

    graph = av.filter.Graph()
    graph.link_nodes(
        graph.add_abuffer(sample_rate=rate_hz, format="flt", layout="mono", time_base=Fraction(1, rate_hz)),
        graph.add(name, arguments),
        graph.add("aformat", "sample_fmts=flt"),
        graph.add("abuffersink"),
    ).configure()
    graph.push(frame_of(samples, rate_hz))
    graph.push(None)
    pieces = []
    while True:
        try:
            pieces.append(graph.pull().to_ndarray()[0])
        except av.EOFError:
            return np.concatenate(pieces, dtype=np.float32)
