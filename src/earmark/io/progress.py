"""Progress and time left, on a terminal or in a log."""

import sys
from collections.abc import Iterable
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")


def progress(items: Iterable[T], label: str, total: int) -> Iterable[T]:
    shown: Iterable[T] = bar(label, total, items)
    return shown


def bar(label: str, total: int, items: Iterable[T] | None = None) -> tqdm:
    interval_s = 0.2 if sys.stderr.isatty() else 10
    return tqdm(items, desc=label, total=total, unit="clip", mininterval=interval_s, delay=1, smoothing=0)
