"""Progress and time left, on a terminal or in a log."""

import sys
from collections.abc import Iterable

from tqdm import tqdm


def progress(label: str, total: int, items: Iterable[object] | None = None) -> tqdm:
    """Return a bar that advances as `items` are taken from it, or else with `update`."""
    interval_s = 0.2 if sys.stderr.isatty() else 10
    return tqdm(items, desc=label, total=total, unit="clip", mininterval=interval_s, delay=1, smoothing=0)
